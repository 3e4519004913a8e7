"""The `[backends.docker]` table of competition.toml."""

from msgspec import Struct


class DockerSettings(Struct, frozen=True, kw_only=True):
    """A folder system runs on the Debian base with `packages`.

    `runtime` is one that the engine knows, such as gVisor's "runsc". `gpu_devices` are the GPUs
    that runs may be given, by index or UUID; by default the engine chooses.
    """

    packages: tuple[str, ...] = ()
    runtime: str | None = None
    gpu_devices: tuple[str, ...] = ()
