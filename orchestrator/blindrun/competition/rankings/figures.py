"""The precision, recall and components behind a score, without the gold's counts."""

from statistics import fmean

from msgspec import Struct

from blindrun.competition.rankings.standing import Detailed
from blindscore.counts import Counts, Formula, Tally, figures, value_of


class Figures(Struct, frozen=True):
    """Only an F1 has a precision and a recall."""

    score: float
    precision: float | None = None
    recall: float | None = None


class Breakdown(Figures, frozen=True, kw_only=True):
    """The main figure and its parts. `scopes` go by scope, then component.

    For a mean, each is the mean over its datasets, of those components that they all have.
    """

    main: str
    scopes: dict[str, dict[str, Figures]]
    labels: dict[str, Figures]
    by_dataset: dict[str, Figures] = {}


def breakdowns(board: Detailed) -> list[Breakdown]:
    """One for each row."""
    if board.parts:
        return [_mean({n: _single(one.counts) for n, one in own.items()}) for own in board.parts]
    return [_single(one.counts) for one in board.scores]


def _single(counts: Counts) -> Breakdown:
    """A figure over nothing is left out: by one formula it would be 0, and by another 1."""
    scopes = {
        scope: {name: _of(tally, counts.formula) for name, tally in row.items() if any(tally)}
        for scope, row in counts.totals.items()
    }
    tally = counts.totals.get("all", {}).get(counts.main)
    main = _of(tally, counts.formula) if tally else Figures(counts.value)
    # A label that the gold lacks has nothing to find, and its name may be a system's own text.
    labels = {name: one for name, one in counts.labels.get("all", {}).items() if one.gold}
    return Breakdown(
        counts.value,
        main.precision,
        main.recall,
        main=counts.main,
        scopes={scope: row for scope, row in scopes.items() if row},
        labels={name: _of(labels[name], "f1") for name in sorted(labels)},
    )


def _of(tally: Tally, formula: Formula) -> Figures:
    found = figures(tally, formula)
    return Figures(value_of(tally, formula), found.get("precision"), found.get("recall"))


def _mean(parts: dict[str, Breakdown]) -> Breakdown:
    every = list(parts.values())
    wholes = [one.scopes.get("all", {}) for one in every]
    common = [name for name in wholes[0] if all(name in one for one in wholes)]
    components = {name: _averaged([one[name] for one in wholes]) for name in common}
    main = _averaged([*every])
    return Breakdown(
        main.score,
        main.precision,
        main.recall,
        main=every[0].main,
        scopes={"all": components} if components else {},
        labels={},
        by_dataset={n: Figures(one.score, one.precision, one.recall) for n, one in parts.items()},
    )


def _averaged(parts: list[Figures]) -> Figures:
    def mean(values: list[float | None]) -> float | None:
        return None if None in values else fmean(one for one in values if one is not None)

    return Figures(
        fmean(one.score for one in parts),
        mean([one.precision for one in parts]),
        mean([one.recall for one in parts]),
    )
