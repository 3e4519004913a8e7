"""`release` and `rescore`."""

import click

from blindrun.cli.context import local
from blindrun.cli.options import boards_option
from blindrun.cli.progress import show_build_line
from blindrun.competition.rankings import rescoring
from blindrun.competition.rankings.release import release
from blindrun.competition.records.systems import system_label
from blindscore.cli.options import format_option
from blindscore.cli.output import show, show_json, show_list, show_rows, warn
from blindscore.table import figure
from blindscore.units import counted


@click.command("release")
@boards_option
@click.option("--status", is_flag=True, help="Only whether each run was ok or failed.")
@click.option("--early", is_flag=True, help="Release scores before the deadline.")
@click.option("--force", is_flag=True, help="Close the boards though no hidden run has ended.")
@format_option
def release_command(
    boards: tuple[str, ...], status: bool, early: bool, force: bool, as_json: bool
) -> None:
    """Show teams the scores of their hidden runs. This fixes the finals."""
    released = release(*local(), boards, status_only=status, early=early, force=force)
    for one in released:
        if one.without_result and not status:
            warn(f"{one.board}: closed with {counted(one.without_result, 'final')} not yet run")
        if one.unfinished:
            warn(f"{one.board}: release again for {counted(one.unfinished, 'unfinished run')}")
    heading = "statuses released" if status else "scores released"
    rows = [(one.board, one.runs) for one in released]
    show_list(as_json, released, ["board", heading], rows, numeric=[heading])


@click.command()
@boards_option
@format_option
def rescore(boards: tuple[str, ...], as_json: bool) -> None:
    """Score stored outputs again, and show how the ranks moved."""
    result = rescoring.rescore(*local(), boards, show_build_line)
    if result.stale:
        warn(
            f"stale, as their input has changed: runs {', '.join(map(str, result.stale))}. "
            "They do not rank; `run` runs their entries again"
        )
    if as_json:
        show_json(result)
        return
    show(f"Rescored {counted(len(result.rescored), 'run')}. The earlier scores are kept.")
    if not result.moves:
        show("No ranking changed.")
        return
    rows = [
        (
            move.board,
            system_label(move.team, move.system, move.version),
            *_place(move.before),
            *_place(move.after),
            _movement(move),
        )
        for move in result.moves
    ]
    headings = ["board", "system", "was", "score", "now", "score", ""]
    show_rows(headings, rows, numeric=["was", "score", "now"])


def _place(place: rescoring.RankPosition) -> tuple[int | None, str]:
    return place.rank, figure(place.score) or place.status


def _movement(move: rescoring.Move) -> str:
    before, after = move.before.rank, move.after.rank
    if before is None or after is None or before == after:
        return ""
    return f"{'up' if after < before else 'down'} {abs(after - before)}"
