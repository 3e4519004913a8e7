"""Where built images are kept, and how each is built only once."""

import os
import shutil
from collections.abc import Callable
from pathlib import Path

from filelock import lock_descriptor


def cache_folder() -> Path:
    if chosen := os.environ.get("BLINDRUN_CACHE"):
        return Path(chosen).absolute()
    return Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache").absolute() / "blindrun"


def build_once(target: Path, build: Callable[[Path], None]) -> Path:
    """Unless `target` exists, have `build` make that file or folder at the path that it is given.

    `target` appears whole or not at all. Other threads and processes wait for the first.
    """
    if target.exists():
        return target
    target.parent.mkdir(parents=True, exist_ok=True)
    drafts = target.with_name(f"{target.name}.partial")
    with target.with_name(f"{target.name}.lock").open("w") as lock:
        lock_descriptor(lock.fileno())
        if not target.exists():
            shutil.rmtree(drafts, ignore_errors=True)
            drafts.mkdir()
            try:
                build(drafts / target.name)
                (drafts / target.name).rename(target)
            finally:
                shutil.rmtree(drafts, ignore_errors=True)
    return target
