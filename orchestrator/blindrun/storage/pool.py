"""Each distinct file once, for stored folders to hold as hard links.

Writing to a file changes its time, so one that still has STORED_TIME is taken to be whole. One
that is found to be damaged all the same loses that time, and so is read before anyone trusts it.
"""

import errno
import os
import shutil
import stat
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from blindrun.storage.folders import CANNOT_LINK, file_digest, sync
from blindrun.storage.listing import Item, Listing
from blindscore.units import MB

STORED_TIME = 1577836800
"""The one modification time of every pooled file. Python's bytecode records its source's."""
STORED_TIME_NS = STORED_TIME * 10**9


class Pool:
    def __init__(self, root: Path) -> None:
        self._root = str(root)
        # Files that can take no more links, each under its key and a number.
        self._full = root / "full"

    def path(self, key: str) -> str:
        """Not a Path, which would take longer to make than the link."""
        return f"{self._root}/{key[:2]}/{key}"

    def holds(self, item: Item, *, thorough: bool = False) -> bool:
        """Whether it has that file, whole."""
        return _is_whole(self.path(item.key), item, thorough)

    def link(self, item: Item, target: str) -> bool:
        """False if it lacks the file, or the file system makes no such link."""
        try:
            os.link(self.path(item.key), target)
        except OSError as error:
            if error.errno not in (errno.ENOENT, *CANNOT_LINK):
                raise
            if error.errno == errno.EMLINK:
                return self._renew(item, target)
            return False
        return True

    def mend(self, root: Path, items: Listing) -> None:
        """Given files that are known to be right, read the pool's and repair those that are not.

        The bytes go into the damaged file itself, which repairs every folder that holds it.
        """
        full: dict[str, list[str]] = {}
        for one in self._full.glob("*"):
            full.setdefault(one.name.partition("-")[0], []).append(str(one))
        for item in items:
            right = f"{root}/{item.name}"
            for path in (self.path(item.key), *full.get(item.key, ())):
                with suppress(FileNotFoundError):
                    if not (os.path.samefile(path, right) or _is_whole(path, item, True)):
                        _overwrite(path, right, item)

    def share(self, root: Path, listing: Listing, spare: Path, *, publish: bool) -> list[str]:
        """Swap each file for the pool's. Gives the others, which join the pool if `publish`.

        `spare` is a free name outside `root`, so that a kill leaves nothing strange inside it.
        """
        own = []
        for item in (one for one in listing if one.size):
            path, pooled = f"{root}/{item.name}", self.path(item.key)
            with suppress(FileNotFoundError):
                if os.path.samefile(path, pooled):
                    continue
            if self.holds(item) and self.link(item, str(spare)):
                spare.replace(path)
                spare.unlink(missing_ok=True)  # It stays if another process has just done the same.
                continue
            own.append(item.name)
            if publish:
                _publish(path, pooled)
        return own

    def sweep(self, trash: Path | None = None) -> None:
        """Delete the files that no folder holds or, which is quicker, move them to `trash`."""
        for entry in self._entries():
            with suppress(FileNotFoundError):
                if entry.stat(follow_symlinks=False).st_nlink == 1:
                    os.rename(entry, trash / entry.name) if trash else os.unlink(entry)

    def size(self) -> int:
        return sum(entry.stat().st_size for entry in self._entries())

    def _entries(self) -> Iterator[os.DirEntry[str]]:
        for folder in Path(self._root).glob("*"):
            yield from list(os.scandir(folder))

    def _renew(self, item: Item, target: str) -> bool:
        """Put a copy at `target`, and in the place of the file that has all the links it can."""
        pooled = self.path(item.key)
        try:
            shutil.copyfile(pooled, target)
            if file_digest(Path(target)) != item.content:
                os.utime(pooled)
                os.unlink(target)
                return False
            stamp(target, item)
            sync(Path(target))
            self._full.mkdir(exist_ok=True)
            os.rename(pooled, self._full / f"{item.key}-{os.stat(pooled).st_ino}")
        except FileNotFoundError:  # Another process is doing the same.
            Path(target).unlink(missing_ok=True)
            return False
        _publish(target, pooled)
        return True


def stamp(path: str, item: Item) -> None:
    """Only for a file whose content is known to be the item's."""
    os.chmod(path, item.mode)
    os.utime(path, ns=(STORED_TIME_NS, STORED_TIME_NS))


def _is_whole(path: str, item: Item, thorough: bool) -> bool:
    try:
        status = os.lstat(path)
        if not stat.S_ISREG(status.st_mode):
            return False
        facts = (status.st_size, stat.S_IMODE(status.st_mode), status.st_mtime_ns)
        untouched = facts == (item.size, item.mode, STORED_TIME_NS)
        if untouched and not thorough:
            return True
        if file_digest(Path(path)) != item.content:
            os.utime(path)
            return False
        if not untouched:
            stamp(path, item)
    except (FileNotFoundError, PermissionError):
        return False
    return status.st_size == item.size


def _overwrite(path: str, right: str, item: Item) -> None:
    if not stat.S_ISREG(os.lstat(path).st_mode):
        os.unlink(path)
        return
    os.chmod(path, item.mode)
    with open(right, "rb") as reader, open(path, "r+b") as writer:
        shutil.copyfileobj(reader, writer, MB)
        writer.truncate()
        writer.flush()
        os.fsync(writer.fileno())
    stamp(path, item)


def _publish(path: str, pooled: str) -> None:
    try:
        try:
            os.link(path, pooled)
        except FileNotFoundError:
            os.makedirs(os.path.dirname(pooled), exist_ok=True)
            os.link(path, pooled)
    except OSError as error:
        if error.errno not in (errno.EEXIST, *CANNOT_LINK):
            raise
