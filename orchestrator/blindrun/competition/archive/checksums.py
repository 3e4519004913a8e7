"""SHA256SUMS: writing an archive's, and holding a stranger's archive to it."""

import os
import re
import stat
from pathlib import Path

from blindrun.competition.archive.manifest import CHECKSUMS, MANIFEST
from blindrun.storage.folders import file_digest, walk
from blindrun.storage.listing import checksum_lines, list_folder
from blindscore.problems import InputError
from blindscore.units import MB

_LINE = re.compile(rb"(\\?)([0-9a-f]{64}) [ *](.+?)\r?")
_ESCAPES = {b"\\n": b"\n", b"\\r": b"\r", b"\\\\": b"\\"}
_LARGEST_RECORD = 512 * MB


class _Digests:
    """Versions share most of their files, as hard links, and each of those is read once."""

    def __init__(self, root: Path) -> None:
        self._root, self._known = root, dict[int, str]()

    def __call__(self, name: str, status: os.stat_result) -> str:
        if status.st_nlink == 1 or status.st_ino not in self._known:
            self._known[status.st_ino] = file_digest(self._root / name)
        return self._known[status.st_ino]


def checksums_of(root: Path) -> bytes:
    return checksum_lines(list_folder(root, digest=_Digests(root)))


class CheckedFolder:
    """An archive whose listed files all have their checksums. No other file is ever read."""

    def __init__(self, root: Path) -> None:
        if root.is_file():
            raise InputError(f"{root} is a file; unpack it, and give the archive's folder")
        for name in (MANIFEST, CHECKSUMS):
            if not (root / name).is_file() or (root / name).is_symlink():
                raise InputError(f"{root} is not a finished archive: it has no {name}")
        self.root, self.sums = root, _parse(_read(root / CHECKSUMS))
        # The walk follows no link, so no name can lead out of the folder.
        files = {name: status for name, status in walk(root) if stat.S_ISREG(status.st_mode)}
        digest = _Digests(root)
        faults = [
            f"{name[:200]!r} " + ("has changed" if name in files else "is missing")
            for name, expected in self.sums.items()
            if name not in files or digest(name, files[name]) != expected
        ]
        if faults:
            more = f", and {len(faults) - 1} more" if faults[1:] else ""
            raise InputError(
                f"the archive does not match its {CHECKSUMS}: {faults[0]}{more}. Get a new copy; "
                "nothing was imported"
            )

    def file(self, name: str) -> Path:
        if name not in self.sums:
            raise InputError(f"the archive's {CHECKSUMS} does not list {name[:200]!r}")
        return self.root / name

    def read(self, name: str) -> bytes:
        return _read(self.file(name))


def _read(path: Path) -> bytes:
    if path.stat().st_size > _LARGEST_RECORD:
        raise InputError(f"{path} is too large to be an archive's")
    return path.read_bytes()


def _parse(content: bytes) -> dict[str, str]:
    sums = {}
    for number, line in enumerate(content.removeprefix(b"\xef\xbb\xbf").split(b"\n"), 1):
        if match := _LINE.fullmatch(line):
            escaped, digest, name = match.groups()
            if escaped:
                name = re.sub(rb"\\[nr\\]", lambda found: _ESCAPES[found[0]], name)
            sums[os.fsdecode(name).removeprefix("./")] = digest.decode()
        elif line.strip():
            raise InputError(f"{CHECKSUMS}, line {number}: that is not a checksum and a name")
    return sums
