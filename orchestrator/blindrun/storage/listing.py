"""A folder as a list of its entries and their digests, which stands for it without its bytes."""

import hashlib
import json
import os
import re
import stat
from collections.abc import Callable, Iterable, Iterator, Sequence
from pathlib import Path
from typing import IO, Literal, NamedTuple

import msgspec

from blindrun.storage.archives import refuse_long_name
from blindrun.storage.folders import (
    BLOCK,
    Allowance,
    Ignores,
    describe_entry,
    entries_digest,
    file_digest,
    size_on_disk,
    walk,
)
from blindscore.limits import ReadLimits
from blindscore.problems import InputError

DIGEST = re.compile(r"[0-9a-f]{64}")

_EMPTY = hashlib.sha256().hexdigest()
_LONGEST_LINE = 40_000
_LONGEST_TARGET = 4000
_NAME_OVERHEAD = 128


class Item(NamedTuple):
    """`content` is a file's digest or a link's target. Only a file or program has a size."""

    name: str
    kind: Literal["folder", "link", "file", "program"]
    content: str = ""
    size: int = 0

    @property
    def key(self) -> str:
        """Its name in the pool. Hard links share their mode, so a program has a name apart."""
        return f"{self.content}.x" if self.kind == "program" else self.content

    @property
    def mode(self) -> int:
        return 0o644 if self.kind == "file" else 0o755


Listing = Sequence[Item]
"""In the order of `walk`."""


def list_folder(
    root: Path,
    entries: Iterable[tuple[str, os.stat_result]] | None = None,
    digest: Callable[[str, os.stat_result], str] | None = None,
) -> list[Item]:
    """`digest` gives a file's, for a caller who may know it without reading the file."""
    digest = digest or (lambda name, _: file_digest(root / name))
    listing = []
    for name, status in walk(root) if entries is None else entries:
        kind, content = describe_entry(root, name, status, digest)
        if kind == "special":
            raise InputError(f"{root / name} is a pipe, socket or device, not a file; remove it")
        size = status.st_size if stat.S_ISREG(status.st_mode) else 0
        listing.append(Item(name, kind, content, size))
    return listing


def listing_digest(listing: Listing) -> str:
    """The `tree_digest` of the folder."""
    return entries_digest((item.kind, item.name, item.content) for item in listing)


def distinct_files(listing: Listing) -> dict[str, Item]:
    """Those that hold bytes, by key."""
    return {item.key: item for item in listing if item.size}


def structure_size(listing: Listing) -> int:
    """What a folder takes on disk when all its files' bytes are there already."""
    return sum(_NAME_OVERHEAD + 2 * len(item.name) if item.size else BLOCK for item in listing)


def listing_size_on_disk(listing: Listing) -> int:
    return sum(size_on_disk(item.size) for item in listing)


def without(listing: Listing, ignores: Ignores) -> list[Item]:
    kept, folders = [], {""}
    for item in listing:
        is_folder = item.kind == "folder"
        if item.name.rpartition("/")[0] in folders and not ignores(item.name + "/" * is_folder):
            kept.append(item)
            if is_folder:
                folders.add(item.name)
    return kept


def encode_listing(listing: Listing) -> bytes:
    """A line of JSON for each. Unlike msgspec, json takes a name that is not UTF-8."""
    return "".join(f"{json.dumps(item)}\n" for item in listing).encode()


def checksum_lines(items: Iterable[Item]) -> bytes:
    """As `sha256sum --check` reads them."""

    def line(item: Item) -> str:
        name = item.name.replace("\\", "\\\\").replace("\n", "\\n").replace("\r", "\\r")
        return "\\" * (name != item.name) + f"{item.content}  {name}\n"

    return os.fsencode("".join(line(item) for item in items if item.kind in ("file", "program")))


def decode_listing(data: bytes) -> list[Item]:
    """For one that this machine wrote."""
    return [Item(*row) for row in json.loads(b"[%s]" % b",".join(data.splitlines()))]


def read_manifest(file: IO[bytes], label: str, limits: ReadLimits) -> list[Item]:
    """A listing from a stranger. Every entry of the result lies in a real folder of the result."""
    allowance, items = Allowance(label, limits), {}
    for item in _parsed(file, label):
        allowance.spend(item.size)
        parts = tuple(os.fsencode(item.name).split(b"/"))
        if b"\0" in b"".join(parts) or {b"", b".", b".."}.intersection(parts):
            raise InputError(f"{label}: the entry {item.name[:200]!r} points outside the folder")
        refuse_long_name(item.name, label)
        if parts in items:
            raise InputError(f"{label} lists {item.name[:200]!r} twice")
        items[parts] = item
    for parts, item in items.items():
        parent = items.get(parts[:-1])
        if parts[:-1] and not (parent and parent.kind == "folder"):
            raise InputError(f"{label}: {item.name[:200]!r} lies in no folder that it lists")
    return [items[parts] for parts in sorted(items)]


def _parsed(file: IO[bytes], label: str) -> Iterator[Item]:
    for number, line in enumerate(iter(lambda: file.readline(_LONGEST_LINE), b""), 1):
        try:
            item = msgspec.convert(json.loads(line), Item)
            # Two spellings of the same bytes become one.
            name, content = (os.fsdecode(os.fsencode(one)) for one in (item.name, item.content))
            if not _fits_its_kind(item):
                raise ValueError(f"that is not the content and size of a {item.kind}")
        except (ValueError, msgspec.ValidationError, RecursionError) as error:
            raise InputError(f"{label}, line {number}: {str(error)[:200]}") from error
        yield Item(name, item.kind, content, item.size)


def _fits_its_kind(item: Item) -> bool:
    if item.kind == "folder":
        return not (item.content or item.size)
    if item.kind == "link":
        target = os.fsencode(item.content)
        return not item.size and 0 < len(target) <= _LONGEST_TARGET and b"\0" not in target
    is_empty = item.content == _EMPTY
    return bool(DIGEST.fullmatch(item.content)) and (item.size == 0 if is_empty else item.size > 0)
