"""The results of comparing systems: intervals, and tests of pairs."""

from collections.abc import Collection, Sequence
from fractions import Fraction
from math import fsum, isclose
from typing import Any

from msgspec import Struct, to_builtins

from blindscore.counts import Counts, Measurement
from blindscore.metrics import MACRO_F1, Metric

SHUFFLES = 9_999
SEED = 2016
ALPHA = Fraction(1, 20)
METHOD_VERSION = 2
"""Raise it when the same counts would give other figures or notes: competitions store them."""


class Estimate(Struct, frozen=True, kw_only=True):
    """A system's score, with the ends of its 95% interval. `note` says why if it has none."""

    name: str
    score: float
    low: float | None
    high: float | None


class Pair(Struct, frozen=True, kw_only=True):
    """`difference` is a's score less b's. `significant` is at 0.05, after Holm's correction."""

    a: str
    b: str
    difference: float
    p: float
    p_adjusted: float
    significant: bool


class Comparison(Struct, frozen=True, kw_only=True):
    """`note` has the caveats: too few units or shuffles, doubtful intervals, or mixed protocols.

    Without `every_pair`, a pair that is not in `pairs` was not tested.
    """

    systems: tuple[Estimate, ...]
    pairs: tuple[Pair, ...]
    every_pair: bool = True
    higher_is_better: bool = True
    unit: str
    units: int
    shuffles: int
    seed: int
    note: str | None = None
    signature: str = ""

    def to_dict(self) -> dict[str, Any]:
        """What `blindrun compare --format json` prints."""
        fields: dict[str, Any] = to_builtins(self)
        return fields | {"systems": list(fields["systems"]), "pairs": list(fields["pairs"])}


class Gap(Struct, frozen=True, kw_only=True):
    """One system on two variants of the same units. `difference` is a's score less b's."""

    a: Estimate
    b: Estimate
    difference: float
    p: float
    significant: bool
    higher_is_better: bool = True
    unit: str
    units: int
    shuffles: int
    seed: int
    note: str | None = None

    def to_dict(self) -> dict[str, Any]:
        """What `blindrun gap --format json` prints."""
        fields: dict[str, Any] = to_builtins(self)
        return fields


def why_untestable(
    datasets: Collection[Sequence[Counts]], metric: Metric | None, unit: str
) -> str | None:
    """Why these, each system's counts in each dataset, can have no intervals and tests, if so."""
    measured = [[one.measurement for one in own if one.measurement] for own in datasets]
    every = [one for own in measured for one in own]
    if any(one.formula == "stated" for one in every):
        return f"the scorer gave no score for each {unit}, so there are no intervals and no tests"
    kinds = {
        (one.formula, one.measurement and one.measurement.formula, one.higher_is_better)
        for own in datasets
        for one in own
    }
    if len(kinds) > 1:
        return "scores under different metrics cannot be compared"
    if every and every[0].formula == MACRO_F1:
        if any(one.units.keys() != own[0].units.keys() for own in measured for one in own):
            return f"macro-F1 on different {unit}s cannot be compared"
    elif not all(_follows(one, metric) for one in every if one.formula == "custom"):
        return "the task's metric has changed, so these scores have no intervals and no tests"
    return None


def _follows(measurement: Measurement, metric: Metric | None) -> bool:
    if metric is None or metric.name != measurement.name:
        return False
    sums = [*map(fsum, zip(*measurement.units.values(), strict=True))]
    try:
        return isclose(metric.value(sums), measurement.value, abs_tol=1e-12)
    except IndexError:
        return False
