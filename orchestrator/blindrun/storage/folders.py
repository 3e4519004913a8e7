"""Copying, digesting and deleting folders without ever following a link."""

import errno
import hashlib
import os
import shutil
import stat
from collections.abc import Callable, Iterable, Iterator
from io import BufferedReader
from pathlib import Path, PurePosixPath
from typing import Literal

from blindscore.limits import ReadLimits
from blindscore.problems import InputError
from blindscore.units import format_size

MAX_DEPTH = 100
BLOCK = 4096
CANNOT_LINK = (errno.EMLINK, errno.EPERM, errno.EXDEV, errno.ENOTSUP, errno.ENOSYS)

Ignores = Callable[[str], bool]
"""Takes a path within a folder, with a / at the end if it is a folder's."""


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


def walk(root: Path, ignores: Ignores | None = None) -> Iterator[tuple[str, os.stat_result]]:
    """Every entry's relative path and `lstat`, parents first, in a fixed order."""

    def below(prefix: str) -> Iterator[tuple[str, os.stat_result]]:
        if prefix.count("/") > MAX_DEPTH:
            raise InputError(f"{root} has folders nested more than {MAX_DEPTH} deep")
        folder = os.path.join(root, prefix)
        for name in sorted(os.listdir(folder), key=os.fsencode):
            status = os.lstat(folder + name)
            is_folder = stat.S_ISDIR(status.st_mode)
            if not (ignores and ignores(prefix + name + "/" * is_folder)):
                yield prefix + name, status
                if is_folder:
                    yield from below(f"{prefix}{name}/")

    return below("")


def sparing(ignores: Ignores, *names: str | None) -> Ignores:
    """The same, but for these files and the folders that lead to them."""
    paths = [PurePosixPath(name) for name in names if name]
    spared = {*map(str, paths), *(f"{folder}/" for path in paths for folder in path.parents)}
    return lambda path: path not in spared and ignores(path)


def leave_out(root: Path, ignores: Ignores) -> None:
    """Delete what `ignores` matches."""
    matched = []

    def noting(path: str) -> bool:
        if found := ignores(path):
            matched.append(path)
        return found

    for _ in walk(root, noting):
        pass
    for path in matched:
        remove(root / path)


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


def is_occupied(path: Path) -> bool:
    """Whether something other than an empty folder is there."""
    return path.exists() and (not path.is_dir() or any(path.iterdir()))


def save_copy(source: Path, target: Path) -> None:
    """Of an output, for its user. A file replaces `target`; a folder needs a new or empty one."""
    if not source.is_dir():
        target.write_bytes(source.read_bytes())
    elif is_occupied(target):
        raise InputError(f"{target} already exists; this output needs a new or empty folder")
    else:
        shutil.copytree(source, target, dirs_exist_ok=True)


def open_regular(path: Path) -> BufferedReader:
    """A user's file, which may have been swapped for a link or a pipe since it was listed."""
    if not stat.S_ISREG(os.lstat(path).st_mode):
        raise InputError(f"{path} is a pipe, socket or device, not a file; remove it")
    careful = getattr(os, "O_NOFOLLOW", 0) | getattr(os, "O_NONBLOCK", 0)  # Windows has neither.
    return open(path, "rb", opener=lambda name, flags: os.open(name, flags | careful))


def _copy_regular_file(source: Path, target: Path) -> None:
    with open_regular(source) as reader, target.open("xb") as writer:
        shutil.copyfileobj(reader, writer, 1 << 20)
        target.chmod(plain_mode(os.fstat(reader.fileno()).st_mode))


def link_or_copy(source: Path | str, target: Path | str) -> None:
    try:
        os.link(source, target)
    except OSError as error:
        if error.errno not in CANNOT_LINK:
            raise
        shutil.copy2(source, target)


def sync(path: Path) -> None:
    descriptor = os.open(path, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)


def links_leaving(root: Path) -> list[str]:
    """The links whose target lies outside the folder, and so was not copied with it."""
    links = (name for name, status in walk(root) if stat.S_ISLNK(status.st_mode))
    return [link for link in links if link_leaves(root, link)]


def resolved_within(root: Path, path: Path) -> Path | None:
    """`path` with no link left in it, or None unless that lies in the folder `root`."""
    real = Path(os.path.realpath(path))
    # At a loop, realpath stops following links and only tidies the rest, which can name more links.
    if any(os.path.islink(part) for part in (real, *real.parents)):
        return None
    return real if real.is_relative_to(os.path.realpath(root)) else None


def link_leaves(root: Path, link: str) -> bool:
    target = PurePosixPath(link).parent / os.readlink(root / link)
    return os.path.normpath(target).startswith(("/", ".."))


def normalize_modes(root: Path) -> None:
    root.chmod(0o755)
    for name, status in walk(root):
        mode = plain_mode(status.st_mode)
        if not stat.S_ISLNK(status.st_mode) and stat.S_IMODE(status.st_mode) != mode:
            (root / name).chmod(mode)


def file_digest(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def tree_digest(root: Path, ignores: Ignores | None = None) -> str:
    """SHA-256 over each entry's kind, path and content. Owners and times play no part."""
    described = (
        (name, describe_entry(root, name, status, lambda name, _: file_digest(root / name)))
        for name, status in walk(root, ignores)
    )
    return entries_digest((kind, name, content) for name, (kind, content) in described)


def describe_entry(
    root: Path, name: str, status: os.stat_result, digest: Callable[[str, os.stat_result], str]
) -> tuple[Literal["folder", "link", "file", "program", "special"], str]:
    """Its kind and content. `digest` gives a file's."""
    if stat.S_ISDIR(status.st_mode):
        return "folder", ""
    if stat.S_ISLNK(status.st_mode):
        return "link", os.readlink(root / name)
    if stat.S_ISREG(status.st_mode):
        return "program" if status.st_mode & 0o100 else "file", digest(name, status)
    return "special", ""


def entries_digest(entries: Iterable[tuple[str, str, str]]) -> str:
    digest = hashlib.sha256(b"blindrun tree 1\0")
    for kind, name, content in entries:
        digest.update(os.fsencode(f"{kind}\0{name}\0{content}\0"))
    return digest.hexdigest()


def tree_size(root: Path) -> int:
    return sum(status.st_size for _, status in walk(root) if stat.S_ISREG(status.st_mode))


def size_on_disk(size: int) -> int:
    """Whole blocks. A folder takes one, and an empty file or a link is counted as one too."""
    return max(1, -(-size // BLOCK)) * BLOCK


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
