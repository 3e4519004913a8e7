"""Packing a folder, and unpacking an untrusted zip or tar."""

import bz2
import errno
import gzip
import io
import lzma
import os
import shutil
import stat
import tarfile
import zipfile
import zlib
from collections.abc import Callable, Iterable, Iterator
from contextlib import nullcontext
from functools import partial
from itertools import takewhile
from pathlib import Path
from typing import IO, Literal, NamedTuple, cast

from blindrun.storage.folders import (
    MAX_DEPTH,
    Allowance,
    Ignores,
    NoRoom,
    link_or_copy,
    plain_mode,
    size_on_disk,
    walk,
)
from blindrun.storage.windows_zips import entry_names, open_entry, unix_mode
from blindscore.limits import ReadLimits
from blindscore.problems import InputError
from blindscore.units import MB

_OPENERS: dict[bytes, Callable[[Path], io.BufferedIOBase]] = {
    b"\x1f\x8b": gzip.GzipFile,
    b"BZh": bz2.BZ2File,
    b"\xfd7zXZ": lzma.LZMAFile,
}
_DAMAGE = (
    *(tarfile.TarError, zipfile.BadZipFile, zlib.error, lzma.LZMAError, OSError),
    *(EOFError, ValueError, OverflowError, RecursionError, NotImplementedError),
)


class _Member(NamedTuple):
    name: str
    kind: Literal["file", "folder", "link", "copy", "special"]
    size: int
    mode: int
    target: str
    open: Callable[[], IO[bytes] | None]


class _SmallReads(io.RawIOBase):
    """tarfile reads an extended header whole, at whatever size the archive claims."""

    def __init__(self, stream: io.BufferedIOBase) -> None:
        self._stream = stream

    def read(self, size: int = -1) -> bytes:
        if not 0 <= size <= 4 * MB:
            raise tarfile.ReadError("a header is too large")
        return self._stream.read(size)

    def seek(self, offset: int, whence: int = 0) -> int:
        return self._stream.seek(offset, whence)

    def tell(self) -> int:
        return self._stream.tell()


def is_archive(path: Path) -> bool:
    """By content, whatever the name. A gzipped data file is not one."""
    if not path.is_file():
        return False
    try:
        with _decompressed(path) as stream:
            start = stream.read(512)
    except _DAMAGE:
        return path.name.lower().endswith((".tar.gz", ".tgz", ".tar.bz2", ".tar.xz"))
    return start.startswith((b"PK\x03\x04", b"PK\x05\x06")) or start[257:262] == b"ustar"


def unpack(
    archive: Path,
    target: Path,
    limits: ReadLimits,
    *,
    label: str = "",
    is_data: bool = False,
    exact: bool = False,
    room: int | None = None,
    mentions: str = "",
) -> None:
    """Unpack into the empty folder `target`. Unless `exact`, macOS litter is left out.

    It stops before it takes more than `room` on disk. `mentions` is text that may name its files.
    """
    label = label or str(archive)
    allowance, declared = (Allowance(label, limits, is_data=is_data) for _ in range(2))
    links: dict[Path, str] = {}
    taken = 0
    try:
        for member in _members(archive, declared, mentions):
            path = _destination(target, member.name, label)
            if not exact:
                refuse_long_name(member.name, label)
            if member.kind == "copy" and exact:
                link_or_copy(_destination(target, member.target, label), path)
                continue
            if member.kind == "copy":
                original = _destination(target, member.target, label)
                member = member._replace(
                    kind="file", size=original.stat().st_size, open=partial(io.FileIO, original)
                )
            allowance.spend(member.size)
            if not exact and is_macos_metadata(member.name):
                continue
            if member.kind == "special":
                raise InputError(f"{label}: {member.name} is a pipe or device, not a file")
            # An entry's name can imply many folders that the archive does not list.
            for _ in takewhile(lambda folder: not folder.exists(), path.parents):
                allowance.spend(0)
                taken += size_on_disk(0)
            taken += size_on_disk(member.size)
            if room is not None and taken > room:
                raise NoRoom(f"{label} unpacks to more than there is room for")
            (path if member.kind == "folder" else path.parent).mkdir(parents=True, exist_ok=True)
            if member.kind == "link":
                links[path] = member.target
            elif member.kind == "file":
                _write(member, path)
        # Links come last, and every folder exists by now, so nothing is written through one.
        for path, points_to in links.items():
            path.symlink_to(points_to)
    except InputError:
        raise
    except (FileExistsError, FileNotFoundError, IsADirectoryError, NotADirectoryError) as error:
        raise InputError(f"{label} is damaged: its entries contradict each other") from error
    except _DAMAGE as error:
        # bz2 reports bad data with no number, and a bad offset makes a seek invalid.
        if isinstance(error, OSError) and error.errno not in (
            None,
            errno.EINVAL,
            errno.ENAMETOOLONG,
        ):
            raise
        raise InputError(f"{label} is damaged, or is not a zip or tar archive: {error}") from error


def unpack_exactly(archive: Path, target: Path) -> None:
    """For an archive of our own making: no limit applies, and nothing is left out."""
    unpack(archive, target, ReadLimits(archive_size=2**62, archive_files=2**62), exact=True)


def only_folder(root: Path) -> Path | None:
    """The folder that wraps all else, if there is one."""
    entries = list(root.iterdir())
    alone = len(entries) == 1 and entries[0].is_dir() and not entries[0].is_symlink()
    return entries[0] if alone else None


def add_tree(
    archive: tarfile.TarFile, root: Path, name: str, added: dict[tuple[int, int], str] | None = None
) -> None:
    """Add a folder or file under `name`, with no owners or special files.

    `added` remembers the files that have several names, so that the archive holds each once.
    """
    for info, path in _headers(root, name):
        if added is not None and info.isreg() and (status := path.lstat()).st_nlink > 1:
            first = added.setdefault((status.st_ino, status.st_size), info.name)
            if first != info.name:
                info.type, info.linkname, info.size = tarfile.LNKTYPE, first, 0
        with path.open("rb") if info.isreg() else nullcontext() as file:
            archive.addfile(info, file)


def stream_tree(root: Path, name: str, ignores: Ignores | None = None) -> Iterator[bytes]:
    """What `add_tree` would write, as a whole tar file in pieces."""
    return stream_tar(tree_entries(root, name, ignores=ignores))


def stream_tar(
    entries: Iterable[bytes], check: Callable[[], None] = lambda: None
) -> Iterator[bytes]:
    """A tar file in pieces of a good size for an upload. `check` may raise, to end it."""
    pending = bytearray()
    for entry in entries:
        check()
        pending += entry
        if len(pending) >= MB:
            yield bytes(pending)
            pending.clear()
    yield bytes(pending) + bytes(2 * tarfile.BLOCKSIZE)


def tree_entries(
    root: Path,
    name: str,
    *,
    owner: int = 0,
    skip_special: bool = False,
    ignores: Ignores | None = None,
) -> Iterator[bytes]:
    """A folder or file under `name`, readable by all. It must not change meanwhile."""
    for info, path in _headers(root, name, skip_special, ignores):
        info.uid = info.gid = owner
        yield info.tobuf()
        if info.isreg():
            with path.open("rb") as file:
                yield from iter(partial(file.read, MB), b"")
            yield bytes(-info.size % tarfile.BLOCKSIZE)


def file_entry(name: str, content: bytes, mode: int = 0o644) -> bytes:
    info = tarfile.TarInfo(name)
    info.size, info.mode = len(content), mode
    return info.tobuf() + content + bytes(-info.size % tarfile.BLOCKSIZE)


def folder_entry(name: str) -> bytes:
    info = tarfile.TarInfo(name)
    info.type, info.mode = tarfile.DIRTYPE, 0o755
    return info.tobuf()


def _headers(
    root: Path, name: str, skip_special: bool = False, ignores: Ignores | None = None
) -> Iterator[tuple[tarfile.TarInfo, Path]]:
    for relative, status in [("", root.stat()), *(walk(root, ignores) if root.is_dir() else ())]:
        info = tarfile.TarInfo(f"{name}/{relative}".rstrip("/"))
        info.mode, info.mtime = plain_mode(status.st_mode), int(status.st_mtime)
        if stat.S_ISREG(status.st_mode):
            info.size = status.st_size
        elif stat.S_ISDIR(status.st_mode):
            info.type = tarfile.DIRTYPE
        elif stat.S_ISLNK(status.st_mode):
            info.type, info.linkname = tarfile.SYMTYPE, os.readlink(root / relative)
        elif skip_special:
            continue
        else:
            raise InputError(f"{root / relative} is a pipe, socket or device; remove it")
        yield info, root / relative


def _decompressed(path: Path) -> io.BufferedIOBase:
    with path.open("rb") as file:
        start = file.read(6)
    for magic, opener in _OPENERS.items():
        if start.startswith(magic):
            return opener(path)
    return path.open("rb")


def _members(archive: Path, declared: Allowance, mentions: str) -> Iterator[_Member]:
    with archive.open("rb") as file:
        is_zip = file.read(2) == b"PK"
    return _zip_members(archive, declared, mentions) if is_zip else _tar_members(archive)


def _zip_members(path: Path, declared: Allowance, mentions: str) -> Iterator[_Member]:
    with zipfile.ZipFile(path) as archive:
        for info in archive.infolist():
            declared.spend(info.file_size)
            if info.flag_bits & 0x1:
                raise InputError(f"{declared.name} is protected by a password; unpack it first")
        for info, name in zip(archive.infolist(), entry_names(archive, mentions), strict=True):
            mode, opener = unix_mode(info), partial(open_entry, archive, info)
            if stat.S_ISLNK(mode) and info.file_size < 4096:
                yield _Member(name, "link", 0, mode, os.fsdecode(archive.read(info)), opener)
            elif name.endswith("/"):
                yield _Member(name, "folder", 0, mode, "", opener)
            else:
                yield _Member(name, "file", info.file_size, mode & 0o777, "", opener)


def _tar_members(path: Path) -> Iterator[_Member]:
    with (
        _decompressed(path) as stream,
        tarfile.open(fileobj=cast(IO[bytes], _SmallReads(stream)), mode="r:") as archive,
    ):
        for info in archive:
            opener = partial(archive.extractfile, info)
            member = _Member(info.name, "special", 0, info.mode, info.linkname, opener)
            if info.isreg():
                yield member._replace(kind="file", size=max(info.size, 0))
            elif info.isdir():
                yield member._replace(kind="folder")
            elif info.issym():
                yield member._replace(kind="link")
            else:
                yield member._replace(kind="copy") if info.islnk() else member
        # tarfile takes a file that is cut between two members for a whole one.
        stream.seek(archive.offset)
        if stream.read(tarfile.BLOCKSIZE) != bytes(tarfile.BLOCKSIZE):
            raise tarfile.ReadError("it is cut short")
        stream.read(MB)  # Reaching the end makes gzip compare its checksum.


def _destination(root: Path, name: str, label: str) -> Path:
    parts = [part for part in name.split("/") if part not in ("", ".")]
    if name.startswith("/") or ".." in parts or "\0" in name:
        raise InputError(f"{label}: the entry {name[:200]!r} points outside the archive")
    return root.joinpath(*parts)


def refuse_long_name(name: str, label: str) -> None:
    parts = os.fsencode(name).split(b"/")
    if len(parts) > MAX_DEPTH or sum(map(len, parts)) > 2000 or max(map(len, parts)) > 255:
        raise InputError(f"{label}: the name {name[:60]!r}… is too long")


def is_macos_metadata(name: str) -> bool:
    return any(p in ("__MACOSX", ".DS_Store") or p.startswith("._") for p in name.split("/"))


def _write(member: _Member, path: Path) -> None:
    with cast(IO[bytes], member.open()) as reader:
        path.unlink(missing_ok=True)
        with path.open("xb") as writer:
            shutil.copyfileobj(reader, writer, MB)
    # Windows keeps no modes: its zips have none, and its tar gives every file 666.
    is_program = member.mode in (0, 0o666) and starts_as_program(path)
    path.chmod(0o755 if is_program else plain_mode(member.mode))


def starts_as_program(path: Path) -> bool:
    with path.open("rb") as file:
        return file.read(4).startswith((b"#!", b"\x7fELF"))
