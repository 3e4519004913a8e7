"""The base image on a Docker engine, imported from the root file system with no registry."""

from collections.abc import Sequence

import docker

from blindrun.backends.common.docker_engine import engine, find_image
from blindrun.backends.common.environment import SEARCH_PATH, Paths
from blindrun.backends.images.rootfs import require_rootfs, rootfs_name
from blindscore.units import MB

REPOSITORY = "blindrun-base"


def base_tag(packages: Sequence[str]) -> str:
    return f"{REPOSITORY}:{rootfs_name(packages)}"


def base_image(api: docker.APIClient, packages: Sequence[str]) -> str:
    """The image's id. An engine that lacks it gets it from the built root file system."""
    if image := find_image(api, base_tag(packages)):
        return str(image["Id"])
    with require_rootfs(packages).open("rb") as archive:
        api.import_image_from_stream(
            iter(lambda: archive.read(MB), b""),
            repository=REPOSITORY,
            tag=rootfs_name(packages),
            changes=[f"ENV PATH={SEARCH_PATH} LANG=C.UTF-8", f"WORKDIR {Paths().system}"],
        )
    return str(api.inspect_image(base_tag(packages))["Id"])  # type: ignore[no-untyped-call]


def publish_base_image(packages: Sequence[str]) -> str:
    """Also tag it `latest`, which is what a participant's Dockerfile starts from."""
    with engine() as api:
        api.tag(base_image(api, packages), REPOSITORY, "latest")
    return base_tag(packages)
