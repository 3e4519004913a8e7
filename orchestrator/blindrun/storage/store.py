"""Files and folders, kept under the digest of their content and never changed.

The files of systems, layers and resources are links into a pool. Nothing else may be pooled: a
run could tell from its own file's link count that it had guessed a hidden one.
"""

import errno
import hashlib
import os
import stat
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from blindrun.storage.folders import (
    file_digest,
    link_or_copy,
    normalize_modes,
    open_regular,
    size_on_disk,
    sync,
    tree_digest,
    walk,
)
from blindrun.storage.listing import (
    Item,
    Listing,
    decode_listing,
    distinct_files,
    encode_listing,
    list_folder,
    listing_digest,
    listing_size_on_disk,
)
from blindrun.storage.pending import Pending
from blindrun.storage.pool import STORED_TIME_NS, Pool, stamp
from blindrun.storage.scratch import ScratchSpace
from blindscore.problems import InputError
from blindscore.units import KB, MB

# Past this many files, one sync of everything is quicker than one for each.
_SYNC_SINGLY = 200
# A larger object is digested again only when the size or time of one of its files has changed.
_ALWAYS_DIGEST = 64 * MB
# Opening a file takes about as long as digesting this many bytes.
_COST_OF_A_FILE = 32 * KB


class Damaged(InputError):
    """A stored object is missing, or no longer has its digest. That is never a team's fault."""


class Staged(NamedTuple):
    """Something in a staging folder that is digested, on disk, and ready to be kept.

    `size` is its files' bytes, and `disk_size` its blocks if it shared none. What is to be pooled
    has a `listing`.
    """

    path: Path
    digest: str
    seal: str | None
    size: int
    disk_size: int
    listing: Listing | None = None


class Store:
    def __init__(self, root: Path) -> None:
        self.objects = root / "objects"
        self.staging = ScratchSpace(root / "staging")
        self.pool = Pool(root / "files")
        self.pooled_mark = root / "pooled"
        """There once all that was stored unpooled, or restored, has been through `adopt`."""
        self._seals = root / "seals"
        self._listings = root / "listings"
        self._pending = root / "pending"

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
        try:
            return self._fault(digest, thorough)
        except OSError as error:
            if error.errno not in (errno.EIO, errno.EACCES, errno.ENOENT):
                raise  # This process's trouble, such as too many open files, is no damage.
            return f"{error.filename or self.path(digest)} cannot be read: {error.strerror}"

    def _fault(self, digest: str, thorough: bool) -> str | None:
        path, seal_file = self.path(digest), self._seals / digest
        if not path.exists():
            return f"{path} is missing"
        seal = _seal(path)
        with suppress(FileNotFoundError):
            if seal and not thorough and seal_file.read_text() == seal:
                return None
        if digest_of(path) != digest:
            seal_file.unlink(missing_ok=True)
            # This marks the damaged files, for every other object that holds them.
            for item in distinct_files(self.listing(digest) or ()).values():
                self.pool.holds(item, thorough=True)
            return f"{path} has changed: its content no longer has that digest"
        self._keep_seal(digest, seal)
        return None

    def digests(self) -> list[str]:
        return sorted(os.listdir(self.objects)) if self.objects.is_dir() else []

    def listing(self, digest: str) -> Listing | None:
        """A pooled object's entries."""
        with suppress(FileNotFoundError, ValueError, TypeError):
            listing = decode_listing((self._listings / digest).read_bytes())
            if listing_digest(listing) == digest:
                return listing
        return None

    def pending(self, team_id: int) -> Pending:
        return Pending(self._pending / str(team_id))

    def stage_pooled(self, path: Path) -> Staged:
        """As `stage`, for the folder of a system, a layer or resources."""
        normalize_modes(path)
        listing = list_folder(path)
        return _staged(path, listing, self._share(path, listing, publish=False))

    def assemble(
        self,
        listing: Listing,
        target: Path,
        source: Callable[[Item], Path],
        own: Path | None = None,
    ) -> Staged:
        """Stage a listed folder in the empty `target`. Only what the pool lacks is read.

        The caller must know that whoever made the listing has every file in it. Sources that lie
        in the folder `own` are the store's, and are linked instead of copied.
        """
        thorough, copies, whole = is_small(listing), [], set()
        target.chmod(0o755)
        for item in listing:
            path = f"{target}/{item.name}"
            if item.kind == "folder":
                os.mkdir(path)
                os.chmod(path, item.mode)
            elif item.kind == "link":
                os.symlink(item.content, path)
            elif (item.key in whole or self.pool.holds(item, thorough=thorough)) and self.pool.link(
                item, path
            ):
                whole.add(item.key)
            else:
                if item.size and source(item).parent == own and _take(source(item), item, path):
                    stamp(path, item)
                else:
                    _copy(source, item, path)
                copies.append(item)
        self.pool.mend(target, list(distinct_files(copies).values()))
        return _staged(target, listing, [item.name for item in copies])

    def adopt(self, digest: str, known: dict[int, str]) -> None:
        """Pool a stored folder where it lies, if it is whole. It stays so through every step.

        `known` gathers digests by inode, for the next call.
        """
        path = self.path(digest)
        if not path.is_dir() or self.listing(digest) is not None:
            return

        def read_once(name: str, status: os.stat_result) -> str:
            if status.st_nlink == 1 or status.st_ino not in known:
                known[status.st_ino] = file_digest(path / name)
            return known[status.st_ino]

        with suppress(InputError):
            listing = list_folder(path, digest=read_once)
            if listing_digest(listing) == digest:
                self._share(path, listing, publish=True)
                self._keep_seal(digest, _expected_seal(listing))
                self._keep_listing(digest, listing)

    def keep(self, staged: Staged) -> None:
        """Move it in, atomically, or in place of a damaged copy. It can end a transaction.

        New files join the pool only here, so a refused submission leaves none behind.
        """
        self.objects.mkdir(parents=True, exist_ok=True)
        path = self.path(staged.digest)
        if path.exists() and self.fault(staged.digest):
            self.discard(staged.digest)
        if staged.listing is not None:
            with self.staging.temporary() as scratch:
                self.pool.share(staged.path, staged.listing, scratch / "link", publish=True)
        if not path.exists():
            staged.path.rename(path)
            sync(self.objects)
            self._keep_seal(staged.digest, staged.seal)
        if staged.listing is not None:
            self._keep_listing(staged.digest, staged.listing)

    def discard(self, digest: str) -> None:
        """Moved out first, so that a kill never leaves half an object under its digest."""
        with self.staging.temporary() as scratch:
            self.path(digest).rename(scratch / digest)
        (self._seals / digest).unlink(missing_ok=True)
        (self._listings / digest).unlink(missing_ok=True)

    def sweep(self, trash: Path) -> None:
        """Free the pooled files that no object holds, and the pending ones that have expired."""
        for folder in self._pending.glob("*"):
            Pending(folder).sizes()
        self.pool.sweep(trash)

    def _share(self, path: Path, listing: Listing, *, publish: bool) -> list[str]:
        for item in listing:
            if item.kind in ("file", "program"):
                stamp(f"{path}/{item.name}", item)
        self.pool.mend(path, list(distinct_files(listing).values()))
        with self.staging.temporary() as scratch:
            return self.pool.share(path, listing, scratch / "link", publish=publish)

    def _keep_listing(self, digest: str, listing: Listing) -> None:
        self._listings.mkdir(exist_ok=True)
        with self.staging.temporary() as scratch:
            (scratch / digest).write_bytes(encode_listing(listing))
            sync(scratch / digest)
            (scratch / digest).replace(self._listings / digest)

    def _keep_seal(self, digest: str, seal: str | None) -> None:
        with suppress(OSError):  # Without it, the object is only digested again.
            if seal:
                self._seals.mkdir(exist_ok=True)
                (self._seals / digest).write_text(seal)


def stage(path: Path, known_digest: str | None = None) -> Staged:
    """Do the slow part of storing a file or folder that lies on the store's file system."""
    if path.is_dir():
        normalize_modes(path)
    entries = list(walk(path)) if path.is_dir() else [("", path.stat())]
    _sync_all(path, [name for name, status in entries if not stat.S_ISLNK(status.st_mode)])
    sizes = [status.st_size if stat.S_ISREG(status.st_mode) else 0 for _, status in entries]
    digest = known_digest or digest_of(path)
    return Staged(path, digest, _seal(path), sum(sizes), sum(map(size_on_disk, sizes)))


def digest_of(path: Path) -> str:
    return tree_digest(path) if path.is_dir() else file_digest(path)


def is_small(listing: Listing) -> bool:
    """Whether it is quick to digest, so that its files need not be trusted by their times."""
    return _is_small(sum(item.size for item in listing), len(listing))


def _is_small(size: int, entries: int) -> bool:
    return size + entries * _COST_OF_A_FILE <= _ALWAYS_DIGEST


def _staged(path: Path, listing: Listing, new_files: list[str]) -> Staged:
    _sync_all(path, new_files)
    if len(new_files) <= _SYNC_SINGLY:
        for folder in (item for item in listing if item.kind == "folder"):
            sync(path / folder.name)
    size, disk_size = sum(item.size for item in listing), listing_size_on_disk(listing)
    return Staged(path, listing_digest(listing), _expected_seal(listing), size, disk_size, listing)


def _take(source: Path, item: Item, target: str) -> bool:
    """Not if it has another name already, under which it may need another mode."""
    if source.stat().st_nlink > 1 or file_digest(source) != item.content:
        return False
    link_or_copy(source, target)
    return True


def _copy(source: Callable[[Item], Path], item: Item, target: str) -> None:
    with open(target, "xb") as writer:
        if item.size:
            digest = hashlib.sha256()
            with open_regular(source(item)) as reader:
                while piece := reader.read(MB):
                    digest.update(piece)
                    writer.write(piece)
            if (digest.hexdigest(), writer.tell()) != (item.content, item.size):
                raise InputError(f"{source(item)} changed while it was read; try again")
    stamp(target, item)


def _seal(path: Path) -> str | None:
    """A digest of a large object's names, and its files' modes, sizes and times, or else None."""
    if not path.is_dir():
        one = path.stat()
        return _sealed([f"{one.st_mode}\0{one.st_size}\0{one.st_mtime_ns}"], one.st_size)
    facts, size, folders = [], 0, [""]
    for prefix in folders:
        # Through a descriptor, the kernel looks up one name for each file, not its whole path.
        descriptor = os.open(f"{path}/{prefix}", os.O_RDONLY)
        try:
            for entry in os.scandir(descriptor):
                if entry.is_dir(follow_symlinks=False):
                    folders.append(f"{prefix}{entry.name}/")
                elif entry.is_symlink():
                    target = os.readlink(entry.name, dir_fd=descriptor)
                    facts.append(f"{prefix}{entry.name}\0link\0{target}")
                else:
                    one = entry.stat(follow_symlinks=False)
                    size += one.st_size
                    facts.append(
                        f"{prefix}{entry.name}\0{one.st_mode}\0{one.st_size}\0{one.st_mtime_ns}"
                    )
        finally:
            os.close(descriptor)
    return _sealed(facts + folders[1:], size)


def _expected_seal(listing: Listing) -> str | None:
    """Not read from the disk, where a shared file may have been damaged since it was checked."""

    def fact(item: Item) -> str:
        if item.kind == "folder":
            return f"{item.name}/"
        if item.kind == "link":
            return f"{item.name}\0link\0{item.content}"
        return f"{item.name}\0{stat.S_IFREG | item.mode}\0{item.size}\0{STORED_TIME_NS}"

    return _sealed(list(map(fact, listing)), sum(item.size for item in listing))


def _sealed(facts: list[str], size: int) -> str | None:
    if _is_small(size, len(facts)):
        return None
    return hashlib.sha256(os.fsencode("\0\0".join(sorted(facts)))).hexdigest()


def _sync_all(root: Path, names: list[str]) -> None:
    if len(names) > _SYNC_SINGLY:
        os.sync()
    else:
        for path in {root, *(root / name for name in names)}:
            sync(path)
