"""The `[backends.sandbox]` table of competition.toml."""

from pathlib import Path

from msgspec import Struct


class SandboxSettings(Struct, frozen=True, kw_only=True):
    """Systems use this machine's /usr, or with `base_image` the Debian base with `packages`.

    `mounts` are further paths that every run may read. Without `cgroups`, limits are polled.
    """

    base_image: bool = False
    packages: tuple[str, ...] = ()
    mounts: tuple[Path, ...] = ()
    cgroups: bool = True
