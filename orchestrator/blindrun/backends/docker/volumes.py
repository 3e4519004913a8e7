"""A mount is a volume on the engine, filled once for each digest.

A volume can be neither renamed nor relabelled. So one is filled under a name of its own, and only
then does a second, empty one, named after the digest alone, point to it by a label.
"""

import hashlib
from collections.abc import Callable, Mapping
from contextlib import suppress
from pathlib import Path

import docker
from docker.errors import APIError, NotFound
from docker.types import Mount

from blindrun.backends.common.docker_engine import find_image
from blindrun.backends.docker.image_import import CACHE_LABEL
from blindrun.backends.interface import BackendError
from blindrun.storage.archives import folder_entry, stream_tar, tree_entries

_FILLED_BY, _POINTS_TO = "blindrun.filled-by", "blindrun.volume"
_EMPTY_IMAGE = "blindrun-empty"


def filler_name(job_id: str) -> str:
    return f"blindrun-{job_id}-fill"


def mount_volume(
    api: docker.APIClient, job_id: str, digest: str, folder: Path, check: Callable[[], None]
) -> str:
    """The name of a volume that holds all of the folder."""
    pointer = f"blindrun-mount-{hashlib.sha256(digest.encode()).hexdigest()}"
    if known := _labels(api, pointer).get(_POINTS_TO):
        if _FILLED_BY in _labels(api, known):
            return known
        with suppress(NotFound):
            api.remove_volume(pointer)
    name, labels = f"{pointer}-{job_id}", {CACHE_LABEL: "mount", "blindrun.digest": digest}
    check()
    try:
        api.create_volume(name, labels=labels | {_FILLED_BY: job_id})
        _fill(api, filler_name(job_id), name, folder, check)
        # If another process was first, its label stands.
        api.create_volume(pointer, labels=labels | {_POINTS_TO: name})
    finally:
        remove_unfinished(api, job_id)
    return _labels(api, pointer).get(_POINTS_TO, name)


def require_filled(api: docker.APIClient, volumes: Mapping[str, str]) -> None:
    """For a volume that was pruned before a container held it, the engine makes an empty one."""
    for mount, volume in volumes.items():
        if _FILLED_BY not in _labels(api, volume):
            raise BackendError(f"the Docker volume of the mount {mount!r} was removed")


def remove_unfinished(api: docker.APIClient, job_id: str) -> None:
    with suppress(NotFound):
        api.remove_container(filler_name(job_id), force=True)
    for volume in api.volumes(filters={"label": f"{_FILLED_BY}={job_id}"})["Volumes"] or []:
        name = volume["Name"]
        if _labels(api, name.removesuffix(f"-{job_id}")).get(_POINTS_TO) != name:
            # One whose pointer was pruned may be in use by another run.
            with suppress(APIError):
                api.remove_volume(name)


def _fill(
    api: docker.APIClient, filler: str, volume: str, folder: Path, check: Callable[[], None]
) -> None:
    """Other teams get this volume too, so no system's image has a part in filling it."""
    if find_image(api, _EMPTY_IMAGE) is None:
        content = b"".join(stream_tar([folder_entry("mount")]))
        api.import_image_from_data(content, _EMPTY_IMAGE, changes=[f"LABEL {CACHE_LABEL}=system"])
    config = api.create_host_config(mounts=[Mount("/mount", volume, no_copy=True)])
    api.create_container(_EMPTY_IMAGE, ["never-started"], name=filler, host_config=config)
    api.put_archive(
        filler, "/mount", stream_tar(tree_entries(folder, ".", skip_special=True), check)
    )
    # Fails if a clean-up removed the container meanwhile: the volume might lack files.
    api.remove_container(filler)


def _labels(api: docker.APIClient, volume: str) -> dict[str, str]:
    try:
        return dict(api.inspect_volume(volume)["Labels"] or {})
    except NotFound:
        return {}
