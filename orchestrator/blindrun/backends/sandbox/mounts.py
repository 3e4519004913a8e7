"""What a sandbox's file system holds: a list of what is allowed, and nothing else."""

import os
import platform
from pathlib import Path

from msgspec import Struct
from msgspec.structs import replace

from blindrun.backends.common.environment import Paths
from blindrun.backends.images.rootfs import rootfs_name, unpacked_rootfs
from blindrun.backends.interface import BackendError, Job
from blindrun.backends.sandbox import gpus
from blindrun.backends.sandbox.launcher import OUTPUT, SCRATCH, STAGE
from blindrun.backends.sandbox.settings import SandboxSettings

INNER_USER = 1000

_PROGRAMS = ("usr", "bin", "sbin", "lib", "lib32", "lib64", "libx32")
# What interpreters and their libraries look for in /etc. None of it holds secrets.
_CONFIGURATION = (
    "R",
    "alternatives",
    "crypto-policies",
    "fonts",
    "java*",
    "ld.so.*",
    "matplotlibrc",
    "mime.types",
    "perl",
    "python[23]*",
    "ssl/certs",
)
_MADE_UP = {
    "passwd": f"blindrun:x:{INNER_USER}:{INNER_USER}::{Paths().home}:/bin/sh\n",
    "group": f"blindrun:x:{INNER_USER}:\n",
    "hosts": "127.0.0.1 localhost blindrun\n::1 localhost\n",
}
_RESERVED = ("/blindrun", "/dev", "/proc")


class FileSystem(Struct, frozen=True, kw_only=True):
    """The launcher puts `binds`, `data` and `files` on its stage, from where `options` mount them.

    `mounts` are the paths of this machine that every run can thereby read.
    """

    binds: dict[str, str]
    files: dict[str, str]
    options: list[str]
    mounts: tuple[Path, ...]
    runtime: str
    is_base_image: bool
    data: dict[str, bytes] = {}


def file_system(settings: SandboxSettings) -> FileSystem:
    if settings.packages and not settings.base_image:
        raise BackendError("[backends.sandbox] lists packages, so it needs base_image = true")
    root = unpacked_rootfs(settings.packages) if settings.base_image else Path("/")
    shared = [root / name for name in _PROGRAMS if (root / name).exists()]
    shared += [path for name in _CONFIGURATION for path in sorted(root.glob(f"etc/{name}"))]

    options = _own_folders()
    sources: dict[str, Path] = {}
    for path in shared:
        inside = f"/{path.relative_to(root)}"
        if path.is_symlink():
            options += ["--symlink", os.readlink(path), inside]
        else:
            sources[inside] = path
    sources |= {os.path.abspath(path): _checked(path) for path in settings.mounts}

    binds = {}
    for number, (inside, source) in enumerate(sources.items()):
        binds[f"mount{number}"] = str(source)
        options += ["--ro-bind", f"{STAGE}/mount{number}", inside]
    for name in _MADE_UP:
        options += ["--ro-bind", f"{STAGE}/{name}", f"/etc/{name}"]
    return FileSystem(
        binds=binds,
        files=_MADE_UP,
        options=options,
        mounts=tuple(source.resolve() for source in sources.values()),
        runtime=f"base image {rootfs_name(settings.packages)}" if settings.base_image else _host(),
        is_base_image=settings.base_image,
    )


def with_job(common: FileSystem, job: Job) -> FileSystem:
    """Add the job's own data and GPUs to what every run has."""
    binds, options = dict(common.binds), list(common.options)
    data = {"input": bytes(job.input), "resources": bytes(job.resources or b"")}
    for number, (mount, folder) in enumerate(job.mounts.items()):
        data[f"data{number}"] = bytes(folder)
        options += ["--ro-bind", f"{STAGE}/data{number}", f"{Paths().mounts}/{mount.name}"]
    if job.also_at:
        options += ["--bind", f"{STAGE}/system", job.also_at]
        options += ["--bind", OUTPUT, f"{job.also_at}/output"]
    if job.gpus:
        devices = gpus.device_files(job.gpus)
        sources = devices | gpus.module_folders()
        if common.is_base_image:
            sources |= gpus.driver_libraries()
            options += ["--setenv", "LD_LIBRARY_PATH", gpus.DRIVER_FOLDER]
        for number, (inside, source) in enumerate(sources.items()):
            binds[f"gpu{number}"] = str(source)
            option = "--dev-bind" if inside in devices else "--ro-bind"
            options += [option, f"{STAGE}/gpu{number}", inside]
    # Left writable, each of these would be a tmpfs as large as half of the memory.
    options += ["--remount-ro", "/dev", "--remount-ro", "/"]
    return replace(common, binds=binds, data=data, options=options)


def _own_folders() -> list[str]:
    paths = Paths()
    return [
        *("--proc", "/proc"),
        *("--dev", "/dev"),
        *("--bind", f"{SCRATCH}/shm", "/dev/shm"),
        *("--bind", f"{SCRATCH}/temp", paths.temp),
        *("--symlink", paths.temp, "/var/tmp"),
        *("--bind", f"{SCRATCH}/home", paths.home),
        *("--bind", f"{STAGE}/system", paths.system),
        *("--bind", OUTPUT, paths.output),
        *("--ro-bind", f"{STAGE}/input", paths.input),
        *("--ro-bind", f"{STAGE}/resources", paths.resources),
        *("--chdir", paths.system),
    ]


def _checked(mount: Path) -> Path:
    source = mount.resolve()
    if not source.exists():
        raise BackendError(f"[backends.sandbox] mounts {mount}, which does not exist")
    for reserved in map(Path, _RESERVED):
        if source.is_relative_to(reserved) or reserved.is_relative_to(source):
            raise BackendError(f"[backends.sandbox] cannot mount {mount}: a run has its own")
    return source


def _host() -> str:
    try:
        name = platform.freedesktop_os_release()["PRETTY_NAME"]
    except OSError:
        name = platform.system()
    return f"this machine's /usr ({name})"
