"""Checking what a task counted, since rankings and significance tests take it on trust."""

from collections.abc import Iterator, Mapping
from math import isfinite
from typing import Any, get_args

from blindscore.counts import Counts, Formula, Tally
from blindscore.problems import InputError

_LARGEST = 2**53  # Resampling adds counts up as doubles.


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
    if not isinstance(main, str) or main not in totals.get("all", {}):
        raise TaskError(f"Counts.main is {main!r}, which Counts.totals lacks in the scope 'all'")
    units = _tallies(counts.units, "units", formula)
    if tuple(map(sum, zip((0, 0, 0), *units.values(), strict=True))) != totals["all"][main]:
        raise TaskError(f"Counts.units do not add up to Counts.totals['all'][{main!r}]")
    return Counts(
        formula=formula,
        main=main,
        totals=totals,
        units=units,
        labels=_by_scope(counts.labels, "labels", "f1"),
        facts={name: _fact(fact, name) for name, fact in _entries(counts.facts, "facts")},
    )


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
