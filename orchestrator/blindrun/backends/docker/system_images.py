"""The image that a system runs from. It stays on the engine, so that a run copies nothing."""

import hashlib
from collections import defaultdict
from collections.abc import Callable, Iterator
from concurrent.futures import Future, wait
from contextlib import suppress
from functools import partial
from pathlib import Path
from threading import Event, Lock, Thread
from typing import Any

import docker
import msgspec
from docker.errors import APIError
from msgspec import Struct
from msgspec.structs import replace

from blindrun.backends.common.docker_engine import engine, find_image
from blindrun.backends.common.environment import Paths
from blindrun.backends.docker.image_import import (
    CACHE_LABEL,
    CONFIG,
    ImageConfig,
    Startup,
    layer_file,
)
from blindrun.backends.docker.settings import DockerSettings
from blindrun.backends.docker.volumes import mount_volume
from blindrun.backends.images.docker import base_image
from blindrun.backends.images.rootfs import rootfs_name
from blindrun.backends.interface import BackendError, Job, raise_if_stopped
from blindrun.storage.archives import file_entry, stream_tar, tree_entries

REPOSITORY = "blindrun-system"

# The user `blindrun` of the base image.
USER = 65523

_being_made: defaultdict[str, Lock] = defaultdict(Lock)


class SystemImage(Struct, frozen=True, kw_only=True):
    """`folder` is where the command starts. `search_path` is the image's own PATH, if any.

    `volumes` names the volume of each of the job's mounts.
    """

    id: str
    folder: str
    search_path: str | None
    runtime: str
    volumes: dict[str, str] = {}


def builder_name(job_id: str) -> str:
    return f"blindrun-{job_id}-build"


def system_image(job: Job, settings: DockerSettings, stop: Event) -> SystemImage:
    """An engine can take minutes over a large image, so a stopped job does not wait for it."""
    result: Future[SystemImage] = Future()
    check = partial(raise_if_stopped, stop)

    def make() -> None:
        try:
            with engine() as api:
                with _being_made[job.system.digest]:
                    if job.system.kind == "image":
                        image = _loaded(api, job.system.path, check)
                    else:
                        image = _on_base(api, job, settings, check)
                volumes = {}
                for mount, folder in job.mounts.items():
                    with _being_made[mount.digest]:
                        volumes[mount.name] = mount_volume(api, job.id, mount.digest, folder, check)
            result.set_result(replace(image, volumes=volumes))
        except Exception as error:
            result.set_exception(error)

    Thread(target=make, daemon=True).start()
    while not wait([result], timeout=0.1).done:
        check()
    return result.result()


def _on_base(
    api: docker.APIClient, job: Job, settings: DockerSettings, check: Callable[[], None]
) -> SystemImage:
    base, folder = base_image(api, settings.packages), Paths().system
    tag = hashlib.sha256(f"{base} {job.system.digest}".encode()).hexdigest()
    image = find_image(api, f"{REPOSITORY}:{tag}")
    if image is None:
        builder = builder_name(job.id)
        files = tree_entries(job.system.path, folder.lstrip("/"), owner=USER, skip_special=True)
        labels = f"LABEL {CACHE_LABEL}=system blindrun.digest={job.system.digest}"
        check()
        api.create_container(base, ["true"], name=builder)
        try:
            api.put_archive(builder, "/", stream_tar(files, check))
            image = api.commit(builder, changes=labels)
            # Fails if a clean-up removed the builder meanwhile: that image might lack files.
            api.remove_container(builder, v=True)
            api.tag(image["Id"], REPOSITORY, tag)
        except Exception:
            with suppress(APIError):
                api.remove_container(builder, v=True)
            raise
    runtime = f"base image {rootfs_name(settings.packages)}"
    return SystemImage(id=image["Id"], folder=folder, search_path=None, runtime=runtime)


def _loaded(api: docker.APIClient, frozen: Path, check: Callable[[], None]) -> SystemImage:
    text = (frozen / CONFIG).read_bytes()
    config = msgspec.json.decode(text, type=ImageConfig)
    digest = hashlib.sha256(text).hexdigest()
    name = f"{REPOSITORY}:{digest}"

    def find() -> dict[str, Any] | None:
        image = find_image(api, name)
        return image if image and image["RootFS"]["Layers"] == config.rootfs.diff_ids else None

    image, reason = find(), "it gave no reason"
    if image is None:
        upload = stream_tar(as_saved(frozen, name), check)
        for event in api.load_image(upload):  # type: ignore[no-untyped-call]
            reason = event.get("error", reason)
        image = find()
    if image is None:
        raise BackendError(f"the Docker engine could not load the image: {reason}")
    startup = config.config or Startup()
    variables = dict(entry.split("=", 1) for entry in startup.env or [])
    return SystemImage(
        id=image["Id"],
        folder=startup.working_dir or "/",
        search_path=variables.get("PATH"),
        runtime=f"its own image, sha256:{digest[:12]}",
    )


def as_saved(frozen: Path, name: str) -> Iterator[bytes]:
    """The entries of a tar that `docker load` takes."""
    config = msgspec.json.decode((frozen / CONFIG).read_bytes(), type=ImageConfig)
    layers = [layer_file(diff_id) for diff_id in config.rootfs.diff_ids]
    manifest = msgspec.json.encode([{"Config": CONFIG, "RepoTags": [name], "Layers": layers}])
    yield file_entry("manifest.json", manifest)
    for file in dict.fromkeys([CONFIG, *layers]):
        yield from tree_entries(frozen / file, file)
