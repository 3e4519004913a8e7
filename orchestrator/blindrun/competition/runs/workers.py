"""The workers: what each offers, how it is doing, and which runs fit it."""

import time
from datetime import datetime
from itertools import takewhile
from typing import Literal

import msgspec
from msgspec import Struct

from blindrun.backends.interface import Limits
from blindrun.competition.access import Actor, NotFound, require_organizer
from blindrun.competition.config.datetimes import utc
from blindrun.competition.folder import Competition
from blindrun.competition.run_limits import limits_of
from blindrun.competition.runs.backend_checks import must_isolate
from blindrun.competition.teams.tokens import NewToken, hashed, issue_token, revoke_token
from blindrun.jobs.messages import Offer, heartbeat_interval
from blindrun.storage.database import Row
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
    queue: str
    offer: Offer
    held: list[Limits]
    resting: bool

    def has_room(self, limits: Limits) -> bool:
        together = [*self.held, limits]
        return (
            len(together) <= self.offer.jobs
            and sum(one.memory for one in together) <= self.offer.memory
            and sum(one.gpus for one in together) <= self.offer.gpus
        )


class Needs(Struct, frozen=True, kw_only=True):
    """What a run asks of a worker."""

    backend: str
    kind: str
    limits: Limits
    hidden: bool
    isolation: bool

    def met_by(self, offer: Offer) -> bool:
        backend, limits = offer.backends.get(self.backend), self.limits
        return (
            backend is not None
            and self.kind in backend.kinds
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
            f"{self.kind} systems, {format_size(limits.memory)} of memory, {limits.cpus} CPUs"
            f"{f' and {limits.gpus} GPUs' if limits.gpus else ''}"
        )


def needs_of(comp: Competition, run: Row) -> Needs:
    return Needs(
        backend=run["backend"],
        kind=run["kind"],
        limits=limits_of(run),
        hidden=run["role"] != "dev",
        isolation=must_isolate(comp, run["allow_unisolated"]),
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
    return [
        WorkerView(
            id=row["id"],
            name=row["name"],
            health=_health(comp, row, offer, bool(held)),
            seen=utc(row["seen"]) if row["seen"] else None,
            offer=offer,
            runs=[run["id"] for run in held],
        )
        for row, offer, held in _workers(comp)
    ]


def live_workers(comp: Competition) -> list[Worker]:
    return [
        Worker(
            id=row["id"],
            queue=queue_of(comp, row["id"]),
            offer=offer,
            held=[limits_of(run) for run in held],
            resting=_is_resting(comp, row["id"]),
        )
        for row, offer, held in _workers(comp)
        if offer and _health(comp, row, offer, False) == "idle"
    ]


def failed_on(comp: Competition, run_id: int) -> set[int]:
    """The workers on which an attempt at this run ended in a fault."""
    faults = "SELECT worker_id FROM attempts WHERE run_id = ? AND ending = 'fault'"
    return {row[0] for row in comp.db.all(faults, run_id)}


def _is_resting(comp: Competition, worker_id: int) -> bool:
    """For twice as long after each fault in a row, so that a broken one cannot fail the queue."""
    latest = comp.db.all(
        "SELECT ending, ended FROM attempts WHERE worker_id = ? AND ending IN ('fault', 'finished')"
        " ORDER BY id DESC LIMIT 8",
        worker_id,
    )
    faults = list(takewhile(lambda attempt: attempt["ending"] == "fault", latest))
    return bool(faults) and time.time() < faults[0]["ended"] + _FIRST_REST * 2 ** (len(faults) - 1)


def queue_of(comp: Competition, worker_id: int) -> str:
    """Its own queue on the broker, distinct even from another competition's workers'."""
    token_hash = comp.db.value("SELECT hash FROM tokens WHERE id = ?", worker_id)
    return f"blindrun.{hashed(f'queue {token_hash}')[:20]}"


def _workers(comp: Competition) -> list[tuple[Row, Offer | None, list[Row]]]:
    rows = comp.db.all(
        "SELECT id, name, offer, seen FROM tokens LEFT JOIN workers ON token_id = id"
        " WHERE role = 'worker' AND revoked IS NULL ORDER BY name"
    )
    held = comp.db.all(
        "SELECT runs.id, limits, worker_id FROM attempts JOIN runs ON runs.id = run_id"
        " WHERE ended IS NULL ORDER BY runs.id"
    )
    return [
        (
            row,
            msgspec.json.decode(row["offer"], type=Offer) if row["offer"] else None,
            [run for run in held if run["worker_id"] == row["id"]],
        )
        for row in rows
    ]


def _health(comp: Competition, row: Row, offer: Offer | None, busy: bool) -> Health:
    if offer is None:
        return "never seen"
    if offer.jobs == 0:
        return "stopped"
    if time.time() - row["seen"] > 6 * heartbeat_interval(comp.config.server.lease):
        return "lost"
    return "working" if busy else "idle"
