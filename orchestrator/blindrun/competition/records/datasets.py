"""The tables of datasets, their versions, and the inputs built from those."""

import time
from pathlib import Path
from typing import Literal

from msgspec import Struct, field

from blindrun.competition.config.settings import Board
from blindrun.storage.database import Database
from blindscore.task import IdKey
from blindscore.version import __version__

DatasetRole = Literal["train", "dev", "test", "blind"]
HIDDEN_ROLES = ("test", "blind")

_VERSIONS = """(
    SELECT datasets.*, v.id AS version_id, v.number, v.digest, v.source, v.contents, v.created,
        v.lacks,
        v.id = (SELECT max(id) FROM dataset_versions WHERE dataset_id = datasets.id) AS latest
    FROM datasets JOIN dataset_versions AS v ON dataset_id = datasets.id
)"""


class Dataset(Struct, frozen=True, kw_only=True):
    """A dataset as of one version. `secret` orders and renumbers its hidden input."""

    id: int
    name: str
    tasks: tuple[str, ...]
    language: str
    variant: str | None
    role: DatasetRole
    public: bool
    licence: str | None
    corpus: str | None
    grouping: tuple[tuple[str, str], ...]
    secret: bytes
    retired: bool
    version: int = field(name="number")
    version_id: int
    digest: str
    source: Path
    contents: str
    lacks: tuple[str, ...]
    created: float

    @property
    def hidden(self) -> bool:
        return self.role in HIDDEN_ROLES

    def fits(self, board: Board) -> bool:
        return self.is_meant_for(board) and not self.lacks_for(board)

    def lacks_for(self, board: Board) -> list[str]:
        """The board's input switches that this version cannot serve."""
        return [switch for switch in self.lacks if board.inputs.get(switch)]

    def is_meant_for(self, board: Board) -> bool:
        return (
            board.task in self.tasks
            and board.language in ("", self.language)
            and board.variant in (None, self.variant)
        )


class Input(Struct, frozen=True, kw_only=True):
    """What a system is given of one version of a dataset. `options` are its switches, as JSON."""

    id: int
    version_id: int
    task: str
    options: str
    digest: str
    id_key: dict[str, str]
    scorer_version: str


def find_versions(db: Database, **equal: object) -> list[Dataset]:
    return db.select(Dataset, _VERSIONS, "version_id", **equal)


def latest_versions(db: Database, **equal: object) -> list[Dataset]:
    return db.select(Dataset, _VERSIONS, "id", latest=True, **equal)


def insert_dataset(db: Database, **columns: object) -> int:
    return db.insert("datasets", **columns)


def insert_version(db: Database, **columns: object) -> int:
    return db.insert("dataset_versions", created=time.time(), **columns)


def change_dataset(db: Database, dataset_id: int, **columns: object) -> None:
    db.update("datasets", dataset_id, **columns)


def delete_dataset(db: Database, dataset_id: int) -> None:
    db.change("DELETE FROM datasets WHERE id = ?", dataset_id)


def find_inputs(db: Database, **equal: object) -> list[Input]:
    return db.select(Input, "inputs", "id", **equal)


def insert_input(
    db: Database, version_id: int, task: str, options: str, digest: str, key: IdKey
) -> None:
    db.change(
        "INSERT OR IGNORE INTO inputs (version_id, task, options, digest, id_key, scorer_version)"
        " VALUES (?, ?, ?, ?, ?, ?)",
        *(version_id, task, options, digest, dict(key), __version__),
    )
