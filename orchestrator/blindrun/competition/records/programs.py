"""The table of frozen scoring programs."""

import time

from msgspec import Struct

from blindrun.environments.lock import Lock
from blindrun.storage.database import Database


class FrozenProgram(Struct, frozen=True, kw_only=True):
    """`digest` is its folder's. `adopted` is None until it first comes into force."""

    id: int
    task: str
    digest: str
    command: str
    recipe_key: str | None
    lock: Lock | None
    environment_digest: str | None
    adopted: float | None


def find_programs(db: Database, **equal: object) -> list[FrozenProgram]:
    return db.select(FrozenProgram, "programs", "id", **equal)


def program_in_force(db: Database, task: str) -> FrozenProgram | None:
    latest = "SELECT * FROM programs WHERE task = ? AND adopted ORDER BY adopted DESC LIMIT 1"
    return next(iter(db.records(FrozenProgram, latest, task)), None)


def insert_program(db: Database, **columns: object) -> int:
    return db.insert("programs", **columns)


def change_program(db: Database, program_id: int, **columns: object) -> None:
    db.update("programs", program_id, **columns)


def mark_adopted(db: Database, program_id: int) -> None:
    """Later than every other, even if the clock has been set back."""
    last = db.value("SELECT max(adopted) FROM programs") or 0
    change_program(db, program_id, adopted=max(time.time(), last + 1e-3))


def scored_keys(db: Database, task: str) -> set[str]:
    """Those under which a run of the task now has a valid score."""
    keys = "SELECT DISTINCT metric FROM run_details WHERE task = ? AND value NOT NULL"
    return {key for (key,) in db.all(keys, task)}
