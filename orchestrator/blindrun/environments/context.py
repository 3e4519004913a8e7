"""What every step of a build is given, and how it is held to its limits."""

import errno
import os
import subprocess
import tempfile
import time
from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import Future, wait
from contextlib import AbstractContextManager, suppress
from pathlib import Path
from threading import Event, Thread
from typing import TypeVar

import psutil
from msgspec import Struct

from blindrun.backends.common.processes import family, kill_all, memory_of, threads_of
from blindrun.backends.interface import BackendError, raise_if_stopped
from blindrun.environments.origins import redacted
from blindrun.environments.settings import BuildSettings
from blindrun.storage.scratch import ScratchSpace
from blindscore.problems import InputError
from blindscore.units import GB, KB, MB, format_seconds, format_size

Result = TypeVar("Result")

_TICK = 0.05
_MEMORY, _THREADS, _OUTPUT = 4 * GB, 1024, 16 * MB
LEAST_SIZE_OF_A_FILE = 4 * KB


class BuildFailed(InputError):
    """What the system asks for cannot be built. The message names the cause and the remedy."""


class BuildContext(Struct, frozen=True):
    """`cache` keeps public downloads, for all teams. `deadline` is by `time.monotonic`."""

    settings: BuildSettings
    cache: Path
    log: Callable[[str], None]
    stop: Event
    deadline: float

    def check(self) -> None:
        raise_if_stopped(self.stop)
        if time.monotonic() > self.deadline:
            raise BuildFailed(
                f"the build took more than {format_seconds(self.settings.time)}; leave out what "
                "the system does not need, or ask the organizer to raise time under [builds]"
            )

    def check_size(self, size: int, what: str) -> None:
        if size > self.settings.size:
            raise BuildFailed(
                f"{what} takes more than {format_size(self.settings.size)}; leave out what the "
                "system does not need, or ask the organizer to raise size under [builds]"
            )


def scratch(context: BuildContext) -> AbstractContextManager[Path]:
    return ScratchSpace(context.cache.absolute() / "scratch").temporary()


def waited(context: BuildContext, call: Callable[[], Result]) -> Result:
    """Make a call that may block on the network, and abandon it if the build must end."""
    context.check()
    future: Future[Result] = Future()

    def work() -> None:
        try:
            future.set_result(call())
        except Exception as error:
            future.set_exception(error)

    Thread(target=work, daemon=True).start()
    while not wait([future], _TICK).done:
        context.check()
    return future.result()


def run(
    command: Sequence[str],
    context: BuildContext,
    *,
    variables: Mapping[str, str],
    given: bytes = b"",
    fills: Sequence[Path] = (),
    descriptors: Sequence[int] = (),
) -> tuple[int, str]:
    """A program's exit code and the end of its output. Each of `fills` is held to the size."""
    with tempfile.TemporaryFile() as source, tempfile.TemporaryFile() as output:
        source.write(given)
        source.seek(0)
        with subprocess.Popen(
            command,
            stdin=source,
            stdout=output,
            stderr=output,
            env=variables,
            cwd="/",
            pass_fds=descriptors,
            start_new_session=True,
        ) as process:
            try:
                _watch(process, output.fileno(), fills, context)
            except BaseException:
                # Once the parent is dead, its children can no longer be found.
                members = family(process.pid)
                kill_all(lambda: [member for member in members if _is_alive(member)])
                raise
        output.seek(max(0, os.fstat(output.fileno()).st_size - 8 * KB))
        said = output.read(8 * KB).decode(errors="replace").strip()
    if process.returncode and "No space left on device" in said:
        raise BackendError("the build machine's disk is full")
    return process.returncode, redacted(said, context.settings)


def _is_alive(process: psutil.Process) -> bool:
    with suppress(psutil.Error):
        return process.is_running() and process.status() != psutil.STATUS_ZOMBIE
    return False


def _watch(
    process: subprocess.Popen[bytes], output: int, fills: Sequence[Path], context: BuildContext
) -> None:
    next_measure = 0.0
    while process.poll() is None:
        context.check()
        members = family(process.pid)
        if (
            memory_of(members, _MEMORY) > _MEMORY
            or threads_of(members) > _THREADS
            or os.fstat(output).st_size > _OUTPUT
        ):
            raise BuildFailed(
                f"a step of the build took more than {format_size(_MEMORY)} of memory or "
                f"{_THREADS:,} threads, or printed more than {format_size(_OUTPUT)}"
            )
        if time.monotonic() >= next_measure:
            before = time.thread_time()
            for folder in fills:
                check_folder(folder, context)
            next_measure = time.monotonic() + 10 * (time.thread_time() - before)
        time.sleep(_TICK)


def check_folder(folder: Path, context: BuildContext) -> None:
    """Hold a folder to the size limit while it changes. Hard links count once."""
    sizes: dict[int, int] = {}
    waiting = [str(folder)]
    while waiting:
        context.check()
        try:
            for entry in list(os.scandir(waiting.pop())):
                with suppress(FileNotFoundError):
                    size = entry.stat(follow_symlinks=False).st_size
                    sizes[entry.inode()] = max(size, LEAST_SIZE_OF_A_FILE)
                    if entry.is_dir(follow_symlinks=False):
                        waiting.append(entry.path)
        except OSError as error:
            if error.errno in (errno.EACCES, errno.ENAMETOOLONG):
                raise BuildFailed("a package made a folder that cannot be read") from None
            if error.errno not in (errno.ENOENT, errno.ENOTDIR):
                raise
    context.check_size(sum(sizes.values()), "the environment")
