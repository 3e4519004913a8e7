"""The workers: what each offers, how it is doing, and which runs fit it."""

import time
from datetime import datetime
from itertools import takewhile
from typing import Literal

from msgspec import Struct

from blindrun.backends.interface import Limits
from blindrun.competition.access import Actor, NotFound, require_organizer
from blindrun.competition.config.datetimes import utc
from blindrun.competition.folder import Competition
from blindrun.competition.records.attempts import find_attempts, latest_results_of
from blindrun.competition.records.runs import Run, find_runs
from blindrun.competition.records.systems import mounts_of_entry
from blindrun.competition.runs.backend_checks import must_isolate
from blindrun.competition.teams.tokens import (
    NewToken,
    hashed,
    issue_token,
    revoke_token,
    valid_tokens,
)
from blindrun.jobs.assignment import has_environment
from blindrun.jobs.messages import Offer, heartbeat_interval
from blindscore.problems import did_you_mean
from blindscore.units import format_size

Health = Literal["never seen", "idle", "working", "stopped", "lost"]

_FIRST_REST = 5.0


class WorkerView(Struct, frozen=True, kw_only=True):
    """`runs` are the ids of those that it holds."""

    id: int
    name: str
    health: Health
    seen: datetime | None
    offer: Offer | None
    runs: list[int]


class Worker(Struct, frozen=True, kw_only=True):
    """A live worker, and the limits of each run that it holds. It rests after a fault."""

    id: int
    name: str
    queue: str
    offer: Offer
    held: list[Limits]
    resting: bool

    def has_room(self, limits: Limits) -> bool:
        together, gpus = [*self.held, limits], self.offer.gpus - self.offer.gpus_taken
        return (
            len(together) <= self.offer.jobs
            and sum(one.memory for one in together) <= self.offer.memory
            and (not limits.gpus or sum(one.gpus for one in together) <= gpus)
        )


class _LastSeen(Struct, frozen=True):
    """A row of `workers`."""

    token_id: int
    offer: Offer
    seen: float


class Needs(Struct, frozen=True, kw_only=True):
    """What a run asks of a worker."""

    backend: str
    kind: str
    limits: Limits
    hidden: bool
    isolation: bool
    environment: bool

    def met_by(self, offer: Offer) -> bool:
        backend, limits = offer.backends.get(self.backend), self.limits
        return (
            backend is not None
            and self.kind in backend.kinds
            and (backend.takes_environments or not self.environment)
            and (
                backend.takes_hidden or not self.hidden
                if backend.hides_host
                else not self.isolation
            )
            and limits.memory <= offer.memory
            and limits.cpus <= offer.cpus
            and limits.gpus <= offer.gpus
        )

    def __str__(self) -> str:
        limits = self.limits
        return (
            f"a worker with the {self.backend} backend{' (isolating)' * self.isolation} for "
            f"{self.kind} systems{' with environments' * self.environment}, "
            f"{format_size(limits.memory)} of memory, {limits.cpus} CPUs"
            f"{f' and {limits.gpus} GPUs' if limits.gpus else ''}"
        )


def needs_of(comp: Competition, run: Run) -> Needs:
    return Needs(
        backend=run.backend,
        kind=run.kind,
        limits=run.limits,
        hidden=run.hidden,
        isolation=must_isolate(comp, run.allow_unisolated),
        environment=has_environment(mounts_of_entry(comp.db, run.entry_id)),
    )


def add_worker(comp: Competition, actor: Actor, name: str) -> NewToken:
    return issue_token(comp, actor, "worker", name)


def remove_worker(comp: Competition, actor: Actor, name: str) -> None:
    """Revoke its token. It stops its systems, and their runs are tried again elsewhere."""
    workers = {worker.name: worker.id for worker in list_workers(comp, actor)}
    if name not in workers:
        raise NotFound(f"there is no worker {name!r}{did_you_mean(name, workers)}")
    revoke_token(comp, actor, workers[name])


def list_workers(comp: Competition, actor: Actor) -> list[WorkerView]:
    require_organizer(actor, "list the workers")
    return _views(comp)


def record_offer(comp: Competition, worker_id: int, offer: Offer) -> None:
    comp.db.change("INSERT OR REPLACE INTO workers VALUES (?, ?, ?)", worker_id, offer, time.time())


def live_workers(comp: Competition) -> list[Worker]:
    return [
        Worker(
            id=view.id,
            name=view.name,
            queue=queue_of(comp, view.id),
            offer=view.offer,
            held=[run.limits for run_id in view.runs for run in find_runs(comp.db, id=run_id)],
            resting=_is_resting(comp, view.id),
        )
        for view in _views(comp)
        if view.offer and view.health in ("idle", "working")
    ]


def failed_on(comp: Competition, run_id: int) -> set[int | None]:
    """The workers on which an attempt at this run ended in a fault."""
    return {one.worker_id for one in find_attempts(comp.db, run_id=run_id, ending="fault")}


def _is_resting(comp: Competition, worker_id: int) -> bool:
    """For twice as long after each fault in a row, so that a broken one cannot fail the queue."""
    latest = latest_results_of(comp.db, worker_id, 8)
    faults = [one.ended or 0 for one in takewhile(lambda one: one.status == "fault", latest)]
    return bool(faults) and time.time() < faults[0] + _FIRST_REST * 2 ** (len(faults) - 1)


def queue_of(comp: Competition, worker_id: int) -> str:
    """Its own queue on the broker, distinct even from another competition's workers'."""
    token_hash = "".join(token.hash for token in valid_tokens(comp, id=worker_id))
    return f"blindrun.{hashed(f'queue {token_hash}')[:20]}"


def _views(comp: Competition) -> list[WorkerView]:
    seen = {one.token_id: one for one in comp.db.select(_LastSeen, "workers", "token_id")}
    held, views = find_attempts(comp.db, open=True), []
    for token in valid_tokens(comp, role="worker"):
        last = seen.get(token.id)
        runs = sorted(attempt.run_id for attempt in held if attempt.worker_id == token.id)
        views.append(
            WorkerView(
                id=token.id,
                name=token.name,
                health=_health(comp, last, bool(runs)),
                seen=utc(last.seen) if last else None,
                offer=last.offer if last else None,
                runs=runs,
            )
        )
    return views


def _health(comp: Competition, last: _LastSeen | None, busy: bool) -> Health:
    if last is None:
        return "never seen"
    if last.offer.jobs == 0:
        return "stopped"
    if time.time() - last.seen > 6 * heartbeat_interval(comp.config.server.lease):
        return "lost"
    return "working" if busy else "idle"
