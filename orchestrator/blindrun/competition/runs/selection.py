"""Which entries a request to run means, and which of them still need a run."""

from typing import Literal

from msgspec import Struct

from blindrun.competition.access import Actor, Forbidden, Refused
from blindrun.competition.folder import Competition
from blindrun.competition.records.datasets import Dataset
from blindrun.competition.records.runs import Run, find_runs
from blindrun.competition.records.systems import Entry, Slot
from blindrun.competition.runs.late import late_entries_due
from blindrun.competition.runs.training import has_stale_model, newest_model
from blindrun.competition.submissions.entries import entries_by_slot, find_system
from blindrun.competition.submissions.finals import finals_by_slot, is_closed, is_reopened
from blindrun.competition.submissions.late import is_late, reaches_data, takes_late_entries
from blindrun.competition.submissions.rules import (
    check_may_start_hidden,
    check_not_disqualified,
    check_open,
)
from blindrun.competition.teams.teams import Team, find_team
from blindscore.problems import InputError

RunRole = Literal["dev", "test", "blind"]


class RunRequest(Struct, frozen=True, kw_only=True):
    """It names a `dataset` or a `role`. The last four fields are the organizer's alone."""

    dataset: str = ""
    role: RunRole | None = None
    boards: tuple[str, ...] = ()
    team: str | None = None
    system: str | None = None
    again: bool = False
    dry_run: bool = False
    backend: str | None = None
    time_limit: float | None = None
    memory_limit: int | None = None
    allow_unisolated: bool = False


def due_entries(
    comp: Competition, actor: Actor, request: RunRequest, dataset: Dataset, inputs: dict[str, str]
) -> list[tuple[Entry, Run | None]]:
    """Each entry to run, with its unfinished run if it has one."""
    due: list[tuple[Entry, Run | None]] = []
    for entry in requested_entries(comp, actor, request, dataset):
        runs = find_runs(comp.db, entry_id=entry.id, dataset_id=dataset.id)
        runs = [run for run in runs if not run.never_started]
        sealed = dataset.hidden and not actor.is_organizer
        # The answer to a team must not depend on how its final's hidden runs are going.
        if sealed and not entry.late:
            if request.again or not runs:
                due.append((entry, None))
        elif unfinished := [run for run in runs if run.unfinished]:
            due.append((entry, unfinished[0]))
        elif sealed:
            if not any(map(reaches_data, runs)):
                due.append((entry, None))
            elif request.again:
                raise Refused(
                    f"{entry.label} has run on {dataset.name}, and a late entry runs only once; "
                    "enter it again for another run"
                )
        elif _lacks_result(comp, request, entry, dataset, runs, inputs[entry.board]):
            due.append((entry, None))
    return due


def _lacks_result(
    comp: Competition,
    request: RunRequest,
    entry: Entry,
    dataset: Dataset,
    runs: list[Run],
    input_digest: str,
) -> bool:
    results = [run for run in runs if _is_result(run, input_digest)]
    if keeps_results(comp, request, entry, dataset):
        return not results
    newest = newest_model(comp, entry, dataset.role)
    shown = [run for run in results if (run.training_id or 0) >= newest]
    return request.again or all(has_stale_model(comp, run) for run in shown)


def keeps_results(comp: Competition, request: RunRequest, entry: Entry, dataset: Dataset) -> bool:
    """A request that is meant for new late entries must not retrain or repeat what is published."""
    if entry.late:
        return dataset.hidden and not request.again
    return not request.system and is_late(comp, entry.slot)


def _is_result(run: Run, input_digest: str) -> bool:
    return (
        run.state == "finished"
        and run.verdict != "infrastructure_error"
        and not run.superseded
        and run.made_from(input_digest)
    )


def requested_entries(
    comp: Competition, actor: Actor, request: RunRequest, dataset: Dataset
) -> list[Entry]:
    boards = comp.config.boards_named(request.boards)
    for board in boards if request.boards else ():
        if not dataset.fits(board):
            raise InputError(
                f"the dataset {dataset.name!r} does not fit {board.name}, which needs the task "
                f"{board.task} in {' '.join(filter(None, (board.variant, board.language)))}"
            )
    order = [board.name for board in boards if dataset.fits(board)]
    team_id, in_time = None, order
    if request.team or not actor.is_organizer:
        team = find_team(comp, actor, request.team)
        team_id = team.id
        if not actor.is_organizer:
            in_time = _open_to(comp, team, request, dataset, order)
    if dataset.hidden:
        slots = [[final.entry] for final in finals_by_slot(comp, team_id).values()]
    else:
        slots = list(entries_by_slot(comp, team_id).values())
        if not request.system:
            # A dev score stands beside a released ranking, which must stay as it is.
            slots = [slot for slot in slots if not is_late(comp, slot[0].slot)]
    slots = [slot for slot in slots if slot[0].board in in_time and not slot[0].disqualified]
    system_id = None
    if request.system:
        system_id = find_system(comp, actor, request.system, request.team).id
        slots = [own for slot in slots if (own := [e for e in slot if e.system_id == system_id])]
    entries = [slot[-1] for slot in slots]
    entries += late_entries_due(comp, actor, dataset, order, team_id, system_id)
    if request.system and not entries:
        role = "the final" if dataset.hidden else "entered"
        if any(takes_late_entries(comp, board) for board in order):
            role = "a late entry"
        released = " and was released on it" * (role == "a late entry" and dataset.hidden)
        raise Refused(
            f"{request.system} is not {role} on a board that fits {dataset.name!r}{released}"
        )
    return sorted(entries, key=lambda entry: order.index(entry.board))


def _open_to(
    comp: Competition, team: Team, request: RunRequest, dataset: Dataset, boards: list[str]
) -> list[str]:
    """The boards on which a team may run entries that came in time. It may have late ones too."""
    late = [board for board in boards if is_late(comp, Slot(team.id, board))]
    rest = [board for board in boards if board not in late]
    if late:
        check_not_disqualified(team)
        if dataset.hidden and not request.boards:
            rest = [board for board in rest if not is_closed(comp, board)]
        if not rest:
            return []
    try:
        (check_may_start_hidden if dataset.hidden else check_open)(comp, team)
    except (Forbidden, Refused):
        # A team that may change its final after the deadline may also try it first.
        reopened = [one for one in rest if is_reopened_for(comp, team, one) and not dataset.hidden]
        if not (reopened or late) or (request.boards and reopened != rest):
            raise
        return reopened
    return rest


def is_reopened_for(comp: Competition, team: Team, board: str) -> bool:
    return not team.disqualified and is_reopened(comp, Slot(team.id, board))
