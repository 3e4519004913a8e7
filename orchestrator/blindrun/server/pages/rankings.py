"""The dev leaderboard, the results, and their release."""

from fastapi import Response
from msgspec.structs import replace

from blindrun.competition.access import NotFound
from blindrun.competition.dashboard.overview import BoardOverview, board_overviews
from blindrun.competition.dashboard.readiness import hidden_progress
from blindrun.competition.rankings.release import open_until, release
from blindrun.competition.rankings.standing import Standing
from blindrun.competition.rankings.standings import dev_standings, standings
from blindrun.report.means import datasets_table
from blindrun.report.rankings import declared_tools, describe_size, mark_signs, ranking_table
from blindrun.server.pages.context import PageContext
from blindscore.problems import InputError
from blindscore.table import Column, Table
from blindscore.units import counted


def leaderboard(context: PageContext) -> Response:
    board = _board(context)
    found = dev_standings(context.comp, context.actor, board.board.name)
    return _show(context, board, found, final=False)


def results(context: PageContext) -> Response:
    board = _board(context)
    return _show(
        context, board, standings(context.comp, context.actor, (board.board.name,)), final=True
    )


def release_page(context: PageContext) -> Response:
    return context.show(
        "organizer/release.html", progress=hidden_progress(context.comp, context.actor)
    )


def confirm_release(context: PageContext) -> Response:
    boards, progress = _chosen_boards(context), hidden_progress(context.comp, context.actor)
    return context.show(
        "organizer/release_confirm.html",
        what="scores" if context.text("what") == "scores" else "status",
        progress=[one for one in progress if one.board in boards],
        open_until=open_until(context.comp, context.actor),
    )


def release_results(context: PageContext) -> Response:
    scores = context.text("what") == "scores"
    released = release(
        context.comp,
        context.actor,
        _chosen_boards(context),
        status_only=not scores,
        early=bool(context.text("early")),
        force=bool(context.text("force")),
    )
    shown, unfinished = sum(one.runs for one in released), sum(one.unfinished for one in released)
    return context.done(
        f"Released the {'scores' if scores else 'status'} of {counted(shown, 'run')}.",
        [f"release again for {counted(unfinished, 'unfinished run')}"] if unfinished else [],
        then="/organizer/release",
    )


def _chosen_boards(context: PageContext) -> tuple[str, ...]:
    # To `release`, no board means every board, which is not what clearing every box asks for.
    if not context.texts("board"):
        raise InputError("choose at least one board")
    return tuple(board.name for board in context.comp.config.boards_named(context.texts("board")))


def _board(context: PageContext) -> BoardOverview:
    boards = board_overviews(context.comp, context.actor)
    name = context.named("board") or next(iter(boards), "")
    if name not in boards:
        raise NotFound("there is no such board")
    return boards[name]


def _show(
    context: PageContext, board: BoardOverview, found: list[Standing], *, final: bool
) -> Response:
    boards = list(context.comp.config.boards)
    return context.show(
        "standings.html",
        board=board,
        boards=boards,
        standings=found,
        final=final,
        **RANKING_HELPERS,
    )


def _ranking(standing: Standing) -> Table:
    """Three columns fit a phone. The template sets the rest in small print within them."""
    columns = [
        Column("rank", "Rank"),
        Column("team", "Team and system"),
        Column("score", "Mean" if standing.datasets else "Score", "score"),
    ]
    return replace(ranking_table(standing, mark_signs([standing])), columns=columns)


RANKING_HELPERS: dict[str, object] = {
    "ranking": _ranking,
    "datasets_table": datasets_table,
    "declared_tools": declared_tools,
    "describe_size": describe_size,
}
"""What ranking.html calls."""
