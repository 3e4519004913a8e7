"""Frozen copies of a user's folders, kept in their cache, which share the files that are alike."""

import os
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import NamedTuple

from filelock import lock_descriptor

from blindrun.storage.digest_cache import scan_folder
from blindrun.storage.folders import Ignores
from blindrun.storage.listing import listing_digest
from blindrun.storage.scratch import ScratchSpace
from blindrun.storage.store import Store
from blindscore.limits import ReadLimits
from blindscore.units import GB

MOST_COPIES = 8
MOST_BYTES = 10 * GB


class Mirror(NamedTuple):
    path: Path
    digest: str


@contextmanager
def mirror_folder(
    source: Path, ignores: Ignores, cache_dir: Path, limits: ReadLimits
) -> Iterator[Mirror]:
    """The copy must only be read. Past the bounds, older ones that are not in use are deleted."""
    listing = scan_folder(source, ignores, cache_dir, limits)
    root, digest = cache_dir / "mirror", listing_digest(listing)
    root.mkdir(mode=0o700, parents=True, exist_ok=True)
    store, users = Store(root), ScratchSpace(root / "users")
    with ExitStack() as in_use:
        with (root / "lock").open("w") as lock:
            lock_descriptor(lock.fileno())
            in_use.enter_context(users.temporary(digest))
            if store.fault(digest):
                with store.staging.temporary() as scratch:
                    (target := scratch / "copy").mkdir()
                    store.keep(store.assemble(listing, target, lambda item: source / item.name))
            os.utime(store.path(digest))
            _trim(store, users.labels_in_use())
        yield Mirror(store.path(digest), digest)


def _trim(store: Store, in_use: set[str]) -> None:
    digests = sorted(store.digests(), key=lambda digest: store.path(digest).stat().st_mtime_ns)
    left = len(digests)
    for digest in (one for one in digests if one not in in_use):
        if left <= MOST_COPIES and store.pool.size() <= MOST_BYTES:
            break
        store.discard(digest)
        store.pool.sweep()
        left -= 1
