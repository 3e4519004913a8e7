"""Copying, digesting and deleting folders without ever following a link."""

import hashlib
import os
import shutil
import stat
from collections.abc import Iterator
from pathlib import Path, PurePosixPath

from blindscore.limits import ReadLimits
from blindscore.problems import InputError
from blindscore.units import format_size

MAX_DEPTH = 100
BLOCK = 4096


class NoRoom(InputError):
    """What was being unpacked would take more of the disk than it was given."""


class Allowance:
    """Counts what is copied or unpacked, and refuses as soon as a limit is passed."""

    def __init__(self, name: str, limits: ReadLimits, *, is_data: bool = False) -> None:
        """Each file of a dataset is also held to `file_size`; a system's model is not."""
        self.name, self.limits, self.is_data = name, limits, is_data
        self.files = self.size = 0

    def spend(self, size: int) -> None:
        self.files += 1
        self.size += size
        limits = self.limits
        if self.size > limits.archive_size:
            self._refuse(f"more than {format_size(limits.archive_size)}", "archive_size")
        if self.files > limits.archive_files:
            self._refuse(f"more than {limits.archive_files:,} files", "archive_files")
        if self.is_data and size > limits.file_size:
            self._refuse(f"a file of more than {format_size(limits.file_size)}", "file_size")

    def _refuse(self, what: str, limit: str) -> None:
        raise InputError(
            f"{self.name} holds {what}; the limit {limit} is under [reading] in competition.toml"
        )


def walk(root: Path, below: PurePosixPath | None = None) -> Iterator[tuple[str, os.stat_result]]:
    """Every entry's relative path and `lstat`, parents first, in a fixed order."""
    below = below or PurePosixPath()
    if len(below.parts) > MAX_DEPTH:
        raise InputError(f"{root} has folders nested more than {MAX_DEPTH} deep")
    for name in sorted(os.listdir(root / below), key=os.fsencode):
        status = os.lstat(root / below / name)
        yield str(below / name), status
        if stat.S_ISDIR(status.st_mode):
            yield from walk(root, below / name)


def plain_mode(mode: int) -> int:
    """Only whether a file is executable is kept: no setuid bit, and no private file."""
    return 0o755 if stat.S_ISDIR(mode) or mode & 0o100 else 0o644


def copy_tree(source: Path, target: Path, limits: ReadLimits) -> None:
    """Copy a user's folder into the empty folder `target`. A link stays a link."""
    allowance = Allowance(str(source), limits)
    entries = list(walk(source))
    for _, status in entries:
        allowance.spend(status.st_size if stat.S_ISREG(status.st_mode) else 0)
    for name, status in entries:
        if stat.S_ISLNK(status.st_mode):
            (target / name).symlink_to(os.readlink(source / name))
        elif stat.S_ISDIR(status.st_mode):
            (target / name).mkdir()
        else:
            _copy_regular_file(source / name, target / name)


def _copy_regular_file(source: Path, target: Path) -> None:
    status = os.lstat(source)
    if not stat.S_ISREG(status.st_mode):
        raise InputError(f"{source} is a pipe, socket or device, not a file; remove it")
    descriptor = os.open(source, os.O_RDONLY | os.O_NOFOLLOW | os.O_NONBLOCK)
    with open(descriptor, "rb") as reader, target.open("xb") as writer:
        shutil.copyfileobj(reader, writer, 1 << 20)
    target.chmod(plain_mode(status.st_mode))


def links_leaving(root: Path) -> list[str]:
    """The links whose target lies outside the folder, and so was not copied with it."""
    return [
        name
        for name, status in walk(root)
        if stat.S_ISLNK(status.st_mode)
        and os.path.normpath(PurePosixPath(name).parent / os.readlink(root / name)).startswith(
            ("/", "..")
        )
    ]


def normalize_modes(root: Path) -> None:
    root.chmod(0o755)
    for name, status in walk(root):
        mode = plain_mode(status.st_mode)
        if not stat.S_ISLNK(status.st_mode) and stat.S_IMODE(status.st_mode) != mode:
            (root / name).chmod(mode)


def file_digest(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def tree_digest(root: Path) -> str:
    """SHA-256 over each entry's kind, path and content. Owners and times play no part."""
    digest = hashlib.sha256(b"blindrun tree 1\0")
    for name, status in walk(root):
        if stat.S_ISDIR(status.st_mode):
            kind, content = "folder", ""
        elif stat.S_ISLNK(status.st_mode):
            kind, content = "link", os.readlink(root / name)
        elif stat.S_ISREG(status.st_mode):
            kind = "program" if status.st_mode & 0o100 else "file"
            content = file_digest(root / name)
        else:
            kind, content = "special", ""
        digest.update(os.fsencode(f"{kind}\0{name}\0{content}\0"))
    return digest.hexdigest()


def tree_size(root: Path) -> int:
    return sum(status.st_size for _, status in walk(root) if stat.S_ISREG(status.st_mode))


def size_on_disk(size: int) -> int:
    """Whole blocks. A folder takes one, and an empty file or a link is counted as one too."""
    return max(1, -(-size // BLOCK)) * BLOCK


def tree_size_on_disk(root: Path) -> int:
    sizes = (status.st_size if stat.S_ISREG(status.st_mode) else 0 for _, status in walk(root))
    return sum(map(size_on_disk, sizes))


def remove(path: Path) -> None:
    """Delete a file or folder if it exists, even where a system took its own permissions away."""
    if path.is_symlink() or not path.is_dir():
        path.unlink(missing_ok=True)
        return
    try:
        shutil.rmtree(path)
    except PermissionError:
        path.chmod(0o700)
        for name, status in walk(path):
            if stat.S_ISDIR(status.st_mode):
                (path / name).chmod(0o700)
        shutil.rmtree(path)
