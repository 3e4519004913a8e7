"""The server's side: offering each queued run, in fair order, to a worker that it fits."""

import logging
import time
from collections.abc import Iterator
from contextlib import contextmanager
from typing import NamedTuple

from blindrun.competition.folder import Competition
from blindrun.competition.records.runs import Run
from blindrun.competition.runs.leases import SERVER_BACKENDS, expire_leases
from blindrun.competition.runs.queue import check_objects, fair_order, set_obstacle
from blindrun.competition.runs.workers import Needs, Worker, failed_on, live_workers, needs_of
from blindrun.storage.scratch import holding
from blindrun.storage.store import Damaged
from blindrun.workers.broker import Broker, BrokerDown
from blindrun.workers.local import Runner, working
from blindscore.problems import InputError

_log = logging.getLogger(__name__)

_CLAIM_WITHIN = 5.0
_RETRY_BROKER_AFTER = 1.0
_RECHECK_DAMAGE_AFTER = 10.0
_HOSTS_AT_ONCE = 8


class _Offered(NamedTuple):
    worker_id: int
    attempt_id: int | None
    until: float


class _Trouble(NamedTuple):
    obstacle: str
    until: float


class Dispatcher:
    """All that it remembers is which messages are on their way, so a restart loses nothing."""

    def __init__(self, comp: Competition, broker: Broker) -> None:
        self._comp, self._broker = comp, broker
        self._since = time.time()
        self._offered: dict[int, _Offered] = {}
        self._ignored_at: dict[int, float] = {}
        self._outage: _Trouble | None = None
        self._damaged: dict[int, _Trouble] = {}

    def step(self) -> None:
        comp = self._comp
        expire_leases(comp, self._since)
        queued = [run for run in fair_order(comp) if run.backend not in SERVER_BACKENDS]
        workers = live_workers(comp) if queued else []
        self._forget_answered(queued, workers)
        for run in queued:
            if run.id in self._offered or (not run.obstacle and run.not_before > time.time()):
                continue
            obstacle = self._offer(run, needs_of(comp, run), workers)
            if obstacle != run.obstacle:
                set_obstacle(comp, run.id, obstacle)

    def _forget_answered(self, queued: list[Run], workers: list[Worker]) -> None:
        """Until it is claimed or lapses, an offer takes up room on its worker."""
        pending = {}
        for run in queued:
            offered = self._offered.get(run.id)
            if offered is None or offered.attempt_id != run.attempt_id:
                continue
            worker = next((one for one in workers if one.id == offered.worker_id), None)
            if offered.until < time.monotonic():
                if worker and worker.id not in self._ignored_at:
                    _log.warning(
                        "worker %s is up, but did not take run %d; if it takes none, check that "
                        "its broker and database number are the server's",
                        worker.name,
                        run.id,
                    )
                self._ignored_at[offered.worker_id] = offered.until
                continue
            pending[run.id] = offered
            if worker:
                worker.held.append(run.limits)
        self._offered = pending

    def _offer(self, run: Run, needs: Needs, workers: list[Worker]) -> str | None:
        """Send it if a worker has room. Gives the obstacle, if more than a turn is wanting."""
        fitting = [worker for worker in workers if needs.met_by(worker.offer)]
        if not fitting:
            return f"{needs}; none that is up fits"
        for trouble in (self._outage, self._damaged.get(run.id)):
            if trouble and time.monotonic() < trouble.until:
                return trouble.obstacle
        # Waiting for a sound worker is better than spending an attempt on a doubtful one.
        failed = failed_on(self._comp, run.id) if run.attempt_id else set()
        untried = [worker for worker in fitting if worker.id not in failed] or fitting
        sound = [worker for worker in untried if not worker.resting] or untried
        free = [worker for worker in sound if worker.has_room(needs.limits)]
        if not free:
            return None
        # Pass over a worker that misses its messages, and spare the GPUs.
        worker = min(free, key=lambda w: (self._ignored_at.get(w.id, 0), w.offer.gpus, len(w.held)))
        try:
            check_objects(self._comp, run)
            self._broker.send(worker.queue, run.id)
        except Damaged as error:
            self._damaged[run.id] = _Trouble(str(error), time.monotonic() + _RECHECK_DAMAGE_AFTER)
            return str(error)
        except BrokerDown as error:
            if self._outage is None:
                _log.warning("%s", error)
            self._outage = _Trouble(str(error), time.monotonic() + _RETRY_BROKER_AFTER)
            return str(error)
        self._outage = None
        worker.held.append(needs.limits)
        until = time.monotonic() + _CLAIM_WITHIN
        self._offered[run.id] = _Offered(worker.id, run.attempt_id, until)
        return None


@contextmanager
def dispatching(comp: Competition, url: str) -> Iterator[None]:
    """Hand the queue to the workers for the length of a block."""
    broker = Broker(url)
    broker.check()
    with holding(comp.dispatcher_lock) as held:
        if not held:
            raise InputError("another server is already handing this competition's runs to workers")
        runner = Runner(comp, _HOSTS_AT_ONCE, lambda run: run.backend in SERVER_BACKENDS)
        with working(runner, Dispatcher(comp, broker).step):
            yield
