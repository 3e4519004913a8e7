"""Limiting how often one address may fail to sign in."""

import math
import threading
import time
from collections import OrderedDict

FAILURES = 10
WINDOW = 60.0

_MOST_ADDRESSES = 10_000


class Throttle:
    def __init__(self) -> None:
        self._failures: OrderedDict[str, list[float]] = OrderedDict()
        self._lock = threading.Lock()

    def fail(self, address: str) -> int:
        """Count a failure. Gives the seconds to wait if it is one too many, or else 0."""
        now = time.monotonic()
        with self._lock:
            recent = [at for at in self._failures.pop(address, []) if at > now - WINDOW]
            over = len(recent) >= FAILURES
            self._failures[address] = recent if over else [*recent, now]
            if len(self._failures) > _MOST_ADDRESSES:
                self._failures.popitem(last=False)
        return math.ceil(recent[0] + WINDOW - now) if over else 0
