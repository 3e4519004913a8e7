"""Building a base image of either kind."""

from collections.abc import Sequence
from pathlib import Path

from msgspec import Struct

from blindrun.backends.images.rootfs import build_rootfs


class Built(Struct, frozen=True, kw_only=True):
    """`path` is in the cache. `tag` is the image's name on the Docker engine, if it is there."""

    path: Path
    tag: str | None = None
    warning: str = ""


def build_image(kind: str, packages: Sequence[str]) -> Built:
    if kind == "vm":
        from blindrun.backends.images.vm import build_vm_image

        return Built(path=build_vm_image(packages))
    from blindrun.backends.common.docker_engine import NoEngineError
    from blindrun.backends.images.docker import publish_base_image

    path = build_rootfs(packages)
    try:
        return Built(path=path, tag=publish_base_image(packages))
    except NoEngineError as error:
        return Built(path=path, warning=f"only the sandbox can use it for now: {error}")
