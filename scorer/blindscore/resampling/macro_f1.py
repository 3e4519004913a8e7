"""Resampling for macro-F1, whose statistics are too many to hold for each unit.

A unit adds to one or two classes only, so the sums over shuffles are products of sparse matrices.
"""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csc_array

from blindscore.counts import Measurement
from blindscore.metrics import NO_ANSWER
from blindscore.resampling.interface import Numbers, Pairs, Shuffles, coin_names

Classes = NDArray[np.intp]
Whole = NDArray[np.floating[Any]]

_UNANSWERED = 0
"""The number of NO_ANSWER, which sorts first."""

# These bound memory, and keep what one pair needs in the processor's cache.
_UNITS_AT_ONCE = 4_000
_SHUFFLES_AT_ONCE = 256
_SUMS_AT_ONCE = 1 << 23


class MacroF1:
    """A Resampler. `datasets` has each system's measurement, all of the same units."""

    def __init__(self, datasets: Mapping[str, Sequence[Measurement]]) -> None:
        self._strata = [_Stratum(name, own) for name, own in datasets.items()]
        self.sizes = [len(one.units) for one in self._strata]

    def without_each(self, system: int, dataset: int) -> Numbers:
        stratum = self._strata[dataset]
        gold, predicted = stratum.gold[system], stratum.predicted[system]
        size, right = max(gold.max(), predicted.max()) + 1, gold == predicted
        top = 2.0 * np.bincount(gold[right], minlength=size)
        bottom = np.bincount(gold, minlength=size) + np.bincount(predicted, minlength=size)
        answered = predicted != _UNANSWERED
        bottom[_UNANSWERED] = 0
        f1 = top / np.maximum(bottom, 1)
        # A right unit leaves both sides of its class, and a wrong one one side of two classes.
        total, classes = np.full(len(gold), f1.sum()), np.full(len(gold), np.count_nonzero(bottom))
        for own, leaves in ((gold, 1 + right), (predicted, 1 * (answered & ~right))):
            rest = bottom[own] - leaves
            total += (top[own] - 2 * (leaves == 2)) / np.maximum(rest, 1) - f1[own]
            classes -= (rest == 0) & (leaves > 0)
        scores: Numbers = total / np.maximum(classes, 1)
        return scores

    def differences(self, pairs: Pairs, shuffles: Shuffles) -> Iterator[tuple[int, Numbers]]:
        most = max(len(pairs), *(one.totals.size for one in self._strata))
        for some in shuffles.split(min(_SHUFFLES_AT_ONCE, max(8, _SUMS_AT_ONCE // most))):
            summed = np.zeros((len(pairs), some.size))
            for stratum in self._strata:
                given = stratum.given_away(some)
                for number, (a, b) in enumerate(pairs):
                    rows = stratum.rows_of(a, b)
                    gain = given[b, rows] - given[a, rows]
                    left = stratum.score(stratum.totals[a, rows] + gain)
                    summed[number] += left - stratum.score(stratum.totals[b, rows] - gain)
            yield from enumerate(summed)


class _Stratum:
    """One dataset. A system's statistics are, in order: twice each gold class's correct units;
    each class's predicted and gold units together; and its units with a label of their own.

    Such a label, which the gold and every other unit lack, is a class with an F1 of 0 wherever its
    unit goes. Counting them together keeps a system that writes free text from adding thousands.
    """

    def __init__(self, dataset: str, systems: Sequence[Measurement]) -> None:
        units = sorted(systems[0].units)
        self.units = coin_names(dataset, units)
        names = sorted({name for one in systems for name in one.classes} | {NO_ANSWER})
        numbers = {name: number for number, name in enumerate(names)}
        both = np.array(
            [
                np.array([numbers[name] for name in one.classes])[
                    np.array([one.units[unit] for unit in units], np.intp)
                ]
                for one in systems
            ]
        )
        self.gold: Classes = both[:, :, 0]
        self.predicted: Classes = both[:, :, 1]

        in_gold = np.isin(np.arange(len(names)), self.gold)
        places = np.unique(self.predicted * len(units) + np.arange(len(units)))
        shared = ~in_gold & (np.bincount(places // len(units), minlength=len(names)) > 1)
        shared[_UNANSWERED] = False
        self._scoring = int(in_gold.sum())
        width = 2 * self._scoring + int(shared.sum()) + 1
        row = np.full(len(names), width - 1)
        row[in_gold] = self._scoring + np.arange(self._scoring)
        row[shared] = 2 * self._scoring + np.arange(shared.sum())

        # Singles are twice as fast, and hold counts exactly up to 2**24.
        self._type = np.float32 if len(units) < 2**23 else np.float64
        system = np.arange(len(systems))[:, np.newaxis]
        unit = np.broadcast_to(np.arange(len(units)), self.gold.shape)
        first, right = system * width, self.gold == self.predicted
        gold, predicted = first + row[self.gold], first + row[self.predicted]
        correct = gold[right] - self._scoring
        shape = (len(systems) * width, len(units))

        def ones(rows: Classes, columns: Classes) -> csc_array:
            return csc_array(
                (np.ones(rows.size, self._type), (rows.ravel(), columns.ravel())), shape=shape
            )

        answered = self.predicted != _UNANSWERED
        moving = 2 * ones(correct, unit[right]) + ones(predicted[answered], unit[answered])
        of_gold = ones(gold, unit)
        self.totals: Whole = (moving + of_gold).sum(axis=1).reshape(len(systems), width, 1)
        # Two variants of a dataset, which `gap` compares, may differ in their gold.
        if (self.gold != self.gold[0]).any():
            moving = moving + of_gold
        starts = range(0, len(units), _UNITS_AT_ONCE)
        self._blocks = {at: moving[:, at : at + _UNITS_AT_ONCE].tocsr() for at in starts}

    def rows_of(self, a: int, b: int) -> Classes | slice:
        """The statistics that a pair needs, so that one system's strays do not slow every pair."""
        used = (self.totals[a] + self.totals[b])[:, 0] > 0
        used[: 2 * self._scoring] = used[-1] = True
        return np.flatnonzero(used) if used.mean() < 0.5 else slice(None)

    def given_away(self, shuffles: Shuffles) -> Whole:
        """By system, statistic and shuffle."""
        given = np.zeros((self.totals.size, shuffles.size), self._type)
        for at, block in self._blocks.items():
            given += block @ shuffles.swaps(self.units[at : at + _UNITS_AT_ONCE]).astype(self._type)
        return given.reshape(len(self.totals), -1, shuffles.size)

    def score(self, sums: Whole) -> Numbers:
        top, bottom = sums[: self._scoring], sums[self._scoring : -1]
        # Mostly every class is present, and looking is faster than counting.
        classes = len(bottom) + sums[-1]
        if bottom.min() == 0:
            classes -= (bottom == 0).sum(axis=0)
            bottom = np.maximum(bottom, 1)
        f1 = np.divide(top, bottom[: self._scoring], dtype=np.float64)
        scores: Numbers = f1.sum(axis=0) / classes
        return scores
