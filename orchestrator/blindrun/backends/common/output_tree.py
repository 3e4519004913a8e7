"""Taking a whole output folder, such as a trained model, from a system that is not trusted."""

import io
import os
import shutil
import stat
import tarfile
from collections.abc import Callable, Generator, Iterable
from contextlib import closing
from functools import partial
from pathlib import Path
from typing import IO, NamedTuple, cast

from blindrun.backends.common.disk_space import OUTPUT_FILES
from blindrun.backends.common.output import (
    Collected,
    UnreadableError,
    UnusableError,
    collect,
    open_regular,
)
from blindrun.backends.interface import Job
from blindrun.storage.folders import MAX_DEPTH, plain_mode, remove, size_on_disk
from blindscore.units import KB, MB, format_size

TAR_BYTES_PER_ENTRY = 8 * KB
"""Enough for an entry's headers and padding, with the longest name and link."""

_LONGEST_PATH = 2000


class TooLarge(Exception):
    """The folder holds more than the output limit."""


class Entry(NamedTuple):
    """`name` is relative to the output folder. A folder comes before what it holds."""

    name: str
    mode: int
    size: int
    open: Callable[[], IO[bytes]]


Entries = Generator[Entry, None, None]


def collect_from_folder(job: Job, folder: int) -> Collected:
    """Take what the job asks for. `folder` is an open descriptor of a folder on this machine."""
    if job.output_names:
        return collect(job, partial(open_regular, folder))
    return collect_tree(job, _folder_entries(folder, ""))


def collect_tree(job: Job, entries: Entries) -> Collected:
    """Fill `job.output_folder` with the regular files and folders, or leave nothing there."""
    where = f"${job.output_variable}"
    try:
        with closing(entries):
            files, left_out = _copy_entries(job, entries)
    except TooLarge:
        size = format_size(job.limits.output)
        result = Collected("output_limit", f"it wrote over {size}, or too many files, in {where}")
    except UnusableError as error:
        result = Collected(
            "no_output", f"{where} is {error}", unreadable=isinstance(error, UnreadableError)
        )
    else:
        notes = [] if files else [f"it wrote no file in {where}"]
        if left_out:
            more = f" and {len(left_out) - 1} more" if left_out[1:] else ""
            notes.append(f"links and special files were left out: {left_out[0][:100]!r}{more}")
        result = Collected("ok" if files else "no_output", "; ".join(notes))
    if result.verdict != "ok":
        remove(job.output_folder)
    return result


def tar_entries(job: Job, stream: IO[bytes]) -> Entries:
    """From a tar of the output folder itself. Each entry must be copied before the next is read."""
    rationed = _Rationed(stream)

    def open_copied(name: str) -> IO[bytes]:
        return _place(job, name).open("rb")

    sizes: dict[str, int] = {}
    try:
        with tarfile.open(fileobj=cast(IO[bytes], rationed), mode="r|") as archive:
            for member in archive:
                if member.issparse() or member.size < 0 or archive.pax_headers:
                    raise tarfile.ReadError
                rationed.allowed += TAR_BYTES_PER_ENTRY + member.size * member.isreg()
                name, original = member.name.partition("/")[2], member.linkname.partition("/")[2]
                mode, size = member.mode & 0o777, 0
                opener = partial(cast(Callable[..., IO[bytes]], archive.extractfile), member)
                if member.isdir():
                    mode |= stat.S_IFDIR
                elif member.isreg():
                    mode |= stat.S_IFREG
                    size = sizes[name] = member.size
                elif member.islnk() and original in sizes:
                    mode |= stat.S_IFREG
                    size, opener = sizes[original], partial(open_copied, original)
                if name:
                    yield Entry(name, mode, size, opener)
    except (tarfile.TarError, ValueError, RecursionError):
        raise UnreadableError("not readable") from None


class _Rationed(io.RawIOBase):
    """tarfile reads an extended header into memory, at whatever size the archive claims."""

    def __init__(self, stream: IO[bytes]) -> None:
        self._stream = stream
        self.allowed = 64 * KB

    def read(self, size: int = -1) -> bytes:
        self.allowed -= size
        if self.allowed < 0:
            raise tarfile.ReadError
        return self._stream.read(size)


def _folder_entries(folder: int, prefix: str) -> Entries:
    try:
        for name in sorted(os.listdir(folder)):
            status = os.stat(name, dir_fd=folder, follow_symlinks=False)
            size = status.st_size if stat.S_ISREG(status.st_mode) else 0
            yield Entry(prefix + name, status.st_mode, size, partial(open_regular, folder, name))
            if stat.S_ISDIR(status.st_mode):
                inner = os.open(name, os.O_RDONLY | os.O_DIRECTORY | os.O_NOFOLLOW, dir_fd=folder)
                try:
                    yield from _folder_entries(inner, f"{prefix}{name}/")
                finally:
                    os.close(inner)
    except PermissionError:
        raise UnusableError("not readable") from None


def _copy_entries(job: Job, entries: Iterable[Entry]) -> tuple[int, list[str]]:
    """Each entry counts as it will on our disk: in whole blocks, and with no holes."""
    job.output_folder.mkdir(exist_ok=True)
    room, files, left_out = size_on_disk(job.limits.output), 0, []
    for count, entry in enumerate(entries, 1):
        room -= size_on_disk(entry.size)
        if room < 0 or count > OUTPUT_FILES:
            raise TooLarge
        path = _place(job, entry.name)
        try:
            if stat.S_ISDIR(entry.mode):
                path.mkdir()
            elif stat.S_ISREG(entry.mode):
                with entry.open() as source, path.open("xb") as target:
                    shutil.copyfileobj(source, target, MB)
                files += 1
            else:
                left_out.append(entry.name)
                continue
        except (FileExistsError, FileNotFoundError, NotADirectoryError, tarfile.TarError):
            raise UnusableError(f"not readable at {entry.name[:100]!r}") from None
        path.chmod(plain_mode(entry.mode))
    return files, left_out


def _place(job: Job, name: str) -> Path:
    whole = os.fsencode(name)
    parts = whole.split(b"/")
    if len(parts) > MAX_DEPTH or len(whole) > _LONGEST_PATH or max(map(len, parts)) > 255:
        raise UnusableError(f"unusable: the path {name[:60]!r}… is too long")
    if b"\0" in whole or {b"", b".", b".."} & set(parts):
        raise UnusableError(f"unusable: {name[:100]!r} is no path inside it")
    return job.output_folder / name
