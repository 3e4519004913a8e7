"""Turning a request to run into queued runs."""

import time
from datetime import datetime

from msgspec import Struct
from msgspec.structs import replace

from blindrun.backends.interface import Limits
from blindrun.backends.registry import BACKEND_NAMES
from blindrun.competition import audit
from blindrun.competition.access import Actor, Forbidden, Refused, require_member, require_organizer
from blindrun.competition.config.datetimes import format_datetime, utc
from blindrun.competition.config.settings import Board
from blindrun.competition.data.datasets import all_datasets, find_dataset, why_unlicensed
from blindrun.competition.data.inputs import current_input
from blindrun.competition.folder import Competition
from blindrun.competition.records.datasets import Dataset
from blindrun.competition.records.runs import Run, change_if_queued, insert_run
from blindrun.competition.records.systems import (
    Entry,
    find_entries,
    mounts_of_entry,
    system_of_entry,
)
from blindrun.competition.runs.backend_checks import admit, backend_for
from blindrun.competition.runs.basis import advance_board
from blindrun.competition.runs.late import late_refusal
from blindrun.competition.runs.selection import (
    RunRequest,
    due_entries,
    keeps_results,
    requested_entries,
)
from blindrun.competition.runs.training import blind_model, training_for, why_untrainable
from blindrun.competition.submissions.builds import building_for
from blindrun.competition.submissions.entries import find_system
from blindrun.competition.submissions.finals import fix_final, is_closed, is_fixed
from blindrun.competition.submissions.late import late_payer, takes_late_entries, was_released_on
from blindrun.competition.submissions.parameters import check_size
from blindrun.competition.submissions.required_training import check_stored
from blindrun.competition.submissions.rules import charge, deadline_of, open_batch
from blindrun.competition.teams.teams import find_team
from blindscore.problems import InputError


class Planned(Struct, frozen=True, kw_only=True):
    """`id` is the run's, or None in a dry run or where `refused` says why there is none.

    `early` means that it fixes a final which its team still had time to change.
    """

    id: int | None
    team: str
    system: str
    version: int
    board: str
    dataset: str
    refused: str | None = None
    early: bool = False
    late: bool = False


def request_runs(
    comp: Competition, actor: Actor, request: RunRequest, *, here: bool = False
) -> list[Planned]:
    """Queue the entries that have no result yet. Those queued earlier are listed, not repeated.

    With `here`, a run that this machine's backends cannot take is refused, and fixes no final.
    """
    require_member(actor)
    if request.backend or request.time_limit or request.memory_limit or request.allow_unisolated:
        require_organizer(actor, "choose a backend or limits")
    if request.backend and request.backend not in BACKEND_NAMES:
        known = ", ".join(BACKEND_NAMES)
        raise InputError(f"there is no backend {request.backend!r}, only {known}")
    if bool(request.dataset) == bool(request.role):
        raise InputError("name either a dataset or a role")
    if request.role:
        return _request_role(comp, actor, request, here)
    dataset = find_dataset(comp, request.dataset)
    if dataset.role == "train":
        raise InputError(
            f"{dataset.name!r} is a training set, which is never run on; `run` trains on it"
        )
    if not dataset.hidden and (reason := why_unlicensed(comp, actor.team_id, [dataset.licence])):
        raise Forbidden(reason)
    inputs = {
        board.name: current_input(comp, dataset, board.task, board.name).digest
        for board in comp.config.boards_named(request.boards)
        if dataset.fits(board)
    }
    # Probing a backend can take seconds, so it is done before the write lock is taken.
    obstacles = _obstacles(comp, actor, request, dataset, inputs) if here else {}
    plan = []
    with comp.db.transaction():
        for entry, earlier in due_entries(comp, actor, request, dataset, inputs):
            refused = (
                obstacles.get(entry.id) or why_untrainable(comp, entry) or _why_barred(comp, entry)
            )
            final = dataset.hidden and not entry.late
            until = _changeable_until(comp, actor, entry) if final else None
            # Running everyone's finals must not take back the time that one team was given.
            everyone = actor.is_organizer and not (request.team or request.system)
            if until and everyone and until != comp.config.rules.deadline:
                refused = refused or (
                    f"its team may submit until {format_datetime(until)}, and a hidden run would "
                    "fix its final; wait, or name the team with --team"
                )
            if final and not is_fixed(comp, entry.slot):
                refused = refused or _unfinished_build(comp, entry)
            if dataset.hidden and entry.late:
                refused = refused or late_refusal(comp, actor, entry)
            run_id = earlier.id if earlier and not refused else None
            if not (refused or request.dry_run):
                run_id = _queue(comp, actor, request, dataset, entry, earlier)
            plan.append(_planned(entry, dataset, run_id, refused, bool(until and not refused)))
        # No run will end to do this if the last entry that the board waited for has left it.
        for name in inputs if actor.is_organizer and not request.dry_run else ():
            advance_board(comp, comp.config.board(name), dataset)
    return plan


def _request_role(
    comp: Competition, actor: Actor, request: RunRequest, here: bool
) -> list[Planned]:
    """All are queued, or none. A dev set that the team lacks a licence for is only left out."""
    boards = comp.config.boards_named(request.boards)
    if request.system:
        system = find_system(comp, actor, request.system, request.team)
        entered = {entry.board for entry in find_entries(comp.db, system_id=system.id)}
        boards = [board for board in boards if board.name in entered]
    plan, requests, unlicensed = [], [], []
    for dataset in (one for one in all_datasets(comp) if one.role == request.role):
        if not (fitting := [board for board in boards if _is_for(comp, actor, board, dataset)]):
            continue
        names = tuple(board.name for board in fitting if request.boards)
        one = replace(request, dataset=dataset.name, role=None, boards=names)
        if not dataset.hidden and (why := why_unlicensed(comp, actor.team_id, [dataset.licence])):
            unlicensed.append(why)
            entries = requested_entries(comp, actor, one, dataset)
            plan += [_planned(entry, dataset, None, why) for entry in entries]
            continue
        requests.append(one)
        # Building an input can take seconds, so it is done before the write lock is taken.
        for board in fitting:
            current_input(comp, dataset, board.task, board.name)
    if not requests and unlicensed:
        raise Forbidden(unlicensed[0])
    if not requests:
        raise Refused(f"no {request.role} dataset fits these boards")
    with comp.db.transaction():
        for one in requests:
            plan += request_runs(comp, actor, one, here=here)
    return plan


def _is_for(comp: Competition, actor: Actor, board: Board, dataset: Dataset) -> bool:
    """After the release, a team's only hidden runs are on the sets that ranked."""
    if dataset.hidden and not actor.is_organizer and takes_late_entries(comp, board.name):
        return was_released_on(comp, board.name, dataset)
    return dataset.fits(board)


def _planned(
    entry: Entry, dataset: Dataset, run_id: int | None, refused: str | None, early: bool = False
) -> Planned:
    return Planned(
        id=run_id,
        team=entry.team,
        system=entry.system,
        version=entry.version,
        board=entry.board,
        dataset=dataset.name,
        refused=refused,
        early=early,
        late=entry.late,
    )


def _changeable_until(comp: Competition, actor: Actor, entry: Entry) -> datetime | None:
    """The team's deadline, if that is still to come and the final is not yet fixed."""
    until = deadline_of(comp, find_team(comp, actor, entry.team))
    if until is None or until < utc(time.time()) or entry.baseline or is_fixed(comp, entry.slot):
        return None
    return until


def _unfinished_build(comp: Competition, entry: Entry) -> str | None:
    if build := building_for(comp, entry.board, entry.team_id):
        return (
            f"its team's build {build.id} was handed in on time and may become the final; "
            "`build wait` or `build cancel` ends it"
        )
    return None


def _why_barred(comp: Competition, entry: Entry) -> str | None:
    """A board can come to require training after an entry was made."""
    system = system_of_entry(comp.db, entry.id)
    try:
        check_size(comp.config.board(entry.board), system.parameters)
        check_stored(comp, comp.config.board(entry.board), system)
    except Refused as refusal:
        return str(refusal)
    return None


def _obstacles(
    comp: Competition, actor: Actor, request: RunRequest, dataset: Dataset, inputs: dict[str, str]
) -> dict[int, str]:
    obstacles = {}
    for entry, earlier in due_entries(comp, actor, request, dataset, inputs):
        allowed = request.allow_unisolated or bool(earlier and earlier.allow_unisolated)
        chosen = request.backend or (earlier.backend if earlier else None)
        try:
            admit(
                comp,
                backend_for(comp, entry.kind, chosen),
                entry.kind,
                entry.system_digest,
                hidden=dataset.hidden,
                allow_unisolated=allowed,
                mounts=mounts_of_entry(comp.db, entry.id),
                gpus=comp.config.board(entry.board).limits.gpus,
            )
        except InputError as error:
            obstacles[entry.id] = str(error)
    return obstacles


def _queue(
    comp: Competition,
    actor: Actor,
    request: RunRequest,
    dataset: Dataset,
    entry: Entry,
    earlier: Run | None,
) -> int:
    board = comp.config.board(entry.board)
    if earlier:
        # It keeps what it was queued with, except for what the organizer now asks for.
        change_if_queued(
            comp.db,
            earlier.id,
            backend=backend_for(comp, entry.kind, request.backend or earlier.backend),
            limits=_limits(earlier.limits, request),
            allow_unisolated=request.allow_unisolated or earlier.allow_unisolated,
            not_before=0,
            obstacle=None,
        )
        if earlier.training_id:
            chosen = {"backend": request.backend} if request.backend else {}
            allowed = {"allow_unisolated": True} if request.allow_unisolated else {}
            change_if_queued(
                comp.db, earlier.training_id, not_before=0, obstacle=None, **chosen, **allowed
            )
        return earlier.id
    charged_to = batch_id = None
    if dataset.hidden and entry.late:
        charged_to = late_payer(comp, entry)
    elif not actor.is_organizer:
        if dataset.hidden and is_closed(comp, entry.board):
            raise Refused(f"{entry.board} is closed, since scores have been released")
        batch_id = open_batch(comp, entry, dataset) if board.aggregate else None
        if batch_id is None:
            charged_to = charge(comp, find_team(comp, actor, None), dataset, entry.board)
    if dataset.hidden and not entry.late:
        fix_final(comp, actor, entry)
    backend = backend_for(comp, entry.kind, request.backend)
    kept = blind_model(comp, entry) if keeps_results(comp, request, entry, dataset) else None
    training_id = kept or training_for(
        comp, actor, entry, dataset.role, backend=backend, allow_unisolated=request.allow_unisolated
    )
    run_id = insert_run(
        comp.db,
        entry_id=entry.id,
        dataset_id=dataset.id,
        task=board.task,
        backend=backend,
        training_id=training_id,
        limits=_limits(board.limits, request),
        allow_unisolated=request.allow_unisolated,
        charged_to=charged_to,
        batch_id=batch_id,
        late=entry.late,
        disclosed="score" if dataset.hidden and entry.late else None,
    )
    detail = f"run {run_id}: {entry.label} on {entry.board} with {dataset.name}"
    audit.record(comp, actor, "ran", detail + ", unisolated allowed" * request.allow_unisolated)
    return run_id


def _limits(limits: Limits, request: RunRequest) -> Limits:
    time_limit, memory = request.time_limit or limits.time, request.memory_limit or limits.memory
    if time_limit <= 0 or memory <= 0:
        raise InputError("a limit must be above 0")
    return replace(limits, time=float(time_limit), memory=memory)
