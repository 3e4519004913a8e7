"""Metrics that a Tally cannot express: statistics for each unit, and a score from their sum.

The idea is sacreBLEU's (Post 2018). Each function here gives the Counts that `Task.count` returns.
"""

from collections import Counter
from collections.abc import Callable, Iterable, Mapping, Sequence
from math import fsum, nan
from typing import Any, Final

from msgspec import Struct

from blindscore.checked_counts import TaskError, checked_statistics
from blindscore.counts import Counts, Measurement, Tally, value_of

MACRO_F1: Final = "macro-f1"
NO_ANSWER = ""

Facts = Mapping[str, str | int | float]


class Metric(Struct, frozen=True, kw_only=True):
    """A task's own metric. List it in the task's `open_metrics`, so that it can be resampled.

    `score` gets each statistic's sum over some units, as a list. If it is `vectorized`, it must
    also take numpy arrays in place of the numbers, which makes tests far faster. `lowest` and
    `highest` are the scores that it cannot pass, if there are any. `name` is for people.
    """

    name: str
    score: Callable[[Sequence[Any]], Any]
    higher_is_better: bool = True
    lowest: float | None = None
    highest: float | None = None
    vectorized: bool = False

    def counts(
        self,
        units: Mapping[str, Sequence[float]],
        *,
        figures: Mapping[str, float] | None = None,
        facts: Facts | None = None,
    ) -> Counts:
        """From each unit's statistics, of which all units have equally many."""
        statistics = checked_statistics(units)
        measurement = Measurement(
            name=self.name,
            value=self.value([*map(fsum, zip(*statistics.values(), strict=True))]),
            higher_is_better=self.higher_is_better,
            lowest=self.lowest,
            highest=self.highest,
            formula="custom",
            units=statistics,
        )
        return _holding(measurement, figures, facts)

    def value(self, sums: Sequence[float]) -> float:
        """The score, or NaN where there is none, as for the correlation of constants."""
        try:
            return float(self.score(sums))
        except (ArithmeticError, ValueError):
            return nan


def mean_counts(
    name: str,
    units: Mapping[str, float],
    *,
    higher_is_better: bool = True,
    lowest: float | None = None,
    highest: float | None = None,
    figures: Mapping[str, float] | None = None,
    facts: Facts | None = None,
) -> Counts:
    """The mean of one score for each unit. Scores that are all 0 or 1 are taken for a share."""
    statistics = checked_statistics({unit: [score] for unit, score in units.items()})
    scores = [score for (score,) in statistics.values()]
    if lowest is None and highest is None and set(scores) <= {0, 1}:
        lowest, highest = 0, 1
    measurement = Measurement(
        name=name,
        value=fsum(scores) / len(scores),
        higher_is_better=higher_is_better,
        lowest=lowest,
        highest=highest,
        formula="mean",
        units=statistics,
    )
    return _holding(measurement, figures, facts)


def stated_counts(
    name: str,
    value: float,
    *,
    higher_is_better: bool = True,
    figures: Mapping[str, float] | None = None,
    facts: Facts | None = None,
) -> Counts:
    """A score of the whole output, with no units. It ranks, but has no interval and no test."""
    measurement = Measurement(
        name=name, value=value, higher_is_better=higher_is_better, formula="stated"
    )
    return _holding(measurement, figures, facts)


def macro_f1_counts(
    units: Mapping[str, tuple[str, str]],
    *,
    known: Iterable[str] = (),
    figures: Mapping[str, float] | None = None,
    facts: Facts | None = None,
) -> Counts:
    """From each unit's gold label and predicted one. As in scikit-learn, every label of either
    is a class. One that is neither the gold's nor `known` is a system's text, so it is not kept.
    An empty prediction is no answer: it is wrong, and is no class.
    """
    from hashlib import sha256

    tallies = label_tallies(units.values())
    shown = shown_labels(tallies, known)
    positions = {label: at for at, label in enumerate([*tallies, NO_ANSWER])}
    measurement = Measurement(
        name="Macro-F1",
        value=macro_f1(tallies.values()),
        lowest=0,
        highest=1,
        formula=MACRO_F1,
        units={unit: (positions[a], positions[b]) for unit, (a, b) in units.items()},
        classes=(
            *(sha256(label.encode(errors="surrogatepass")).hexdigest()[:16] for label in tallies),
            NO_ANSWER,
        ),
    )
    return _holding(measurement, figures, facts, {"all": shown})


def label_tallies(pairs: Iterable[tuple[str, str]]) -> dict[str, Tally]:
    """By label, in order, from pairs of a gold label and a predicted one."""
    correct, predicted, gold = Counter[str](), Counter[str](), Counter[str]()
    for (wanted, given), count in Counter(pairs).items():
        correct[given] += count * (wanted == given)
        predicted[given] += count
        gold[wanted] += count
    if NO_ANSWER in gold:
        raise TaskError("a gold label cannot be empty")
    del predicted[NO_ANSWER]
    return {one: Tally(correct[one], predicted[one], gold[one]) for one in sorted(gold | predicted)}


def shown_labels(tallies: Mapping[str, Tally], known: Iterable[str]) -> dict[str, Tally]:
    """Those that a table may name: it must not quote a system's own text."""
    known = set(known)
    return {label: tally for label, tally in tallies.items() if tally.gold or label in known}


def macro_f1(tallies: Iterable[Tally]) -> float:
    """The unweighted mean F1 of the classes that the gold or the output has."""
    scores = [value_of(tally, "f1") for tally in tallies if any(tally)]
    return fsum(scores) / max(1, len(scores))


def _holding(
    measurement: Measurement,
    figures: Mapping[str, float] | None,
    facts: Facts | None,
    labels: dict[str, dict[str, Tally]] | None = None,
) -> Counts:
    return Counts(
        formula="open",
        main=measurement.name,
        totals={},
        units={},
        labels=labels or {},
        facts=dict(facts or {}),
        figures=dict(figures or {}),
        measurement=measurement,
    )
