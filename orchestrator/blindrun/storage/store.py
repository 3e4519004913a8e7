"""Files and folders, kept under the digest of their content and never changed."""

import hashlib
import os
import stat
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from blindrun.storage.folders import file_digest, normalize_modes, tree_digest, walk
from blindrun.storage.scratch import ScratchSpace
from blindscore.problems import InputError
from blindscore.units import MB

# Past this many files, one sync of everything is quicker than one for each.
_SYNC_SINGLY = 200
# A larger object is digested again only when the size or time of one of its files has changed.
_ALWAYS_DIGEST = 64 * MB


class Damaged(InputError):
    """A stored object is missing, or no longer has its digest. That is never a team's fault."""


class Staged(NamedTuple):
    """Something in a staging folder that is digested, on disk, and ready to be kept."""

    path: Path
    digest: str
    seal: str | None


class Store:
    def __init__(self, root: Path) -> None:
        self.objects = root / "objects"
        self.staging = ScratchSpace(root / "staging")
        self._seals = root / "seals"

    def path(self, digest: str) -> Path:
        """Where it lies. Whoever reads it calls `checked`."""
        return self.objects / digest

    def checked(self, digest: str, what: str) -> Path:
        """Where it lies, once it is known to be whole. `what` names it in the error."""
        if fault := self.fault(digest):
            raise Damaged(
                f"{what} is damaged in the store: {fault}. To repair it, hand in the same files "
                "again, or run `blindrun verify --repair-from BACKUP`"
            )
        return self.path(digest)

    def fault(self, digest: str, *, thorough: bool = False) -> str | None:
        path, seal_file = self.path(digest), self._seals / digest
        if not path.exists():
            return f"{path} is missing"
        seal = _seal(path)
        with suppress(FileNotFoundError):
            if seal and not thorough and seal_file.read_text() == seal:
                return None
        if digest_of(path) != digest:
            seal_file.unlink(missing_ok=True)
            return f"{path} has changed: its content no longer has that digest"
        self._keep_seal(digest, seal)
        return None

    def digests(self) -> list[str]:
        return sorted(os.listdir(self.objects)) if self.objects.is_dir() else []

    def keep(self, staged: Staged) -> None:
        """Move it in, atomically, or in place of a damaged copy. It can end a transaction."""
        self.objects.mkdir(parents=True, exist_ok=True)
        if self.path(staged.digest).exists():
            if not self.fault(staged.digest):
                return
            self.discard(staged.digest)
        staged.path.rename(self.path(staged.digest))
        _sync(self.objects)
        self._keep_seal(staged.digest, staged.seal)

    def discard(self, digest: str) -> None:
        """Moved out first, so that a kill never leaves half an object under its digest."""
        with self.staging.temporary() as scratch:
            self.path(digest).rename(scratch / digest)
        (self._seals / digest).unlink(missing_ok=True)

    def _keep_seal(self, digest: str, seal: str | None) -> None:
        with suppress(OSError):  # Without it, the object is only digested again.
            if seal:
                self._seals.mkdir(exist_ok=True)
                (self._seals / digest).write_text(seal)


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
    return Staged(path, known_digest or digest_of(path), _seal(path))


def digest_of(path: Path) -> str:
    return tree_digest(path) if path.is_dir() else file_digest(path)


def _seal(path: Path) -> str | None:
    """A digest of a large object's names, modes, sizes and times. None for a small one."""
    entries = list(walk(path)) if path.is_dir() else [("", path.stat())]
    if sum(status.st_size for _, status in entries) <= _ALWAYS_DIGEST:
        return None
    facts = [(name, one.st_mode, one.st_size, one.st_mtime_ns) for name, one in entries]
    return hashlib.sha256(ascii(facts).encode()).hexdigest()


def _sync(path: Path) -> None:
    descriptor = os.open(path, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)
