"""Sharing one reading of the database among all who ask for it, while nothing has changed."""

import threading
import time
from collections.abc import Callable, Hashable
from functools import lru_cache
from typing import Any, TypeVar

from blindrun.competition.folder import Competition

_Value = TypeVar("_Value")


class _Reading:
    def __init__(self) -> None:
        self.lock = threading.Lock()
        self.begun = float("-inf")
        self.state: object = None
        self.value: Any = None


@lru_cache(maxsize=128)
def _reading(_comp: Competition, _key: Hashable) -> _Reading:
    return _Reading()


def cached(comp: Competition, key: Hashable, compute: Callable[[], _Value]) -> _Value:
    """Never older than the call. `key` must hold all that `compute` knows of its actor."""
    if comp.db.in_transaction():
        return compute()
    asked, kept = time.monotonic(), _reading(comp, key)
    with kept.lock:
        # One that began during the wait is new enough, so a crowd waits for two at most.
        if kept.begun <= asked:
            begun, state = time.monotonic(), (comp.db.revision(), comp.config)
            if state != kept.state:
                kept.value, kept.begun, kept.state = compute(), begun, state
        value: _Value = kept.value
    return value
