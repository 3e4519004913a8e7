"""The table of attempts: each try at a run. One that has ended never changes."""

import json
import time

from msgspec import Struct, field

from blindrun.backends.interface import Mount, Outcome
from blindrun.jobs.assignment import AttemptStatus
from blindrun.storage.database import Database

_ATTEMPTS = """(
    SELECT attempts.*, ended IS NULL AS open, cancelling, inputs.digest AS input_digest,
        tokens.name AS worker
    FROM attempts JOIN runs ON runs.id = run_id JOIN inputs ON inputs.id = input_id
    LEFT JOIN tokens ON tokens.id = worker_id
)"""


class Attempt(Struct, frozen=True, kw_only=True):
    """`worker_id` is None on the competition's own machine. `cancelling` is its run's."""

    id: int
    run_id: int
    job_id: str
    worker_id: int | None
    worker: str | None
    input_id: int
    input_digest: str
    resources_digest: str | None
    mounts: tuple[Mount, ...]
    licences: tuple[str, ...]
    isolated: bool
    cancelling: bool
    started: float
    heartbeat: float
    ended: float | None
    status: AttemptStatus | None = field(name="ending")
    outcome: Outcome | None
    output_digest: str | None
    log_digest: str | None


def find_attempts(db: Database, **equal: object) -> list[Attempt]:
    return db.select(Attempt, _ATTEMPTS, "id", **equal)


def attempts_by_id(db: Database, ids: list[int | None]) -> dict[int | None, Attempt]:
    query = f"SELECT * FROM {_ATTEMPTS} WHERE id IN (SELECT value FROM json_each(?))"
    return {attempt.id: attempt for attempt in db.records(Attempt, query, json.dumps(ids))}


def open_attempt(db: Database, job_id: str) -> Attempt | None:
    """The job's attempt, if it still holds its run."""
    return next(iter(find_attempts(db, job_id=job_id, open=True)), None)


def latest_results_of(db: Database, worker_id: int, most: int) -> list[Attempt]:
    ended = "worker_id = ? AND ending IN ('fault', 'finished')"
    query = f"SELECT * FROM {_ATTEMPTS} WHERE {ended} ORDER BY id DESC LIMIT ?"
    return db.records(Attempt, query, worker_id, most)


def latest_attempt_by_team(db: Database, *, dev_only: bool) -> dict[int, int]:
    rows = db.all(
        "SELECT team_id, max(attempts.id) FROM attempts JOIN runs ON runs.id = run_id"
        " JOIN datasets ON datasets.id = dataset_id JOIN entries ON entries.id = entry_id"
        " JOIN systems ON systems.id = system_id"
        " WHERE role IN ('train', 'dev') OR NOT ? GROUP BY team_id",
        dev_only,
    )
    return dict(map(tuple, rows))


def insert_attempt(db: Database, **columns: object) -> None:
    db.insert("attempts", started=time.time(), heartbeat=time.time(), **columns)


def change_attempt(db: Database, attempt_id: int, **columns: object) -> None:
    db.update("attempts", attempt_id, **columns)
