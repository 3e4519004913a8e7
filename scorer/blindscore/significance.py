"""Intervals and paired tests on counts per unit. Nothing here matches an output again.

A system's interval depends only on its own counts, and a pair's raw p only on the pair's and the
seed, so adding a system to a table changes nothing but Holm's correction.
"""

from collections.abc import Mapping, Sequence
from fractions import Fraction
from itertools import combinations
from math import ceil, fsum, inf, isfinite, sqrt
from statistics import fmean
from typing import NamedTuple

import numpy as np

from blindscore.comparison import (
    ALPHA,
    SEED,
    SHUFFLES,
    Comparison,
    Estimate,
    Pair,
    why_untestable,
)
from blindscore.counts import Counts
from blindscore.metrics import MACRO_F1, Metric
from blindscore.problems import InputError
from blindscore.resampling.interface import Numbers, Pairs, Resampler, Shuffles
from blindscore.resampling.sums import Sums

_SHUFFLES_AT_ONCE = 10_000
# Differences this close are equal. Rounding moves a ratio of counts by about 1e-16, and a score
# from sums of real numbers by more, in proportion to its size.
_ROUNDING = 1e-14
_ROUNDING_OF_SCORES = 1e-12
_ROUNDING_OF_DIFFERENCES = 1e-9

# Where intervals fall short of 95%: see benchmarks/coverage.py.
_FEWEST_UNITS = 6
_NEAR_AN_END = 0.1
_UNITS_FROM_AN_END = 10

_LACKING = "there is no interval for a score that one {} alone gives or decides"
_POINTS = "an interval of no width shows only that no {} differed from the rest"


class _Range(NamedTuple):
    """The scores that a metric cannot pass. Either may be infinite."""

    lowest: float
    highest: float


def compare_counts(
    systems: Mapping[str, Counts],
    *,
    unit: str = "item",
    shuffles: int = SHUFFLES,
    seed: int = SEED,
    pairs: Sequence[tuple[int, int]] | None = None,
    enough: float = inf,
    metric: Metric | None = None,
) -> Comparison:
    """Each system's score and 95% interval, and a test of `pairs` (by position) or of every pair.

    Units pair by name, and one that a system lacks counts as zeros. `unit` is only for wording.
    A pair gets no further batch of shuffles once `enough` have reached its difference: more would
    only refine a p that is far from the smallest (Besag and Clifford 1991).
    `metric` is needed only for counts that a task's own Metric made.
    """
    alone = {name: {"": counts} for name, counts in systems.items()}
    return compare_means(
        alone, unit=unit, shuffles=shuffles, seed=seed, pairs=pairs, enough=enough, metric=metric
    )


def compare_means(
    systems: Mapping[str, Mapping[str, Counts]],
    *,
    unit: str = "item",
    shuffles: int = SHUFFLES,
    seed: int = SEED,
    pairs: Sequence[tuple[int, int]] | None = None,
    enough: float = inf,
    metric: Metric | None = None,
) -> Comparison:
    """`compare_counts` for the unweighted mean over datasets, by which each system's counts go.

    The datasets are fixed, and units are resampled within each.
    """
    if shuffles < 1 or seed < 0:
        raise InputError("the number of shuffles must be at least 1, and the seed at least 0")
    datasets = sorted({dataset for own in systems.values() for dataset in own}) or [""]
    if any(len(own) < len(datasets) for own in systems.values()):
        raise InputError("means over different datasets cannot be compared")
    by_dataset = {one: [own[one] for own in systems.values()] for one in datasets}
    if reason := why_untestable(by_dataset.values(), metric, unit):
        raise InputError(reason)

    names = list(systems)
    tested = list(combinations(range(len(names)), 2)) if pairs is None else pairs
    counts = [[own[one] for one in datasets] for own in systems.values()]
    scores = [fmean(one.value for one in own) for own in counts]
    intervals, raw, sizes = [], [], [0]
    if systems:
        resampler = _resampler(by_dataset, metric)
        # A metric may have no value on some units, as a correlation has none on constants.
        with np.errstate(all="ignore"):
            intervals = [
                _interval([resampler.without_each(at, one) for one in range(len(own))], own)
                for at, own in enumerate(counts)
            ]
            reach = [_difference_to_reach(counts[a], counts[b]) for a, b in tested]
            raw = _p_values(resampler, tested, reach, shuffles, seed, enough)
        sizes = resampler.sizes
    ranges = list(map(_range_of, counts))
    shortfall = _shortfall(sum(sizes), unit, len(raw), shuffles)
    doubts = (
        shortfall,
        _doubt(scores, ranges, sum(sizes), unit),
        _lone_units(sizes, unit) if all(intervals) else _LACKING.format(unit),
        _POINTS.format(unit) if _has_point(intervals, counts) else None,
    )
    return Comparison(
        systems=tuple(
            Estimate(name=name, score=value, low=low, high=high)
            for name, value, ends in zip(names, scores, intervals, strict=True)
            for low, high in [ends or (None, None)]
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
        higher_is_better=all(own[0].higher_is_better for own in counts),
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


def _doubt(scores: Sequence[float], ranges: Sequence[_Range], units: int, unit: str) -> str | None:
    """Which intervals cannot be trusted, if any."""
    if units < _FEWEST_UNITS:
        return f"intervals from fewer than {_FEWEST_UNITS} {unit}s are unreliable"
    for score, (lowest, highest) in zip(scores, ranges, strict=True):
        margin = min(_NEAR_AN_END, _UNITS_FROM_AN_END / units) * (highest - lowest)
        if isfinite(margin) and min(score - lowest, highest - score) <= margin:
            near = f"{float(f'{margin:.2g}'):g} of {lowest:g} or {highest:g}"
            return f"intervals may be too narrow for scores within {near}"
    return None


def _has_point(
    intervals: Sequence[tuple[float, float] | None], counts: Sequence[Sequence[Counts]]
) -> bool:
    return any(
        ends and ends[0] == ends[1] and own[0].measurement
        for ends, own in zip(intervals, counts, strict=True)
    )


def _lone_units(sizes: Sequence[int], unit: str) -> str | None:
    if len(sizes) > 1 and 1 in sizes:
        return f"intervals allow any score on a dataset of one {unit}, so they are wide"
    return None


def _resampler(datasets: Mapping[str, Sequence[Counts]], metric: Metric | None) -> Resampler:
    first = next(iter(datasets.values()))[0].measurement
    if first and first.formula == MACRO_F1:
        from blindscore.resampling.macro_f1 import MacroF1

        return MacroF1(
            {name: [c.measurement for c in own if c.measurement] for name, own in datasets.items()}
        )
    return Sums(datasets, metric)


def _range_of(counts: Sequence[Counts]) -> _Range:
    """That of a mean over these."""
    lows, highs = zip(*(one.bounds for one in counts), strict=True)
    return _Range(-inf if None in lows else min(lows), inf if None in highs else max(highs))


def _interval(
    without_each: Sequence[Numbers], counts: Sequence[Counts]
) -> tuple[float, float] | None:
    """The delete-one jackknife with Student's t, from one system's results in each dataset."""
    # It takes longer to import than most comparisons take.
    from scipy.special import stdtrit

    values, ends = [one.value for one in counts], _range_of(counts)
    sizes = list(map(len, without_each))
    variances = [float((len(one) - 1) * one.var()) if len(one) > 1 else 0.0 for one in without_each]
    error = sqrt(sum(variances)) / len(sizes)
    noise = _ROUNDING_OF_SCORES * max(map(abs, values)) if counts[0].measurement else _ROUNDING
    varies = error > noise
    own = [
        (value, value) if varies and size > 1 else _ends_without_spread(value, size, ends)
        for value, size in zip(values, sizes, strict=True)
    ]
    low, high = map(fmean, zip(*own, strict=True))
    if not all(map(isfinite, (error, low, high))):
        return None
    if not varies:
        return low, high
    # Welch (1947). With one dataset, it is that dataset's units less one.
    shares = [variance / sum(variances) for variance in variances]
    freedom = 1 / sum(s * s / (size - 1) for s, size in zip(shares, sizes, strict=True) if s)
    reach = float(stdtrit(freedom, 1 - float(ALPHA) / 2)) * error
    # The 2016 scorer's F1 can pass 1.
    highest = ends.highest if fmean(values) <= ends.highest else inf
    return max(ends.lowest, low - reach), min(highest, high + reach)


def _ends_without_spread(value: float, units: int, ends: _Range) -> tuple[float, float]:
    if not units:
        return value, value
    if units == 1:
        return ends.lowest, max(ends.highest, value)
    # That no unit differs does not show that none would. This share of them still could
    # (Clopper and Pearson 1934), and might score anything that has a bound.
    unseen = 1 - (float(ALPHA) / 2) ** (1 / units)
    below, above = (
        max(0, room) if isfinite(room) else 0
        for room in (value - ends.lowest, ends.highest - value)
    )
    return value - below * unseen, value + above * unseen


def _difference_to_reach(a: Sequence[Counts], b: Sequence[Counts]) -> float:
    """The observed one, less what rounding explains. Sums over datasets order as means do."""
    left, right = (fsum(map(_unshuffled, own)) for own in (a, b))
    difference = abs(left - right)
    if not a[0].measurement:
        return difference - _ROUNDING * max(len(a), left, right)
    size = fsum(abs(one.value) for one in (*a, *b))
    return difference * (1 - _ROUNDING_OF_DIFFERENCES) - _ROUNDING_OF_SCORES * size


def _unshuffled(counts: Counts) -> float:
    """The score as a shuffle computes it. A scoring program may have rounded the stated one."""
    if counts.measurement and counts.measurement.formula == "mean":
        return fmean(score for (score,) in counts.measurement.units.values())
    return counts.value


def _p_values(
    resampler: Resampler,
    pairs: Pairs,
    reach: Sequence[float],
    shuffles: int,
    seed: int,
    enough: float,
) -> list[Fraction]:
    """Paired approximate randomization (Noreen 1989). A shuffle with no score counts as extreme."""
    extreme, tried = [0] * len(pairs), [0] * len(pairs)
    step = max(1, _SHUFFLES_AT_ONCE // len(resampler.sizes))
    for batch in range(0, shuffles, _SHUFFLES_AT_ONCE):
        end = min(batch + _SHUFFLES_AT_ONCE, shuffles)
        undecided = [number for number, hits in enumerate(extreme) if hits < enough]
        if not undecided:
            break
        for start in range(batch, end, step):
            some = Shuffles(f"{seed}/{start}/", 0, min(step, end - start))
            for at, differences in resampler.differences([pairs[n] for n in undecided], some):
                number = undecided[at]
                closer = np.abs(differences) < reach[number]
                extreme[number] += len(closer) - int(np.count_nonzero(closer))
                tried[number] += len(closer)
    return [Fraction(hits + 1, count + 1) for hits, count in zip(extreme, tried, strict=True)]
