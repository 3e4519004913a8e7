"""Submitting systems, entering them on boards, and listing them."""

import os
import re
import time
from collections import defaultdict
from datetime import datetime

import msgspec
from msgspec import Struct

from blindrun.backends.interface import SystemKind
from blindrun.competition import audit
from blindrun.competition.access import Actor, require_organizer
from blindrun.competition.config.datetimes import utc
from blindrun.competition.folder import Competition
from blindrun.competition.names import display_name, folded, required_text
from blindrun.competition.submissions.declarations import Declaration, parse_declaration
from blindrun.competition.submissions.entries import (
    Slot,
    entries_by_slot,
    find_system,
    system_label,
    visible_systems,
)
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
from blindrun.storage.folders import tree_size
from blindrun.storage.store import stage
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
    owner = find_team(comp, actor, team)
    declaration = parse_declaration(request.data, request.tools)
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
    with comp.store.staging.temporary() as scratch:
        frozen = freeze(comp, actor, owner, origin, request.command, scratch)
        staged, size = stage(frozen.folder), tree_size(frozen.folder)
        with comp.storing(staged):
            owner = check_submission(comp, actor, name, team, request, at)
            if not actor.is_organizer:
                check_storage(comp, owner, size)
            name = _system_name(comp, owner, name)
            latest = "SELECT max(version) FROM systems WHERE team_id = ? AND name = ?"
            version = (comp.db.value(latest, owner.id, name) or 0) + 1
            system_id = comp.db.insert(
                "systems",
                team_id=owner.id,
                name=name,
                version=version,
                kind=origin.kind,
                digest=staged.digest,
                size=size,
                frozen=frozen.pinned,
                host=origin.where if origin.kind == "host" else None,
                source=os.fsencode(frozen.source) if frozen.source else None,
                declaration=_json(declaration),
                created=at,
            )
            label = system_label(owner.name, name, version)
            audit.record(comp, actor, "submitted", f"{label}: {origin.kind} {staged.digest}")
            _add_entries(comp, actor, owner, system_id, name, label, request, declaration)
    return _submitted(comp, actor, label, request, list(frozen.warnings))


def enter(comp: Competition, actor: Actor, system: str, request: EntryRequest) -> Submitted:
    """Put a submitted system on more boards. Its declaration holds unless a new one is given."""
    with comp.db.transaction():
        row = find_system(comp, actor, system)
        owner, name = find_team(comp, actor, row["team"]), row["name"]
        declared = parse_declaration(request.data, request.tools)
        earlier = msgspec.json.decode(row["declaration"], type=Declaration)
        declaration = Declaration(declared.data or earlier.data, declared.tools or earlier.tools)
        was_baseline = "SELECT 1 FROM entries WHERE system_id = ? AND slot != ''"
        if actor.is_organizer and comp.db.one(was_baseline, row["id"]):
            request = msgspec.structs.replace(request, baseline=True)
        _check_entries(comp, actor, owner, name, request, declaration, None)
        label = system_label(owner.name, name, row["version"])
        _add_entries(comp, actor, owner, row["id"], name, label, request, declaration)
    return _submitted(comp, actor, label, request, [])


def choose_final(
    comp: Competition, actor: Actor, system: str, boards: tuple[str, ...]
) -> SystemView:
    """Name a system as its team's final on these boards or, given none, on all that it is on."""
    [entry, *_] = name_final(comp, actor, system, boards)
    return _view(comp, actor, entry.label)


def list_systems(comp: Competition, actor: Actor, team: str | None = None) -> list[SystemView]:
    team_id = find_team(comp, actor, team).id if team else actor.team_id
    systems = [row for row in visible_systems(comp, actor) if team_id in (None, row["team_id"])]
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
            label=system_label(row["team"], row["name"], row["version"]),
            team=row["team"],
            name=row["name"],
            version=row["version"],
            kind=row["kind"],
            digest=row["digest"],
            size=row["size"],
            frozen=bool(row["frozen"]),
            submitted=utc(row["created"]),
            entries=entries[row["id"]],
        )
        for row in systems
    ]


def _system_name(comp: Competition, team: Team, name: str) -> str:
    """The spelling that the team first used."""
    name = display_name(name, "a system")
    if "/" in name or "@" in name:
        raise InputError(f"a system's name cannot hold '/' or '@': {name!r}")
    rows = comp.db.all("SELECT DISTINCT name FROM systems WHERE team_id = ?", team.id)
    return next((row["name"] for row in rows if folded(row["name"]) == folded(name)), name)


def _slots(team: Team, name: str, request: EntryRequest) -> list[Slot]:
    place = name if request.baseline else ""
    return [(team.id, board, place) for board in dict.fromkeys(request.boards)]


def _check_entries(
    comp: Competition,
    actor: Actor,
    team: Team,
    name: str,
    request: EntryRequest,
    declaration: Declaration,
    at: float | None,
) -> None:
    if request.baseline:
        require_organizer(actor, "enter a baseline")
    if not request.boards:
        raise InputError("name at least one board")
    required_text(request.command, "the command")
    for slot in _slots(team, name, request):
        board = comp.config.board(slot[1])
        check_may_change(comp, team, slot, at)
        check_declaration(comp, board, declaration)


def _add_entries(
    comp: Competition,
    actor: Actor,
    team: Team,
    system_id: int,
    name: str,
    label: str,
    request: EntryRequest,
    declaration: Declaration,
) -> None:
    for slot in _slots(team, name, request):
        entry_id = comp.db.insert(
            "entries",
            system_id=system_id,
            board=slot[1],
            slot=slot[2],
            command=request.command.replace("\r\n", "\n").strip(),
            declaration=_json(declaration),
            created=time.time(),
        )
        note_new_entry(comp, slot, entry_id)
        audit.record(comp, actor, "entered", f"{label} on {slot[1]}")


def _submitted(
    comp: Competition, actor: Actor, label: str, request: EntryRequest, warnings: list[str]
) -> Submitted:
    system = _view(comp, actor, label)
    team = find_team(comp, actor, system.team)
    finals, newest = finals_by_slot(comp, team.id), entries_by_slot(comp, team.id)
    for slot in _slots(team, system.name, request):
        final = finals[slot]
        if final.reason in ("fixed", "named") and final.entry != newest[slot][-1]:
            warnings.append(
                f"the final on {slot[1]} stays {final.entry.label}: it is {final.reason}"
            )
    if "$" not in request.command and _EMPTIED.search(request.command):
        warnings.append(
            "the command looks as if your shell replaced its variables with nothing; "
            "put it in single quotes"
        )
    return Submitted(system, warnings)


def _view(comp: Competition, actor: Actor, label: str) -> SystemView:
    team = label.rpartition("/")[0]
    return next(view for view in list_systems(comp, actor, team) if view.label == label)


def _json(declaration: Declaration) -> str:
    return msgspec.json.encode(declaration).decode()
