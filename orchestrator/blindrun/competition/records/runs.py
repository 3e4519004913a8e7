"""The table of runs."""

import time
from typing import Literal

from msgspec import Struct, field

from blindrun.backends.interface import Limits, Mount, SystemKind, Verdict
from blindrun.competition.records.boards import Basis
from blindrun.competition.records.datasets import HIDDEN_ROLES, DatasetRole
from blindrun.competition.records.systems import Parameters, Slot
from blindrun.storage.database import Database

RunState = Literal["queued", "running", "finished", "cancelled"]
Payer = Literal["quota", "grant"]


class Training(Struct, frozen=True, kw_only=True):
    """What a training job is given. Its model is stale once `key` is not the current one."""

    key: str
    command: str
    language: str
    dataset_ids: tuple[int, ...]
    mounts: tuple[Mount, ...]
    max_parameters: int | None = None


class Run(Struct, frozen=True, kw_only=True):
    """An entry on a dataset. From `attempt_id` on, it tells of its latest attempt and score.

    `limits` are those that it was queued with, which may differ from its board's. A training job
    is a run with `training`, whose output is the model of the runs that name it in `training_id`.
    """

    id: int
    entry_id: int
    team_id: int
    team: str
    system: str
    version: int
    kind: SystemKind
    system_digest: str
    host: str | None
    board: str
    baseline_name: str = field(name="slot")
    command: str
    dataset_id: int
    dataset: str
    role: DatasetRole
    language: str
    task: str
    backend: str
    limits: Limits
    allow_unisolated: bool
    charged_to: Payer | None
    created: float
    state: RunState
    verdict: Verdict | None
    obstacle: str | None
    not_before: float
    cancelling: bool
    disclosed: Literal["status", "score"] | None
    superseded: str | None
    note: str | None
    training: Training | None
    training_id: int | None
    batch_id: int | None
    parameters: Parameters | None
    late: bool
    changes_at_release: tuple[str, ...] | None
    attempt_id: int | None
    job_id: str | None
    input_digest: str | None
    output_digest: str | None
    log_digest: str | None
    score_id: int | None = field(name="judgement_id")
    gold_digest: str | None
    metric: str | None
    lenient: bool | None
    scorer_version: str | None
    value: float | None

    @property
    def hidden(self) -> bool:
        return self.role in HIDDEN_ROLES

    @property
    def unfinished(self) -> bool:
        return self.state in ("queued", "running")

    @property
    def never_started(self) -> bool:
        return self.state == "cancelled" and self.attempt_id is None

    def made_from(self, input_digest: str | None) -> bool:
        """One that ended with its failed training had no input, and fails on any."""
        return self.input_digest in (input_digest, None)

    @property
    def basis(self) -> Basis:
        return Basis(
            self.input_digest, self.gold_digest, self.metric, self.lenient, self.scorer_version
        )

    @property
    def slot(self) -> Slot:
        return Slot(self.team_id, self.board, self.baseline_name)


def find_runs(db: Database, **equal: object) -> list[Run]:
    return db.select(Run, "run_details", "id", **equal)


def unfinished_runs(db: Database) -> list[Run]:
    return db.select(Run, "(SELECT * FROM run_details WHERE state IN ('queued', 'running'))", "id")


def trainings_of(db: Database, entry_id: int, task: str) -> list[Run]:
    """The training jobs of this entry's system, through whichever of its entries."""
    entries = (
        "SELECT id FROM entries WHERE system_id = (SELECT system_id FROM entries WHERE id = ?)"
    )
    own = f"entry_id IN ({entries}) AND task = ? AND training IS NOT NULL"
    return db.records(Run, f"SELECT * FROM run_details WHERE {own} ORDER BY id", entry_id, task)


def training_behind(db: Database, run: Run) -> Run | None:
    return find_runs(db, id=run.training_id)[0] if run.training_id else None


def training_jobs_given(db: Database, dataset_id: int) -> list[Run]:
    jobs = find_runs(db, role="train")
    return [job for job in jobs if job.training and dataset_id in job.training.dataset_ids]


def end_runs_awaiting(db: Database, run_id: int) -> None:
    """A training job that made no model takes the runs that wait for it along."""
    [job] = find_runs(db, id=run_id)
    if job.training and not job.unfinished and job.verdict != "ok":
        for run in find_runs(db, training_id=run_id, state="queued"):
            change_run(db, run.id, state=job.state, verdict=job.verdict)


def dev_sets_passed(db: Database) -> dict[int, set[int]]:
    """By entry, the dev sets on which it has an ok run."""
    passed: dict[int, set[int]] = {}
    for entry_id, dataset_id in db.all(
        "SELECT entry_id, dataset_id FROM runs JOIN datasets ON datasets.id = dataset_id"
        " WHERE role = 'dev' AND verdict = 'ok'"
    ):
        passed.setdefault(entry_id, set()).add(dataset_id)
    return passed


def entry_of_each_run(db: Database) -> dict[int, int]:
    return dict(map(tuple, db.all("SELECT id, entry_id FROM runs")))


def insert_run(db: Database, **columns: object) -> int:
    return db.insert("runs", created=time.time(), **columns)


def change_run(db: Database, run_id: int, **columns: object) -> None:
    db.update("runs", run_id, **columns)


def change_if_queued(db: Database, run_id: int, **columns: object) -> None:
    with db.transaction():
        if find_runs(db, id=run_id, state="queued"):
            change_run(db, run_id, **columns)
