"""Bringing downloads into a user's folder, which may hold files of their own.

A record in the folder lists what was put there. Nothing else is ever replaced or deleted.
"""

import io
import os
import shutil
from collections import Counter
from collections.abc import Callable, Generator, Iterator
from contextlib import closing, contextmanager, suppress
from hashlib import sha256
from pathlib import Path
from typing import Protocol

from filelock import FileLock, Timeout

from blindrun.competition.runs.downloads import Download
from blindrun.storage.folders import describe_entry, file_digest, remove
from blindrun.storage.listing import (
    Item,
    Listing,
    checksum_lines,
    decode_listing,
    encode_listing,
    read_manifest,
)
from blindscore.limits import ReadLimits
from blindscore.problems import InputError

CHECKSUMS = "SHA256SUMS"

_RECORDS = ".blindrun-download"
_NO_LIMITS = ReadLimits(archive_size=2**62, archive_files=2**31)


class Source(Protocol):
    def manifest(self, download: str) -> bytes: ...

    def fetch(self, download: str, checksum: str, offset: int) -> Generator[bytes, None, None]:
        """The bytes of one of its files, from `offset` on."""


class InTheWay(InputError):
    """A file of the user's own lies where a download must go."""


class Target:
    """The user's folder. A file appears in it only once it is whole and verified."""

    def __init__(self, root: Path) -> None:
        self._root, self._parts = root, root / _RECORDS / "parts"

    def missing(self, download: Download, listing: Listing) -> list[Item]:
        """The entries that are not there yet. InTheWay if a user's file blocks one."""
        ours: set[tuple[str, str, str]] = {item[:3] for item in self._recorded(download.path)}
        missing = []
        for item in listing:
            found = self._found(item.name)
            if found and _is_same(found, item):
                continue
            if found and not all(self._is_among(one, ours) for one in self._all_at(found)):
                raise InTheWay(
                    f"{self._root / item.name} is yours, or has changed since it was downloaded; "
                    "move it away and try again"
                )
            missing.append(item)
        return missing

    def bytes_needed(self, missing: Listing) -> int:
        sizes = {item.content: item.size for item in missing if item.size}
        return sum(max(0, size - self._arrived(checksum)) for checksum, size in sizes.items())

    def fetch(
        self, source: Source, download: Download, item: Item, advance: Callable[[int], None]
    ) -> None:
        """What an earlier call left of the file is kept, unless the whole turns out wrong."""
        part = self._parts / item.content
        for _ in range(2):
            with part.open("ab") as file:
                if file.tell() < item.size:
                    with closing(source.fetch(download.id, item.content, file.tell())) as pieces:
                        for piece in pieces:
                            advance(file.write(piece))
                            if file.tell() > item.size:
                                break
            if file_digest(part) == item.content:
                return
            part.unlink()
        raise InputError(f"{item.name} arrived with the wrong checksum, twice; tell the organizer")

    def place(self, download: Download, listing: Listing, missing: Listing) -> None:
        """Swap the earlier version for this one, whose missing files have all been fetched."""
        earlier = self._recorded(download.path)
        # Recorded first, so that a cut leaves nothing that would pass for the user's own.
        self._record(download.path, list(dict.fromkeys([*earlier, *listing])))
        staying = {item.name for item in listing} - {item.name for item in missing}
        for item in sorted((one for one in earlier if one.name not in staying), reverse=True):
            if (found := self._found(item.name)) and _is_same(found, item):
                self._remove(item)
        uses = Counter(item.content for item in missing)
        for item in missing:
            path, part = self._root / item.name, self._parts / item.content
            if item.kind == "folder":
                path.mkdir(exist_ok=True)
            elif item.kind == "link":
                path.symlink_to(item.content)
            else:
                uses[item.content] -= 1
                if uses[item.content]:
                    part = Path(shutil.copyfile(part, self._parts / "copy"))
                part.chmod(item.mode)
                part.replace(path)
        self._record(download.path, listing)

    def write_checksums(self) -> None:
        """Of all that was downloaded here. InTheWay if another file has that name."""
        records = (self._root / _RECORDS).glob("*.jsonl")
        own = self._record_file(f"/{CHECKSUMS}")
        items = {item for file in records if file != own for item in _read_record(file)}
        text = checksum_lines(sorted(items))
        listing = [Item(CHECKSUMS, "file", sha256(text).hexdigest(), len(text))]
        (self._parts / listing[0].content).write_bytes(text)
        sums = Download(id=CHECKSUMS, path=f"/{CHECKSUMS}")
        self.place(sums, listing, self.missing(sums, listing))

    def forget_parts(self) -> None:
        remove(self._parts)

    def _arrived(self, checksum: str) -> int:
        part = self._parts / checksum
        return part.stat().st_size if part.exists() else 0

    def _found(self, name: str) -> Item | None:
        """What lies at this name. No link is followed on the way there."""
        if any((self._root / folder).is_symlink() for folder in Path(name).parents[:-1]):
            return None
        try:
            status = (self._root / name).lstat()
        except (FileNotFoundError, NotADirectoryError):
            return None
        kind, content = describe_entry(
            self._root, name, status, lambda name, _: file_digest(self._root / name)
        )
        return Item(name, "file" if kind == "special" else kind, content)

    def _all_at(self, found: Item) -> Iterator[Item]:
        yield found
        for name in os.listdir(self._root / found.name) if found.kind == "folder" else ():
            if below := self._found(f"{found.name}/{name}"):
                yield from self._all_at(below)

    @staticmethod
    def _is_among(found: Item, ours: set[tuple[str, str, str]]) -> bool:
        kinds = ("file", "program") if found.kind in ("file", "program") else (found.kind,)
        return any((found.name, kind, found.content) in ours for kind in kinds)

    def _remove(self, item: Item) -> None:
        if item.kind == "folder":
            with suppress(OSError):  # It holds a file of the user's.
                (self._root / item.name).rmdir()
        else:
            (self._root / item.name).unlink()

    def _record_file(self, path: str) -> Path:
        return self._root / _RECORDS / f"{sha256(os.fsencode(path)).hexdigest()}.jsonl"

    def _recorded(self, path: str) -> list[Item]:
        file = self._record_file(path)
        return _read_record(file) if file.exists() else []

    def _record(self, path: str, listing: Listing) -> None:
        (self._parts / "record").write_bytes(encode_listing(listing))
        (self._parts / "record").replace(self._record_file(path))


@contextmanager
def open_target(root: Path) -> Iterator[Target]:
    if root.exists() and not root.is_dir():
        raise InputError(f"{root} is not a folder")
    (root / _RECORDS / "parts").mkdir(parents=True, exist_ok=True)
    try:
        with FileLock(root / _RECORDS / "lock", blocking=False):
            yield Target(root)
    except Timeout:
        raise InputError(f"another download into {root} is under way") from None


def safe_listing(manifest: bytes, label: str) -> tuple[list[Item], list[str]]:
    """Its entries, none of which can lead out of the folder, and the links left out for that."""
    listing = read_manifest(io.BytesIO(manifest), label, _NO_LIMITS)
    for item in listing:
        # On Windows, a backslash or a drive makes other steps of a name.
        steps = Path(item.name).parts
        if list(steps) != item.name.split("/") or Path(item.name).anchor:
            raise InputError(f"{label}: this system cannot name a file {item.name!r}")
        if steps[0].casefold() == _RECORDS:
            raise InputError(f"{label}: the name {_RECORDS} is reserved")
    links = {item.name: Path(item.content) for item in listing if item.kind == "link"}
    unsafe = [name for name, target in links.items() if target.anchor or ".." in target.parts]
    return [item for item in listing if item.name not in unsafe], unsafe


def _read_record(file: Path) -> list[Item]:
    try:
        return decode_listing(file.read_bytes())
    except (ValueError, TypeError) as error:
        raise InputError(f"{file} is damaged; delete it and try again") from error


def _is_same(found: Item, wanted: Item) -> bool:
    """Not every file system keeps a program's mode."""
    kinds = {found.kind, wanted.kind}
    return found.content == wanted.content and (len(kinds) == 1 or kinds == {"file", "program"})
