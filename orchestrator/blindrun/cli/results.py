"""`rank`."""

import click

from blindrun.cli.context import open_desk
from blindrun.cli.options import boards_option, format_option
from blindrun.cli.output import figure, show, show_json, show_table
from blindrun.competition.standings import Standing


@click.command()
@boards_option
@click.option("--dataset", help="Show a dev or test set's table, which does not rank.")
@format_option
def rank(boards: tuple[str, ...], dataset: str | None, as_json: bool) -> None:
    """Rank each board on its blind set."""
    found = open_desk().rank(boards, dataset)
    if as_json:
        show_json(found)
    else:
        show_standings(found)


def show_standings(standings: list[Standing]) -> None:
    for standing in standings:
        show(f"{standing.board} ({standing.metric} on {standing.dataset})")
        rows = [
            (row.rank, row.label, figure(row.score), f"{figure(row.low)}-{figure(row.high)}")
            for row in standing.rows
        ]
        show_table([">rank", "system", ">score", "95% interval"], rows)
        for one in standing.unranked:
            show(f"  not ranked: {one.team}/{one.system}@{one.version}: {one.status}")
        for note in standing.notes:
            show(f"  {note}")
        show()
