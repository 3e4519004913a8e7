"""The tables that an overview paper prints: a ranking for one column, and the sets side by side."""

from msgspec.structs import replace

from blindrun.competition.rankings.figures import Breakdown, breakdowns
from blindrun.competition.rankings.standing import Detailed, RankingRow, Standing
from blindrun.competition.rankings.supplements import Supplement
from blindrun.report.layout import AFFILIATION, Layout, Ranking
from blindrun.report.rankings import (
    NOT_RANKING,
    PLACING_COLUMNS,
    figure_name,
    placing_cells,
    ranking_table,
    row_name,
)
from blindscore.table import Cell, Column, Table

_RATIOS = {"precision": "P", "recall": "R"}
_SHORT = {"place": "#", "interval": "95% CI", **_RATIOS}
_LONGEST_FIGURE = 10


def ranking_of(
    standing: Standing,
    signs: dict[str, str],
    layout: Layout,
    figures: list[Breakdown],
    supplements: list[Supplement],
) -> Ranking:
    """With the columns that `figures` allow, of which there are one for each row, or none."""
    table = ranking_table(standing, signs, layout.notation)
    columns, rows, notes = list(table.columns), table.rows, list(table.notes)
    if figures:
        rows = [row | _figure_cells(own) for row, own in zip(rows, figures, strict=True)]
    for partial in (one for one in supplements if one.cutoff and not one.test):
        shown = partial.board.standing
        notes += shown.notes or [
            f"Partial: {figure_name(shown)} by {partial_match(partial.cutoff)}."
        ]
        if shown.rows:
            rows = [row | {"partial": one.score} for row, one in zip(rows, shown.rows, strict=True)]
            after = [column.key for column in columns].index("like_above") + 1
            columns.insert(after, Column("partial", "Partial", "score", NOT_RANKING, fraction=True))
    keys = dict.fromkeys(key for own in figures for key in _figure_cells(own))
    offered = [Column(key, _heading(key), "score", fraction=True) for key in keys]
    return Ranking(replace(table, columns=columns, rows=rows, notes=notes), [AFFILIATION, *offered])


def partial_match(cutoff: float | None) -> str:
    return f"partial match (cutoff {cutoff})"


def short_figure(standing: Standing) -> str:
    return standing.figure if 0 < len(standing.figure) <= _LONGEST_FIGURE else "Score"


def compact_table(
    standing: Standing, ranking: Ranking, signs: dict[str, str], layout: Layout
) -> Table:
    """By default it has precision and recall or, for a score that has none, the interval."""
    chosen = ranking.chosen(layout.columns) or ranking.chosen(_usual(ranking))
    shown = [_shortened(column, standing) for column in chosen]
    keys = [column.key for column in shown]
    with_affiliation = "team" in keys and (layout.affiliations or "affiliation" in keys)
    columns = [one for one in shown if not (with_affiliation and one.key == "affiliation")]
    rows = [
        cells
        | {"place": row.rank or "–", "team": _team(row, signs, with_affiliation=with_affiliation)}
        for cells, row in zip(ranking.table.rows, standing.rows, strict=True)
    ]
    beside = [
        partial_match(layout.cutoff) if column.key == "partial" else column.heading
        for column in chosen
        if column.group == NOT_RANKING
    ]
    marks = {mark for row in standing.rows for mark in row.marks}
    legend = {
        "† The paired test cannot tell it from the leader.": any(map(_is_close, standing.rows)),
        f"{NOT_RANKING}: {', '.join(beside)}.": beside,
        **{f"{sign} {mark}.": mark in marks for mark, sign in signs.items()},
    }
    table = Table(
        name="compact",
        title=f"Ranking on {standing.dataset}, for one column",
        columns=columns,
        rows=rows,
        notes=[
            *(line for line, applies in legend.items() if applies),
            *(note for note in standing.notes if "interval" in keys or not _on_intervals(note)),
        ],
        compact=True,
        notation=layout.notation,
    )
    return _with_best(table, standing)


def overview_tables(board: Detailed, supplements: list[Supplement], layout: Layout) -> list[Table]:
    """Each system's components on the blind set and the test sets, in the order of its rank."""
    standing = board.standing
    exact = [board, *(one.board for one in supplements if not one.cutoff)]
    partial = [one.board for one in supplements if one.cutoff]
    tables = [
        _overview(standing, exact, "overview", ""),
        _overview(standing, partial, "overview-partial", f", by {partial_match(layout.cutoff)}"),
    ]
    return [_with_best(layout.applied(table), standing) for table in tables]


def _overview(standing: Standing, sets: list[Detailed], name: str, match: str) -> Table:
    rows = {
        row.label: placing_cells(row) | {"who": row_name(row), "place": row.rank or "–"}
        for row in standing.rows
    }
    columns = []
    for board in sets:
        group, cells = str(board.standing.dataset), list(map(_overview_cells, breakdowns(board)))
        for key in sorted(dict.fromkeys(key for own in cells for key in own), key=_last):
            heading = short_figure(standing) if key == "score" else _RATIOS.get(key, _heading(key))
            fraction = key != "score" or standing.is_fraction
            columns.append(Column(f"{group}:{key}", heading, "score", group, fraction=fraction))
        for row, own in zip(board.standing.rows, cells, strict=True):
            rows[row.label] |= {f"{group}:{key}": value for key, value in own.items()}
    best = "highest" if standing.higher_is_better else "lowest"
    notes = [
        f"The ranks are the official ones, on {standing.dataset}.",
        f"Bold marks the {best} of a column, and is no test of significance.",
    ]
    if any(":component:" in column.key for column in columns):
        notes.append(f"A component's column gives its {figure_name(standing)}.")
    hidden = [replace(one, heading="") for one in PLACING_COLUMNS if one.data]
    return Table(
        name=name,
        title=f"The blind and test sets side by side{match}",
        columns=[PLACING_COLUMNS[0], *hidden, Column("who", "Team", data=False), *columns],
        rows=list(rows.values()) if len({column.group for column in columns}) > 1 else [],
        notes=notes,
    )


def _figure_cells(own: Breakdown) -> dict[str, Cell]:
    components = own.scopes.get("all", {})
    cells: dict[str, Cell] = {
        "precision": own.precision,
        "recall": own.recall,
        **{f"component:{name}": one.score for name, one in components.items() if name != own.main},
        **{
            f"scope:{scope}": row[own.main].score
            for scope, row in own.scopes.items()
            if scope != "all" and own.main in row
        },
    }
    return {key: value for key, value in cells.items() if value is not None}


def _overview_cells(own: Breakdown) -> dict[str, Cell]:
    cells = {key: one for key, one in _figure_cells(own).items() if not key.startswith("scope:")}
    return cells | {"score": own.score}


def _last(key: str) -> int:
    return {"precision": 1, "recall": 2, "score": 3}.get(key, 0)


def _heading(key: str) -> str:
    return key.capitalize() if key in _RATIOS else key.partition(":")[2]


def _usual(ranking: Ranking) -> list[str]:
    if "precision" in ranking.choices:
        return ["rank", "team", "precision", "recall", "score", "partial"]
    return ["rank", "team", "score", "interval", "partial"]


def _shortened(column: Column, standing: Standing) -> Column:
    heading = short_figure(standing) if column.key == "score" else _SHORT.get(column.key)
    kind = "prose" if column.key in ("team", "entry", "affiliation") else column.kind
    return replace(column, heading=heading or column.heading, kind=kind, group="", strong=False)


def _on_intervals(note: str) -> bool:
    """And on nothing else: a comparison's caveats are joined by semicolons."""
    return note.startswith("Intervals ") and ";" not in note


def _is_close(row: RankingRow) -> bool:
    return bool(row.like_leader) and row.rank != 1


def _team(row: RankingRow, signs: dict[str, str], *, with_affiliation: bool) -> str:
    name = row_name(row)
    if with_affiliation and row.affiliation and not row.baseline:
        name += f" ({row.affiliation})"
    return " ".join([name + "†" * _is_close(row), *(signs[mark] for mark in row.marks)])


def _with_best(table: Table, standing: Standing) -> Table:
    """Which way another metric goes is not known here, so its column has no best."""
    best = set()
    for column in table.shown:
        if column.kind == "score" and not column.key.startswith("metric:"):
            of_board = column.key.endswith("score") or column.key.startswith("dataset:")
            cells = ((at, column) for at in range(len(table.rows)))
            best |= table.best_of(cells, higher=standing.higher_is_better or not of_board)
    return replace(table, best=frozenset(best))
