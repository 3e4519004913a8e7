"""Training here: what its job is given, when one is needed, and when a model is stale."""

import hashlib
import time

from blindrun.backends.interface import Mount
from blindrun.competition import audit
from blindrun.competition.access import Actor, Refused
from blindrun.competition.config.settings import Board
from blindrun.competition.data.compositions import Part, composed
from blindrun.competition.data.datasets import all_datasets, why_unlicensed, why_withheld
from blindrun.competition.data.resources import resources_for
from blindrun.competition.folder import Competition
from blindrun.competition.records.datasets import Dataset, DatasetRole
from blindrun.competition.records.runs import (
    Run,
    Training,
    find_runs,
    insert_run,
    training_behind,
    trainings_of,
)
from blindrun.competition.records.systems import Entry, mounts_of_entry, system_of_entry
from blindrun.jobs.training import MODEL_VARIABLE as MODEL_VARIABLE
from blindrun.jobs.training import data_mount, model_mount, subfolders

_DAY = 24 * 3600


def training_sets(comp: Competition, board: Board) -> list[Dataset]:
    return [one for one in all_datasets(comp) if one.role == "train" and one.fits(board)]


def training_key(comp: Competition, team_id: int, board: Board) -> str:
    """A digest of the training sets and resources that a job would be given now."""
    given = [one.digest for one in training_sets(comp, board)]
    given.append(resources_for(comp, team_id, board.language).digest or "")
    return hashlib.sha256(" ".join(given).encode()).hexdigest()


def why_untrainable(comp: Competition, entry: Entry) -> str | None:
    if not system_of_entry(comp.db, entry.id).description.train:
        return None
    board = comp.config.board(entry.board)
    if not (sets := training_sets(comp, board)):
        untrained = ", or the team can submit with --train ''" * (board.training != "required")
        return (
            f"it has a train command, but no training set fits {board.name}; the organizer can add "
            f"one with --role train --task {board.task}{untrained}"
        )
    return why_unlicensed(comp, entry.team_id, (one.licence for one in sets))


def newest_model(comp: Competition, entry: Entry, role: DatasetRole) -> int:
    """Its job, or 0. Rankings prefer it, so a run with an older model might never be shown.

    Verdicts play no part: a team sees its training jobs, and would learn how a hidden run ended.
    """
    runs = find_runs(comp.db, entry_id=entry.id, role=role)
    return max((run.training_id or 0 for run in runs if not run.never_started), default=0)


def blind_model(comp: Competition, entry: Entry) -> int | None:
    """The job of the newest model that its blind runs have used, whatever it was trained on."""
    runs = find_runs(comp.db, entry_id=entry.id, role="blind")
    used = {run.training_id for run in runs if not run.never_started}
    return max((job.id for job in _usable_jobs(comp, entry) if job.id in used), default=None)


def _usable_jobs(comp: Competition, entry: Entry) -> list[Run]:
    return [
        job
        for job in trainings_of(comp.db, entry.id, comp.config.board(entry.board).task)
        if job.verdict == "ok" or (job.unfinished and not job.cancelling)
        if not job.superseded
    ]


def training_for(
    comp: Competition,
    actor: Actor,
    entry: Entry,
    role: DatasetRole,
    *,
    backend: str,
    allow_unisolated: bool,
) -> int | None:
    """The job whose model this entry's next run uses. One is queued if none has made that model."""
    command = system_of_entry(comp.db, entry.id).description.train
    if not command:
        return None
    board = comp.config.board(entry.board)
    key, newest = training_key(comp, entry.team_id, board), newest_model(comp, entry, role)
    fitting = [
        job.id
        for job in _usable_jobs(comp, entry)
        if job.training and job.id >= newest
        if (job.training.key, job.training.max_parameters) == (key, board.max_parameters)
    ]
    if fitting:
        return newest if newest in fitting else fitting[-1]
    if not actor.is_organizer and trainings_left(comp, entry.team_id) == 0:
        raise Refused(
            f"this would pass your quota of {comp.config.training.jobs_per_day} training jobs a "
            "day, so nothing was queued. The organizer can start it for you"
        )
    train = training_sets(comp, board)
    # The team reads the job's log and model, so it gets only the dev labels that the team may have.
    dev = [one for one in all_datasets(comp) if one.role == "dev" and one.fits(board)]
    dev = [one for one in dev if not why_withheld(comp, entry.team_id, one)]
    job_id = insert_run(
        comp.db,
        entry_id=entry.id,
        dataset_id=train[0].id,
        task=board.task,
        backend=backend,
        limits=comp.config.training.limits,
        allow_unisolated=allow_unisolated,
        late=entry.late,
        charged_to=None if actor.is_organizer else "quota",
        training=Training(
            key=key,
            command=command,
            language=board.language,
            max_parameters=board.max_parameters,
            dataset_ids=tuple(one.id for one in (*train, *dev)),
            mounts=tuple(_mount(comp, sets) for sets in (train, dev) if sets),
        ),
    )
    audit.record(comp, actor, "trained", f"run {job_id}: {entry.label} for {board.task}")
    return job_id


def trainings_left(comp: Competition, team_id: int) -> int:
    used = sum(
        job.created > time.time() - _DAY
        and not job.never_started
        and job.verdict != "infrastructure_error"
        for job in find_runs(comp.db, team_id=team_id, role="train", charged_to="quota")
    )
    return max(0, comp.config.training.jobs_per_day - used)


def has_stale_model(comp: Competition, run: Run) -> bool:
    """Whether the training sets or resources have changed since its model was trained."""
    job = run if run.training else training_behind(comp.db, run)
    if job is None or job.training is None or not (board := comp.config.boards.get(run.board)):
        return False
    return job.training.key != training_key(comp, run.team_id, board)


def mounts_of(comp: Competition, run: Run) -> tuple[Mount, ...]:
    """Its system's environment and models, and then its training data or its trained model."""
    mounts = mounts_of_entry(comp.db, run.entry_id)
    if run.training:
        return (*mounts, *run.training.mounts)
    if (job := training_behind(comp.db, run)) and job.output_digest:
        return (*mounts, model_mount(job.output_digest))
    return mounts


def _mount(comp: Competition, sets: list[Dataset]) -> Mount:
    digest = sets[0].digest
    if names := subfolders([(one.name, one.corpus) for one in sets]):
        digest = composed(
            comp, {name: Part(one.digest) for name, one in zip(names, sets, strict=True)}
        )
    return data_mount(sets[0].role, digest)
