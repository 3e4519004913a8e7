"""Putting a report's files in a folder, without harming any file that a report did not write."""

import os
import re
from hashlib import sha256
from pathlib import Path

from blindscore.problems import InputError

MANIFEST = ".blindrun-report"
"""Lines of "SHA-256  path", as sha256sum writes them."""

_LINE = re.compile(r"^([0-9a-f]{64})  ((?:\w[\w.-]*/)*\w[\w.-]*)$", re.MULTILINE | re.ASCII)

Written = set[tuple[str, str]]


def check_folder(folder: Path) -> None:
    """It must be new, or empty but for hidden files such as .git, or hold an earlier report."""
    if not os.path.lexists(folder) or (folder / MANIFEST).is_file():
        return
    if not folder.is_dir() or any(not path.name.startswith(".") for path in folder.iterdir()):
        raise InputError(f"{folder} exists and is not a report; choose a new or empty folder")


def write_folder(folder: Path, files: dict[str, bytes]) -> None:
    """Replace or remove only files that are, byte for byte, what an earlier report wrote."""
    check_folder(folder)
    earlier = _read_manifest(folder)
    fresh = {(_digest(content), name) for name, content in files.items()}
    known = earlier | fresh
    ours = {name for _, name in known if _is_ours(folder, name, known)}
    in_the_way = [name for name in files if name not in ours and _is_taken(folder, name)]
    if in_the_way:
        more = f" (and {len(in_the_way) - 1} more)" if in_the_way[1:] else ""
        raise InputError(
            f"{folder / in_the_way[0]}{more} was changed or not written by blindrun; move it "
            "away, or choose another folder. Nothing was written"
        )
    # Both reports are listed meanwhile, so that the same command mends an interruption.
    _write_manifest(folder, known)
    for name, content in files.items():
        _write(folder / name, content)
    for name in sorted(ours - files.keys()):
        (folder / name).unlink()
        for parent in Path(name).parents[:-1]:
            if not any((folder / parent).iterdir()):
                (folder / parent).rmdir()
    _write_manifest(folder, fresh)


def _is_ours(folder: Path, name: str, known: Written) -> bool:
    path = folder / name
    if not path.is_file() or path.resolve() != folder.resolve() / name:
        return False
    return (_digest(path.read_bytes()), name) in known


def _is_taken(folder: Path, name: str) -> bool:
    parents = [folder / parent for parent in Path(name).parents[:-1]]
    return os.path.lexists(folder / name) or any(p.is_symlink() or p.is_file() for p in parents)


def _digest(content: bytes) -> str:
    return sha256(content).hexdigest()


def _read_manifest(folder: Path) -> Written:
    path = folder / MANIFEST
    return set(_LINE.findall(path.read_text("ascii", "replace"))) if path.is_file() else set()


def _write_manifest(folder: Path, written: Written) -> None:
    lines = sorted(written, key=lambda line: line[::-1])
    _write(folder / MANIFEST, "".join(f"{digest}  {name}\n" for digest, name in lines).encode())


def _write(path: Path, content: bytes) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    partial = path.with_name(f"{MANIFEST}.partial")
    partial.unlink(missing_ok=True)
    partial.write_bytes(content)
    partial.replace(path)
