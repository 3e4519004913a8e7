"""Tar archives as streams, which need neither a copy on disk nor the engine's file system."""

import io
import os
import stat
import tarfile
from collections.abc import Iterable, Iterator
from pathlib import Path
from threading import Event
from typing import Any

from blindrun.backends.interface import Stopped
from blindrun.storage.folders import plain_mode
from blindscore.units import MB


def header(name: str, kind: bytes, mode: int, owner: int = 0, **fields: Any) -> bytes:
    info = tarfile.TarInfo(name)
    info.type, info.mode, info.uid, info.gid = kind, mode, owner, owner
    for field, value in fields.items():
        setattr(info, field, value)
    return info.tobuf()


def tree(path: Path, name: str, owner: int = 0) -> Iterator[bytes]:
    """The entries for a file or folder, readable by all. Links stay links."""
    status = path.lstat()
    mtime = int(status.st_mtime)
    if stat.S_ISDIR(status.st_mode):
        yield header(name, tarfile.DIRTYPE, 0o755, owner, mtime=mtime)
        for child in sorted(path.iterdir()):
            yield from tree(child, f"{name}/{child.name}", owner)
    elif stat.S_ISLNK(status.st_mode):
        yield header(name, tarfile.SYMTYPE, 0o777, owner, linkname=os.readlink(path))
    elif stat.S_ISREG(status.st_mode):
        mode = plain_mode(status.st_mode)
        yield header(name, tarfile.REGTYPE, mode, owner, size=status.st_size, mtime=mtime)
        with path.open("rb") as file:
            while chunk := file.read(MB):
                yield chunk
        yield bytes(-status.st_size % tarfile.BLOCKSIZE)


def archive(entries: Iterable[bytes], stop: Event) -> Iterator[bytes]:
    """In pieces of a good size for an upload, which `stop` ends."""
    pending = bytearray()
    for entry in entries:
        if stop.is_set():
            raise Stopped
        pending += entry
        if len(pending) >= MB:
            yield bytes(pending)
            pending.clear()
    yield bytes(pending) + bytes(2 * tarfile.BLOCKSIZE)


class ChunkReader(io.RawIOBase):
    """A download, as a file."""

    def __init__(self, chunks: Iterable[bytes]) -> None:
        self._chunks = iter(chunks)
        self._pending = memoryview(b"")

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        self._pending = self._pending or memoryview(next(self._chunks, b""))
        count = min(len(buffer), len(self._pending))
        buffer[:count] = self._pending[:count]
        self._pending = self._pending[count:]
        return count
