"""Resampling for a score that follows from the sums of a few statistics."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import partial
from itertools import chain
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from blindscore.counts import Counts, Formula
from blindscore.metrics import Metric
from blindscore.problems import InputError
from blindscore.resampling.interface import Numbers, Pairs, Shuffles, coin_names

Score = Callable[[Sequence[Numbers]], Numbers]
"""From each statistic's sums over the units to scores, element by element, with broadcasting."""

# These bound memory, however many the units and the statistics.
_UNITS_AT_ONCE = 100
_SUMS_AT_ONCE = 1 << 23


class _Stratum(NamedTuple):
    """A dataset's units, statistics by system, statistic and unit, and who has which unit."""

    units: list[str]
    statistics: Numbers
    present: NDArray[np.bool_]


class Sums:
    """A Resampler. `datasets` has each system's counts, and `metric` scores custom statistics."""

    def __init__(self, datasets: Mapping[str, Sequence[Counts]], metric: Metric | None) -> None:
        every = [one for own in datasets.values() for one in own]
        self._score = _score_of(every[0], metric)
        found = {name: list(map(_statistics, own)) for name, own in datasets.items()}
        widths = {len(row) for own in found.values() for units in own for row in units.values()}
        if len(widths) > 1:
            raise InputError("scores with different numbers of statistics cannot be compared")
        width = max(widths, default=3)
        self._strata = [_stratum(name, own, width) for name, own in found.items()]
        self.sizes = [len(one.units) for one in self._strata]
        # By system, statistic, dataset and shuffle.
        sums = [one.statistics.sum(axis=2, keepdims=True) for one in self._strata]
        self._totals = np.stack(sums, axis=2)
        # Swapping cannot move a statistic on which all systems agree, such as the gold's count.
        differs = [(one.statistics != one.statistics[0]).any(axis=(0, 2)) for one in self._strata]
        self._moving: list[int] = np.flatnonzero(np.any(differs, axis=0)).tolist()

    def without_each(self, system: int, dataset: int) -> Numbers:
        _, statistics, present = self._strata[dataset]
        own = statistics[system][:, present[system]]
        if not own.size:
            return np.empty(0)
        return self._score(list(own.sum(axis=1, keepdims=True) - own))

    def differences(self, pairs: Pairs, shuffles: Shuffles) -> Iterator[tuple[int, Numbers]]:
        totals, moving, strata = self._totals, self._moving, self._strata
        for some in shuffles.split(max(64, _SUMS_AT_ONCE // totals.size)):
            given = np.empty((len(totals), len(moving), len(strata), some.size))
            for at, (units, statistics, _) in enumerate(strata):
                given[:, :, at] = _given_away(statistics[:, moving], units, some)
            for number, (a, b) in enumerate(pairs):
                left, right = list(totals[a]), list(totals[b])
                for row, which in enumerate(moving):
                    gain = given[b, row] - given[a, row]
                    left[which] = left[which] + gain
                    right[which] = np.subtract(right[which], gain, out=gain)
                differences = self._score(left) - self._score(right)
                summed = differences.sum(axis=0) if len(strata) > 1 else differences[0]
                yield number, summed if len(summed) == some.size else summed.repeat(some.size)


def _statistics(counts: Counts) -> Mapping[str, Sequence[float]]:
    measurement = counts.measurement
    if measurement is None:
        return {name: tally for name, tally in counts.units.items() if any(tally)}
    if measurement.formula == "mean":
        return {name: (*score, 1) for name, score in measurement.units.items()}
    return measurement.units


def _stratum(
    dataset: str, systems: Sequence[Mapping[str, Sequence[float]]], width: int
) -> _Stratum:
    units, zeros = sorted(set(chain.from_iterable(systems))), (0,) * width
    flat = chain.from_iterable(one.get(name, zeros) for one in systems for name in units)
    statistics = np.fromiter(flat, np.float64).reshape(len(systems), len(units), width)
    present = np.array([[name in one for name in units] for one in systems], dtype=bool)
    return _Stratum(coin_names(dataset, units), statistics.swapaxes(1, 2), present)


def _score_of(counts: Counts, metric: Metric | None) -> Score:
    if counts.measurement is None:
        return partial(_tally_score, counts.formula)
    if counts.measurement.formula == "mean":
        return lambda sums: sums[0] / np.maximum(sums[1], 1)
    assert metric, "`why_untestable` has checked"
    return partial(_custom_score, metric)


def _custom_score(metric: Metric, sums: Sequence[Numbers]) -> Numbers:
    arrays = np.stack(np.broadcast_arrays(*sums))
    if metric.vectorized:
        return np.asarray(metric.score(list(arrays)), np.float64).reshape(arrays.shape[1:])
    rows = arrays.reshape(len(sums), -1).T.tolist()
    return np.fromiter(map(metric.value, rows), np.float64).reshape(arrays.shape[1:])


def _tally_score(formula: Formula, sums: Sequence[Numbers]) -> Numbers:
    """`value_of`, for many tallies at once."""
    correct, predicted, gold = sums
    if formula == "accuracy":
        top, bottom = correct, gold
    elif formula == "f1" or min(predicted.min(), gold.min()) > 0:
        top, bottom = 2 * correct, predicted + gold
    else:
        # In 2016, a precision or recall over nothing is 1, which is correct / correct.
        nothing = predicted + gold == 0
        top = np.where(nothing, 1, 2 * correct)
        sides = np.where(predicted, predicted, correct) + np.where(gold, gold, correct)
        bottom = np.where(nothing, 1, sides)
    if bottom.min() > 0:
        return top / bottom
    return np.where(bottom, top, 0) / np.maximum(bottom, 1)


def _given_away(statistics: Numbers, units: Sequence[str], shuffles: Shuffles) -> Numbers:
    """By system, statistic and shuffle. It is the same whoever a system's partner is."""
    systems, width, _ = statistics.shape
    rows = statistics.reshape(systems * width, len(units))
    given = np.zeros((len(rows), shuffles.size))
    for first in range(0, len(units), _UNITS_AT_ONCE):
        some = slice(first, first + _UNITS_AT_ONCE)
        given += rows[:, some] @ shuffles.swaps(units[some])
    return given.reshape(systems, width, shuffles.size)
