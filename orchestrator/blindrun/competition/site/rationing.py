"""A limit on the time that readers of the site can make the server spend on rankings."""

import threading
import time
from collections import defaultdict
from collections.abc import Callable, Hashable
from functools import lru_cache
from typing import Any, NamedTuple, TypeVar

from blindrun.competition.config.settings import Config
from blindrun.competition.folder import Competition

SHARE = 0.05
"""Of one processor's time, in the long run."""
RESERVE = 1.0
"""Seconds that may be spent at once."""
FREE = 0.15
"""The seconds of each renewal that do not count, so that a small board is always current."""

_Value = TypeVar("_Value")


class _Copy(NamedTuple):
    config: Config
    revision: int
    value: Any


class _Ration:
    def __init__(self) -> None:
        self.copies: dict[Hashable, _Copy] = {}
        self.locks: defaultdict[Hashable, threading.Lock] = defaultdict(threading.Lock)
        self.earned_back = 0.0
        """When all the time spent so far will have been earned back."""


@lru_cache(maxsize=8)
def _ration(_comp: Competition) -> _Ration:
    return _Ration()


def rationed(comp: Competition, key: Hashable, compute: Callable[[], _Value]) -> _Value:
    """Like `cached`, but any write to the database outdates that, and a busy server writes often.

    So the last copy serves while another is being made, or while the time is used up. A copy made
    under other settings never does. Check access first, and cache only what is the same for all.
    """
    ration, config = _ration(comp), comp.config

    def usable() -> _Copy | None:
        copy = ration.copies.get(key)
        return copy if copy and copy.config is config else None

    copy, lock = usable(), ration.locks[key]
    outdated = copy
    spent = ration.earned_back - time.monotonic() >= RESERVE / SHARE
    if not copy or not (spent or lock.locked() or copy.revision == comp.db.revision()):
        with lock:
            # One that was made during the wait is new enough.
            if (copy := usable()) is None or copy is outdated:
                began, revision = time.thread_time(), comp.db.revision()
                copy = ration.copies[key] = _Copy(config, revision, compute())
                # A first copy is free, as no visitor can have one made twice.
                cost = max(0, time.thread_time() - began - FREE) / SHARE if outdated else 0
                ration.earned_back = max(ration.earned_back, time.monotonic()) + cost
    value: _Value = copy.value
    return value
