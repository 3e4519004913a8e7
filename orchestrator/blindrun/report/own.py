"""A team's own result as tables, each of which fits one column of its paper."""

from itertools import accumulate

from msgspec.structs import asdict, replace

from blindrun.competition.rankings.figures import Figures
from blindrun.competition.rankings.own_results import OwnResult, SetResult
from blindrun.report.latex import to_float
from blindrun.report.layout import PLAIN, Layout
from blindrun.report.papers import compact_table, partial_match, ranking_of, short_figure
from blindrun.report.rankings import mark_signs
from blindscore.table import Cell, Column, Table

NO_RESULTS = "there is no released score of this team here; `rank` shows how each board stands"


def own_tables(result: OwnResult, layout: Layout = PLAIN) -> list[Table]:
    """Its row comes first."""
    standing, [row] = result.standing, result.standing.rows
    signs = mark_signs([standing])
    ranking = ranking_of(standing, signs, layout, [result.sets[0].figures], [])
    place = f", rank {row.rank} of {result.ranked}" if row.rank else ""
    title = f"{row.system}@{row.version} on {result.board} ({standing.dataset}){place}"
    first = replace(compact_table(standing, ranking, signs, layout), name="own-row", title=title)
    others = (table for one in result.sets for table in _set_tables(result, one))
    return [first, *(layout.applied(table) for table in others if table.rows)]


def own_latex(results: list[OwnResult], layout: Layout = PLAIN) -> str:
    return "\n".join(to_float(table) for one in results for table in own_tables(one, layout))


def _set_tables(result: OwnResult, one: SetResult) -> list[Table]:
    own, standing = one.figures, result.standing
    where = f"{result.board} on {one.dataset}"
    where += f", by {partial_match(one.cutoff)}" if one.cutoff else ""
    notes = [] if one.ranks else ["This does not rank."]
    components = [
        (name if scope == "all" else f"{name}, {scope}", figures)
        for scope, row in own.scopes.items()
        for name, figures in row.items()
    ]
    ends = accumulate(len(row) for row in own.scopes.values())
    rules = {end for end in ends if len(own.scopes) < len(components) and end < len(components)}
    if one.ranks and len(components) < 2:
        components = []
    elif not components:
        components = [(standing.metric, own)]

    def table(name: str, heading: str, figure: str, rows: list[tuple[str, Figures]]) -> Table:
        ratios = any(figures.precision is not None for _, figures in rows)
        fraction = standing.is_fraction or name == "labels"
        cells: list[dict[str, Cell]] = [asdict(f) | {"name": label} for label, f in rows]
        return Table(
            name=name,
            title=f"{heading}s: {where}",
            columns=[
                Column("name", heading, "prose"),
                Column("precision", "P" * ratios, "score", fraction=True),
                Column("recall", "R" * ratios, "score", fraction=True),
                Column("score", figure, "score", fraction=fraction),
            ],
            rows=cells,
            notes=notes,
            compact=True,
        )

    figure = short_figure(standing)
    by_component = table("components", "Component", figure, components)
    return [
        replace(by_component, rules=frozenset(rules)),
        table("datasets", "Dataset", figure, sorted(own.by_dataset.items())),
        table("labels", "Label", "F1", [] if one.cutoff else list(own.labels.items())),
    ]
