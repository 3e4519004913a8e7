"""The folder that an export fills. What is unfinished is never where the result would be."""

import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from filelock import FileLock, Timeout

from blindrun.competition.archive.manifest import CHECKSUMS, MANIFEST
from blindrun.storage.folders import remove
from blindscore.problems import InputError

_UNFINISHED = ".unfinished-export"


@contextmanager
def exporting_to(out: Path) -> Iterator[Path]:
    """Gives a folder whose content moves to `out` if the block ends well. Its parent is scratch."""
    existed, work = out.exists(), out / _UNFINISHED
    if existed and (not out.is_dir() or any(path != work for path in out.iterdir())):
        raise InputError(f"{out} exists and is not empty; choose a new folder")
    work.mkdir(mode=0o700, parents=True, exist_ok=True)
    lock = FileLock(work / "lock", blocking=False)
    try:
        lock.acquire()
    except Timeout:
        raise InputError(f"another export into {out} is under way") from None
    try:
        remove(work / "scratch")  # A killed export's.
        (draft := work / "scratch" / "draft").mkdir(parents=True)
        yield draft
        for path in sorted(draft.iterdir(), key=lambda one: one.name in (CHECKSUMS, MANIFEST)):
            path.rename(out / path.name)
    finally:
        lock.release()
        shutil.rmtree(work, ignore_errors=True)
        with suppress(OSError):  # It is not empty.
            if not existed:
                out.rmdir()
