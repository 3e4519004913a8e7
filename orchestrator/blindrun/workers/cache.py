"""A worker's systems, environments, models and resources, kept by digest within a size cap."""

import os
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from threading import Lock

from blindrun.storage.folders import tree_size
from blindrun.storage.store import Store, stage


class Cache:
    """The least recently used go first. What a run is using stays, even past the cap."""

    def __init__(self, folder: Path, cap: int) -> None:
        self._store, self._cap = Store(folder), cap
        self._lock = Lock()
        self._users: Counter[str] = Counter()
        self._fetching: dict[str, Lock] = {}
        digests = sorted(self._store.digests(), key=lambda d: self._store.path(d).stat().st_mtime)
        self._sizes = {digest: tree_size(self._store.path(digest)) for digest in digests}
        self._trim()

    @contextmanager
    def using(self, digest: str, fetch: Callable[[Path], Path]) -> Iterator[Path]:
        """`fetch` is given a scratch folder, and returns the checked folder within it."""
        with self._lock:
            self._users[digest] += 1
            fetching = self._fetching.setdefault(digest, Lock())
        try:
            with fetching:
                self._obtain(digest, fetch)
            yield self._store.path(digest)
        finally:
            with self._lock:
                self._users[digest] -= 1
            self._trim()

    def _obtain(self, digest: str, fetch: Callable[[Path], Path]) -> None:
        path = self._store.path(digest)
        with self._lock:
            size = self._sizes.get(digest)
        if size is None:
            with self._store.staging.temporary() as scratch:
                self._store.keep(stage(fetch(scratch), digest))
            size = tree_size(path)
        # The order of use is the dictionary's, and survives a restart as the folder's time.
        os.utime(path)
        with self._lock:
            self._sizes.pop(digest, None)
            self._sizes[digest] = size
        self._trim()

    def _trim(self) -> None:
        with self._lock:
            for digest in [digest for digest in self._sizes if not self._users[digest]]:
                if sum(self._sizes.values()) <= self._cap:
                    break
                del self._sizes[digest]
                self._store.discard(digest)
