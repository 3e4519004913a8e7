"""Making disks. No file system that a guest has written to is ever read on the host."""

import hashlib
import os
import shutil
import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Literal

from msgspec import Struct

from blindrun.backends.common.vm_programs import run_program
from blindrun.backends.images.cache import build_once
from blindrun.backends.images.file_system import make_file_system
from blindrun.backends.interface import BackendError
from blindrun.backends.vm.chunks import join_chunks
from blindrun.storage.folders import tree_size, walk
from blindscore.units import MB

_WORTH_KEEPING = 64 * MB
_SECONDS_KEPT = 2 * 24 * 3600


class Disk(Struct, frozen=True):
    """With `base`, the file is an overlay that takes what the guest writes to that disk.

    One in `chunks` is a folder, which QEMU can use only after `whole_disk`.
    """

    path: Path
    format: Literal["raw", "qcow2", "chunks"] = "raw"
    writable: bool = False
    base: "Disk | None" = None


def existing_disk(path: Path) -> Disk:
    """A raw or qcow2 file, unless it refers to another file, which QEMU would show the guest."""
    try:
        with path.open("rb") as file:
            header = file.read(80)
    except OSError as error:
        raise BackendError(f"the disk {path} cannot be read: {error.strerror}") from error
    if not header.startswith(b"QFI\xfb"):
        return Disk(path)
    # The offsets are those of QEMU's docs/interop/qcow2.txt.
    has_backing_file = any(header[8:16])
    has_data_file = int.from_bytes(header[4:8]) >= 3 and int.from_bytes(header[72:80]) & 4
    if has_backing_file or has_data_file:
        raise BackendError(
            f"the disk {path} refers to another file; `qemu-img convert -O qcow2` makes it whole"
        )
    return Disk(path, "qcow2")


def whole_disk(disk: Disk, path: Path, check: Callable[[], None]) -> Disk:
    """The disk as one file: itself, or its chunks joined at `path`."""
    if disk.format != "chunks":
        return disk
    join_chunks(disk.path, path, check)
    return Disk(path)


def make_overlay(base: Disk, path: Path) -> Disk:
    backing = ["-b", str(base.path.absolute()), "-F", base.format]
    run_program("qemu-img", "create", "-f", "qcow2", *backing, path.absolute())
    return Disk(path, "qcow2", writable=True, base=base)


def copy_disk(source: Disk, target: Path) -> None:
    paths = (source.path.absolute(), target.absolute())
    run_program("qemu-img", "convert", "-f", source.format, "-O", "qcow2", *paths)


def grow_file_system(source: Path, target: Path, size: int) -> None:
    run_program("cp", "--sparse=always", "--", source, target)
    if size > target.stat().st_size:
        os.truncate(target, size - size % MB)
        run_program("resize2fs", "-f", target.absolute())


def shelf_in(home: Path) -> Path:
    return home / "folder-disks"


def folder_disk(folder: Path, path: Path, shelf: Path) -> Disk:
    """A read-only disk with the folder's content. A large one is made once, and kept on `shelf`."""
    folder = folder.resolve()
    if tree_size(folder) < _WORTH_KEEPING:
        _build(folder, path)
        return Disk(path)
    # Not the time of the last change, which moves whenever the store links to a file once more.
    entries = [(name, s.st_mode, s.st_size, s.st_ino, s.st_mtime_ns) for name, s in walk(folder)]
    return kept_disk(folder, ascii((str(folder), entries)), shelf)


def kept_disk(folder: Path, key: str, shelf: Path) -> Disk:
    """The disk on `shelf` for this key, made from the folder if there is none."""
    kept = shelf / f"{hashlib.sha256(key.encode()).hexdigest()}.raw"
    with suppress(FileNotFoundError):
        os.utime(kept)
    for other in shelf.glob("*.raw*"):
        with suppress(FileNotFoundError):
            if other.suffix != ".lock" and time.time() - other.stat().st_mtime > _SECONDS_KEPT:
                shutil.rmtree(other) if other.is_dir() else other.unlink()
    return Disk(build_once(kept, partial(_build, folder.resolve())))


def space_used(disks: Sequence[Disk]) -> int:
    return sum(disk.path.stat().st_blocks * 512 for disk in disks if disk.writable)


def _build(folder: Path, target: Path) -> None:
    make_file_system(target, 0, folder)
    # mke2fs adds this, and a system may list its own folder.
    run_program("debugfs", "-w", "-R", "rmdir lost+found", target.absolute())
