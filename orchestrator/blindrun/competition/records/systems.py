"""The tables of systems, and of their entries on boards."""

import time
from datetime import datetime
from pathlib import Path
from typing import NamedTuple

from msgspec import Struct, field, json

from blindrun.backends.interface import Mount, SystemKind
from blindrun.environments.lock import Lock
from blindrun.jobs.system_file import SystemFile
from blindrun.storage.database import Database
from blindrun.storage.folders import BLOCK

_SYSTEMS = """(
    SELECT systems.*, teams.name AS team, folded FROM systems JOIN teams ON teams.id = team_id
)"""
_ENTRIES = """(
    SELECT *, (SELECT affiliation FROM teams WHERE id = team_id) AS affiliation FROM entry_details
    WHERE system_id NOT IN (SELECT id FROM systems WHERE withdrawn IS NOT NULL)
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


class EntryRequest(Struct, frozen=True, kw_only=True):
    """Each item of `data` and `tools` is NAME or NAME=URL. With no command, it is the system's."""

    boards: tuple[str, ...]
    command: str = ""
    data: tuple[str, ...] = ()
    tools: tuple[str, ...] = ()
    baseline: bool = False
    share: bool = False
    description: str = ""
    paper: str = ""


class Slot(NamedTuple):
    """A place on a board. A team has one, and each baseline its own, named after its system."""

    team_id: int
    board: str
    baseline: str = ""


class Parameters(Struct, frozen=True):
    """A model's size. Unless `counted` from safetensors headers alone, it is its team's word."""

    number: int = 0
    counted: bool = False


class System(Struct, frozen=True, kw_only=True):
    """One version. `source` is the path on this machine that it was copied from, if any.

    `shared` means that its team lets a public archive hold it. An `imported` one came from one.
    """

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
    parameters: Parameters
    recipe_key: str | None
    mounts: tuple[Mount, ...]
    withdrawn: bool
    shared: bool
    imported: bool
    created: datetime

    @property
    def label(self) -> str:
        return system_label(self.team, self.name, self.version)


class Entry(Struct, frozen=True, kw_only=True):
    """A system on a board, with a command. A `late` one came after the board's release."""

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
    late: bool
    created: datetime
    affiliation: str
    description: str
    paper: str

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


def find_systems(db: Database, *, withdrawn_too: bool = False, **equal: object) -> list[System]:
    found = db.select(System, _SYSTEMS, "folded, name, version", **equal)
    return [system for system in found if withdrawn_too or not system.withdrawn]


def insert_system(db: Database, **columns: object) -> System:
    return find_systems(db, id=db.insert("systems", **columns))[0]


def change_system(db: Database, system_id: int, **columns: object) -> None:
    db.update("systems", system_id, **columns)


def lock_of(db: Database, system_id: int) -> Lock | None:
    """Read apart from its system, as it can list hundreds of packages."""
    stored = db.value("SELECT lock FROM systems WHERE id = ?", system_id)
    return json.decode(stored, type=Lock) if stored else None


def locked_systems(db: Database) -> set[int]:
    return {system_id for [system_id] in db.all("SELECT id FROM systems WHERE lock NOT NULL")}


def system_of_entry(db: Database, entry_id: int) -> System:
    system_id = db.value("SELECT system_id FROM entries WHERE id = ?", entry_id)
    return db.select(System, _SYSTEMS, "id", id=system_id)[0]


def mounts_of_entry(db: Database, entry_id: int) -> tuple[Mount, ...]:
    """The environment and models of its system."""
    return system_of_entry(db, entry_id).mounts


def find_entries(db: Database, **equal: object) -> list[Entry]:
    return db.select(Entry, _ENTRIES, "id", **equal)


def insert_entry(db: Database, system_id: int, slot: Slot, **columns: object) -> int:
    place = {"board": slot.board, "slot": slot.baseline}
    return db.insert("entries", system_id=system_id, created=time.time(), **place, **columns)


def change_entry(db: Database, entry_id: int, **columns: object) -> None:
    db.update("entries", entry_id, **columns)


def entry_size(command: str, declaration: Declaration) -> int:
    """About what an entry adds to the database. The block is for its row, indexes and audit."""
    return BLOCK + len(command.encode(errors="replace")) + len(json.encode(declaration))
