"""The `[backends.docker]` table of competition.toml."""

from msgspec import Struct


class DockerSettings(Struct, frozen=True, kw_only=True):
    pass
