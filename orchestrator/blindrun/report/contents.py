"""All that a report says. Only names, declarations, the organizer's reasons and figures get in."""

from msgspec import Struct
from msgspec.structs import asdict, replace

from blindrun.competition.access import Actor
from blindrun.competition.data.datasets import all_datasets
from blindrun.competition.data.resources import list_resources
from blindrun.competition.folder import Competition
from blindrun.competition.rankings.standing import Detailed, Standing
from blindrun.competition.rankings.standings import detailed_standings
from blindrun.report import rankings
from blindrun.report.breakdowns import breakdown_tables, figure_name
from blindrun.report.gaps import gap_table, measure_gaps
from blindrun.report.means import datasets_table
from blindscore.comparison import SHUFFLES
from blindscore.table import Cell, Column, Table, pairs_table
from blindscore.units import counted


class Section(Struct, frozen=True, kw_only=True):
    """A board. `figure` is what its score is, such as F1, and `data` what its blind set holds."""

    standing: Standing
    figure: str
    data: str
    ranking: Table
    datasets: Table
    unranked: Table
    breakdowns: list[Table]
    declarations: Table
    packages: Table
    pairs: Table

    @property
    def folder(self) -> str:
        return f"boards/{self.standing.board}/"

    @property
    def tables(self) -> list[Table]:
        tables = (
            self.ranking,
            self.datasets,
            self.unranked,
            *self.breakdowns,
            self.declarations,
            self.packages,
            self.pairs,
        )
        return [table for table in tables if table.rows]


class Report(Struct, frozen=True, kw_only=True):
    name: str
    leaders: Table
    sections: list[Section]
    gaps: list[Table]
    resources: Table

    @property
    def tables(self) -> list[Table]:
        """Those that belong to no one board."""
        return [table for table in (self.leaders, *self.gaps, self.resources) if table.rows]

    def tables_by_stem(self) -> dict[str, Table]:
        """Every table, by the path of its files less their suffix."""
        return {table.name: table for table in self.tables} | {
            section.folder + table.name: table
            for section in self.sections
            for table in section.tables
        }


def gather(comp: Competition, actor: Actor, boards: tuple[str, ...] = ()) -> Report:
    found = detailed_standings(comp, actor, boards)
    contents = {dataset.name: dataset.contents for dataset in all_datasets(comp)}
    languages = {board.standing.language for board in found}
    return Report(
        name=comp.config.name,
        leaders=_leaders([board.standing for board in found]),
        sections=[section_of(one, contents.get(one.standing.dataset or "", "")) for one in found],
        gaps=[gap_table(gaps, number) for number, gaps in enumerate(measure_gaps(found), 1)],
        resources=Table(
            name="resources",
            title="Resources allowed in the closed track",
            columns=[
                Column("name", "Resource"),
                Column("language", "Language"),
                Column("about", "About", "prose"),
                Column("size", "Bytes", "number"),
                Column("checksum", "Checksum", "prose"),
            ],
            rows=[
                asdict(one) for one in list_resources(comp, actor) if {one.language, ""} & languages
            ],
        ),
    )


def section_of(board: Detailed, data: str = "") -> Section:
    standing = board.standing
    signs = rankings.mark_signs([standing])
    ranking = rankings.ranking_table(standing, signs)
    footnotes = [f"{sign} {mark}" for mark, sign in signs.items()]
    counted_on = [*board.scores, *(one for own in board.parts[:1] for one in own.values())]
    return Section(
        standing=standing,
        figure="mean " * bool(board.parts) + figure_name(counted_on[0].counts)
        if counted_on
        else "Score",
        data=data,
        ranking=replace(ranking, notes=[*ranking.notes, *footnotes, *_method(standing)]),
        datasets=datasets_table(standing),
        unranked=rankings.unranked_table(standing),
        breakdowns=breakdown_tables(board),
        declarations=rankings.declarations_table(standing),
        packages=rankings.packages_table(standing),
        pairs=pairs_table(standing.comparison.pairs if standing.comparison else ()),
    )


def _method(standing: Standing) -> list[str]:
    """It goes with the ranking into every format, so that a table can be cited on its own."""
    tested = standing.comparison
    if tested is None:
        return []
    shuffles = "up to " * (tested.shuffles > SHUFFLES) + f"{tested.shuffles:,} shuffles"
    return [
        f"{rankings.LIKE}: {rankings.LIKE_MEANS} ({counted(tested.units, tested.unit)}, "
        f"{shuffles}, seed {tested.seed}).",
        rankings.TRAINING_MEANS,
        f"Scored on {rankings.describe_gold(standing)}.",
        f"Signature: {standing.signature}",
    ]


def _leaders(standings: list[Standing]) -> Table:
    rows: list[dict[str, Cell]] = []
    for standing in standings:
        competing = [row for row in standing.rows if row.rank]
        first = [row for row in competing if row.rank == 1]
        close = [row for row in competing if row.rank != 1 and row.like_leader]
        rows.append(
            {
                "board": standing.board,
                "leader": ", ".join(row.team for row in first) or None,
                "score": first[0].score if first else None,
                "ranked": len(competing),
                "like_leader": len(close) if first else None,
                "unranked": len(standing.unranked),
            }
        )
    notes = ["Close behind: how many ranked systems the paired test cannot tell from the leader."]
    if noted := [standing.board for standing in standings if standing.notes]:
        notes.append(f"Read the notes under {', '.join(noted)} before citing these results.")
    return Table(
        name="leaders",
        title="Leaders",
        columns=[
            Column("board", "Board"),
            Column("leader", "First place", "prose"),
            Column("score", "Score", "score", strong=True),
            Column("like_leader", "Close behind", "number"),
            Column("ranked", "Ranked", "number"),
            Column("unranked", "Not ranked", "number"),
        ],
        rows=rows,
        notes=notes,
    )
