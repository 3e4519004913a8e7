"""What is wrong with a user's input, gathered in one pass and grouped by kind."""

from collections.abc import Iterable, Sequence
from copy import copy
from typing import Literal

from msgspec import Struct

from blindscore.limits import ReadLimits

Severity = Literal["error", "warning"]

EXAMPLES_PER_KIND = 5


class Place(Struct, frozen=True):
    """One occurrence of a problem."""

    message: str
    file: str = ""
    line: int | None = None
    field: str = ""

    def __str__(self) -> str:
        where = (self.file, f"line {self.line}" if self.line else "", self.field)
        prefix = ", ".join(filter(None, where))
        return f"{prefix}: {self.message}" if prefix else self.message


class Problem(Struct):
    """One kind of fault: how often it occurs, its first places, and what to do about it."""

    severity: Severity
    kind: str
    count: int
    places: list[Place]
    remedy: str = ""

    def __str__(self) -> str:
        lines = [str(self.places[0]), *(f"  {place}" for place in self.places[1:])]
        if self.count > len(self.places):
            lines.append(f"  and {self.count - len(self.places):,} more like this")
        if self.remedy:
            lines.append(f"  {self.remedy}")
        return "\n".join(lines)


class InputError(ValueError):
    """Something that a user gave cannot be used. The message names the cause."""

    def __init__(self, message: str, problems: Sequence[Problem] = ()) -> None:
        super().__init__(message)
        self.problems = tuple(problems)


class CopiedLabels(InputError):
    """The output's labels are a copy of the gold's. Only counting, which sees both, can tell."""


class Reading:
    """One pass over a user's files: how tolerant to be, and the problems met so far.

    `subset` accepts an output that answers only some items. `filter` names the set of answers to
    read from a log that holds several.
    """

    def __init__(
        self,
        *,
        lenient: bool = False,
        strict: bool = False,
        subset: bool = False,
        filter: str | None = None,
        limits: ReadLimits | None = None,
    ) -> None:
        self.lenient = lenient
        self.strict = strict
        self.subset = subset
        self.filter = filter
        self.limits = limits or ReadLimits()
        self._problems: dict[tuple[Severity, str, str], Problem] = {}

    @property
    def problems(self) -> list[Problem]:
        """Errors first, each kind in order of first appearance."""
        return sorted(self._problems.values(), key=lambda problem: problem.severity)

    def warn(self, kind: str, place: Place, remedy: str = "") -> None:
        self._add("error" if self.strict else "warning", kind, place, remedy)

    def error(self, kind: str, place: Place, remedy: str = "") -> None:
        self._add("error", kind, place, remedy)

    def check(self) -> None:
        """Raise InputError, carrying every problem, if any of them is an error."""
        errors = [problem for problem in self.problems if problem.severity == "error"]
        if errors:
            raise InputError("\n".join(map(str, errors)), self.problems)

    def fresh(self) -> "Reading":
        """As tolerant, with no problems yet: for a part whose errors must not stop the others."""
        other = copy(self)
        other._problems = {}
        return other

    def include(self, other: "Reading", part: str) -> None:
        for (severity, kind, file), problem in other._problems.items():
            self._problems[severity, kind, f"{part}: {file}"] = problem

    def _add(self, severity: Severity, kind: str, place: Place, remedy: str) -> None:
        key = (severity, kind, place.file)
        problem = self._problems.get(key)
        if problem is None:
            problem = self._problems[key] = Problem(severity, kind, 0, [], remedy)
        problem.count += 1
        if len(problem.places) < EXAMPLES_PER_KIND:
            problem.places.append(place)


def did_you_mean(word: str, choices: Iterable[str]) -> str:
    """A suggestion to append to a message, or nothing when no choice is close."""
    from difflib import get_close_matches

    spellings = {choice.casefold(): choice for choice in choices}
    close = get_close_matches(word[:100].casefold(), spellings, n=1)
    return f"; did you mean {spellings[close[0]]!r}?" if close else ""
