"""The tables of closed boards, and of the basis that each board's scores have."""

import time

from msgspec import Struct
from msgspec.structs import astuple

from blindrun.storage.database import Database


class ClosedBoard(Struct, frozen=True, kw_only=True):
    """A release closes every board of the same hidden data, and pins a released one's blind set."""

    board: str
    released: bool
    released_at: float | None
    dataset_id: int | None


class Basis(Struct, frozen=True):
    """Only scores on one basis compare."""

    input_digest: str | None
    gold_digest: str | None
    metric: str | None
    lenient: bool | None
    scorer_version: str | None


def closed_boards(db: Database) -> dict[str, ClosedBoard]:
    return {one.board: one for one in db.select(ClosedBoard, "closed_boards", "board")}


def mark_closed(db: Database, board: str) -> None:
    db.change("INSERT OR IGNORE INTO closed_boards (board, released) VALUES (?, 0)", board)


def mark_released(db: Database, board: str, dataset_id: int | None) -> None:
    db.change(
        "UPDATE closed_boards SET released = 1, released_at = coalesce(released_at, ?),"
        " dataset_id = coalesce(dataset_id, ?) WHERE board = ?",
        *(time.time(), dataset_id, board),
    )


def shown_basis(db: Database, board: str, dataset_id: int, task: str) -> Basis | None:
    found = db.select(Basis, "bases", "1", board=board, dataset_id=dataset_id, task=task)
    return next(iter(found), None)


def set_basis(db: Database, board: str, dataset_id: int, task: str, basis: Basis) -> None:
    values = (board, dataset_id, task, *astuple(basis))
    db.change("INSERT OR REPLACE INTO bases VALUES (?, ?, ?, ?, ?, ?, ?, ?)", *values)
