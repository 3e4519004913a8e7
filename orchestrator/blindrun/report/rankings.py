"""A standing as tables: its ranking, its tests, its entries with no rank, and its declarations."""

from collections.abc import Iterable

from msgspec.structs import asdict

from blindrun.competition.rankings.standing import RankingRow, Standing, Unranked
from blindrun.competition.records.systems import Used
from blindscore.table import Cell, Column, Notation, Table, written

NOT_RANKING = "Not ranking"
LIKE = "Cannot tell from"
LIKE_MEANS = (
    "the paired test finds no significant difference from the leader, or from the ranked system "
    "above"
)
TRAINING_MEANS = (
    'Training: "here" if the organizer trained the system on the provided data, and "declared" if '
    "what it learned from is its team's word."
)

SYSTEM_COLUMNS = [
    Column("team", "Team"),
    Column("entry", "System", data=False),
    Column("system"),
    Column("version", kind="number"),
]
PLACING_COLUMNS = [
    Column("place", "Rank", "number", data=False),
    Column("rank", kind="number"),
    *SYSTEM_COLUMNS,
    Column("baseline"),
]
_FRACTIONS = Notation()
_SIZE_COLUMNS = [
    Column("size", "Parameters", "number", data=False),
    Column("parameters", kind="number"),
    Column("parameters_counted"),
]


def system_cells(one: RankingRow | Unranked) -> dict[str, Cell]:
    return asdict(one) | {"entry": f"{one.system}@{one.version}"}


def placing_cells(row: RankingRow) -> dict[str, Cell]:
    return system_cells(row) | {"place": row.rank or "baseline"}


def row_name(row: RankingRow) -> str:
    """A team has one place on a board, so its name is enough; a baseline goes by its system's."""
    return f"{row.system} (baseline)" if row.baseline else row.team


def describe(standing: Standing) -> str:
    """Its task, language, variant and track, in one phrase."""
    track = standing.track and f"{standing.track} track"
    return ", ".join(filter(None, (standing.task, standing.language, standing.variant, track)))


def describe_gold(standing: Standing) -> str:
    """There is no version before the release, or from a server of the first release."""
    if standing.datasets:
        corrected = [one for one in standing.datasets if one.gold_version > 1]
        versions = ", ".join(f"{one.gold_version} of {one.name}" for one in corrected)
        rest = " and 1 of the rest" * (len(corrected) < len(standing.datasets))
        return f"{standing.dataset}, gold version {versions + rest if corrected else 1}"
    version = f", gold version {standing.gold_version}" if standing.gold_version else ""
    return f"{standing.dataset}{version}"


def figure_name(standing: Standing) -> str:
    """What its score is, such as F1."""
    return "mean " * bool(standing.datasets) + standing.figure if standing.figure else "Score"


def is_level(standing: Standing, fact: object) -> bool:
    """Whether a fact is on the scale of the scores, as chance is."""
    return standing.is_fraction and isinstance(fact, float) and 0 < fact <= 1


def describe_size(row: RankingRow) -> str:
    if row.parameters is None:
        return ""
    if not (row.parameters or row.parameters_counted):
        return "none declared"
    return f"{row.parameters:,}" + " (declared)" * (not row.parameters_counted)


def declared_tools(row: RankingRow) -> tuple[Used, ...]:
    """Less those that were filled in from its lock, which are its `packages`."""
    return tuple(
        tool
        for tool in row.declaration.tools
        if not (tool.name in row.packages and (tool.url or "").startswith("pkg:"))
    )


def mark_signs(standings: Iterable[Standing]) -> dict[str, str]:
    """A footnote's sign for each mark on these boards."""
    marks = dict.fromkeys(mark for one in standings for row in one.rows for mark in row.marks)
    return {mark: f"[{number}]" for number, mark in enumerate(marks, 1)}


def common_facts(standing: Standing) -> dict[str, str | int | float]:
    """Those that hold for every row, such as chance. The others need a column."""
    return {
        name: fact
        for row in standing.rows[:1]
        for name, fact in row.facts.items()
        if all(other.facts.get(name) == fact for other in standing.rows)
    }


def ranking_table(
    standing: Standing, signs: dict[str, str], notation: Notation = _FRACTIONS
) -> Table:
    rows, common, fraction = standing.rows, common_facts(standing), standing.is_fraction
    intervals = "95% interval" * (any(row.low is not None for row in rows) or not rows)
    tested = any(row.like_leader is not None or row.low is not None for row in rows) or not rows
    facts = _names(row.facts for row in rows)
    columns = [
        *PLACING_COLUMNS,
        Column(
            "score",
            "Mean" if standing.datasets else "Score",
            "score",
            strong=True,
            fraction=fraction,
        ),
        Column(
            "interval", intervals, "number", data=False, fraction=fraction, ends=("low", "high")
        ),
        Column("low", kind="score"),
        Column("high", kind="score"),
        Column("like", LIKE * tested, data=False),
        Column("like_leader"),
        Column("like_above"),
        *(
            Column(f"dataset:{name}", name, "score", NOT_RANKING, fraction=fraction)
            for name in sorted(_names(row.other_datasets for row in rows))
        ),
        *(
            Column(
                f"metric:{name}",
                name,
                "score",
                NOT_RANKING,
                fraction=name in standing.other_fractions,
            )
            for name in _names(row.other_metrics for row in rows)
        ),
        *(
            Column(f"fact:{name}", "" if name in common else _words(name).capitalize(), "number")
            for name in facts
        ),
        Column("training", "Training", data=False),
        Column("trained"),
        *(_SIZE_COLUMNS if any(row.parameters is not None for row in rows) else ()),
        Column("signs", "Marks" if any(row.marks for row in rows) else "", data=False),
        Column("marks"),
    ]
    stated = "; ".join(
        f"{_words(name)}: {_fact_text(standing, fact, notation)}"
        for name, fact in common.items()
        if fact
    )
    return Table(
        name="ranking",
        title=f"Ranking on {standing.dataset}",
        columns=columns,
        rows=[_ranking_row(row, signs) for row in rows],
        notes=[*standing.notes, *([f"For every row, {stated}."] if stated else [])],
        notation=notation,
    )


def unranked_table(standing: Standing) -> Table:
    return Table(
        name="unranked",
        title="Not ranked",
        columns=[*SYSTEM_COLUMNS, Column("status", "Status"), Column("reason", "Reason", "prose")],
        rows=list(map(system_cells, standing.unranked)),
    )


def systems_table(standing: Standing) -> Table:
    """It has no rows unless a team has described its entry."""
    described = any(row.description or row.paper for row in standing.rows)
    return Table(
        name="systems",
        title="The systems, as their teams describe them",
        columns=[
            *SYSTEM_COLUMNS,
            Column("description", "Description", "prose"),
            Column("paper", "Paper", "prose"),
        ],
        rows=list(map(system_cells, standing.rows)) if described else [],
    )


def declarations_table(standing: Standing) -> Table:
    return Table(
        name="declarations",
        title="Declared data and tools",
        columns=[
            *SYSTEM_COLUMNS,
            Column("data", "Data", "prose"),
            Column("tools", "Third-party tools", "prose"),
        ],
        rows=[
            system_cells(row)
            | {
                "data": "; ".join(map(str, row.declaration.data)) or "none declared",
                "tools": "; ".join(map(str, declared_tools(row))) or "none declared",
            }
            for row in standing.rows
        ],
        notes=[
            "These are the teams' own statements. Unless a system was trained here, what it "
            "trained on cannot be verified."
        ],
    )


def packages_table(standing: Standing) -> Table:
    """A row for each package and model, as a cell with hundreds would not fit on a page."""
    return Table(
        name="packages",
        title="Installed packages and models",
        columns=[*SYSTEM_COLUMNS, Column("kind", "Kind"), Column("name", "Name", "prose")],
        rows=[
            system_cells(row) | {"kind": kind, "name": name}
            for row in standing.rows
            for kind, names in (("model", row.models), ("package", row.packages))
            for name in names
        ],
    )


def _ranking_row(row: RankingRow, signs: dict[str, str]) -> dict[str, Cell]:
    like = {"leader": row.like_leader, "above": row.like_above}
    return {
        **placing_cells(row),
        "like": ", ".join(whom for whom, alike in like.items() if alike),
        **{f"dataset:{name}": score for name, score in row.other_datasets.items()},
        **{f"metric:{name}": score for name, score in row.other_metrics.items()},
        **{f"fact:{name}": fact for name, fact in row.facts.items()},
        "training": "here" if row.trained else "declared",
        "size": describe_size(row),
        "signs": "".join(signs[mark] for mark in row.marks),
        "marks": "; ".join(row.marks),
    }


def _fact_text(standing: Standing, fact: str | int | float, notation: Notation) -> str:
    if is_level(standing, fact):
        return notation.written(float(fact), fraction=True) + "%" * notation.percent
    return written(fact)


def _names(groups: Iterable[Iterable[str]]) -> list[str]:
    return list(dict.fromkeys(name for group in groups for name in group))


def _words(name: str) -> str:
    return name.replace("_", " ")
