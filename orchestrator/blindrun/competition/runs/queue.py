"""The queue. The run table holds the truth: a claim is atomic, and one attempt gives the result."""

import time
from collections import Counter
from pathlib import Path

import msgspec

from blindrun.backends.interface import Outcome
from blindrun.competition.data.datasets import dataset_by_id
from blindrun.competition.data.inputs import current_input
from blindrun.competition.data.resources import resources_digest
from blindrun.competition.folder import Competition
from blindrun.competition.run_limits import limits_of
from blindrun.competition.runs.backend_checks import must_isolate
from blindrun.competition.runs.scoring import current_terms, judge, record_judgement
from blindrun.jobs.assignment import Assignment, AttemptStatus, fault
from blindrun.storage.database import Row
from blindrun.storage.store import Staged, stage
from blindscore.registry import get_task

ATTEMPTS = 3
_RETRY_AFTER = 1.0
_RECHECK_OBSTACLE_AFTER = 10.0


def fair_order(comp: Competition, *, dev_only: bool = False) -> list[Row]:
    """Queued runs in turn: one of each team's before anyone's next, longest unserved team first.

    `dev_only` is the order shown to teams, which must not move with the hidden runs.
    """
    which = "role = 'dev'" if dev_only else "1"
    unfinished = comp.db.all(
        f"SELECT * FROM run_details WHERE state IN ('queued', 'running') AND {which} ORDER BY id"
    )
    served = comp.db.all(
        "SELECT team_id, max(attempts.id) FROM attempts JOIN runs ON runs.id = run_id"
        " JOIN datasets ON datasets.id = dataset_id JOIN entries ON entries.id = entry_id"
        f" JOIN systems ON systems.id = system_id WHERE {which} GROUP BY team_id"
    )
    last_served = {row[0]: row[1] for row in served}
    ahead = Counter(run["team_id"] for run in unfinished if run["state"] == "running")
    turns = []
    for run in unfinished:
        if run["state"] == "queued":
            turns.append(((ahead[run["team_id"]], last_served.get(run["team_id"], 0)), run))
            ahead[run["team_id"]] += 1
    return [run for _, run in sorted(turns, key=lambda turn: turn[0])]


def ready_runs(comp: Competition) -> list[Row]:
    return [run for run in fair_order(comp) if run["not_before"] <= time.time()]


def set_obstacle(comp: Competition, run_id: int, obstacle: str | None) -> None:
    """Say why a queued run cannot start, or that it now can."""
    comp.db.change(
        "UPDATE runs SET obstacle = ?, not_before = ? WHERE id = ? AND state = 'queued'",
        *(obstacle, time.time() + _RECHECK_OBSTACLE_AFTER if obstacle else 0, run_id),
    )


def host_is_busy(comp: Competition, run: Row) -> bool:
    busy = "SELECT 1 FROM run_details WHERE state = 'running' AND host = ?"
    return bool(run["host"] and comp.db.one(busy, run["host"]))


def claim(
    comp: Competition, run: Row, job_id: str, *, isolated: bool, worker_id: int | None = None
) -> Assignment | None:
    """Start an attempt, unless the run was taken, cancelled or changed since `run` was read."""
    dataset = dataset_by_id(comp, run["dataset_id"])
    given = current_input(comp, dataset, run["task"])
    resources = resources_digest(comp, dataset.language)
    with comp.db.transaction():
        if host_is_busy(comp, run) or not comp.db.change(
            "UPDATE runs SET state = 'running', obstacle = NULL"
            " WHERE id = ? AND state = 'queued' AND backend = ? AND limits = ?",
            *(run["id"], run["backend"], run["limits"]),
        ):
            return None
        comp.db.insert(
            "attempts",
            run_id=run["id"],
            job_id=job_id,
            worker_id=worker_id,
            input_id=given.id,
            resources_digest=resources,
            isolated=isolated,
            started=time.time(),
            heartbeat=time.time(),
        )
    return Assignment(
        run_id=run["id"],
        job_id=job_id,
        backend=run["backend"],
        kind=run["kind"],
        system=run["system_digest"],
        command=run["command"],
        input=given.digest,
        resources=resources,
        task=run["task"],
        language=dataset.language,
        output_names=get_task(run["task"]).output_names,
        limits=limits_of(run),
        hidden=dataset.hidden,
        must_isolate=must_isolate(comp, run["allow_unisolated"]),
    )


def open_attempt(comp: Competition, job_id: str) -> Row | None:
    """The attempt, with its run's `cancelling`, if it still holds its run."""
    return comp.db.one(
        "SELECT attempts.*, cancelling FROM attempts JOIN runs ON runs.id = run_id"
        " WHERE job_id = ? AND ended IS NULL",
        job_id,
    )


def should_go_on(comp: Competition, job_id: str) -> bool:
    attempt = open_attempt(comp, job_id)
    return attempt is not None and not attempt["cancelling"]


def end_attempt(
    comp: Competition,
    job_id: str,
    ending: AttemptStatus,
    outcome: Outcome,
    *,
    output: Path | None = None,
    log: Path | None = None,
) -> bool:
    """Record how an attempt ended. False, and no change, if it no longer holds its run.

    `output` and `log` lie on the store's file system, and are moved into the store.
    """
    attempt = open_attempt(comp, job_id)
    if attempt is None:
        return False
    kept_log = stage(log) if log and log.is_file() else None
    if ending != "finished" or outcome.verdict != "ok" or attempt["cancelling"]:
        with comp.storing(*filter(None, [kept_log])):
            return _close(comp, job_id, ending, outcome, None, kept_log)
    assert output, "an ok outcome has an output"
    [run] = comp.db.all("SELECT * FROM run_details WHERE id = ?", attempt["run_id"])
    kept_output = stage(output)
    with comp.store.staging.temporary() as scratch:
        terms = current_terms(comp, run, attempt["input_id"])
        try:
            judgement = judge(comp, run, terms, output, outcome.output_name or "output", scratch)
        except OSError:
            raise
        except Exception as error:  # A task's bug must end as our fault, not hang the run.
            failure = fault(f"scoring failed: {type(error).__name__}: {error}")
            return end_attempt(comp, job_id, "fault", failure, log=log)
        with comp.storing(kept_output, *filter(None, [kept_log]), *judgement.staged):
            wanted = should_go_on(comp, job_id)
            closed = _close(comp, job_id, ending, outcome, kept_output, kept_log)
            if wanted:
                record_judgement(comp, run["id"], judgement)
    return closed


def _close(
    comp: Competition,
    job_id: str,
    ending: AttemptStatus,
    outcome: Outcome,
    output: Staged | None,
    log: Staged | None,
) -> bool:
    attempt = open_attempt(comp, job_id)
    if attempt is None:
        return False
    run_id = attempt["run_id"]
    comp.db.update(
        "attempts",
        attempt["id"],
        ended=time.time(),
        ending="cancelled" if attempt["cancelling"] else ending,
        outcome=msgspec.json.encode(outcome).decode(),
        output_digest=output.digest if output else None,
        log_digest=log.digest if log else None,
    )
    faults = "SELECT count(*) FROM attempts WHERE run_id = ? AND ending = 'fault'"
    if attempt["cancelling"]:
        comp.db.update("runs", run_id, state="cancelled")
    elif ending == "finished" or comp.db.value(faults, run_id) >= ATTEMPTS:
        comp.db.update("runs", run_id, state="finished", verdict=outcome.verdict)
    else:
        delay = _RETRY_AFTER if ending == "fault" else 0
        comp.db.update("runs", run_id, state="queued", not_before=time.time() + delay)
    return True
