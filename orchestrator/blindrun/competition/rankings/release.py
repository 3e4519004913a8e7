"""Showing teams the status of their hidden runs, and then the scores."""

import time
from datetime import datetime

from msgspec import Struct

from blindrun.competition import audit
from blindrun.competition.access import ANY_TEAM, Actor, Refused, require_organizer
from blindrun.competition.config.datetimes import format_datetime
from blindrun.competition.config.settings import Board
from blindrun.competition.data.datasets import all_datasets, ranking_datasets
from blindrun.competition.folder import Competition
from blindrun.competition.mail.letters import mail_release
from blindrun.competition.rankings.notes import changes_since
from blindrun.competition.rankings.results import UNSETTLED, results_over
from blindrun.competition.rankings.standings import contenders
from blindrun.competition.records.boards import closed_boards, mark_released, set_merits
from blindrun.competition.records.runs import Run, change_run, find_runs
from blindrun.competition.runs.basis import advance_basis
from blindrun.competition.submissions.builds import building_for
from blindrun.competition.submissions.finals import close_board, finals_by_slot, is_closed
from blindrun.competition.submissions.rules import deadline_of
from blindrun.competition.teams.teams import list_teams


class Released(Struct, frozen=True):
    """`runs` were disclosed just now. `unfinished` ones need another release.

    `without_result` counts the finals that have no hidden run at all, or none on a set of a mean.
    """

    board: str
    runs: int
    unfinished: int
    without_result: int = 0


def release(
    comp: Competition,
    actor: Actor,
    boards: tuple[str, ...] = (),
    *,
    status_only: bool = False,
    early: bool = False,
    force: bool = False,
) -> list[Released]:
    """Disclose the hidden runs that have ended by now.

    A later run stays pending until the next release, or its team could time it.
    """
    require_organizer(actor, "release results")
    chosen = comp.config.boards_named(boards)
    level = "status" if status_only else "score"
    with comp.db.transaction():
        if not status_only:
            if not early:
                _refuse_before_deadline(comp, actor)
            _close_boards(comp, actor, chosen, force)
        released = [_disclose(comp, board.name, level) for board in chosen]
        for board in () if status_only else chosen:
            _record_ranking(comp, board)
        names = ", ".join(board.name for board in chosen)
        audit.record(comp, actor, "released", f"{'status' if status_only else 'scores'}: {names}")
        mail_release(comp, [board.name for board in chosen], status_only=status_only)
    return released


def open_until(comp: Competition, actor: Actor) -> datetime | None:
    """The last deadline of any team that the actor may know of, if it is still to come."""
    teams = [team for team in list_teams(comp, actor) if not team.disqualified]
    last = max(filter(None, (deadline_of(comp, team) for team in teams)), default=None)
    return last if last and time.time() < last.timestamp() + 1 else None


def _refuse_before_deadline(comp: Competition, actor: Actor) -> None:
    if last := open_until(comp, actor):
        raise Refused(
            f"teams may submit until {format_datetime(last)}, and releasing scores would end that; "
            "wait, or pass --early"
        )


def _close_boards(comp: Competition, actor: Actor, released: list[Board], force: bool) -> None:
    """Fix every final that a released score could inform: on all boards of the same hidden data."""
    datasets = all_datasets(comp)
    hidden = [one for one in datasets if one.hidden and any(map(one.fits, released))]
    closing = [
        board.name
        for board in comp.config.boards.values()
        if board in released or any(dataset.fits(board) for dataset in hidden)
    ]
    ended = (run for name in closing for run in find_runs(comp.db, board=name, state="finished"))
    still_open = [name for name in closing if not is_closed(comp, name)]
    if still_open and not (force or any(map(_counts, ended))):
        raise Refused(
            "no hidden run has ended, so there is no score to release, and releasing would close "
            f"{', '.join(still_open)} for good; run the finals first, or pass --force"
        )
    for build in filter(None, (building_for(comp, name) for name in still_open if not force)):
        raise Refused(
            f"build {build.id} of {build.submission.team} was handed in on time and has not ended; "
            "wait for it, or pass --force to leave it out"
        )
    for name in closing:
        close_board(comp, actor, name)
    for board in released:
        blind = ranking_datasets(comp, board, datasets)
        if isinstance(blind, str) and board.datasets and not force:
            raise Refused(f"{board.name} has no ranking: {blind}; mend that, or pass --force")
        ids = {} if isinstance(blind, str) else {one.name: one.id for one in blind}
        mark_released(comp.db, board.name, ids, mean=bool(board.aggregate))


def _disclose(comp: Competition, board: str, level: str) -> Released:
    runs = [run for run in find_runs(comp.db, board=board, late=False) if run.hidden]
    # While a board is open, our failure must look like any other, or a system could signal with it.
    runs = [run for run in runs if level == "status" or _counts(run)]
    due = [run for run in runs if not run.unfinished and run.disclosed not in ("score", level)]
    for run in due:
        changes = changes_since(comp, comp.config.board(board), run) if level == "score" else None
        change_run(comp.db, run.id, disclosed=level, changes_at_release=changes)
    for run in {run.dataset_id: run for run in due}.values():
        advance_basis(comp, run.id)
    finals = [final.entry for final in finals_by_slot(comp, board=board).values()]
    blind = ranking_datasets(comp, comp.config.board(board), all_datasets(comp))
    needed = set() if isinstance(blind, str) or len(blind) == 1 else {one.id for one in blind}
    ran: dict[int, set[int]] = {}
    for run in runs:
        ran.setdefault(run.entry_id, set()).add(run.dataset_id)
    unrun = [
        entry
        for entry in finals
        if not entry.disqualified and (entry.id not in ran or needed - ran[entry.id])
    ]
    return Released(board, len(due), sum(run.unfinished for run in runs), len(unrun))


def _record_ranking(comp: Competition, board: Board) -> None:
    """A later release adds only baselines, and the results that were still to come."""
    blind = ranking_datasets(comp, board, all_datasets(comp))
    if isinstance(blind, str):
        return
    results = results_over(comp, ANY_TEAM, board, blind)
    earlier = closed_boards(comp.db)[board.name].merits
    known = dict(earlier or ())
    merits: dict[int, float | None] = {}
    for entry in contenders(comp, board, True, results):
        if entry.disqualified or not (earlier is None or entry.baseline or entry.id in known):
            continue
        result = results.get(entry.id)
        if result is None or result.status in UNSETTLED:
            merits[entry.id] = None
        elif result.score is not None:
            merits[entry.id] = result.merit
    merits |= {entry_id: merit for entry_id, merit in known.items() if merit is not None}
    set_merits(comp.db, board.name, merits)


def _counts(run: Run) -> bool:
    return run.hidden and run.verdict != "infrastructure_error"
