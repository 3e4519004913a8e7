"""Taking the output file from a system that may have left a link, a FIFO or a terabyte there."""

import os
import stat
from collections.abc import Callable
from contextlib import AbstractContextManager
from typing import IO

from msgspec import Struct

from blindrun.backends.interface import Job, Verdict
from blindscore.units import MB, format_size

_KINDS = {stat.S_IFLNK: "a symbolic link", stat.S_IFIFO: "a FIFO", stat.S_IFDIR: "a folder"}

Opener = Callable[[str], AbstractContextManager[IO[bytes]]]
"""Opens a name in the system's output folder, or raises FileNotFoundError or UnusableError."""


class UnusableError(Exception):
    """Something has the output's name but cannot be taken. The message says what it is."""


class UnreadableError(UnusableError):
    """The backend failed to fetch it, which the system can bring about, but so can the machine."""


class Collected(Struct, frozen=True):
    """`unreadable`: it ended with an UnreadableError."""

    verdict: Verdict
    detail: str = ""
    name: str | None = None
    unreadable: bool = False


def require_regular(mode: int) -> None:
    if not stat.S_ISREG(mode):
        kind = _KINDS.get(stat.S_IFMT(mode), "a special file")
        raise UnusableError(f"{kind}, not a regular file")


def collect(job: Job, open_file: Opener) -> Collected:
    """Copy the first of the job's output names that exists into `job.output_folder`."""
    for name in job.output_names:
        try:
            with open_file(name) as source:
                return _copy(job, name, source)
        except FileNotFoundError:
            continue
        except UnusableError as error:
            (job.output_folder / name).unlink(missing_ok=True)
            return Collected(
                "no_output", f"{name} is {error}", unreadable=isinstance(error, UnreadableError)
            )
    return Collected("no_output", f"it wrote no {' or '.join(job.output_names)} in $outputDir")


def open_regular(folder: int, name: str) -> IO[bytes]:
    """`folder` is an open descriptor of a folder on this machine."""
    try:
        require_regular(os.stat(name, dir_fd=folder, follow_symlinks=False).st_mode)
        # The flags hold even if the file is swapped after that check.
        flags = os.O_RDONLY | os.O_NOFOLLOW | os.O_NONBLOCK
        return os.fdopen(os.open(name, flags, dir_fd=folder), "rb")
    except PermissionError:
        raise UnusableError("not readable") from None


def _copy(job: Job, name: str, source: IO[bytes]) -> Collected:
    job.output_folder.mkdir(exist_ok=True)
    path = job.output_folder / name
    remaining = job.limits.output
    with path.open("wb") as target:
        while remaining >= 0 and (chunk := source.read(min(MB, remaining + 1))):
            target.write(chunk)
            remaining -= len(chunk)
    if remaining < 0:
        path.unlink()
        return Collected("output_limit", f"{name} is over {format_size(job.limits.output)}")
    return Collected("ok", name=name)
