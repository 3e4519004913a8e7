"""`rank`, `report` and `results`, and the gaps that `gap` shows for a competition."""

import textwrap
from pathlib import Path

import click
from msgspec.structs import asdict, replace

from blindrun.cli.connection import LocalConnection
from blindrun.cli.context import connect, local
from blindrun.cli.layout_options import layout_options, notation_options
from blindrun.cli.options import boards_option
from blindrun.competition.rankings.figures import breakdowns
from blindrun.competition.rankings.standing import Detailed, RankingRow, Standing
from blindrun.competition.rankings.standings import detailed_standings
from blindrun.competition.rankings.supplements import Supplement, supplements
from blindrun.competition.records.systems import system_label
from blindrun.report import rankings
from blindrun.report.breakdowns import breakdown_tables, supplement_tables
from blindrun.report.formats import table_document
from blindrun.report.gaps import gap_table, measure_gaps
from blindrun.report.late import late_table
from blindrun.report.layout import PLAIN, Layout, Ranking, check_columns
from blindrun.report.means import datasets_table
from blindrun.report.own import NO_RESULTS, own_latex, own_tables
from blindrun.report.papers import ranking_of
from blindscore.cli.options import PATH, format_option
from blindscore.cli.output import show, show_done, show_json, show_table, show_warnings, warn
from blindscore.comparison import ALPHA, SEED
from blindscore.problems import InputError
from blindscore.table import Notation, Table, one_line

_PACKAGES_SHOWN = 12


@click.command()
@boards_option
@click.option("--dataset", help="Show this dataset's table. Only the blind set's is official.")
@click.option("--details", is_flag=True, help="Add the scores by component, scope and label.")
@layout_options
@format_option
def rank(
    boards: tuple[str, ...], dataset: str | None, details: bool, layout: Layout, as_json: bool
) -> None:
    """Rank each board on its blind set, or by its mean over several."""
    connection = connect()
    beside: dict[str, list[Supplement]] = {}
    if isinstance(connection, LocalConnection):
        comp, actor, hint = connection.comp, connection.actor, ""
        detailed = detailed_standings(comp, actor, boards, dataset)
        for one in detailed if layout.cutoff else ():
            every = supplements(comp, actor, one.standing, layout.cutoff, tests=False)
            beside[one.standing.board] = every
            if one.standing.rows and not every:
                warn(f"there is no partial match on {one.standing.board}")
    elif details or layout.cutoff:
        option = "--details" if details else "--partial"
        raise InputError(
            f"{option} needs the competition's folder: blindrun -C DIR rank {option}. After the "
            "release, `blindrun results` gives a team its own"
        )
    else:
        hint = "; precision, recall and components need the competition's folder"
        detailed = list(map(Detailed, connection.rank(boards, dataset)))
    found = [board.standing for board in detailed]
    signs = rankings.mark_signs(found)
    choices = [
        ranking_of(one.standing, signs, layout, breakdowns(one), beside.get(one.standing.board, []))
        for one in detailed
    ]
    check_columns(layout.columns, choices, hint)
    tables = {
        one.standing.board: _details(one, beside.get(one.standing.board, []), layout, every=details)
        for one in detailed
    }
    if not as_json:
        _show_standings(found, choices, tables, layout)
    elif details or layout.cutoff:
        show_json([_with_details(one, tables[one.board]) for one in found])
    else:
        show_json(found)


@click.command()
@click.option(
    "--out", metavar="DIR", type=PATH, required=True, help="A new folder, or an earlier report."
)
@boards_option
@layout_options
@format_option
def report(out: Path, boards: tuple[str, ...], layout: Layout, as_json: bool) -> None:
    """Write the results as a static web page, with plots and tables."""
    from blindrun.report.writing import write_report

    reported = write_report(*local(), out, boards, layout)
    show_warnings(reported.warnings)
    show_done(as_json, reported, f"Report: {reported.index}")


@click.command()
@boards_option
@click.option("--team", help="For the organizer: whose results.")
@click.option("--latex", is_flag=True, help="Print tables to paste into a paper.")
@notation_options
@format_option
def results(
    boards: tuple[str, ...], team: str | None, latex: bool, notation: Notation, as_json: bool
) -> None:
    """Show your own precision, recall and components, once released."""
    if latex and as_json:
        raise click.UsageError("give --latex or --format json, not both")
    found, layout = connect().results(boards, team), Layout(notation=notation)
    if as_json:
        show_json(found)
    elif not found:
        raise InputError(NO_RESULTS)
    elif latex:
        click.echo(own_latex(found, layout).encode(), nl=False)
    else:
        _show_tables([table for one in found for table in own_tables(one, layout)])


def show_gaps(as_json: bool) -> None:
    comp, actor = local()
    found = measure_gaps(comp, detailed_standings(comp, actor))
    if not found:
        raise InputError("this competition has no two boards that differ only in their variant")
    if as_json:
        show_json(found)
    else:
        _show_tables(list(map(gap_table, found)))


def _details(
    board: Detailed, beside: list[Supplement], layout: Layout, *, every: bool
) -> list[Table]:
    partial = [table for one in beside for table in supplement_tables(one)]
    tables = [*breakdown_tables(board), *partial] if every else partial[:1]
    return list(map(layout.applied, tables))


def _show_tables(tables: list[Table]) -> None:
    for number, table in enumerate(tables):
        _heading(table.title, first=not number)
        _show_table(table)
        for note in table.shown_notes:
            _show_note(note)


def show_standings(standings: list[Standing], details: dict[str, list[Table]]) -> None:
    signs = rankings.mark_signs(standings)
    _show_standings(
        standings, [ranking_of(one, signs, PLAIN, [], []) for one in standings], details, PLAIN
    )


def _show_standings(
    standings: list[Standing],
    choices: list[Ranking],
    details: dict[str, list[Table]],
    layout: Layout,
) -> None:
    signs = rankings.mark_signs(standings)
    tables = [layout.applied(one.showing(layout.columns)) for one in choices]
    everywhere = [
        note
        for table in tables[:1]
        for note in table.shown_notes
        if tables[1:] and all(note in other.shown_notes for other in tables)
    ]
    for standing, table in zip(standings, tables, strict=True):
        on = (
            f": {standing.metric} on {rankings.describe_gold(standing)}" if standing.dataset else ""
        )
        _heading(f"{standing.board}{on}", first=standing is standings[0])
        _show_table(table)
        for one in standing.unranked:
            label = system_label(one.team, one.system, one.version)
            reason = f" ({one.reason})" if one.reason else ""
            _show_note(f"Not ranked: {label}: {one.status}{reason}")
        if standing.dataset and not (standing.rows or standing.unranked):
            show("No results to show.")
        for note in (note for note in table.shown_notes if note not in everywhere):
            _show_note(note)
        for row in standing.rows:
            _show_contents(row)
        if (grid := datasets_table(standing, layout)).rows:
            show()
            _show_table(grid)
        if (late := layout.applied(late_table(standing))).rows:
            _heading(f"{standing.board}: {late.title}")
            _show_table(late)
            for note in late.notes:
                _show_note(note)
        for breakdown in details.get(standing.board, []):
            _heading(f"{standing.board}: {breakdown.title}")
            _show_table(breakdown)
    legend = [f"(All boards) {note}" for note in everywhere] + _legend(tables, signs)
    if legend:
        show()
    for line in legend:
        _show_note(line)


def _show_contents(row: RankingRow) -> None:
    if row.description or row.paper:
        _show_note(f"About {row.label}: {' '.join(filter(None, (row.description, row.paper)))}")
    if row.models:
        _show_note(f"Models of {row.label}: {', '.join(row.models)}")
    if row.packages:
        rest = len(row.packages) - _PACKAGES_SHOWN
        more = f" and {rest} more, which --format json lists" if rest > 0 else ""
        _show_note(f"Packages of {row.label}: {', '.join(row.packages[:_PACKAGES_SHOWN])}{more}")


def _with_details(standing: Standing, tables: list[Table]) -> dict[str, object]:
    return {**asdict(standing), "details": list(map(table_document, tables))}


def _legend(tables: list[Table], signs: dict[str, str]) -> list[str]:
    shown = [column for table in tables if table.rows for column in table.shown]
    beside, keys = any(column.group for column in shown), {column.key for column in shown}
    lines = {
        f"{rankings.LIKE}: {rankings.LIKE_MEANS} (approximate randomization with Holm's "
        f"correction, level {float(ALPHA)}, seed {SEED}).": "like" in keys,
        "* Not ranking: the same entry on another dataset, or under another metric.": beside,
        rankings.TRAINING_MEANS: "training" in keys,
        **{f"{sign} {mark}": True for mark, sign in signs.items()},
    }
    return [line for line, applies in lines.items() if applies]


def _heading(text: str, *, first: bool = False) -> None:
    if not first:
        show()
    click.secho(one_line(text), bold=True, underline=True)


def _show_note(text: str) -> None:
    show(textwrap.fill(one_line(text), 100, subsequent_indent="  ", break_on_hyphens=False))


def _show_table(table: Table) -> None:
    """A star, which the legend explains, stands for the second heading "Not ranking"."""
    columns = [
        replace(column, heading=column.heading + "*" * (column.group == rankings.NOT_RANKING))
        for column in table.shown
    ]
    if table.rows:
        show_table(replace(table, columns=columns))
