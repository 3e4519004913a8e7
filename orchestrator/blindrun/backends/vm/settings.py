"""The `[backends.vm]` table of competition.toml."""

from pathlib import Path
from typing import Annotated, Literal

from msgspec import Meta, Struct

from blindscore.units import GB, Seconds, Size

Port = Annotated[int, Meta(ge=1, le=65535)]


class VmSettings(Struct, frozen=True, kw_only=True):
    """`packages` picks the base image that `image build vm` made, unless `cloud_image` is given.

    The fields from `memory` on are for teams' own VMs: a run gets what its board's limits say.
    """

    packages: tuple[str, ...] = ()
    cloud_image: Path | None = None
    accelerator: Literal["auto", "kvm", "tcg"] = "auto"
    boot_time: Seconds = 600.0
    user: str = "nobody"

    memory: Size = 2 * GB
    cpus: Annotated[int, Meta(ge=1)] = 2
    disk: Size = 20 * GB
    network: Literal["none", "internet"] = "none"
    listen: str = "127.0.0.1"
    address: str = ""
    first_port: Port = 22000
    last_port: Port = 22999
    per_team: Annotated[int, Meta(ge=0)] = 0
    max_running: Annotated[int, Meta(ge=0)] | None = None
    max_memory: Size | None = None
    idle_time: Seconds | None = None

    @property
    def idle_limit(self) -> float | None:
        """Unless the organizer sets one, there is a limit only where teams make their own VMs."""
        return self.idle_time or (2 * 3600.0 if self.per_team else None)
