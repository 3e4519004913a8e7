"""The tables of closed boards, and of the basis that each board's scores have."""

import time

from msgspec import Struct
from msgspec.structs import astuple

from blindrun.storage.database import Database


class ClosedBoard(Struct, frozen=True, kw_only=True):
    """A release closes every board of the same hidden data, and pins what ranks a released one.

    That is `dataset_id` or, for a mean, `mean_of`, which has each blind set's id by its name.
    `merits` has each entry's id and its score as first released, negated if lower is better.
    One whose result was still to come has None, and one that was released with no rank is absent.
    """

    board: str
    released: bool
    released_at: float | None
    dataset_id: int | None
    mean_of: dict[str, int] | None
    merits: tuple[tuple[int, float | None], ...] | None

    def pins(self, dataset_id: int) -> bool:
        return dataset_id == self.dataset_id or dataset_id in (self.mean_of or {}).values()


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


def mark_released(db: Database, board: str, blind: dict[str, int], *, mean: bool) -> None:
    """The first release that has blind sets pins them. A later one replaces a removed set."""
    db.change(
        "UPDATE closed_boards SET released = 1, released_at = coalesce(released_at, ?)"
        " WHERE board = ?",
        *(time.time(), board),
    )
    closed = closed_boards(db)[board]
    if not blind or closed.mean_of or any(map(closed.pins, blind.values())):
        return
    pins = (None, blind) if mean else (*blind.values(), None)
    db.change("UPDATE closed_boards SET dataset_id = ?, mean_of = ? WHERE board = ?", *pins, board)


def set_merits(db: Database, board: str, merits: dict[int, float | None]) -> None:
    db.change("UPDATE closed_boards SET merits = ? WHERE board = ?", tuple(merits.items()), board)


def shown_basis(db: Database, board: str, dataset_id: int, task: str) -> Basis | None:
    found = db.select(Basis, "bases", "1", board=board, dataset_id=dataset_id, task=task)
    return next(iter(found), None)


def set_basis(db: Database, board: str, dataset_id: int, task: str, basis: Basis) -> None:
    values = (board, dataset_id, task, *astuple(basis))
    db.change("INSERT OR REPLACE INTO bases VALUES (?, ?, ?, ?, ?, ?, ?, ?)", *values)
