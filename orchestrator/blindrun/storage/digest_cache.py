"""Listing a user's folder without reading the files that have not changed since the last time."""

import hashlib
import json
import os
import secrets
import stat
import time
from contextlib import suppress
from pathlib import Path

from blindrun.storage.archives import starts_as_program
from blindrun.storage.folders import Allowance, Ignores, open_regular, walk
from blindrun.storage.listing import Item, list_folder
from blindscore.limits import ReadLimits
from blindscore.problems import InputError

_FOLDERS_KEPT = 50
_SECOND = 10**9
# How long a file's times can stand still: a tick of the kernel's clock, or two seconds on FAT.
_FINE_TICK, _COARSE_TICK = _SECOND // 20, 3 * _SECOND


def scan_folder(source: Path, ignores: Ignores, cache_dir: Path, limits: ReadLimits) -> list[Item]:
    """What `ignores` matches is never read. Nothing is, if the folder passes a limit."""
    allowance, entries = Allowance(str(source), limits), []
    for name, status in walk(source, ignores):
        allowance.spend(status.st_size if stat.S_ISREG(status.st_mode) else 0)
        entries.append((name, status))
    file = cache_dir / "digests" / hashlib.sha256(os.fsencode(source.resolve())).hexdigest()
    known: dict[str, str] = {}
    with suppress(OSError, ValueError):
        known = json.loads(file.read_bytes())
    found = {}

    def digest(name: str, status: os.stat_result) -> str:
        key = f"{_stamp(status)} {name}"
        if key in known:
            found[key] = known[key]
            return known[key]
        settled = _is_settled(status)
        with open_regular(source / name) as reader:
            content = hashlib.file_digest(reader, "sha256").hexdigest()
        if _stamp(os.lstat(source / name)) != _stamp(status):
            raise InputError(f"{source / name} changed while it was read; try again")
        if settled:
            found[key] = content
        return content

    listing = list_folder(source, entries, digest)
    if found != known:
        with suppress(OSError):  # Without it, the files are only read again.
            _save(file, found)
    return [_from_windows(source, item) for item in listing] if os.name == "nt" else listing


def _stamp(status: os.stat_result) -> str:
    return f"{status.st_size} {status.st_mtime_ns} {status.st_ctime_ns} {status.st_ino}"


def _is_settled(status: os.stat_result) -> bool:
    """Whether a change from now on would give the file other times."""
    now = time.time_ns()
    return all(
        abs(now - at) > (_FINE_TICK if at % (_SECOND // 100) else _COARSE_TICK)
        for at in (status.st_mtime_ns, status.st_ctime_ns)
    )


def _from_windows(source: Path, item: Item) -> Item:
    """Windows keeps no modes, so a program is known by its start, as in a zip from there."""
    if item.kind == "link":
        return item._replace(content=item.content.replace("\\", "/"))
    if item.kind == "file" and starts_as_program(source / item.name):
        return item._replace(kind="program")
    return item


def _save(file: Path, digests: dict[str, str]) -> None:
    file.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
    draft = file.with_suffix(f".{secrets.token_hex(8)}")
    draft.write_text(json.dumps(digests), encoding="ascii")
    draft.replace(file)
    for old in sorted(file.parent.iterdir(), key=os.path.getmtime)[:-_FOLDERS_KEPT]:
        old.unlink()
