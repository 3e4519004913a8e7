"""Submitting systems, entering them on boards, and listing them."""

import re
import time
from collections import defaultdict
from datetime import datetime

import msgspec
from msgspec import Struct

from blindrun.backends.interface import SystemKind
from blindrun.competition import audit
from blindrun.competition.access import Actor, require_member, require_organizer
from blindrun.competition.folder import Competition
from blindrun.competition.names import display_name, folded, required_text
from blindrun.competition.records.systems import (
    Declaration,
    Slot,
    System,
    entry_size,
    find_entries,
    find_systems,
    insert_entry,
)
from blindrun.competition.submissions.declarations import parse_declaration
from blindrun.competition.submissions.entries import entries_by_slot, find_system
from blindrun.competition.submissions.finals import (
    Reason,
    check_may_change,
    finals_by_slot,
    name_final,
    note_new_entry,
)
from blindrun.competition.submissions.rules import check_declaration, check_storage
from blindrun.competition.submissions.snapshot import Origin, freeze
from blindrun.competition.teams.teams import Team, find_team
from blindrun.jobs.system_file import SystemFile
from blindscore.problems import InputError

_EMPTIED = re.compile(r'\S  |\S $|""|[ >"]/\w+\.\w+')


class EntryRequest(Struct, frozen=True, kw_only=True):
    """Each item of `data` and `tools` is NAME or NAME=URL."""

    boards: tuple[str, ...]
    command: str
    data: tuple[str, ...] = ()
    tools: tuple[str, ...] = ()
    baseline: bool = False


class EntryView(Struct, frozen=True, kw_only=True):
    """`final` says why this entry is its team's final, if it is."""

    board: str
    command: str
    baseline: bool
    declaration: Declaration
    final: Reason | None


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


def submit(
    comp: Competition,
    actor: Actor,
    name: str,
    team: str | None,
    origin: Origin,
    request: EntryRequest,
    at: float | None = None,
) -> Submitted:
    """Freeze a system as a new version, and enter it. `at` is when its upload began."""
    at = at or time.time()
    owner = check_submission(comp, actor, name, team, request, at)
    declaration = parse_declaration(request.data, request.tools)
    for_entries = _entries_size(request, declaration)
    room = check_storage(comp, actor, for_entries)
    with comp.store.staging.temporary() as scratch:
        frozen = freeze(
            comp, actor, owner, origin, SystemFile(command=request.command), scratch, room
        )
        staged = frozen.staged
        with comp.storing(staged):
            owner = check_submission(comp, actor, name, team, request, at)
            check_storage(comp, actor, for_entries, staged.listing)
            name = _system_name(comp, owner, name)
            version = len(find_systems(comp.db, team_id=owner.id, name=name)) + 1
            system_id = comp.db.insert(
                "systems",
                team_id=owner.id,
                name=name,
                version=version,
                kind=origin.kind,
                digest=staged.digest,
                size=staged.size,
                disk_size=staged.disk_size,
                frozen=frozen.pinned,
                host=origin.where if origin.kind == "host" else None,
                source=frozen.source,
                declaration=declaration,
                created=at,
            )
            [system] = find_systems(comp.db, id=system_id)
            audit.record(comp, actor, "submitted", f"{system.label}: {origin.kind} {staged.digest}")
            _add_entries(comp, actor, system, request, declaration)
    return _submitted(comp, actor, system, request, list(frozen.warnings))


def enter(comp: Competition, actor: Actor, system: str, request: EntryRequest) -> Submitted:
    """Put a submitted system on more boards. Its declaration holds unless a new one is given."""
    declared = parse_declaration(request.data, request.tools)
    with comp.db.transaction():
        found = find_system(comp, actor, system)
        earlier = found.declaration
        declaration = Declaration(declared.data or earlier.data, declared.tools or earlier.tools)
        entries = find_entries(comp.db, system_id=found.id)
        if actor.is_organizer and any(entry.baseline for entry in entries):
            request = msgspec.structs.replace(request, baseline=True)
        owner = find_team(comp, actor, found.team)
        already_on = tuple(entry.board for entry in entries if entry.board in comp.config.boards)
        _check_entries(comp, actor, owner, found.name, request, declaration, None, already_on)
        check_storage(comp, actor, _entries_size(request, declaration))
        _add_entries(comp, actor, found, request, declaration)
    return _submitted(comp, actor, found, request, [])


def choose_final(
    comp: Competition, actor: Actor, system: str, boards: tuple[str, ...]
) -> SystemView:
    """Name a system as its team's final on these boards or, given none, on all that it is on."""
    [entry, *_] = name_final(comp, actor, system, boards)
    return _view(comp, actor, entry.label)


def list_systems(comp: Competition, actor: Actor, team: str | None = None) -> list[SystemView]:
    require_member(actor)
    team_id = find_team(comp, actor, team).id if team else actor.team_id
    finals = {final.entry.id: final.reason for final in finals_by_slot(comp, team_id).values()}
    entries = defaultdict(list)
    for entry in (one for slot in entries_by_slot(comp, team_id).values() for one in slot):
        view = EntryView(
            board=entry.board,
            command=entry.command,
            baseline=entry.baseline,
            declaration=entry.declaration,
            final=finals.get(entry.id),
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
            entries=entries[system.id],
        )
        for system in find_systems(comp.db, team_id=team_id)
    ]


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


def _entries_size(request: EntryRequest, declaration: Declaration) -> int:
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
    required_text(request.command, "the command")
    served = comp.config.boards_named((*request.boards, *already_on))
    for slot in _slots(team.id, name, request):
        check_may_change(comp, team, slot, at)
        check_declaration(comp, comp.config.board(slot.board), declaration, served)


def _add_entries(
    comp: Competition, actor: Actor, system: System, request: EntryRequest, declaration: Declaration
) -> None:
    command = request.command.replace("\r\n", "\n").strip()
    for slot in _slots(system.team_id, system.name, request):
        entry_id = insert_entry(comp.db, system.id, slot, command=command, declaration=declaration)
        note_new_entry(comp, slot, entry_id)
        audit.record(comp, actor, "entered", f"{system.label} on {slot.board}")


def _submitted(
    comp: Competition, actor: Actor, system: System, request: EntryRequest, warnings: list[str]
) -> Submitted:
    finals, newest = finals_by_slot(comp, system.team_id), entries_by_slot(comp, system.team_id)
    for slot in _slots(system.team_id, system.name, request):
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
