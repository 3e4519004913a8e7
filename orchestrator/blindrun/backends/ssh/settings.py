"""The `[backends.ssh]` table of competition.toml."""

from msgspec import Struct


class SshSettings(Struct, frozen=True, kw_only=True):
    pass
