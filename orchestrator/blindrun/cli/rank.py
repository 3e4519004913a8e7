"""`rank` and `report`, and the gaps that `gap` shows for a competition."""

import textwrap
from pathlib import Path

import click
from msgspec.structs import asdict, replace

from blindrun.cli.connection import LocalConnection
from blindrun.cli.context import connect, local
from blindrun.cli.options import boards_option
from blindrun.competition.rankings.standing import RankingRow, Standing
from blindrun.competition.rankings.standings import detailed_standings
from blindrun.competition.records.systems import system_label
from blindrun.report import rankings
from blindrun.report.breakdowns import breakdown_tables
from blindrun.report.formats import table_document
from blindrun.report.gaps import gap_table, measure_gaps
from blindrun.report.means import datasets_table
from blindscore.cli.options import PATH, format_option
from blindscore.cli.output import show, show_done, show_json, show_table, show_warnings
from blindscore.comparison import ALPHA, SEED
from blindscore.problems import InputError
from blindscore.table import Table, one_line

_PACKAGES_SHOWN = 12


@click.command()
@boards_option
@click.option("--dataset", help="Show one dataset's table. Only a board's own ranks.")
@click.option("--details", is_flag=True, help="Add the scores by component, scope and label.")
@format_option
def rank(boards: tuple[str, ...], dataset: str | None, details: bool, as_json: bool) -> None:
    """Rank each board on its blind set, or by its mean over several."""
    connection = connect()
    tables: dict[str, list[Table]] = {}
    if not details:
        found = connection.rank(boards, dataset)
    elif isinstance(connection, LocalConnection):
        detailed = detailed_standings(connection.comp, connection.actor, boards, dataset)
        found = [board.standing for board in detailed]
        tables = {board.standing.board: breakdown_tables(board) for board in detailed}
    else:
        raise InputError("--details needs the competition's folder: blindrun -C DIR rank --details")
    if as_json:
        show_json([_with_details(one, tables[one.board]) for one in found] if details else found)
    else:
        show_standings(found, tables)


@click.command()
@click.option("--out", metavar="DIR", type=PATH, required=True, help="New, or an earlier report.")
@boards_option
@format_option
def report(out: Path, boards: tuple[str, ...], as_json: bool) -> None:
    """Write the results as a static site, with plots and tables."""
    from blindrun.report.site import write_report

    reported = write_report(*local(), out, boards)
    show_warnings(reported.warnings)
    show_done(as_json, reported, f"Report: {reported.index}")


def show_gaps(as_json: bool) -> None:
    found = measure_gaps(detailed_standings(*local()))
    if not found:
        raise InputError("this competition has no two boards that differ only in their variant")
    if as_json:
        show_json(found)
        return
    for number, table in enumerate(map(gap_table, found)):
        _heading(table.title, first=not number)
        _show_table(table)
        for note in table.notes:
            _show_note(note)


def show_standings(standings: list[Standing], details: dict[str, list[Table]]) -> None:
    signs = rankings.mark_signs(standings)
    tables = [rankings.ranking_table(standing, signs) for standing in standings]
    everywhere = [
        note
        for table in tables[:1]
        for note in table.notes
        if tables[1:] and all(note in other.notes for other in tables)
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
        for note in (note for note in table.notes if note not in everywhere):
            _show_note(note)
        for row in standing.rows:
            _show_contents(row)
        if (grid := datasets_table(standing)).rows:
            show()
            _show_table(grid)
        for breakdown in details.get(standing.board, []):
            _heading(f"{standing.board}: {breakdown.title}")
            _show_table(breakdown)
    legend = [f"(All boards) {note}" for note in everywhere] + _legend(tables, signs)
    if legend:
        show()
    for line in legend:
        _show_note(line)


def _show_contents(row: RankingRow) -> None:
    if row.models:
        _show_note(f"Models of {row.label}: {', '.join(row.models)}")
    if row.packages:
        rest = len(row.packages) - _PACKAGES_SHOWN
        more = f" and {rest} more, which --format json lists" if rest > 0 else ""
        _show_note(f"Packages of {row.label}: {', '.join(row.packages[:_PACKAGES_SHOWN])}{more}")


def _with_details(standing: Standing, tables: list[Table]) -> dict[str, object]:
    return {**asdict(standing), "details": list(map(table_document, tables))}


def _legend(tables: list[Table], signs: dict[str, str]) -> list[str]:
    beside = any(column.group for table in tables for column in table.columns)
    lines = {
        f"{rankings.LIKE}: {rankings.LIKE_MEANS} (approximate randomization with Holm's "
        f"correction, level {float(ALPHA)}, seed {SEED}).": any(table.rows for table in tables),
        "* Not ranking: the same entry on another dataset, or under another metric.": beside,
        rankings.TRAINING_MEANS: any(table.rows for table in tables),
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
