"""A job's container: how it is confined, filled and emptied. No path of ours is ever mounted."""

import io
import stat
import tarfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from datetime import datetime
from functools import partial
from itertools import chain
from threading import Event
from typing import IO, Any

import docker
from docker.errors import APIError, NotFound
from docker.types import DeviceRequest, DriverConfig, LogConfig, Mount, Ulimit

from blindrun.backends.common.disk_space import OUTPUT_FILES, SCRATCH_FILES, SLACK
from blindrun.backends.common.environment import SEARCH_PATH, Paths, environment
from blindrun.backends.common.output import UnreadableError, require_regular
from blindrun.backends.common.output_tree import Entries, tar_entries
from blindrun.backends.docker import supervisor, volumes
from blindrun.backends.docker.download import ChunkReader
from blindrun.backends.docker.settings import DockerSettings
from blindrun.backends.docker.system_images import USER, SystemImage, builder_name
from blindrun.backends.interface import BackendError, Job, raise_if_stopped
from blindrun.storage.archives import file_entry, folder_entry, stream_tar, tree_entries
from blindscore.units import MB

JOB_LABEL = "blindrun.job"
SCRATCH = (Paths().temp, Paths().home, "/dev/shm")

_CPU_PERIOD = 100_000
# The engine reports a file's type as Go's io/fs.FileMode.
_GO_KINDS = {1 << 31: stat.S_IFDIR, 1 << 27: stat.S_IFLNK, 1 << 25: stat.S_IFIFO}
_GO_IRREGULAR = 1 << 26 | 1 << 24 | 1 << 21 | 1 << 19


def container_name(job_id: str) -> str:
    return f"blindrun-{job_id}"


def create(api: docker.APIClient, job: Job, image: SystemImage, settings: DockerSettings) -> None:
    paths = Paths(system=image.folder)
    variables = environment(job, paths, image.search_path or SEARCH_PATH)
    # Under NVIDIA's runtime, an image could otherwise ask for every GPU.
    variables["NVIDIA_VISIBLE_DEVICES"] = ",".join(gpu.uuid for gpu in job.gpus) or "void"
    arguments = [image.folder, job.command, paths.output, *SCRATCH]
    api.create_container(
        image.id,
        name=container_name(job.id),
        entrypoint=["/bin/sh", "-c", supervisor.SCRIPT, "blindrun"],
        command=arguments,
        # The runtime enters this folder with its privileges, so the image must not choose it.
        working_dir="/",
        environment=variables,
        user=f"{USER}:{USER}",
        hostname="blindrun",
        stdin_open=True,
        labels={JOB_LABEL: job.id},
        use_config_proxy=False,
        host_config=api.create_host_config(
            network_mode="none",
            cap_drop=["ALL"],
            security_opt=["no-new-privileges"],
            ipc_mode="private",
            init=False,
            runtime=settings.runtime,
            # The log comes over the attached connection, so the engine keeps none.
            log_config=LogConfig(type="none"),
            oom_score_adj=1000,
            **_limits(job),
            **_folders(job, image),
        ),
    )
    volumes.require_filled(api, image.volumes)


def send_data(api: docker.APIClient, job: Job, stop: Event) -> int:
    """The files belong to root, so the system cannot change them. Returns their size."""
    paths, size = Paths(), 0
    resources = paths.resources.lstrip("/")
    entries = chain(
        [folder_entry("blindrun")],
        tree_entries(job.input, paths.input.lstrip("/"), skip_special=True),
        tree_entries(job.resources, resources, skip_special=True)
        if job.resources
        else [folder_entry(resources)],
    )

    def counted() -> Iterator[bytes]:
        nonlocal size
        for chunk in stream_tar(entries, partial(raise_if_stopped, stop)):
            size += len(chunk)
            yield chunk

    api.put_archive(container_name(job.id), "/", counted())
    return size


def layer_size(api: docker.APIClient, job_id: str) -> int:
    """The size of all that is in the container but not in its image or its own folders."""
    found = api.containers(all=True, size=True, filters={"name": f"^/{container_name(job_id)}$"})
    return int(found[0].get("SizeRw", 0)) if found else 0


def raise_if_stopped_from_outside(api: docker.APIClient, job_id: str) -> None:
    """A system can choose its container's exit status, but not the engine's record of events."""
    found = api.inspect_container(container_name(job_id))
    if found["State"]["Running"]:
        return
    now = datetime.fromisoformat(api.info()["SystemTime"])
    wanted = {"container": found["Id"], "event": ["kill", "die"]}
    events = api.events(since=1, until=int(now.timestamp()) + 1, filters=wanted, decode=True)
    # An engine that was restarted has no record at all.
    if {event["Action"] for event in events} != {"die"}:
        raise BackendError("something outside the run stopped its container")


def filled_disk(api: docker.APIClient, job_id: str) -> bool:
    """Whether the system's many files filled the engine's disk. Raises if something else did."""
    name = container_name(job_id)
    # After a forged report, its processes could still hold deleted files open.
    with suppress(APIError):
        api.kill(name)
    try:
        api.put_archive(name, "/", stream_tar([file_entry("blindrun/probe", bytes(MB), 0o600)]))
    except APIError as error:
        if "no space left on device" in str(error.explanation):
            if len(api.diff(name) or []) > SCRATCH_FILES:
                return True
            raise BackendError("the Docker engine's disk is full") from None
    return False


@contextmanager
def open_output(api: docker.APIClient, job_id: str, name: str) -> Iterator[IO[bytes]]:
    try:
        chunks, status = api.get_archive(container_name(job_id), f"{Paths().output}/{name}")
        require_regular(_file_type(status["mode"]))
        with tarfile.open(fileobj=io.BufferedReader(ChunkReader(chunks)), mode="r|") as download:
            member = download.next()
            content = download.extractfile(member) if member and member.isreg() else None
            if content is None:
                raise FileNotFoundError(name)
            yield content
    except NotFound:
        raise FileNotFoundError(name) from None
    except (APIError, tarfile.TarError):
        # The engine fails on a link to itself, and on a file that changes while it is read.
        raise UnreadableError("not readable: a symbolic link, or still being written") from None


def output_entries(api: docker.APIClient, job: Job) -> Entries:
    try:
        chunks, _ = api.get_archive(container_name(job.id), Paths().output)
    except APIError:
        raise UnreadableError("not readable") from None
    yield from tar_entries(job, io.BufferedReader(ChunkReader(chunks)))


def remove(api: docker.APIClient, job_id: str) -> None:
    """The builder of a system's image, if its maker was killed, and the job's own container."""
    for name in (builder_name(job_id), container_name(job_id)):
        with suppress(NotFound):
            api.remove_container(name, v=True, force=True)
    volumes.remove_unfinished(api, job_id)
    # A volume is made before its container is known by name.
    for volume in api.volumes(filters={"label": f"{JOB_LABEL}={job_id}"})["Volumes"] or []:
        with suppress(NotFound):
            api.remove_volume(volume["Name"])


def _limits(job: Job) -> dict[str, Any]:
    limits = job.limits
    largest_file = max(limits.disk, limits.output) + SLACK
    # By UUID: a count would give every run the first GPUs.
    request = DeviceRequest(device_ids=[gpu.uuid for gpu in job.gpus], capabilities=[["gpu"]])
    return {
        "mem_limit": limits.memory,
        "memswap_limit": limits.memory,
        "cpu_period": _CPU_PERIOD,
        "cpu_quota": limits.cpus * _CPU_PERIOD,
        "pids_limit": limits.processes + supervisor.OWN_PROCESSES,
        "ulimits": [
            Ulimit(name="fsize", soft=largest_file, hard=largest_file),
            Ulimit(name="core", soft=0, hard=0),
        ],
        "device_requests": [request] if job.gpus else None,
    }


def _folders(job: Job, image: SystemImage) -> dict[str, Any]:
    """The output is a volume of tmpfs: the engine cannot copy files out of a plain tmpfs."""

    def options(size: int, files: int) -> str:
        return f"size={size + SLACK},nr_inodes={files},uid={USER},gid={USER},mode=1777"

    volume = {"type": "tmpfs", "device": "tmpfs", "o": options(job.limits.output, OUTPUT_FILES)}
    output = Mount(
        Paths().output,
        None,
        no_copy=True,
        labels={JOB_LABEL: job.id},
        driver_config=DriverConfig("local", volume),
    )
    scratch = f"exec,{options(job.limits.disk, SCRATCH_FILES)}"
    mounts = [
        Mount(f"{Paths().mounts}/{name}", volume, read_only=True, no_copy=True)
        for name, volume in image.volumes.items()
    ]
    return {"mounts": [output, *mounts], "tmpfs": dict.fromkeys(SCRATCH, scratch)}


def _file_type(go_mode: int) -> int:
    for flag, kind in _GO_KINDS.items():
        if go_mode & flag:
            return kind
    return stat.S_IFCHR if go_mode & _GO_IRREGULAR else stat.S_IFREG
