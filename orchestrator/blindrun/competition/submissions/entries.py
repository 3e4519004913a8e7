"""Looking up systems and their entries."""

import re
from collections import defaultdict

import msgspec
from msgspec import Struct

from blindrun.backends.interface import SystemKind
from blindrun.competition.access import Actor, NotFound, require_member
from blindrun.competition.folder import Competition
from blindrun.competition.names import folded
from blindrun.competition.submissions.declarations import Declaration
from blindrun.storage.database import Row
from blindscore.problems import InputError, did_you_mean

Slot = tuple[int, str, str]
"""A place on a board: the team's id, the board, and '' or a baseline's name."""


class Entry(Struct, frozen=True, kw_only=True):
    """A system on a board, with a command."""

    id: int
    system_id: int
    team_id: int
    team: str
    disqualified: str | None
    system: str
    version: int
    kind: SystemKind
    system_digest: str
    frozen: bool
    board: str
    slot: Slot
    command: str
    declaration: Declaration

    @property
    def baseline(self) -> bool:
        return bool(self.slot[2])

    @property
    def label(self) -> str:
        return system_label(self.team, self.system, self.version)


def system_label(team: str, name: str, version: int) -> str:
    return f"{team}/{name}@{version}"


def entries_by_slot(
    comp: Competition, team_id: int | None = None, board: str | None = None
) -> dict[Slot, list[Entry]]:
    """Oldest first in each slot."""
    rows = comp.db.all(
        "SELECT * FROM entry_details WHERE (? IS NULL OR team_id = ?) AND (? IS NULL OR board = ?)"
        " ORDER BY id",
        *(team_id, team_id, board, board),
    )
    slots: dict[Slot, list[Entry]] = defaultdict(list)
    for entry in map(_entry, rows):
        slots[entry.slot].append(entry)
    return dict(slots)


def visible_systems(comp: Competition, actor: Actor) -> list[Row]:
    require_member(actor)
    return comp.db.all(
        "SELECT systems.*, teams.name AS team FROM systems JOIN teams ON teams.id = team_id"
        " WHERE ? OR team_id = ? ORDER BY teams.folded, systems.name, version",
        *(actor.is_organizer, actor.team_id),
    )


def find_system(comp: Competition, actor: Actor, label: str, team: str | None = None) -> Row:
    """`team/name@version`. The team may be left out where that is clear, and the latest version."""
    owner, _, rest = label.rpartition("/")
    match = re.fullmatch(r"(.*?)(?:@v?([0-9]{1,9}))?", rest, re.DOTALL)
    assert match
    systems = visible_systems(comp, actor)
    found = [
        row
        for row in systems
        if folded(row["name"]) == folded(match[1])
        and all(folded(row["team"]) == folded(wanted) for wanted in (owner, team) if wanted)
        and (not match[2] or row["version"] == int(match[2]))
    ]
    if not found:
        labels = [system_label(row["team"], row["name"], row["version"]) for row in systems]
        hint = did_you_mean(label, labels) or "; `systems` lists them"
        raise NotFound(f"there is no system {label!r}{hint}")
    if len({row["team_id"] for row in found}) > 1:
        raise InputError(f"several teams have a system {label!r}; write TEAM/{rest}")
    return found[-1]


def _entry(row: Row) -> Entry:
    return Entry(
        id=row["id"],
        system_id=row["system_id"],
        team_id=row["team_id"],
        team=row["team"],
        disqualified=row["disqualified"],
        system=row["system"],
        version=row["version"],
        kind=row["kind"],
        system_digest=row["system_digest"],
        frozen=bool(row["frozen"]),
        board=row["board"],
        slot=(row["team_id"], row["board"], row["slot"]),
        command=row["command"],
        declaration=msgspec.json.decode(row["declaration"], type=Declaration),
    )
