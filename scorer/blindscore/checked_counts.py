"""Checking what a task counted, since rankings and significance tests take it on trust."""

from collections.abc import Iterator, Mapping
from math import inf, isclose, isfinite
from typing import Any, get_args

from blindscore.counts import Counts, Formula, Measurement, Tally
from blindscore.problems import InputError

_LARGEST = 2**53  # Resampling adds counts up as doubles.
_LARGEST_REAL = 1e300  # Sums of such must be finite too.


class TaskError(InputError):
    """A fault in a task's own code. Its message holds no unit's name or count: teams may see it."""


def checked_counts(counts: object, task: str) -> Counts:
    """The same counts in plain types, which can be stored. Raises TaskError if they are unsound."""
    try:
        return _checked(counts)
    except TaskError as error:
        raise TaskError(f"the task {task} has a fault, not the output: {error}") from None


def _checked(counts: object) -> Counts:
    if not isinstance(counts, Counts):
        raise TaskError(f"it gave a {type(counts).__name__} in place of Counts")
    formula, main = _plain(counts.formula), _plain(counts.main)
    if formula not in get_args(Formula):
        raise TaskError(f"Counts.formula is {formula!r}, not one of {', '.join(get_args(Formula))}")
    totals = _by_scope(counts.totals, "totals", formula)
    units = _tallies(counts.units, "units", formula)
    measurement = None
    if formula == "open" or counts.measurement is not None:
        if formula != "open" or totals or units or not isinstance(counts.measurement, Measurement):
            raise TaskError("Counts.measurement goes with the formula 'open' and no other counts")
        measurement = _measurement(counts.measurement)
        main = measurement.name
    elif not isinstance(main, str) or main not in totals.get("all", {}):
        raise TaskError(f"Counts.main is {main!r}, which Counts.totals lacks in the scope 'all'")
    elif tuple(map(sum, zip((0, 0, 0), *units.values(), strict=True))) != totals["all"][main]:
        raise TaskError(f"Counts.units do not add up to Counts.totals['all'][{main!r}]")
    return Counts(
        formula=formula,
        main=main,
        totals=totals,
        units=units,
        labels=_by_scope(counts.labels, "labels", "f1"),
        facts={name: _fact(fact, name) for name, fact in _entries(counts.facts, "facts")},
        figures=checked_figures(counts.figures),
        measurement=measurement,
    )


def checked_figures(figures: object) -> dict[str, float]:
    return {
        name: float(_number(figure, f"Counts.figures[{name!r}]"))
        for name, figure in _entries(figures, "figures")
    }


def checked_statistics(units: object) -> dict[str, tuple[float, ...]]:
    """An open metric's statistics by unit, in plain types. Raises TaskError if they are unsound."""
    statistics = {}
    for name, given in _entries(units, "measurement.units"):
        row = _plain(given)
        if not isinstance(row, tuple | list):
            raise TaskError("a metric needs a list of statistics for each unit")
        statistics[name] = tuple([_number(one, "a unit's statistic") for one in row])
    widths = set(map(len, statistics.values()))
    if len(widths) != 1 or 0 in widths:
        raise TaskError("a metric needs at least one unit, and equally many statistics for each")
    return statistics


def _measurement(given: Measurement) -> Measurement:
    name, direction = _plain(given.name), _plain(given.higher_is_better)
    if not (name and isinstance(name, str) and isinstance(direction, bool)):
        raise TaskError("a metric needs a name, and True or False as `higher_is_better`")
    value = float(_number(given.value, f"the score under {name}"))
    lowest, highest = (
        None if end is None else float(_number(end, f"a bound of {name}"))
        for end in (given.lowest, given.highest)
    )
    # Rounding can carry a perfect score past its bound, as it does BLEU's 100.00000000000004.
    within = min(
        max(value, -inf if lowest is None else lowest), inf if highest is None else highest
    )
    if not isclose(within, value, abs_tol=1e-12):
        raise TaskError(f"the score under {name} is beyond its `lowest` or `highest`")
    return Measurement(
        name=name,
        value=within,
        higher_is_better=direction,
        lowest=lowest,
        highest=highest,
        formula=given.formula,
        units={} if given.formula == "stated" else checked_statistics(given.units),
        classes=given.classes,
    )


def _number(value: object, what: str) -> float:
    number = value if type(value) in (int, float) else _plain(value)
    if not isinstance(number, int | float) or not abs(number) < _LARGEST_REAL:
        raise TaskError(f"{what} is not a finite number")
    return int(number) if isinstance(number, int) and abs(number) < _LARGEST else float(number)


def _by_scope(scopes: object, field: str, formula: Formula) -> dict[str, dict[str, Tally]]:
    return {
        scope: _tallies(row, f"{field}[{scope!r}]", formula)
        for scope, row in _entries(scopes, field)
    }


def _tallies(row: object, field: str, formula: Formula) -> dict[str, Tally]:
    return {name: _tally(value, field, formula) for name, value in _entries(row, field)}


def _entries(mapping: object, field: str) -> Iterator[tuple[str, Any]]:
    if not isinstance(mapping, Mapping):
        raise TaskError(f"Counts.{field} is a {type(mapping).__name__}, not a dict")
    names = set()
    for key, value in mapping.items():
        name = _plain(key)
        if not isinstance(name, str | int) or str(name) in names:
            raise TaskError(f"Counts.{field} needs distinct strings as its keys")
        names.add(str(name))
        yield str(name), value


def _tally(value: object, field: str, formula: Formula) -> Tally:
    numbers = _plain(value)
    if not isinstance(numbers, tuple | list) or len(numbers) != len(Tally._fields):
        raise TaskError(f"Counts.{field} holds a value that is not Tally(correct, predicted, gold)")
    numbers = [*map(_plain, numbers)]
    for name, number in zip(Tally._fields, numbers, strict=True):
        if not isinstance(number, int | float) or not 0 <= number < _LARGEST or number % 1:
            raise TaskError(f"in Counts.{field}, a Tally's `{name}` is not a whole number from 0")
    tally = Tally(*map(int, numbers))
    # The 2016 scorer counts some lines as correct that it counts neither as predicted nor as gold.
    if formula != "f1-2016" and tally.correct > tally.gold:
        raise TaskError(f"in Counts.{field}, a Tally's `correct` is above its `gold`")
    if formula == "f1" and tally.correct > tally.predicted:
        raise TaskError(f"in Counts.{field}, a Tally's `correct` is above its `predicted`")
    return tally


def _fact(value: object, name: str) -> str | int | float:
    fact = _plain(value)
    if isinstance(fact, int):
        return int(fact)
    if isinstance(fact, str) or (isinstance(fact, float) and isfinite(fact)):
        return fact
    raise TaskError(f"Counts.facts[{name!r}] is neither a string nor a finite number")


def _plain(value: Any) -> Any:
    """Python's own form of a numpy value, a tensor or a member of a string enum."""
    if isinstance(value, str):
        return str.__str__(value)
    return value.tolist() if hasattr(value, "tolist") else value
