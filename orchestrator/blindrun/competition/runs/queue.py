"""The queue. The run table holds the truth: a claim is atomic, and one attempt gives the result."""

import time
from collections import Counter
from pathlib import Path
from threading import Event

from msgspec.structs import replace

from blindrun.backends.interface import Outcome, Stopped
from blindrun.competition.data.datasets import corpus_of, dataset_by_id, gold_folder
from blindrun.competition.data.inputs import current_input, input_folder
from blindrun.competition.data.resources import resources_for
from blindrun.competition.data.scorers import scoring_task
from blindrun.competition.folder import Competition
from blindrun.competition.mail.letters import mail_failed_run
from blindrun.competition.records.attempts import (
    change_attempt,
    find_attempts,
    insert_attempt,
    latest_attempt_by_team,
    open_attempt,
)
from blindrun.competition.records.programs import program_in_force
from blindrun.competition.records.resources import resources_digest
from blindrun.competition.records.runs import (
    Run,
    change_if_queued,
    change_run,
    end_runs_awaiting,
    find_runs,
    unfinished_runs,
)
from blindrun.competition.records.systems import system_label
from blindrun.competition.runs.backend_checks import must_isolate
from blindrun.competition.runs.basis import advance_basis
from blindrun.competition.runs.scoring import current_terms, record_score, score_run
from blindrun.competition.runs.training import MODEL_VARIABLE, mounts_of
from blindrun.competition.submissions.parameters import count_parameters, why_too_large
from blindrun.jobs.assignment import Assignment, AttemptStatus, fault
from blindrun.storage.store import Staged, stage

ATTEMPTS = 3
_RETRY_AFTER = 1.0
_RECHECK_OBSTACLE_AFTER = 10.0


def fair_order(comp: Competition, *, dev_only: bool = False) -> list[Run]:
    """Queued runs in turn: one of each team's before anyone's next, longest unserved team first.

    `dev_only` is the order shown to teams, which must not move with the hidden runs.
    """
    unfinished = [run for run in unfinished_runs(comp.db) if not (dev_only and run.hidden)]
    last_served = latest_attempt_by_team(comp.db, dev_only=dev_only)
    ahead = Counter(run.team_id for run in unfinished if run.state == "running")
    in_training = {run.id for run in unfinished if run.training}
    turns = []
    for run in unfinished:
        if run.state == "queued" and run.training_id not in in_training:
            turns.append(((ahead[run.team_id], last_served.get(run.team_id, 0)), run))
            ahead[run.team_id] += 1
    return [run for _, run in sorted(turns, key=lambda turn: turn[0])]


def ready_runs(comp: Competition) -> list[Run]:
    return [run for run in fair_order(comp) if run.not_before <= time.time()]


def set_obstacle(comp: Competition, run_id: int, obstacle: str | None) -> None:
    """Say why a queued run cannot start, or that it now can."""
    not_before = time.time() + _RECHECK_OBSTACLE_AFTER if obstacle else 0
    change_if_queued(comp.db, run_id, obstacle=obstacle, not_before=not_before)


def host_is_busy(comp: Competition, run: Run) -> bool:
    return bool(run.host and find_runs(comp.db, state="running", host=run.host))


def check_objects(comp: Competition, run: Run) -> None:
    """Raise Damaged unless all that the run needs is whole, so that it waits and does not fail."""
    dataset = dataset_by_id(comp, run.dataset_id)
    comp.store.checked(
        run.system_digest, f"the system {system_label(run.team, run.system, run.version)}"
    )
    for mount in mounts_of(comp, run):
        comp.store.checked(mount.digest, f"the folder {mount.name} of run {run.id}")
    gold_folder(comp, dataset)
    if program := program_in_force(comp.db, run.task):
        for digest in filter(None, (program.digest, program.environment_digest)):
            comp.store.checked(digest, f"the scoring program of {run.task}")
    input_folder(comp, dataset, run.task, run.board)
    if resources := resources_digest(comp.db, dataset.language):
        comp.store.checked(resources, f"a resource for {dataset.language}")


def claim(
    comp: Competition, run: Run, job_id: str, *, isolated: bool, worker_id: int | None = None
) -> Assignment | None:
    """Start an attempt, unless the run was taken, cancelled or changed since `run` was read."""
    dataset = dataset_by_id(comp, run.dataset_id)
    given = current_input(comp, dataset, run.task, run.board)
    board = comp.config.boards.get(run.board)
    corpus = corpus_of(dataset, board)
    language = run.training.language if run.training else dataset.language
    resources, mounts = resources_for(comp, run.team_id, language), mounts_of(comp, run)
    if run.training_id and all(mount.variable != MODEL_VARIABLE for mount in mounts):
        return None
    with comp.db.transaction():
        now = find_runs(comp.db, id=run.id, state="queued", backend=run.backend)
        if not now or now[0].limits != run.limits or host_is_busy(comp, run):
            return None
        change_run(comp.db, run.id, state="running", obstacle=None)
        insert_attempt(
            comp.db,
            run_id=run.id,
            job_id=job_id,
            worker_id=worker_id,
            input_id=given.id,
            resources_digest=resources.digest,
            licences=resources.licences,
            mounts=mounts,
            isolated=isolated,
        )
    return Assignment(
        run_id=run.id,
        job_id=job_id,
        backend=run.backend,
        kind=run.kind,
        system=run.system_digest,
        command=run.training.command if run.training else run.command,
        input=given.digest,
        resources=resources.digest,
        task=run.task,
        language=language,
        output_names=output_names_of(comp, run),
        limits=run.limits,
        hidden=dataset.hidden,
        must_isolate=must_isolate(comp, run.allow_unisolated),
        mounts=mounts,
        variables={"corpus": corpus} if corpus and not run.training else {},
        output_variable=MODEL_VARIABLE if run.training else "outputDir",
    )


def output_names_of(comp: Competition, run: Run) -> tuple[str, ...]:
    """A training job has none: its whole output folder is the model."""
    if run.training:
        return ()
    return comp.config.task(run.task).output_names_for(dataset_by_id(comp, run.dataset_id).corpus)


def should_go_on(comp: Competition, job_id: str) -> bool:
    attempt = open_attempt(comp.db, job_id)
    return attempt is not None and not attempt.cancelling


def end_attempt(
    comp: Competition,
    job_id: str,
    status: AttemptStatus,
    outcome: Outcome,
    *,
    output: Path | None = None,
    log: Path | None = None,
    stop: Event | None = None,
) -> bool:
    """Record how an attempt ended. False, and no change, if it no longer holds its run.

    `output` and `log` lie on the store's file system, and are moved into the store. `stop` ends a
    scoring program.
    """
    attempt = open_attempt(comp.db, job_id)
    if attempt is None:
        return False
    kept_log = stage(log) if log and log.is_file() else None
    if status != "finished" or outcome.verdict != "ok" or attempt.cancelling:
        with comp.storing(kept_log):
            closed = _close(comp, job_id, status, outcome, None, kept_log)
            advance_basis(comp, attempt.run_id)
        return closed
    assert output, "an ok outcome has an output"
    [run] = find_runs(comp.db, id=attempt.run_id)
    if run.training:
        size = count_parameters(output)
        if excess := why_too_large(comp.config.boards.get(run.board), size):
            failure = replace(outcome, verdict="output_limit", detail=excess)
            return end_attempt(comp, job_id, status, failure, log=log)
        model = comp.store.stage_pooled(output)
        with comp.storing(model, kept_log):
            change_run(comp.db, run.id, parameters=size)
            return _close(comp, job_id, status, outcome, model, kept_log)
    kept_output = stage(output)
    with comp.store.staging.temporary() as scratch:
        terms = current_terms(comp, run, attempt.input_id)
        try:
            task = scoring_task(comp, run.task, stop=stop)
            score = score_run(comp, task, terms, output, outcome.output_name, scratch)
        except Stopped:
            return end_attempt(comp, job_id, "interrupted", fault("scoring was stopped"), log=log)
        except OSError:
            raise
        except Exception as error:  # A task's bug must end as our fault, not hang the run.
            failure = fault(f"scoring failed: {type(error).__name__}: {error}")
            return end_attempt(comp, job_id, "fault", failure, log=log)
        with comp.storing(kept_output, kept_log, score.answers):
            wanted = should_go_on(comp, job_id)
            closed = _close(comp, job_id, status, outcome, kept_output, kept_log)
            if wanted:
                record_score(comp, run.id, score)
                mail_failed_run(comp, run.id)
                advance_basis(comp, run.id)
    return closed


def _close(
    comp: Competition,
    job_id: str,
    status: AttemptStatus,
    outcome: Outcome,
    output: Staged | None,
    log: Staged | None,
) -> bool:
    attempt = open_attempt(comp.db, job_id)
    if attempt is None:
        return False
    run_id = attempt.run_id
    change_attempt(
        comp.db,
        attempt.id,
        ended=time.time(),
        ending="cancelled" if attempt.cancelling else status,
        outcome=outcome,
        output_digest=output.digest if output else None,
        log_digest=log.digest if log else None,
    )
    faults = find_attempts(comp.db, run_id=run_id, ending="fault")
    if attempt.cancelling:
        change_run(comp.db, run_id, state="cancelled")
    elif status == "finished" or len(faults) >= ATTEMPTS:
        change_run(comp.db, run_id, state="finished", verdict=outcome.verdict)
    else:
        delay = _RETRY_AFTER if status == "fault" else 0
        change_run(comp.db, run_id, state="queued", not_before=time.time() + delay)
    end_runs_awaiting(comp.db, run_id)
    mail_failed_run(comp, run_id)
    return True
