"""A board's scores by component, by scope and by label, from whatever its task counted."""

import re
from statistics import fmean

from msgspec.structs import replace

from blindrun.competition.rankings.standing import Detailed
from blindrun.competition.rankings.supplements import Supplement
from blindrun.report.papers import partial_match
from blindrun.report.rankings import PLACING_COLUMNS, placing_cells
from blindscore.counts import Counts, Formula, Tally, figures, value_of
from blindscore.table import Cell, Column, Table


def breakdown_tables(board: Detailed) -> list[Table]:
    """Only the tables that say more than the ranking does."""
    if board.parts:
        return _mean_components(board)
    counts = [scores.counts for scores in board.scores]
    if not counts:
        return []
    scopes = list(dict.fromkeys(scope for one in counts for scope in one.totals))
    labelled = dict.fromkeys([*scopes, *(scope for one in counts for scope in one.labels)])
    tables = [
        *(_components(board, counts, scope) for scope in scopes),
        _scopes(board, counts, scopes),
        *(_labels(board, counts, scope) for scope in labelled),
    ]
    return [table for table in tables if table]


def supplement_tables(supplement: Supplement) -> list[Table]:
    """The same breakdowns on a test set, or by partial match, which has none by label."""
    standing, test, cutoff = supplement.board.standing, supplement.test, supplement.cutoff
    prefix = f"test-{test.replace(' ', '-')}-" if test else ""
    prefix += "partial-" * bool(cutoff)
    where = f", on {standing.dataset}" if test and not standing.datasets else ""
    where += f", by {partial_match(cutoff)}" if cutoff else ""
    signature = [f"Signature: {standing.signature}"] if standing.signature else []
    return [
        replace(
            table,
            name=prefix + table.name,
            title=table.title + where,
            notes=["This does not rank. The ranks are those of the official ranking.", *signature],
        )
        for table in breakdown_tables(supplement.board)
        if not (cutoff and table.name.startswith("labels"))
    ]


def _mean_components(board: Detailed) -> list[Table]:
    """Scopes and labels differ between datasets, so they are shown only for one at a time."""
    counts = [[scores.counts for scores in own.values()] for own in board.parts]
    every = [one for own in counts for one in own]
    first = every[0]
    if first.formula in ("accuracy", "open"):
        return []
    names = [n for n in first.totals["all"] if all(n in one.totals["all"] for one in every)]
    kinds = {"precision": "Precision", "recall": "Recall", "f1": "F1"}
    columns = [
        Column(f"{kind}:{name}", heading, "score", name, strong=(name, kind) == (first.main, "f1"))
        for name in names
        for kind, heading in kinds.items()
    ]
    cells: list[dict[str, Cell]] = [
        {
            f"{kind}:{name}": fmean(
                figures(one.totals["all"][name], one.formula)[kind] for one in own
            )
            for name in names
            for kind in kinds
        }
        for own in counts
    ]
    title = f"Mean precision, recall and F1 over {board.standing.dataset}"
    return [_table(board, "components", title, "all", columns, cells)]


def _components(board: Detailed, counts: list[Counts], scope: str) -> Table | None:
    first = counts[0]
    tallies = [one.totals.get(scope, {}) for one in counts]
    names = list(dict.fromkeys(name for row in tallies for name in row if any(row[name])))
    # The ranking has the F1 of a lone component, but not its precision and recall.
    if len(names) < (1 if scope == "all" and first.formula != "accuracy" else 2):
        return None
    figure = first.name
    columns = [
        Column(f"component:{name}", name, "score", figure, strong=name == first.main)
        for name in names
    ]
    cells = [_values("component", row, first.formula) for row in tallies]
    if first.formula != "accuracy":
        columns += [Column(name, name, "score", first.main) for name in ("precision", "recall")]
        for own, row in zip(cells, tallies, strict=True):
            own.update(figures(row[first.main], first.formula) if first.main in row else {})
    return _table(board, "components", f"{figure} by component", scope, columns, cells)


def _scopes(board: Detailed, counts: list[Counts], scopes: list[str]) -> Table | None:
    if len(scopes) < 2:
        return None
    columns = [Column(f"scope:{scope}", scope, "score", strong=scope == "all") for scope in scopes]
    main, formula = counts[0].main, counts[0].formula
    tallies = [{s: row[main] for s, row in one.totals.items() if main in row} for one in counts]
    cells = [_values("scope", row, formula) for row in tallies]
    return _table(board, "scopes", f"{counts[0].name} by scope", "all", columns, cells)


def _labels(board: Detailed, counts: list[Counts], scope: str) -> Table | None:
    tallies = [one.labels.get(scope, {}) for one in counts]
    # A label that the gold lacks has nothing to find, and its name may be a system's own text.
    names = sorted({name for row in tallies for name, tally in row.items() if tally.gold})
    if not names:
        return None
    columns = [Column(f"label:{name}", name, "score") for name in names]
    cells = [_values("label", row, "f1") for row in tallies]
    return _table(board, "labels", "F1 by label", scope, columns, cells)


def _values(prefix: str, tallies: dict[str, Tally], formula: Formula) -> dict[str, Cell]:
    """A figure over nothing is left blank: by one formula it would be 0, and by another 1."""
    return {
        f"{prefix}:{name}": value_of(tally, formula)
        for name, tally in tallies.items()
        if any(tally)
    }


def _table(
    board: Detailed,
    name: str,
    title: str,
    scope: str,
    columns: list[Column],
    cells: list[dict[str, Cell]],
) -> Table:
    whole = scope == "all"
    return Table(
        name=name if whole else f"{name}-{re.sub(r'[^A-Za-z0-9_]+', '-', scope)}",
        title=title if whole else f"{title}: {scope}",
        columns=[*PLACING_COLUMNS, *(replace(column, fraction=True) for column in columns)],
        rows=[
            placing_cells(row) | own for row, own in zip(board.standing.rows, cells, strict=True)
        ],
        turned=sum(len(column.heading) for column in columns) > 70,
    )
