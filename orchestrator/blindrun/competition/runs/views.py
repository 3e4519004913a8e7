"""Runs as each actor may see them. This is where a hidden run is kept from its team.

A hidden run can signal through its log, output, messages, size, duration, verdict and timing. So
a team's view of one is built from its entry and from what `release` disclosed, and nothing else.
"""

from contextlib import suppress
from datetime import datetime
from functools import partial
from typing import Literal

import msgspec
from msgspec import Struct

from blindrun.backends.interface import Limits, Outcome, Verdict
from blindrun.competition.access import Actor, NotFound, require_member
from blindrun.competition.cache import cached
from blindrun.competition.config.datetimes import utc
from blindrun.competition.data.datasets import (
    dataset_by_id,
    find_dataset,
    why_unlicensed,
    why_withheld,
)
from blindrun.competition.data.inputs import latest_input
from blindrun.competition.folder import Competition
from blindrun.competition.records.attempts import Attempt, find_attempts
from blindrun.competition.records.runs import Run, find_runs, training_behind
from blindrun.competition.records.scores import find_scores, stored_scores
from blindrun.competition.runs.queue import fair_order, host_is_busy
from blindrun.competition.runs.training import has_stale_model
from blindrun.competition.teams.teams import find_team
from blindrun.jobs.assignment import AttemptStatus
from blindrun.programs.disclosure import without_programs_words, without_units
from blindrun.storage.scratch import is_held
from blindscore.counts import Scores
from blindscore.problems import InputError, Problem
from blindscore.task import with_figures

State = Literal["queued", "running", "finished", "cancelled", "pending"]


class RunView(Struct, frozen=True, kw_only=True):
    """To a team, a hidden run is `pending`, and later `finished` with `ok` or `failed`.

    `waiting` says what a queued run waits for. `blocked` means that this is not just its turn.
    `stale` means that its input, or what its model was trained on, has changed since. `training`
    marks a training job, and `trained_by` is the one whose model a run uses.
    """

    id: int
    team: str
    system: str
    version: int
    board: str
    dataset: str
    hidden: bool
    requested: datetime
    state: State
    verdict: Verdict | Literal["failed"] | None = None
    score: float | None = None
    position: int | None = None
    waiting: str | None = None
    blocked: bool = False
    stale: bool = False
    superseded: str | None = None
    note: str | None = None
    training: bool = False
    trained_by: int | None = None
    late: bool = False


class AttemptView(Struct, frozen=True, kw_only=True):
    started: datetime
    ended: datetime | None
    ending: AttemptStatus | None
    worker: str | None
    isolated: bool
    outcome: Outcome | None
    digests: dict[str, str | None]


class ScoreView(Struct, frozen=True, kw_only=True):
    at: datetime
    gold_digest: str
    metric: str
    lenient: bool
    score: float | None


class RunDetail(RunView, frozen=True, kw_only=True):
    """`scores` and `problems` are the latest; `judgements` lists every score that it got."""

    command: str
    backend: str | None = None
    limits: Limits | None = None
    attempts: list[AttemptView] = []
    judgements: list[ScoreView] = []
    problems: list[Problem] = []
    scores: Scores | None = None
    withheld: str | None = None


class RunFilter(Struct, frozen=True, kw_only=True):
    team: str | None = None
    board: str | None = None
    dataset: str | None = None
    training: bool = False


def list_runs(comp: Competition, actor: Actor, only: RunFilter | None = None) -> list[RunView]:
    require_member(actor)
    only = only or RunFilter()
    wanted = {
        "team_id": find_team(comp, actor, only.team).id if only.team else actor.team_id,
        "board": comp.config.board(only.board).name if only.board else None,
        "dataset_id": find_dataset(comp, only.dataset).id if only.dataset else None,
    }
    runs = [run for run in find_runs(comp.db, **wanted) if bool(run.training) == only.training]
    return _views(comp, actor, _known_to(actor, runs))


def find_run(comp: Competition, actor: Actor, run_id: int) -> Run:
    """The whole record, for this package's own use: never hand it to the actor."""
    require_member(actor)
    run = next(iter(find_runs(comp.db, id=run_id)), None)
    if run is None or not actor.owns(run.team_id) or not _is_known(comp, actor, run):
        raise NotFound(f"there is no run {run_id}")
    return run


def is_sealed(actor: Actor, run: Run) -> bool:
    return run.hidden and not actor.is_organizer


def _known_to(actor: Actor, runs: list[Run]) -> list[Run]:
    """The organizer runs an entry again because of how it went, so its team learns of that late."""
    seen: set[tuple[int, int]] = set()
    known = []
    for run in runs:
        repeated = (run.entry_id, run.dataset_id) in seen
        if (
            not (is_sealed(actor, run) and repeated)
            or run.charged_to
            or run.batch_id
            or run.disclosed
            or run.note
        ):
            known.append(run)
        if not run.never_started:
            seen.add((run.entry_id, run.dataset_id))
    return known


def _is_known(comp: Competition, actor: Actor, run: Run) -> bool:
    if not is_sealed(actor, run):
        return True
    same = find_runs(comp.db, entry_id=run.entry_id, dataset_id=run.dataset_id)
    return run.id in [one.id for one in _known_to(actor, same)]


def show_run(comp: Competition, actor: Actor, run_id: int) -> RunDetail:
    run = find_run(comp, actor, run_id)
    [view] = _views(comp, actor, [run])
    command = run.training.command if run.training else run.command
    detail = RunDetail(**msgspec.structs.asdict(view), command=command)
    if is_sealed(actor, run):
        return detail
    if withheld := why_run_withheld(comp, actor, run):
        return msgspec.structs.replace(detail, withheld=withheld)
    scores = find_scores(comp.db, run_id=run_id)
    problems = scores[-1].problems if scores else []
    latest = stored_scores(comp.db, run.score_id).get(run.metric or "")
    if latest and not latest.counts.figures:
        # Its task may be gone by now.
        with suppress(InputError):
            counts = with_figures(comp.config.task(run.task), latest.counts)
            latest = msgspec.structs.replace(latest, counts=counts)
    dataset = dataset_by_id(comp, run.dataset_id)
    if not actor.is_organizer and (reason := why_withheld(comp, actor.team_id, dataset)):
        problems = [without_programs_words(problem, reason) for problem in problems]
        latest = latest and without_units(latest)
    return msgspec.structs.replace(
        detail,
        backend=run.backend,
        limits=run.limits,
        attempts=_attempts(comp, actor, run),
        judgements=[
            ScoreView(
                at=score.created,
                gold_digest=score.gold_digest,
                metric=score.metric,
                lenient=score.lenient,
                score=score.value,
            )
            for score in scores
        ],
        problems=problems,
        scores=latest,
    )


def why_run_withheld(comp: Competition, actor: Actor, run: Run) -> str | None:
    """A run can repeat all that it, or its training, was given."""
    if actor.is_organizer:
        return None
    needed: list[str | None] = []
    for one in filter(None, (run, training_behind(comp.db, run))):
        dataset_ids = one.training.dataset_ids if one.training else (one.dataset_id,)
        needed += [dataset_by_id(comp, dataset_id).licence for dataset_id in dataset_ids]
        needed += [
            name for attempt in find_attempts(comp.db, run_id=one.id) for name in attempt.licences
        ]
    return why_unlicensed(comp, actor.team_id, needed)


def _views(comp: Competition, actor: Actor, runs: list[Run]) -> list[RunView]:
    unsealed = [run for run in runs if not is_sealed(actor, run)]
    any_queued = any(run.state == "queued" for run in unsealed)
    order = partial(fair_order, comp, dev_only=not actor.is_organizer)
    queue = cached(comp, (fair_order, actor.is_organizer), order) if any_queued else []
    positions = {run.id: position for position, run in enumerate(queue, 1)}
    served = any_queued and _is_served(comp, actor)
    inputs = {
        (dataset_id, task, board): latest_input(
            comp, dataset_by_id(comp, dataset_id), task, board
        ).digest
        for dataset_id, task, board in {(run.dataset_id, run.task, run.board) for run in unsealed}
    }
    return [
        _sealed_view(run)
        if is_sealed(actor, run)
        else msgspec.structs.replace(
            _bare_view(run, run.state),
            verdict=run.verdict,
            score=run.value,
            position=positions.get(run.id),
            waiting=_waiting(comp, actor, run, positions.get(run.id, 1), served),
            blocked=run.state == "queued" and _obstacle(comp, run) is not None,
            trained_by=run.training_id,
            stale=run.state == "finished"
            and (
                has_stale_model(comp, run)
                or not run.made_from(inputs[run.dataset_id, run.task, run.board])
            ),
            superseded=run.superseded,
        )
        for run in runs
    ]


def _bare_view(run: Run, state: State) -> RunView:
    return RunView(
        id=run.id,
        team=run.team,
        system=run.system,
        version=run.version,
        board=run.board,
        dataset=run.dataset,
        hidden=run.hidden,
        requested=utc(run.created),
        state=state,
        note=run.note,
        training=run.training is not None,
        late=run.late,
    )


def _sealed_view(run: Run) -> RunView:
    if run.state == "cancelled" and (run.disclosed or run.attempt_id is None):
        return _bare_view(run, "cancelled")
    if run.late and run.unfinished:
        # It is disclosed as it ends. Whether it was tried again is still not the team's to know.
        return _bare_view(run, "running" if run.attempt_id else "queued")
    if not run.disclosed or (run.late and run.verdict == "infrastructure_error"):
        return _bare_view(run, "pending")
    return msgspec.structs.replace(
        _bare_view(run, "finished"),
        verdict="ok" if run.verdict == "ok" else "failed",
        score=run.value if run.disclosed == "score" else None,
    )


def _is_served(comp: Competition, actor: Actor) -> bool:
    """To a team only a server counts: a `run` command would show when hidden runs go on."""
    runners = comp.runners.labels_in_use()
    return is_held(comp.dispatcher_lock) or bool(
        runners if actor.is_organizer else runners & {"server"}
    )


def _obstacle(comp: Competition, run: Run) -> str | None:
    job = training_behind(comp.db, run)
    return job.obstacle if job and job.state == "queued" else run.obstacle


def _waiting(comp: Competition, actor: Actor, run: Run, position: int, served: bool) -> str | None:
    if run.state != "queued":
        return None
    if (job := training_behind(comp.db, run)) and job.unfinished:
        cause = f", which waits for {_waiting(comp, actor, job, 1, served)}" if job.obstacle else ""
        return f"its training, run {job.id}{cause}"
    if run.obstacle:
        # The obstacle itself can name the organizer's paths.
        general = f"a machine that can run it with the {run.backend} backend and its limits"
        return run.obstacle if actor.is_organizer else f"{general}; the organizer sees why"
    if actor.is_organizer and host_is_busy(comp, run):
        return f"the host {run.host}, which is serving another run"
    if not served:
        return "the organizer: nothing is taking runs from the queue now"
    if position == 1:
        return "a free slot: it is next"
    return f"its turn: {position - 1} ahead of it"


def _attempts(comp: Competition, actor: Actor, run: Run) -> list[AttemptView]:
    return [
        AttemptView(
            started=utc(attempt.started),
            ended=utc(attempt.ended) if attempt.ended else None,
            ending=attempt.status,
            worker=attempt.worker if actor.is_organizer else None,
            isolated=attempt.isolated,
            outcome=_outcome(actor, attempt),
            digests={
                "system": run.system_digest,
                "input": attempt.input_digest,
                "resources": attempt.resources_digest,
                "output": attempt.output_digest,
                "log": attempt.log_digest,
            },
        )
        for attempt in find_attempts(comp.db, run_id=run.id)
    ]


def _outcome(actor: Actor, attempt: Attempt) -> Outcome | None:
    outcome = attempt.outcome
    if outcome is None or actor.is_organizer:
        return outcome
    detail = "a fault on the organizer's side" if attempt.status == "fault" else outcome.detail
    return msgspec.structs.replace(outcome, detail=detail, alerts=())
