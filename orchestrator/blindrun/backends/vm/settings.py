"""The `[backends.vm]` table of competition.toml."""

from msgspec import Struct


class VmSettings(Struct, frozen=True, kw_only=True):
    pass
