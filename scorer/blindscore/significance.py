"""Intervals and paired tests on counts per unit. Nothing here matches an output again.

A system's interval depends only on its own counts, and a pair's raw p only on the pair's and the
seed, so adding a system to a table changes nothing but Holm's correction.
"""

from collections.abc import Callable, Mapping, Sequence
from fractions import Fraction
from functools import partial
from hashlib import shake_128
from itertools import chain, combinations
from math import ceil, inf, sqrt
from statistics import fmean
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from blindscore.comparison import ALPHA, SEED, SHUFFLES, Comparison, Estimate, Pair
from blindscore.counts import Counts, Formula, Tally, value_of
from blindscore.problems import InputError

# Counts are held in doubles, which add integers exactly and let BLAS do the sums.
Numbers = NDArray[np.float64]
Score = Callable[[Sequence[Numbers]], Numbers]
"""From each statistic's sums over the units to scores, element by element, with broadcasting."""

_SHUFFLES_AT_ONCE = 10_000
_UNITS_AT_ONCE = 100  # With the above, this bounds memory however many the units.
_ROUNDING = 1e-14  # Differences this close are equal: rounding moves one by about 1e-16.

# Where intervals fall short of 95%: see benchmarks/coverage.py.
_FEWEST_UNITS = 6
_NEAR_AN_END = 0.1
_UNITS_FROM_AN_END = 10


class _Stratum(NamedTuple):
    """A dataset's units in which any system has a count, and counts by system, statistic, unit."""

    units: list[str]
    statistics: Numbers


def compare_counts(
    systems: Mapping[str, Counts],
    *,
    unit: str = "item",
    shuffles: int = SHUFFLES,
    seed: int = SEED,
    pairs: Sequence[tuple[int, int]] | None = None,
    enough: float = inf,
) -> Comparison:
    """Each system's score and 95% interval, and a test of `pairs` (by position) or of every pair.

    Units pair by name, and one that a system lacks counts as zeros. `unit` is only for wording.
    A pair gets no further batch of shuffles once `enough` have reached its difference: more would
    only refine a p that is far from the smallest (Besag and Clifford 1991).
    """
    alone = {name: {"": counts} for name, counts in systems.items()}
    return compare_means(alone, unit=unit, shuffles=shuffles, seed=seed, pairs=pairs, enough=enough)


def compare_means(
    systems: Mapping[str, Mapping[str, Counts]],
    *,
    unit: str = "item",
    shuffles: int = SHUFFLES,
    seed: int = SEED,
    pairs: Sequence[tuple[int, int]] | None = None,
    enough: float = inf,
) -> Comparison:
    """`compare_counts` for the unweighted mean over datasets, by which each system's counts go.

    The datasets are fixed, and units are resampled within each.
    """
    if shuffles < 1 or seed < 0:
        raise InputError("the number of shuffles must be at least 1, and the seed at least 0")
    datasets = sorted({dataset for own in systems.values() for dataset in own}) or [""]
    if any(len(own) < len(datasets) for own in systems.values()):
        raise InputError("means over different datasets cannot be compared")
    formulas = {counts.formula for own in systems.values() for counts in own.values()}
    if len(formulas) > 1:
        raise InputError("scores under different metrics cannot be compared")
    formula: Formula = formulas.pop() if formulas else "accuracy"
    score = partial(_score, formula)

    names = list(systems)
    tested = list(combinations(range(len(names)), 2)) if pairs is None else pairs
    strata = [_stratum(one, [own[one] for own in systems.values()]) for one in datasets]
    values = [
        [value_of(own[one].totals["all"][own[one].main], formula) for one in datasets]
        for own in systems.values()
    ]
    scores = list(map(fmean, values))
    intervals = [
        _interval([one.statistics[at] for one in strata], score, own)
        for at, own in enumerate(values)
    ]
    raw = _p_values(strata, score, tested, shuffles, seed, enough)
    sizes = [len(one.units) for one in strata]
    shortfall = _shortfall(sum(sizes), unit, len(raw), shuffles)
    doubts = (shortfall, _doubt(scores, sum(sizes), unit), _lone_units(sizes, unit))
    return Comparison(
        systems=tuple(
            Estimate(name=name, score=value, low=low, high=high)
            for name, value, (low, high) in zip(names, scores, intervals, strict=True)
        ),
        pairs=tuple(
            Pair(
                a=names[a],
                b=names[b],
                difference=scores[a] - scores[b],
                p=float(p),
                p_adjusted=float(adjusted),
                significant=adjusted <= ALPHA and shortfall is None,
            )
            for (a, b), p, adjusted in zip(tested, raw, holm(raw), strict=True)
        ),
        every_pair=pairs is None,
        unit=unit,
        units=sum(sizes),
        shuffles=shuffles,
        seed=seed,
        note="; ".join(filter(None, doubts)) or None,
    )


def holm(p_values: Sequence[Fraction]) -> list[Fraction]:
    """Holm's (1979) step-down adjustment, in the order given."""
    adjusted = list(p_values)
    highest = Fraction(0)
    for step, index in enumerate(sorted(range(len(p_values)), key=p_values.__getitem__)):
        highest = max(highest, min(Fraction(1), (len(p_values) - step) * p_values[index]))
        adjusted[index] = highest
    return adjusted


def _shortfall(units: int, unit: str, pairs: int, shuffles: int) -> str | None:
    """Why no pair can be significant, whatever the systems wrote, if that is so."""
    if not pairs:
        return None
    # Holm's first step multiplies the smallest p by the number of pairs.
    needed = ceil(pairs / ALPHA)
    purpose = f"to reach significance at {float(ALPHA)}" + (
        f" over {pairs:,} pairs" if pairs > 1 else ""
    )
    # Swapping no unit and swapping all give the observed difference, so p >= 2 / 2**units.
    fewest = (2 * needed - 1).bit_length()
    if units < fewest:
        return f"too few units {purpose}: that takes {fewest} {unit}s, and the data has {units}"
    if shuffles + 1 < needed:
        return f"too few shuffles {purpose}: that takes {needed - 1:,}"
    return None


def _doubt(scores: Sequence[float], units: int, unit: str) -> str | None:
    """Which intervals cannot be trusted, if any."""
    if units < _FEWEST_UNITS:
        return f"intervals from fewer than {_FEWEST_UNITS} {unit}s are unreliable"
    margin = min(_NEAR_AN_END, _UNITS_FROM_AN_END / units)
    if any(min(score, 1 - score) <= margin for score in scores):
        return f"intervals may be too narrow for scores within {margin:.2g} of 0 or 1"
    return None


def _lone_units(sizes: Sequence[int], unit: str) -> str | None:
    if len(sizes) > 1 and 1 in sizes:
        return f"intervals allow any score on a dataset of one {unit}, so they are wide"
    return None


def _stratum(dataset: str, systems: Sequence[Counts]) -> _Stratum:
    units = sorted({name for one in systems for name, tally in one.units.items() if any(tally)})
    zeros = Tally(0, 0, 0)
    flat = chain.from_iterable(one.units.get(name, zeros) for one in systems for name in units)
    shape = (len(systems), len(units), len(zeros))
    # Units of one name in two datasets must not be swapped together.
    names = [f"{dataset}/{name}" for name in units] if dataset else units
    return _Stratum(names, np.fromiter(flat, np.float64).reshape(shape).swapaxes(1, 2))


def _score(formula: Formula, sums: Sequence[Numbers]) -> Numbers:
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


def _interval(
    statistics: Sequence[Numbers], score: Score, values: Sequence[float]
) -> tuple[float, float]:
    """The delete-one jackknife with Student's t, from one system's statistics in each dataset."""
    # It takes longer to import than most comparisons take.
    from scipy.special import stdtrit

    owns = [one[:, one.any(axis=0)] for one in statistics]
    sizes = [own.shape[1] for own in owns]
    variances = [_jackknife_variance(own, score) if own.shape[1] > 1 else 0.0 for own in owns]
    error = sqrt(sum(variances)) / len(owns)
    varies = error >= _ROUNDING
    ends = [
        (value, value) if varies and size > 1 else _ends_without_spread(value, size)
        for value, size in zip(values, sizes, strict=True)
    ]
    low, high = map(fmean, zip(*ends, strict=True))
    if not varies:
        return low, high
    # Welch (1947). With one dataset, it is that dataset's units less one.
    shares = [variance / sum(variances) for variance in variances]
    freedom = 1 / sum(s * s / (size - 1) for s, size in zip(shares, sizes, strict=True) if s)
    reach = float(stdtrit(freedom, 1 - float(ALPHA) / 2)) * error
    # The 2016 scorer's F1 can pass 1.
    return max(0.0, low - reach), min(1.0, high + reach) if fmean(values) <= 1 else high + reach


def _ends_without_spread(value: float, units: int) -> tuple[float, float]:
    if not units:
        return value, value
    if units == 1:
        return 0.0, max(1.0, value)
    # That no unit differs does not show that none would. This share of them still could
    # (Clopper and Pearson 1934), and might score anything.
    unseen = 1 - (float(ALPHA) / 2) ** (1 / units)
    return value * (1 - unseen), value + max(0, 1 - value) * unseen


def _jackknife_variance(statistics: Numbers, score: Score) -> float:
    without_each = score(list(statistics.sum(axis=1, keepdims=True) - statistics))
    return float((len(without_each) - 1) * without_each.var())


def _p_values(
    strata: Sequence[_Stratum],
    score: Score,
    pairs: Sequence[tuple[int, int]],
    shuffles: int,
    seed: int,
    enough: float,
) -> list[Fraction]:
    """Paired approximate randomization (Noreen 1989)."""
    if not pairs:
        return []
    # By system, statistic, dataset and shuffle. Sums over the datasets order as their means do.
    totals = np.stack([one.statistics.sum(axis=2, keepdims=True) for one in strata], axis=2)
    observed = score(list(totals.swapaxes(0, 1))).sum(axis=1)[:, 0].tolist()
    # Swapping cannot move a statistic on which all systems agree, such as the gold's count.
    differs = [(one.statistics != one.statistics[0]).any(axis=(0, 2)) for one in strata]
    moving = np.flatnonzero(np.any(differs, axis=0)).tolist()
    extreme, tried = [0] * len(pairs), [0] * len(pairs)
    step = max(1, _SHUFFLES_AT_ONCE // len(strata))
    for batch in range(0, shuffles, _SHUFFLES_AT_ONCE):
        end = min(batch + _SHUFFLES_AT_ONCE, shuffles)
        undecided = [number for number, hits in enumerate(extreme) if hits < enough]
        for start in range(batch, end, step):
            count, prefix = min(step, end - start), f"{seed}/{start}/"
            given = np.empty((len(totals), len(moving), len(strata), count))
            for at, (units, statistics) in enumerate(strata):
                given[:, :, at] = _given_away(statistics[:, moving], units, prefix, count)
            for number in undecided:
                a, b = pairs[number]
                left, right = list(totals[a]), list(totals[b])
                for row, which in enumerate(moving):
                    gain = given[b, row] - given[a, row]
                    left[which] = left[which] + gain
                    right[which] = np.subtract(right[which], gain, out=gain)
                noise = _ROUNDING * max(len(strata), observed[a], observed[b])
                differences = score(left) - score(right)
                summed = differences.sum(axis=0) if len(strata) > 1 else differences
                closer = np.abs(summed) < abs(observed[a] - observed[b]) - noise
                extreme[number] += count - int(np.count_nonzero(closer))
                tried[number] += count
    return [Fraction(hits + 1, count + 1) for hits, count in zip(extreme, tried, strict=True)]


def _given_away(statistics: Numbers, units: Sequence[str], prefix: str, count: int) -> Numbers:
    """By system, statistic and shuffle. It is the same whoever a system's partner is."""
    systems, width, _ = statistics.shape
    rows = statistics.reshape(systems * width, len(units))
    given = np.zeros((len(rows), count))
    for first in range(0, len(units), _UNITS_AT_ONCE):
        some = slice(first, first + _UNITS_AT_ONCE)
        given += rows[:, some] @ _swaps(units[some], prefix, count)
    return given.reshape(systems, width, count)


def _swaps(names: Sequence[str], prefix: str, count: int) -> Numbers:
    """Fair coins by unit and shuffle. A unit's come from its name, not from its position."""
    size = (count + 7) // 8
    coins = b"".join(
        shake_128((prefix + name).encode(errors="surrogatepass")).digest(size) for name in names
    )
    packed = np.frombuffer(coins, dtype=np.uint8).reshape(len(names), size)
    return np.unpackbits(packed, axis=1, count=count).astype(np.float64)
