"""The `[backends.sandbox]` table of competition.toml."""

from msgspec import Struct


class SandboxSettings(Struct, frozen=True, kw_only=True):
    pass
