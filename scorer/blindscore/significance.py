"""Intervals and paired tests on counts per unit. Nothing here matches an output again.

A system's interval depends only on its own counts and the seed, and a pair's raw p only on the
pair's, so adding a system to a table changes nothing but Holm's correction.
"""

from collections.abc import Iterator, Mapping, Sequence
from fractions import Fraction
from hashlib import shake_128
from itertools import combinations
from math import ceil

import numpy as np
from numpy.typing import NDArray

from blindscore.comparison import ALPHA, SEED, SHUFFLES, Comparison, Estimate, Pair
from blindscore.counts import Counts, Formula, Tally, value_of
from blindscore.problems import InputError

RESAMPLES = 9_999

# Counts are held in doubles, which add integers exactly and let BLAS do the sums.
Numbers = NDArray[np.float64]
Units = Mapping[str, Tally]

_CELLS = 1 << 20  # The size of any working matrix, which bounds memory however many the units.
_SHUFFLES_AT_ONCE = 10_000
_ROUNDING = 1e-7  # Far above the error of a difference of scores. Closer calls use integers.


def compare_counts(
    systems: Mapping[str, Counts],
    *,
    unit: str = "item",
    shuffles: int = SHUFFLES,
    seed: int = SEED,
) -> Comparison:
    """Each system's score and 95% interval, and a test of every pair, in the order given.

    Units pair by name, and one that a system lacks counts as zeros. `unit` is only for wording.
    """
    if shuffles < 1 or seed < 0:
        raise InputError("the number of shuffles must be at least 1, and the seed at least 0")
    formulas = {counts.formula for counts in systems.values()}
    if len(formulas) > 1:
        raise InputError("scores under different metrics cannot be compared")
    formula: Formula = formulas.pop() if formulas else "accuracy"

    names = list(systems)
    units = [
        {name: tally for name, tally in counts.units.items() if any(tally)}
        for counts in systems.values()
    ]
    scores = [value_of(c.totals["all"][c.main], formula) for c in systems.values()]
    intervals = _intervals(units, formula, seed)
    raw = _p_values(units, formula, shuffles, seed)
    unit_count = len(set().union(*units))
    shortfall = _shortfall(unit_count, unit, len(raw), shuffles)
    return Comparison(
        systems=tuple(
            Estimate(name=name, score=score, low=low, high=high)
            for name, score, (low, high) in zip(names, scores, intervals, strict=True)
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
            for (a, b), p, adjusted in zip(
                combinations(range(len(names)), 2), raw, holm(raw), strict=True
            )
        ),
        unit=unit,
        units=unit_count,
        shuffles=shuffles,
        seed=seed,
        note=shortfall,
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


def _ratio(tallies: Numbers, formula: Formula) -> tuple[Numbers, Numbers]:
    """The score as a whole numerator and a positive denominator. Axis 0 is a tally's fields."""
    correct, predicted, gold = tallies
    if formula == "accuracy":
        top, bottom = correct, gold
    elif formula == "f1" or (predicted.all() and gold.all()):
        top, bottom = 2 * correct, predicted + gold
    else:
        # In 2016, a precision or recall over nothing is 1, which is correct / correct.
        nothing = predicted + gold == 0
        top = np.where(nothing, 1, 2 * correct)
        sides = np.where(predicted, predicted, correct) + np.where(gold, gold, correct)
        bottom = np.where(nothing, 1, sides)
    if bottom.all():
        return top, bottom
    return np.where(bottom, top, 0), np.maximum(bottom, 1)


def _matrix(systems: Sequence[Units], names: Sequence[Sequence[str]]) -> Numbers:
    """Tallies by field, system and unit, each system's in the order of its list of names."""
    zeros = Tally(0, 0, 0)
    matrix = np.empty((3, len(systems), len(names[0])))
    for row, (units, order) in enumerate(zip(systems, names, strict=True)):
        matrix[:, row] = np.array([units.get(name, zeros) for name in order]).T
    return matrix


def _weighted_sums(tallies: Numbers, weights: Numbers) -> Numbers:
    """From (field, system, unit) and (unit, trial) to (field, system, trial)."""
    return (tallies.reshape(-1, len(weights)) @ weights).reshape(3, tallies.shape[1], -1)


def _intervals(systems: Sequence[Units], formula: Formula, seed: int) -> list[tuple[float, float]]:
    """Percentile bootstrap. Systems with equally many units share one set of draws."""
    of_nothing = value_of(Tally(0, 0, 0), formula)
    intervals = [(of_nothing, of_nothing)] * len(systems)
    tail = int((RESAMPLES + 1) * ALPHA / 2)
    for size in {len(units) for units in systems} - {0}:
        members = [index for index, units in enumerate(systems) if len(units) == size]
        group = [systems[index] for index in members]
        tallies = _matrix(group, [sorted(units) for units in group])
        scores = np.hstack(
            [
                np.divide(*_ratio(_weighted_sums(tallies, draws), formula))
                for draws in _draws(size, seed)
            ]
        )
        scores.sort()
        for index, row in zip(members, scores, strict=True):
            intervals[index] = (float(row[tail - 1]), float(row[-tail]))
    return intervals


def _draws(size: int, seed: int) -> Iterator[Numbers]:
    """How often each unit is drawn, by unit and resample, some resamples at a time."""
    # numpy keeps a bit generator's raw stream the same in every release, but not its samplers'.
    stream = np.random.PCG64(seed)
    step = max(1, min(_CELLS // size, 512))
    for start in range(0, RESAMPLES, step):
        count = min(step, RESAMPLES - start)
        picks = (stream.random_raw((count, size)) >> np.uint64(32)).view(np.int64)
        picks *= size
        picks >>= 32
        picks += np.arange(count)[:, None] * size
        drawn = np.bincount(picks.ravel(), minlength=count * size)
        yield drawn.reshape(count, size).astype(np.float64).T


def _p_values(
    systems: Sequence[Units], formula: Formula, shuffles: int, seed: int
) -> list[Fraction]:
    """Paired approximate randomization (Noreen 1989) for every pair."""
    names = sorted(set().union(*systems))
    pair_count = len(systems) * (len(systems) - 1) // 2
    if not pair_count or not names:
        return [Fraction(1)] * pair_count
    tallies = _matrix(systems, [names] * len(systems))
    totals = tallies.sum(axis=2, keepdims=True)
    extreme = np.zeros(pair_count, dtype=np.int64)
    for start in range(0, shuffles, _SHUFFLES_AT_ONCE):
        count = min(_SHUFFLES_AT_ONCE, shuffles - start)
        # What each system gives away in a shuffle is the same whoever its partner is.
        given = np.zeros((3, len(systems), count))
        step = _CELLS // _SHUFFLES_AT_ONCE
        for first in range(0, len(names), step):
            swaps = _swaps(names[first : first + step], f"{seed}/{start}/", count)
            given += _weighted_sums(tallies[:, :, first : first + step], swaps)
        kept = totals - given
        for pair, (a, b) in enumerate(combinations(range(len(systems)), 2)):
            observed = (*_ratio(totals[:, a], formula), *_ratio(totals[:, b], formula))
            left, right = kept[:, a] + given[:, b], kept[:, b] + given[:, a]
            extreme[pair] += _at_least((*_ratio(left, formula), *_ratio(right, formula)), observed)
    return [Fraction(count + 1, shuffles + 1) for count in extreme.tolist()]


def _swaps(names: Sequence[str], prefix: str, count: int) -> Numbers:
    """Fair coins by unit and shuffle. A unit's come from its name, not from its position."""
    size = (count + 7) // 8
    coins = b"".join(
        shake_128((prefix + name).encode(errors="surrogatepass")).digest(size) for name in names
    )
    packed = np.frombuffer(coins, dtype=np.uint8).reshape(len(names), size)
    return np.unpackbits(packed, axis=1, count=count).astype(np.float64)


def _at_least(shuffled: Sequence[Numbers], observed: Sequence[Numbers]) -> int:
    """The shuffles that differ at least as much as the systems do.

    Each argument is two scores: numerator, denominator, and those again.
    """
    excess = _distance(*shuffled) - _distance(*observed)
    close = np.flatnonzero(np.abs(excess) <= _ROUNDING)
    terms = [term[close] for term in shuffled] + [term.repeat(close.size) for term in observed]
    whole = np.array(terms, dtype=np.int64)
    if int(whole.max(initial=0)) ** 4 >= 2**63:
        whole = whole.astype(object)
    a, b, c, d, e, f, g, h = whole
    # |a/b - c/d| >= |e/f - g/h|, multiplied out.
    reached = abs(a * d - c * b) * f * h >= abs(e * h - g * f) * b * d
    return int(np.count_nonzero(excess > _ROUNDING) + np.count_nonzero(reached))


def _distance(top_a: Numbers, bottom_a: Numbers, top_b: Numbers, bottom_b: Numbers) -> Numbers:
    return np.abs(top_a / bottom_a - top_b / bottom_b)
