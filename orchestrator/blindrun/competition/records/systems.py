"""The tables of systems, and of their entries on boards."""

import time
from datetime import datetime
from pathlib import Path
from typing import NamedTuple

from msgspec import Struct, field, json

from blindrun.backends.interface import Mount, SystemKind
from blindrun.jobs.system_file import SystemFile
from blindrun.storage.database import Database
from blindrun.storage.folders import BLOCK

_SYSTEMS = """(
    SELECT systems.*, teams.name AS team, folded FROM systems JOIN teams ON teams.id = team_id
)"""


class Used(Struct, frozen=True):
    """`url` is where anyone can get it, which is what makes it public."""

    name: str
    url: str | None = None

    def __str__(self) -> str:
        return f"{self.name} ({self.url})" if self.url and self.url != self.name else self.name


class Declaration(Struct, frozen=True):
    data: tuple[Used, ...] = ()
    tools: tuple[Used, ...] = ()


class Slot(NamedTuple):
    """A place on a board. A team has one, and each baseline its own, named after its system."""

    team_id: int
    board: str
    baseline: str = ""


class System(Struct, frozen=True, kw_only=True):
    """One version. `source` is the path on this machine that it was copied from, if any."""

    id: int
    team_id: int
    team: str
    name: str
    version: int
    kind: SystemKind
    digest: str
    size: int
    frozen: bool
    source: Path | None
    declaration: Declaration
    description: SystemFile
    mounts: tuple[Mount, ...]
    created: datetime

    @property
    def label(self) -> str:
        return system_label(self.team, self.name, self.version)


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
    baseline_name: str = field(name="slot")
    command: str
    declaration: Declaration

    @property
    def baseline(self) -> bool:
        return bool(self.baseline_name)

    @property
    def slot(self) -> Slot:
        return Slot(self.team_id, self.board, self.baseline_name)

    @property
    def label(self) -> str:
        return system_label(self.team, self.system, self.version)


def system_label(team: str, name: str, version: int) -> str:
    return f"{team}/{name}@{version}"


def find_systems(db: Database, **equal: object) -> list[System]:
    return db.select(System, _SYSTEMS, "folded, name, version", **equal)


def mounts_of_entry(db: Database, entry_id: int) -> tuple[Mount, ...]:
    """The environment and models of its system."""
    system_id = db.value("SELECT system_id FROM entries WHERE id = ?", entry_id)
    return db.select(System, _SYSTEMS, "id", id=system_id)[0].mounts


def find_entries(db: Database, **equal: object) -> list[Entry]:
    return db.select(Entry, "entry_details", "id", **equal)


def insert_entry(db: Database, system_id: int, slot: Slot, **columns: object) -> int:
    place = {"board": slot.board, "slot": slot.baseline}
    return db.insert("entries", system_id=system_id, created=time.time(), **place, **columns)


def entry_size(command: str, declaration: Declaration) -> int:
    """About what an entry adds to the database. The block is for its row, indexes and audit."""
    return BLOCK + len(command.encode(errors="replace")) + len(json.encode(declaration))


def storage_used(db: Database, team_id: int) -> int:
    """A team's distinct systems on disk, and its entries as `entry_size` counts them."""
    systems = db.value(
        "SELECT total(size) FROM"
        " (SELECT max(disk_size) AS size FROM systems WHERE team_id = ? GROUP BY digest)",
        team_id,
    )
    entries = db.value(
        "SELECT total(? + length(CAST(command || declaration AS BLOB)))"
        " FROM entry_details WHERE team_id = ?",
        *(BLOCK, team_id),
    )
    return int(systems + entries)
