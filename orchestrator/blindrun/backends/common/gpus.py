"""This machine's NVIDIA GPUs, and which job has which.

A GPU has a lock file, which the kernel frees when its holder dies. A container can outlive that
holder, so a note beside the lock names the job until it has been cleaned up.
"""

import logging
import os
import shutil
import subprocess
from collections.abc import Callable, Iterable, Sequence
from contextlib import ExitStack, suppress
from functools import cache
from pathlib import Path
from urllib.parse import quote
from xml.etree import ElementTree

import msgspec

from blindrun.backends.interface import BackendError, Gpu
from blindrun.storage.scratch import is_held
from blindscore.problems import InputError

_log = logging.getLogger(__name__)

NO_MINOR = -1
"""For a GPU that has no device file here, as under WSL or on a remote Docker engine."""


class Holder(msgspec.Struct, frozen=True, kw_only=True):
    """All that it takes to clean up after a job."""

    backend: str
    job_id: str
    workspace: str


class Reservation:
    """GPUs that no other thread or process is given until `release`."""

    def __init__(self, gpus: tuple[Gpu, ...], locks: ExitStack) -> None:
        self.gpus, self._locks = gpus, locks

    def note(self, holder: Holder) -> None:
        """Call it before the job starts, and `forget` once nothing of the job can be running."""
        for gpu in self.gpus:
            with _note_file(gpu).open("xb") as file:
                file.write(msgspec.json.encode(holder))

    def forget(self) -> None:
        for gpu in self.gpus:
            _note_file(gpu).unlink(missing_ok=True)

    def release(self) -> None:
        self._locks.close()


def device_folder() -> Path:
    """Where the device files are. BLINDRUN_DEVICES names a folder of stand-ins."""
    return Path(os.environ.get("BLINDRUN_DEVICES") or "/dev")


def installed_gpus() -> tuple[Gpu, ...]:
    """In the order of their indices."""
    program = shutil.which("nvidia-smi")
    return _listed_by(program) if program else ()


def visible_gpus() -> tuple[Gpu, ...]:
    """Those that CUDA_VISIBLE_DEVICES names, which is how Slurm hands them to a job."""
    installed, names = installed_gpus(), os.environ.get("CUDA_VISIBLE_DEVICES")
    if names is None:
        return installed
    visible = []
    for name in names.split(","):
        # As in CUDA, the list ends at a name that fits no GPU, such as -1.
        if (gpu := gpu_named(name.strip(), installed)) is None:
            break
        visible.append(gpu)
    return tuple(dict.fromkeys(visible))


def gpu_named(name: str, gpus: Sequence[Gpu]) -> Gpu | None:
    """By its index, or by its UUID, of which a unique start will do."""
    if name.isdecimal():
        return gpus[int(name)] if int(name) < len(gpus) else None
    fitting = [gpu for gpu in gpus if name.startswith("GPU-") and gpu.uuid.startswith(name)]
    return fitting[0] if len(fitting) == 1 else None


def count_free(pool: Iterable[Gpu]) -> int:
    return sum(not is_held(_lock_file(gpu)) for gpu in pool)


def reserve(
    count: int, pool: Iterable[Gpu], clean_up: Callable[[Holder], None]
) -> Reservation | None:
    """All `count` or none, without waiting. `clean_up` ends what an earlier holder left."""
    from filelock import lock_descriptor  # Not at the top: few commands take a lock.

    taken: list[Gpu] = []
    with ExitStack() as locks:
        for gpu in pool:
            if len(taken) == count:
                break
            with ExitStack() as lock:
                descriptor = _open_lock(gpu)
                lock.callback(os.close, descriptor)
                if lock_descriptor(descriptor, blocking=False) and _vacate(gpu, clean_up):
                    taken.append(gpu)
                    locks.push(lock.pop_all())
        return Reservation(tuple(taken), locks.pop_all()) if len(taken) == count else None


@cache
def _listed_by(program: str) -> tuple[Gpu, ...]:
    # Only the full report has the minor numbers: --query-gpu has no field for them.
    try:
        done = subprocess.run([program, "-q", "-x"], capture_output=True, text=True, timeout=60)
        if done.returncode:
            raise BackendError(f"nvidia-smi failed: {(done.stdout + done.stderr).strip()[:300]}")
        report = ElementTree.fromstring(done.stdout)
    except (OSError, subprocess.TimeoutExpired, ElementTree.ParseError) as error:
        raise BackendError(f"nvidia-smi did not list the GPUs: {error}") from error
    found = [(one.findtext("uuid"), one.findtext("minor_number", "")) for one in report.iter("gpu")]
    return tuple(
        Gpu(uuid=uuid, minor=int(minor) if minor.isdecimal() else NO_MINOR)
        for uuid, minor in found
        if uuid
    )


def _lock_file(gpu: Gpu) -> Path:
    # Every account can write to /dev/shm, and a service with a private /tmp still shares it.
    return device_folder() / "shm" / f"blindrun-{quote(gpu.uuid, safe='')}.lock"


def _note_file(gpu: Gpu) -> Path:
    return _lock_file(gpu).with_suffix(".job")


def _open_lock(gpu: Gpu) -> int:
    path = _lock_file(gpu)
    try:
        path.parent.mkdir(exist_ok=True)
        # In a shared folder, Linux refuses O_CREAT without O_EXCL on another account's file.
        with suppress(FileExistsError), path.open("x") as new:
            os.fchmod(new.fileno(), 0o644)
        return os.open(path, os.O_RDONLY | os.O_NOFOLLOW | os.O_NONBLOCK)
    except OSError as error:
        raise BackendError(f"a GPU cannot be reserved: {error}") from error


def _vacate(gpu: Gpu, clean_up: Callable[[Holder], None]) -> bool:
    """Whether nothing of an earlier job can still be using it."""
    note = _note_file(gpu)
    try:
        owner = note.lstat().st_uid
    except FileNotFoundError:
        return True
    try:
        if owner != os.geteuid():
            raise BackendError(f"another account's job was killed; once it is gone, delete {note}")
        # An empty note is that of a holder that died before it started its job.
        if content := note.read_bytes():
            clean_up(msgspec.json.decode(content, type=Holder))
        note.unlink()
    except (InputError, OSError, msgspec.DecodeError) as error:
        _warn_once(f"{gpu.uuid} may still be in use, so no run gets it: {error}")
        return False
    return True


@cache
def _warn_once(message: str) -> None:
    _log.warning("%s", message)
