"""All that a report says. Only names, declarations, the organizer's reasons and figures get in."""

from msgspec import Struct
from msgspec.structs import asdict, replace

from blindrun.competition.access import ANY_TEAM, Actor
from blindrun.competition.data.datasets import all_datasets
from blindrun.competition.data.resources import list_resources
from blindrun.competition.folder import Competition
from blindrun.competition.rankings.figures import breakdowns
from blindrun.competition.rankings.standing import Detailed, Standing
from blindrun.competition.rankings.standings import detailed_standings
from blindrun.competition.rankings.supplements import Supplement, supplements
from blindrun.report import rankings
from blindrun.report.breakdowns import breakdown_tables, supplement_tables
from blindrun.report.gaps import gap_table, measure_gaps
from blindrun.report.late import late_table
from blindrun.report.layout import PLAIN, Layout, Ranking, check_columns
from blindrun.report.means import datasets_table
from blindrun.report.papers import compact_table, overview_tables, ranking_of
from blindscore.comparison import SHUFFLES
from blindscore.table import Cell, Column, Notation, Table, pairs_table
from blindscore.units import counted


class Section(Struct, frozen=True, kw_only=True):
    """A board. `figure` is what its score is, such as F1, and `data` what its blind set holds."""

    standing: Standing
    figure: str
    data: str
    choices: Ranking
    ranking: Table
    compact: Table
    datasets: Table
    unranked: Table
    late: Table
    overviews: list[Table]
    breakdowns: list[Table]
    supplements: list[Table]
    systems: Table
    declarations: Table
    packages: Table
    pairs: Table

    @property
    def folder(self) -> str:
        return f"boards/{self.standing.board}/"

    @property
    def tables(self) -> list[Table]:
        """All but `compact`, which says nothing new and is only for LaTeX."""
        tables = (
            self.ranking,
            self.datasets,
            self.unranked,
            self.late,
            *self.overviews,
            *self.breakdowns,
            *self.supplements,
            self.systems,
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


def gather(
    comp: Competition, actor: Actor, boards: tuple[str, ...] = (), layout: Layout = PLAIN
) -> Report:
    return report_of(comp, actor, detailed_standings(comp, actor, boards), layout)


def report_of(
    comp: Competition,
    actor: Actor,
    found: list[Detailed],
    layout: Layout = PLAIN,
    *,
    public: bool = False,
) -> Report:
    """With `public`, the standings are released ones, and nothing unreleased is put beside them."""
    contents = {} if public else {one.name: one.contents for one in all_datasets(comp)}
    languages = {board.standing.language for board in found}
    sections = [
        section_of(
            one,
            supplements(comp, ANY_TEAM if public else actor, one.standing, layout.cutoff),
            layout,
            contents.get(one.standing.dataset or "", ""),
        )
        for one in found
    ]
    check_columns(layout.columns, [section.choices for section in sections])
    gaps = (gap_table(gaps, number) for number, gaps in enumerate(measure_gaps(comp, found), 1))
    return Report(
        name=comp.config.name,
        leaders=_leaders([board.standing for board in found], layout.notation),
        sections=sections,
        gaps=list(map(layout.applied, gaps)),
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


def section_of(
    board: Detailed, beside: list[Supplement], layout: Layout = PLAIN, data: str = ""
) -> Section:
    standing, applied = board.standing, layout.applied
    signs = rankings.mark_signs([standing])
    choices = ranking_of(standing, signs, layout, breakdowns(board), beside)
    ranking = applied(choices.showing(layout.columns))
    footnotes = [f"{sign} {mark}" for mark, sign in signs.items()]
    pairs = standing.comparison.pairs if standing.comparison else ()
    return Section(
        standing=standing,
        figure=rankings.figure_name(standing),
        data=data,
        choices=choices,
        ranking=replace(ranking, notes=[*ranking.notes, *footnotes, *_method(standing, ranking)]),
        compact=compact_table(standing, choices, signs, layout),
        datasets=datasets_table(standing, layout),
        unranked=rankings.unranked_table(standing),
        late=applied(late_table(standing)),
        overviews=overview_tables(board, beside, layout),
        breakdowns=list(map(applied, breakdown_tables(board))),
        supplements=[applied(table) for one in beside for table in supplement_tables(one)],
        systems=applied(rankings.systems_table(standing)),
        declarations=rankings.declarations_table(standing),
        packages=rankings.packages_table(standing),
        pairs=applied(pairs_table(pairs, fraction=standing.is_fraction)),
    )


def _method(standing: Standing, ranking: Table) -> list[str]:
    """It goes with the ranking into every format, so that a table can be cited on its own."""
    if not standing.rows:
        return []
    shown, notes = {column.key for column in ranking.shown}, []
    if (tested := standing.comparison) and "like" in shown:
        shuffles = "up to " * (tested.shuffles > SHUFFLES) + f"{tested.shuffles:,} shuffles"
        notes.append(
            f"{rankings.LIKE}: {rankings.LIKE_MEANS} ({counted(tested.units, tested.unit)}, "
            f"{shuffles}, seed {tested.seed})."
        )
    return [
        *notes,
        *([rankings.TRAINING_MEANS] if "training" in shown else []),
        f"Scored on {rankings.describe_gold(standing)}.",
        f"Signature: {standing.signature}",
    ]


def _leaders(standings: list[Standing], notation: Notation) -> Table:
    rows: list[dict[str, Cell]] = []
    for standing in standings:
        competing = [row for row in standing.rows if row.rank]
        first = [row for row in competing if row.rank == 1]
        close = [row for row in competing if row.rank != 1 and row.like_leader]
        fraction = standing.is_fraction
        unit = "%" * (notation.percent and fraction)
        rows.append(
            {
                "board": standing.board,
                "leader": ", ".join(row.team for row in first) or None,
                "score": first[0].score if first else None,
                "shown": notation.written(first[0].score, fraction=fraction) + unit
                if first
                else None,
                "figure": rankings.figure_name(standing)
                + " (lower is better)" * (not standing.higher_is_better)
                if first
                else None,
                "ranked": len(competing),
                "like_leader": len(close) if first and standing.comparison else None,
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
            Column("shown", "Score", "number", data=False, strong=True),
            Column("score", kind="score"),
            Column("figure", "Measured as"),
            Column("like_leader", "Close behind", "number"),
            Column("ranked", "Ranked", "number"),
            Column("unranked", "Not ranked", "number"),
        ],
        rows=rows,
        notes=notes,
    )
