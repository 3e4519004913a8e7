"""Working folders that a later process can tell were abandoned.

Each has a lock file beside it. The kernel drops the lock when its holder dies, even by SIGKILL,
so a lock that can be taken marks a folder that nobody is using.
"""

import os
import secrets
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from blindrun.storage.folders import remove


class Scratch:
    """One locked folder. `label` tells whoever finds it abandoned how to clean up."""

    def __init__(self, path: Path, descriptor: int, label: str) -> None:
        self.path, self.id, self.label = path, path.name, label
        self._descriptor = descriptor

    def delete(self) -> None:
        remove(self.path)
        self.path.with_suffix(".lock").unlink(missing_ok=True)

    def unlock(self) -> None:
        os.close(self._descriptor)


class ScratchSpace:
    def __init__(self, root: Path) -> None:
        self.root = root
        # In a rush, each upload would otherwise try the lock of every other.
        self._own: set[str] = set()

    def create(self, label: str = "") -> Scratch:
        self.root.mkdir(mode=0o700, parents=True, exist_ok=True)
        path = self.root / secrets.token_hex(16)
        # Locked under another name first, so that it never looks abandoned.
        descriptor = os.open(path.with_suffix(".new"), os.O_CREAT | os.O_WRONLY, 0o600)
        try:
            _try_lock(descriptor)
            os.write(descriptor, label.encode())
            path.with_suffix(".new").rename(path.with_suffix(".lock"))
            path.mkdir(mode=0o700)
        except BaseException:
            os.close(descriptor)
            for suffix in (".new", ".lock"):
                path.with_suffix(suffix).unlink(missing_ok=True)
            raise
        return Scratch(path, descriptor, label)

    @contextmanager
    def temporary(self, label: str = "") -> Iterator[Path]:
        """A folder for the length of a block. Those of dead processes are deleted on the way."""
        for scratch in self.abandoned():
            scratch.delete()
        scratch = self.create(label)
        self._own.add(scratch.id)
        try:
            yield scratch.path
        finally:
            self._own.discard(scratch.id)
            try:
                scratch.delete()
            finally:
                scratch.unlock()

    def abandoned(self) -> Iterator[Scratch]:
        """Each is locked while the caller looks at it."""
        for lock in sorted(one for one in self.root.glob("*.lock") if one.stem not in self._own):
            try:
                descriptor = os.open(lock, os.O_RDONLY)
            except FileNotFoundError:
                continue
            try:
                if _try_lock(descriptor) and lock.exists():
                    label = os.read(descriptor, 200).decode()
                    yield Scratch(lock.with_suffix(""), descriptor, label)
            finally:
                os.close(descriptor)

    def in_use(self, scratch_id: str) -> bool:
        return is_held(self.root / f"{scratch_id}.lock")

    def labels_in_use(self) -> set[str]:
        labels = set()
        for lock in self.root.glob("*.lock"):
            with suppress(FileNotFoundError):
                if is_held(lock):
                    labels.add(lock.read_text())
        return labels


def _try_lock(descriptor: int) -> bool:
    # Unlike FileLock, this never falls back to a marker file, which would outlive a killed holder.
    from filelock import lock_descriptor  # Not at the top: few commands take a lock.

    return lock_descriptor(descriptor, blocking=False)


@contextmanager
def holding(lock: Path) -> Iterator[bool]:
    """Hold a lock for the length of a block. Gives False if another process has it."""
    with lock.open("a") as file:
        # A few tries, since `is_held` takes the lock for an instant.
        for _ in range(20):
            if held := _try_lock(file.fileno()):
                break
            time.sleep(0.01)
        yield held


def is_held(lock: Path) -> bool:
    # filelock has no shared flock, without which two who ask would take each other for a holder.
    import fcntl  # Not at the top: --help and the remote commands must load on Windows.

    try:
        with lock.open() as file:
            fcntl.flock(file, fcntl.LOCK_SH | fcntl.LOCK_NB)
    except (FileNotFoundError, BlockingIOError) as error:
        return isinstance(error, BlockingIOError)
    return False
