"""The dev leaderboard, the results, and their release."""

from fastapi import Response

from blindrun.competition.access import NotFound
from blindrun.competition.dashboard.overview import BoardOverview, board_overviews
from blindrun.competition.dashboard.readiness import hidden_progress
from blindrun.competition.rankings import release as releasing
from blindrun.competition.rankings.standings import Standing, standings
from blindrun.server.pages.context import Visit
from blindscore.problems import InputError
from blindscore.units import counted


def leaderboard(visit: Visit) -> Response:
    board = _board(visit)
    found = [
        standings(visit.comp, visit.actor, (board.board.name,), dataset, statistics=False)[0]
        for dataset in board.dev_sets
    ]
    return _show(visit, board, found, final=False)


def results(visit: Visit) -> Response:
    board = _board(visit)
    return _show(visit, board, standings(visit.comp, visit.actor, (board.board.name,)), final=True)


def release_page(visit: Visit) -> Response:
    return visit.show("organizer/release.html", progress=hidden_progress(visit.comp, visit.actor))


def confirm_release(visit: Visit) -> Response:
    boards, progress = _chosen_boards(visit), hidden_progress(visit.comp, visit.actor)
    return visit.show(
        "organizer/release_confirm.html",
        what="scores" if visit.text("what") == "scores" else "status",
        progress=[one for one in progress if one.board in boards],
        open_until=releasing.open_until(visit.comp, visit.actor),
    )


def release(visit: Visit) -> Response:
    scores = visit.text("what") == "scores"
    released = releasing.release(
        visit.comp,
        visit.actor,
        _chosen_boards(visit),
        status_only=not scores,
        early=bool(visit.text("early")),
    )
    shown, unfinished = sum(one.runs for one in released), sum(one.unfinished for one in released)
    return visit.done(
        f"Released the {'scores' if scores else 'status'} of {counted(shown, 'run')}.",
        [f"release again for {counted(unfinished, 'unfinished run')}"] if unfinished else [],
        then="/organizer/release",
    )


def _chosen_boards(visit: Visit) -> tuple[str, ...]:
    # To `release`, no board means every board, which is not what clearing every box asks for.
    if not visit.texts("board"):
        raise InputError("choose at least one board")
    return tuple(board.name for board in visit.comp.config.boards_named(visit.texts("board")))


def _board(visit: Visit) -> BoardOverview:
    boards = board_overviews(visit.comp, visit.actor)
    name = visit.named("board") or next(iter(boards), "")
    if name not in boards:
        raise NotFound("there is no such board")
    return boards[name]


def _show(visit: Visit, board: BoardOverview, found: list[Standing], *, final: bool) -> Response:
    boards = list(visit.comp.config.boards)
    return visit.show("standings.html", board=board, boards=boards, standings=found, final=final)
