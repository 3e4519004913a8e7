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
    if shuffles < 1 or seed < 0:
        raise InputError("the number of shuffles must be at least 1, and the seed at least 0")
    formulas = {counts.formula for counts in systems.values()}
    if len(formulas) > 1:
        raise InputError("scores under different metrics cannot be compared")
    formula: Formula = formulas.pop() if formulas else "accuracy"
    score = partial(_score, formula)

    names = list(systems)
    tested = list(combinations(range(len(names)), 2)) if pairs is None else pairs
    units, statistics = _statistics(list(systems.values()))
    scores = [value_of(c.totals["all"][c.main], formula) for c in systems.values()]
    intervals = [_interval(own, score, at) for own, at in zip(statistics, scores, strict=True)]
    raw = _p_values(statistics, units, score, tested, shuffles, seed, enough)
    shortfall = _shortfall(len(units), unit, len(raw), shuffles)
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
        units=len(units),
        shuffles=shuffles,
        seed=seed,
        note="; ".join(filter(None, (shortfall, _doubt(scores, len(units), unit)))) or None,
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


def _statistics(systems: Sequence[Counts]) -> tuple[list[str], Numbers]:
    """The units in which any system has a count, and the counts by system, statistic and unit."""
    units = sorted({name for one in systems for name, tally in one.units.items() if any(tally)})
    zeros = Tally(0, 0, 0)
    flat = chain.from_iterable(one.units.get(name, zeros) for one in systems for name in units)
    shape = (len(systems), len(units), len(zeros))
    return units, np.fromiter(flat, np.float64).reshape(shape).swapaxes(1, 2)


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


def _interval(statistics: Numbers, score: Score, value: float) -> tuple[float, float]:
    """The delete-one jackknife with Student's t, from one system's statistics by unit."""
    # It takes longer to import than most comparisons take.
    from scipy.special import stdtrit

    own = statistics[:, statistics.any(axis=0)]
    units, tail = own.shape[1], float(ALPHA) / 2
    if not units:
        return value, value
    if units == 1:
        return 0.0, max(1.0, value)
    error = sqrt(_jackknife_variance(own, score))
    if error < _ROUNDING:
        # That no unit differs does not show that none would. This share of them still could
        # (Clopper and Pearson 1934), and might score anything.
        unseen = 1 - tail ** (1 / units)
        return value * (1 - unseen), value + max(0, 1 - value) * unseen
    reach = float(stdtrit(units - 1, 1 - tail)) * error
    # The 2016 scorer's F1 can pass 1.
    return max(0.0, value - reach), min(1.0, value + reach) if value <= 1 else value + reach


def _jackknife_variance(statistics: Numbers, score: Score) -> float:
    without_each = score(list(statistics.sum(axis=1, keepdims=True) - statistics))
    return float((len(without_each) - 1) * without_each.var())


def _p_values(
    statistics: Numbers,
    units: Sequence[str],
    score: Score,
    pairs: Sequence[tuple[int, int]],
    shuffles: int,
    seed: int,
    enough: float,
) -> list[Fraction]:
    """Paired approximate randomization (Noreen 1989)."""
    if not pairs:
        return []
    totals = statistics.sum(axis=2, keepdims=True)
    observed = score(list(totals.swapaxes(0, 1)))[:, 0].tolist()
    # Swapping cannot move a statistic on which all systems agree, such as the gold's count.
    moving = np.flatnonzero((statistics != statistics[0]).any(axis=(0, 2))).tolist()
    extreme, tried = [0] * len(pairs), [0] * len(pairs)
    for start in range(0, shuffles, _SHUFFLES_AT_ONCE):
        count = min(_SHUFFLES_AT_ONCE, shuffles - start)
        given = _given_away(statistics[:, moving], units, f"{seed}/{start}/", count)
        for number, (a, b) in enumerate(pairs):
            if extreme[number] >= enough:
                continue
            left, right = list(totals[a]), list(totals[b])
            for row, which in enumerate(moving):
                gain = given[b, row] - given[a, row]
                left[which] = left[which] + gain
                right[which] = np.subtract(right[which], gain, out=gain)
            least = abs(observed[a] - observed[b]) - _ROUNDING * max(1, observed[a], observed[b])
            closer = np.abs(score(left) - score(right)) < least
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
