"""What intervals and tests ask of a metric, and the coins that every metric's shuffles use."""

from collections.abc import Iterator, Sequence
from hashlib import shake_128
from typing import NamedTuple, Protocol

import numpy as np
from numpy.typing import NDArray

# Counts are held in doubles, which add integers exactly and let BLAS do the sums.
Numbers = NDArray[np.float64]
Pairs = Sequence[tuple[int, int]]


class Shuffles(NamedTuple):
    """Some of the series of shuffles that `prefix` names, from `start` up to `stop`."""

    prefix: str
    start: int
    stop: int

    @property
    def size(self) -> int:
        return self.stop - self.start

    def split(self, most: int) -> Iterator["Shuffles"]:
        for start in range(self.start, self.stop, most):
            yield Shuffles(self.prefix, start, min(start + most, self.stop))

    def swaps(self, names: Sequence[str]) -> Numbers:
        """Fair coins by unit and shuffle. A unit's come from its name, not from its position."""
        (skipped, first), size = divmod(self.start, 8), (self.stop + 7) // 8
        coins = b"".join(
            shake_128((self.prefix + name).encode(errors="surrogatepass")).digest(size)[skipped:]
            for name in names
        )
        packed = np.frombuffer(coins, dtype=np.uint8).reshape(len(names), size - skipped)
        return np.unpackbits(packed, axis=1)[:, first : first + self.size].astype(np.float64)


class Resampler(Protocol):
    """All systems' units in all datasets. Systems and datasets go by position."""

    @property
    def sizes(self) -> list[int]:
        """How many units each dataset has."""

    def without_each(self, system: int, dataset: int) -> Numbers:
        """The system's score without each of its own units in turn."""

    def differences(self, pairs: Pairs, shuffles: Shuffles) -> Iterator[tuple[int, Numbers]]:
        """Positions in `pairs`, each with that pair's difference under some of the shuffles.

        A difference is summed over the datasets. In the end, every pair has had every shuffle.
        """


def coin_names(dataset: str, units: list[str]) -> list[str]:
    """Units of one name in two datasets must not be swapped together."""
    return [f"{dataset}/{name}" for name in units] if dataset else units
