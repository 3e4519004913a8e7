"""Files and folders, kept under the digest of their content and never changed."""

import os
import stat
from pathlib import Path
from typing import NamedTuple

from blindrun.storage.folders import file_digest, normalize_modes, tree_digest, walk
from blindrun.storage.scratch import ScratchSpace

# Past this many files, one sync of everything is quicker than one for each.
_SYNC_SINGLY = 200


class Staged(NamedTuple):
    """Something in a staging folder that is digested, on disk, and ready to be kept."""

    path: Path
    digest: str


class Store:
    def __init__(self, root: Path) -> None:
        self.objects = root / "objects"
        self.staging = ScratchSpace(root / "staging")

    def path(self, digest: str) -> Path:
        return self.objects / digest

    def digests(self) -> list[str]:
        return sorted(os.listdir(self.objects)) if self.objects.is_dir() else []

    def keep(self, staged: Staged) -> None:
        """Move it in, atomically. This is quick, so it can be a transaction's last step."""
        self.objects.mkdir(parents=True, exist_ok=True)
        if not self.path(staged.digest).exists():
            staged.path.rename(self.path(staged.digest))
            _sync(self.objects)

    def discard(self, digest: str) -> None:
        """Moved out first, so that a kill never leaves half an object under its digest."""
        with self.staging.temporary() as scratch:
            self.path(digest).rename(scratch / digest)


def stage(path: Path, known_digest: str | None = None) -> Staged:
    """Do the slow part of storing a file or folder that lies on the store's file system."""
    files = [path]
    if path.is_dir():
        normalize_modes(path)
        files += [path / name for name, status in walk(path) if not stat.S_ISLNK(status.st_mode)]
    if len(files) > _SYNC_SINGLY:
        os.sync()
    else:
        for file in files:
            _sync(file)
    return Staged(path, known_digest or digest_of(path))


def digest_of(path: Path) -> str:
    return tree_digest(path) if path.is_dir() else file_digest(path)


def _sync(path: Path) -> None:
    descriptor = os.open(path, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)
