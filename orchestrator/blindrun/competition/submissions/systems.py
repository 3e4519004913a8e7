"""Making versions of systems, entering them on boards, withdrawing them and listing them."""

import re
import time
from collections import defaultdict
from datetime import datetime
from pathlib import Path

import msgspec
from msgspec import Struct

from blindrun.backends.interface import Mount, SystemKind
from blindrun.competition import audit
from blindrun.competition.access import Actor, NotFound, Refused, require_member, require_organizer
from blindrun.competition.folder import Competition
from blindrun.competition.names import display_name, folded, required_text
from blindrun.competition.records.builds import Submission, forget_unused_layers
from blindrun.competition.records.runs import find_runs
from blindrun.competition.records.systems import (
    Declaration,
    EntryRequest,
    Slot,
    System,
    change_system,
    entry_size,
    find_entries,
    find_systems,
    insert_entry,
    insert_system,
    lock_of,
)
from blindrun.competition.submissions.declarations import parse_declaration
from blindrun.competition.submissions.descriptions import (
    Describing,
    describe_entries,
    description_columns,
)
from blindrun.competition.submissions.entries import entries_by_slot, find_system
from blindrun.competition.submissions.finals import (
    Reason,
    check_may_change,
    finals_by_slot,
    name_final,
    note_new_entry,
)
from blindrun.competition.submissions.late import is_late
from blindrun.competition.submissions.parameters import check_size, system_parameters
from blindrun.competition.submissions.required_training import check_stored, with_tools_of
from blindrun.competition.submissions.rules import (
    check_declaration,
    check_not_disqualified,
    check_storage,
)
from blindrun.competition.teams.teams import Team, find_team
from blindrun.environments.lock import Lock
from blindrun.jobs.system_file import SYSTEM_FILE, SystemFile
from blindscore.problems import InputError

_EMPTIED = re.compile(r'\S  |\S $|""|[ >"]/\w+\.\w+')


class EntryView(Struct, frozen=True, kw_only=True):
    """`final` says why this entry is its team's final, if it is."""

    board: str
    command: str
    baseline: bool
    declaration: Declaration
    final: Reason | None
    late: bool = False
    description: str = ""
    paper: str = ""


class SystemView(Struct, frozen=True, kw_only=True):
    label: str
    team: str
    name: str
    version: int
    kind: SystemKind
    digest: str
    size: int
    frozen: bool
    submitted: datetime
    entries: list[EntryView]
    description: SystemFile = SystemFile()
    shared: bool = False


class Submitted(Struct, frozen=True):
    system: SystemView
    warnings: list[str]


def check_submission(
    comp: Competition,
    actor: Actor,
    name: str,
    team: str | None,
    request: EntryRequest,
    at: float | None = None,
) -> Team:
    """All that can be refused before a byte of the system is copied."""
    declaration = parse_declaration(request.data, request.tools)
    owner = find_team(comp, actor, team)
    _check_entries(comp, actor, owner, _system_name(comp, owner, name), request, declaration, at)
    return owner


def add_version(
    comp: Competition,
    submission: Submission,
    folder: Path,
    source: Path | None,
    lock: Lock | None = None,
    mounts: tuple[Mount, ...] = (),
) -> System:
    """In the transaction that keeps its files. The rules apply as when its upload began."""
    actor, request = submission.actor, submission.request
    owner = check_submission(comp, actor, submission.name, submission.team, request, submission.at)
    name = _system_name(comp, owner, submission.name)
    declaration = parse_declaration(request.data, request.tools)
    system = insert_system(
        comp.db,
        team_id=owner.id,
        name=name,
        version=len(find_systems(comp.db, withdrawn_too=True, team_id=owner.id, name=name)) + 1,
        kind=submission.kind,
        digest=submission.digest,
        size=submission.size,
        disk_size=submission.disk_size,
        frozen=submission.frozen,
        host=submission.host,
        source=source,
        declaration=declaration,
        description=submission.description,
        recipe_key=submission.recipe_key,
        parameters=system_parameters(
            folder if submission.kind == "folder" else None, lock, submission.description.parameters
        ),
        lock=lock,
        mounts=mounts,
        imported=submission.imported,
        created=submission.at,
    )
    audit.record(comp, actor, "submitted", f"{system.label}: {system.kind} {system.digest}")
    _add_entries(comp, actor, system, request, declaration)
    return system


def enter(comp: Competition, actor: Actor, system: str, request: EntryRequest) -> Submitted:
    """Put a submitted system on more boards. What was said of it holds unless it is said anew."""
    declared = parse_declaration(request.data, request.tools)
    with comp.db.transaction():
        found = find_system(comp, actor, system)
        request = with_command(request, found.description)
        earlier = found.declaration
        declaration = Declaration(declared.data or earlier.data, declared.tools or earlier.tools)
        entries = find_entries(comp.db, system_id=found.id)
        request = msgspec.structs.replace(
            request,
            description=request.description or entries[-1].description,
            paper=request.paper or entries[-1].paper,
        )
        if actor.is_organizer and any(entry.baseline for entry in entries):
            request = msgspec.structs.replace(request, baseline=True)
        owner = find_team(comp, actor, found.team)
        already_on = tuple(entry.board for entry in entries if entry.board in comp.config.boards)
        _check_entries(comp, actor, owner, found.name, request, declaration, None, already_on)
        check_storage(comp, actor, entries_size(request, declaration))
        _add_entries(comp, actor, found, request, declaration)
    return view_submitted(comp, actor, found, request, [])


def with_command(request: EntryRequest, description: SystemFile) -> EntryRequest:
    command = request.command or description.command
    if not command or not command.strip():
        raise InputError(f"the command is empty; give --command, or `command` in {SYSTEM_FILE}")
    return msgspec.structs.replace(request, command=command)


def withdraw(comp: Competition, actor: Actor, label: str) -> SystemView:
    """Remove a version and free its space. Its dev runs stay on record, but leave the boards."""
    with comp.db.transaction():
        system = find_system(comp, actor, label)
        view, owner = _view(comp, actor, system.label), find_team(comp, actor, system.team)
        finals = finals_by_slot(comp, owner.id)
        for entry in find_entries(comp.db, system_id=system.id):
            runs = [run for run in find_runs(comp.db, entry_id=entry.id) if not run.never_started]
            if any(run.hidden for run in runs):
                raise Refused(f"{system.label} has been run on hidden data, so it must stay")
            if any(run.unfinished for run in runs):
                raise Refused(f"runs of {system.label} are queued or running; cancel them first")
            if entry.late:
                continue
            final = finals[entry.slot]
            if final.entry == entry and final.reason in ("fixed", "named"):
                raise Refused(f"{system.label} is the {final.reason} final on {entry.board}")
            if final.entry == entry:
                check_may_change(comp, owner, entry.slot)
        change_system(comp.db, system.id, withdrawn=time.time())
        forget_unused_layers(comp.db)
        audit.record(comp, actor, "withdrew", system.label)
    comp.sweep()
    return view


def system_lock(comp: Competition, actor: Actor, label: str) -> Lock:
    system = find_system(comp, actor, label)
    if lock := lock_of(comp.db, system.id):
        return lock
    raise NotFound(f"{system.label} has no environment and no models")


def choose_final(
    comp: Competition, actor: Actor, system: str, boards: tuple[str, ...]
) -> SystemView:
    """Name a system as its team's final on these boards or, given none, on all that it is on."""
    [entry, *_] = name_final(comp, actor, system, boards)
    return _view(comp, actor, entry.label)


def describe(comp: Competition, actor: Actor, request: Describing) -> SystemView:
    return _view(comp, actor, describe_entries(comp, actor, request).label)


def share(comp: Competition, actor: Actor, label: str, *, shared: bool) -> SystemView:
    """Let a public archive hold this version, or take that back. It has no deadline."""
    with comp.db.transaction():
        system = find_system(comp, actor, label)
        _record_consent(comp, actor, system, shared=shared)
    return _view(comp, actor, system.label)


def show_system(comp: Competition, actor: Actor, label: str) -> SystemView:
    return _view(comp, actor, find_system(comp, actor, label).label)


def list_systems(comp: Competition, actor: Actor, team: str | None = None) -> list[SystemView]:
    require_member(actor)
    team_id = find_team(comp, actor, team).id if team else actor.team_id
    finals = {final.entry.id: final.reason for final in finals_by_slot(comp, team_id).values()}
    entries = defaultdict(list)
    for entry in find_entries(comp.db, team_id=team_id):
        view = EntryView(
            board=entry.board,
            command=entry.command,
            baseline=entry.baseline,
            declaration=entry.declaration,
            final=finals.get(entry.id),
            late=entry.late,
            description=entry.description,
            paper=entry.paper,
        )
        entries[entry.system_id].append(view)
    return [
        SystemView(
            label=system.label,
            team=system.team,
            name=system.name,
            version=system.version,
            kind=system.kind,
            digest=system.digest,
            size=system.size,
            frozen=system.frozen,
            submitted=system.created,
            description=system.description,
            entries=entries[system.id],
            shared=system.shared,
        )
        for system in find_systems(comp.db, team_id=team_id)
    ]


def _record_consent(comp: Competition, actor: Actor, system: System, *, shared: bool) -> None:
    """The organizer may record what a team has told them. The audit log says who did."""
    if shared != system.shared:
        change_system(comp.db, system.id, shared=shared)
        audit.record(comp, actor, "shared" if shared else "stopped sharing", system.label)


def _system_name(comp: Competition, team: Team, name: str) -> str:
    """The spelling that the team first used."""
    name = display_name(name, "a system")
    if "/" in name or "@" in name:
        raise InputError(f"a system's name cannot hold '/' or '@': {name!r}")
    names = (system.name for system in find_systems(comp.db, team_id=team.id))
    return next((known for known in names if folded(known) == folded(name)), name)


def _slots(team_id: int, name: str, request: EntryRequest) -> list[Slot]:
    place = name if request.baseline else ""
    return [Slot(team_id, board, place) for board in dict.fromkeys(request.boards)]


def entries_size(request: EntryRequest, declaration: Declaration) -> int:
    return len(set(request.boards)) * entry_size(request.command, declaration)


def _check_entries(
    comp: Competition,
    actor: Actor,
    team: Team,
    name: str,
    request: EntryRequest,
    declaration: Declaration,
    at: float | None,
    already_on: tuple[str, ...] = (),
) -> None:
    if request.baseline:
        require_organizer(actor, "enter a baseline")
    if not request.boards:
        raise InputError("name at least one board")
    if request.command:
        required_text(request.command, "the command")
    description_columns(request.description, request.paper)
    served = comp.config.boards_named((*request.boards, *already_on))
    for slot in _slots(team.id, name, request):
        if is_late(comp, slot):
            check_not_disqualified(team)
        else:
            check_may_change(comp, team, slot, at)
        check_declaration(comp, comp.config.board(slot.board), declaration, served)


def _add_entries(
    comp: Competition, actor: Actor, system: System, request: EntryRequest, declaration: Declaration
) -> None:
    command = request.command.replace("\r\n", "\n").strip()
    said = description_columns(request.description, request.paper)
    for slot in _slots(system.team_id, system.name, request):
        board, declared, late = comp.config.board(slot.board), declaration, is_late(comp, slot)
        check_stored(comp, board, system)
        check_size(board, system.parameters)
        if board.training == "required":
            declared = with_tools_of(lock_of(comp.db, system.id), declaration)
        entry_id = insert_entry(
            comp.db, system.id, slot, command=command, declaration=declared, late=late, **said
        )
        note_new_entry(comp, slot, entry_id)
        audit.record(comp, actor, "entered" + " late" * late, f"{system.label} on {slot.board}")
    if request.share:
        _record_consent(comp, actor, system, shared=True)


def view_submitted(
    comp: Competition, actor: Actor, system: System, request: EntryRequest, warnings: list[str]
) -> Submitted:
    finals, newest = finals_by_slot(comp, system.team_id), entries_by_slot(comp, system.team_id)
    for slot in _slots(system.team_id, system.name, request):
        if find_entries(comp.db, system_id=system.id, board=slot.board)[-1].late:
            warnings.append(
                f"the results of {slot.board} are released, so this is a late entry; once it has "
                "run on the blind data, it is shown apart from the ranking"
            )
            continue
        final = finals[slot]
        if final.reason in ("fixed", "named") and final.entry != newest[slot][-1]:
            warnings.append(
                f"the final on {slot.board} stays {final.entry.label}: it is {final.reason}"
            )
    if "$" not in request.command and _EMPTIED.search(request.command):
        warnings.append(
            "the command looks as if your shell replaced its variables with nothing; "
            "put it in single quotes"
        )
    return Submitted(_view(comp, actor, system.label), warnings)


def _view(comp: Competition, actor: Actor, label: str) -> SystemView:
    team = label.rpartition("/")[0]
    return next(view for view in list_systems(comp, actor, team) if view.label == label)
