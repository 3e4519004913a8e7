"""The image that a system runs from. It stays on the engine, so that a run copies nothing."""

import hashlib
import tarfile
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path
from threading import Event, Lock
from typing import Any

import docker
import msgspec
from msgspec import Struct

from blindrun.backends.docker.engine import find_image
from blindrun.backends.docker.freezing import CACHE_LABEL, CONFIG, ImageConfig, Startup, layer_file
from blindrun.backends.docker.settings import DockerSettings
from blindrun.backends.docker.tar_stream import archive, header, tree
from blindrun.backends.environment import Places
from blindrun.backends.interface import BackendError, Job, Stopped
from blindrun.images.container import base_image
from blindrun.images.rootfs import rootfs_name

REPOSITORY = "blindrun-system"

# The user `blindrun` of the base image.
USER = 65523

_being_made: defaultdict[str, Lock] = defaultdict(Lock)


class SystemImage(Struct, frozen=True, kw_only=True):
    """`folder` is where the command starts. `search_path` is the image's own PATH, if any."""

    id: str
    folder: str
    search_path: str | None
    runtime: str


def builder_name(job_id: str) -> str:
    return f"blindrun-{job_id}-build"


def system_image(
    api: docker.APIClient, job: Job, settings: DockerSettings, stop: Event
) -> SystemImage:
    lock = _being_made[job.system.digest]
    while not lock.acquire(timeout=0.1):
        if stop.is_set():
            raise Stopped
    try:
        if job.system.kind == "image":
            return _loaded(api, job.system.path, stop)
        return _on_base(api, job, settings, stop)
    finally:
        lock.release()


def _on_base(api: docker.APIClient, job: Job, settings: DockerSettings, stop: Event) -> SystemImage:
    base, folder = base_image(api, settings.packages), Places().system
    tag = hashlib.sha256(f"{base} {job.system.digest}".encode()).hexdigest()
    image = find_image(api, f"{REPOSITORY}:{tag}")
    if image is None:
        builder = builder_name(job.id)
        api.create_container(base, ["true"], name=builder, network_disabled=True)
        files = tree(job.system.path.resolve(), folder.lstrip("/"), USER)
        api.put_archive(builder, "/", archive(files, stop))
        labels = f"LABEL {CACHE_LABEL}=system blindrun.digest={job.system.digest}"
        image = api.commit(builder, REPOSITORY, tag, changes=labels)
        api.remove_container(builder, v=True)
    runtime = f"base image {rootfs_name(settings.packages)}"
    return SystemImage(id=image["Id"], folder=folder, search_path=None, runtime=runtime)


def _loaded(api: docker.APIClient, frozen: Path, stop: Event) -> SystemImage:
    text = (frozen / CONFIG).read_bytes()
    config = msgspec.json.decode(text, type=ImageConfig)
    digest = hashlib.sha256(text).hexdigest()
    name = f"{REPOSITORY}:{digest}"

    def find() -> dict[str, Any] | None:
        image = find_image(api, name)
        return image if image and image["RootFS"]["Layers"] == config.rootfs.diff_ids else None

    image, reason = find(), "it gave no reason"
    if image is None:
        upload = archive(_as_saved(frozen, config, name), stop)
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


def _as_saved(frozen: Path, config: ImageConfig, name: str) -> Iterator[bytes]:
    layers = [layer_file(diff_id) for diff_id in config.rootfs.diff_ids]
    manifest = msgspec.json.encode([{"Config": CONFIG, "RepoTags": [name], "Layers": layers}])
    yield header("manifest.json", tarfile.REGTYPE, 0o644, size=len(manifest))
    yield manifest + bytes(-len(manifest) % tarfile.BLOCKSIZE)
    for file in dict.fromkeys([CONFIG, *layers]):
        yield from tree(frozen / file, file)
