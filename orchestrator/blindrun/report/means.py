"""A mean's parts, as an overview paper prints them: a row for each dataset and for each mean."""

from msgspec.structs import replace

from blindrun.competition.rankings.standing import Standing
from blindrun.report.layout import PLAIN, Layout
from blindrun.report.rankings import row_name
from blindscore.table import Cell, Column, Table

_MOST_LETTERS = 90  # Longer headings than this, side by side, are turned.


def datasets_table(standing: Standing, layout: Layout = PLAIN) -> Table:
    """It has no rows unless the standing is a mean with scores."""
    systems = standing.rows if standing.datasets else []
    columns = [
        Column(f"system:{row.label}", row_name(row), "score", fraction=standing.is_fraction)
        for row in systems
    ]
    rows: list[dict[str, Cell]] = []
    rules = set()
    for block in filter(None, _blocks(standing) if systems else ()):
        rules.add(len(rows))
        for cells, scores in block:
            by_key = {column.key: score for column, score in zip(columns, scores, strict=True)}
            rows.append({**cells, **by_key})
    higher = standing.higher_is_better
    table = Table(
        name="datasets",
        title="Scores by dataset",
        columns=[
            Column("kind"),
            Column("name"),
            Column("datasets", kind="number"),
            Column("heading", "Dataset", data=False),
            *columns,
        ],
        rows=rows,
        notes=[
            "Each mean is unweighted, over as many datasets as its brackets say. Bold marks the "
            f"{'highest' if higher else 'lowest'} score of a row, and is no test of significance."
        ],
        turned=sum(len(column.heading) for column in columns) > _MOST_LETTERS,
        rules=frozenset(rules - {0}),
        notation=layout.notation,
    )
    lines = ([(at, column) for column in columns] for at in range(len(rows)))
    best = (table.best_of(line, higher=higher) for line in lines)
    return replace(table, best=frozenset().union(*best))


def _blocks(standing: Standing) -> list[list[tuple[dict[str, Cell], list[float]]]]:
    """The datasets, the means of each kind of group, and the mean: each row's names and scores."""
    rows, parts = standing.rows, sorted(standing.datasets, key=lambda part: part.name)
    by_corpus = len({part.corpus for part in parts} - {None}) == len(parts)
    blocks = [
        [
            (
                _names("dataset", part.name, 1, (by_corpus and part.corpus) or part.name),
                [row.by_dataset[part.name] for row in rows],
            )
            for part in parts
        ]
    ]
    for kind, groups in rows[0].by_group.items():
        sizes = {group: sum(part.groups.get(kind) == group for part in parts) for group in groups}
        blocks.append(
            [
                (
                    _names(kind, group, size, f"{kind.capitalize()} {group} ({size})"),
                    [row.by_group[kind][group] for row in rows],
                )
                for group, size in sizes.items()
                if size < len(parts)
            ]
        )
    mean = _names("mean", "mean", len(parts), f"Mean ({len(parts)})")
    return [*blocks, [(mean, [row.score for row in rows])]]


def _names(kind: str, name: str, datasets: int, heading: str) -> dict[str, Cell]:
    return {"kind": kind, "name": name, "datasets": datasets, "heading": heading}
