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
