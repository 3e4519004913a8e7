"""Working through the queue on this machine."""

import errno
import logging
import time
from collections.abc import Callable
from contextlib import AbstractContextManager, ExitStack, suppress
from functools import partial
from threading import Event, Thread
from typing import NamedTuple

from blindrun.backends.common.gpus import Reservation
from blindrun.backends.interface import Backend
from blindrun.competition.folder import Competition
from blindrun.competition.records.attempts import find_attempts
from blindrun.competition.records.runs import Run
from blindrun.competition.records.systems import mounts_of_entry
from blindrun.competition.runs.backend_checks import admit, local_backend
from blindrun.competition.runs.leases import expire_leases
from blindrun.competition.runs.queue import (
    check_objects,
    claim,
    end_attempt,
    host_is_busy,
    ready_runs,
    set_obstacle,
    should_go_on,
)
from blindrun.jobs.assignment import Assignment, carry_out, fault, output_of
from blindrun.jobs.cleanup import clear_abandoned, clear_workspace
from blindrun.jobs.gpus import GPU_BACKENDS, reserve_gpus, with_gpus
from blindrun.storage.scratch import Scratch, is_held
from blindrun.workers.background import in_background
from blindscore.problems import InputError

_log = logging.getLogger(__name__)

_POLL = 0.2
_RECOVER_EVERY = 3.0
_LONGEST_REST = 30.0


class _Active(NamedTuple):
    thread: Thread
    stop: Event


def _any_run(_run: Run) -> bool:
    return True


class Runner:
    """Runs up to `jobs` queued runs at once: any that `accepts` allows.

    Call `step` repeatedly inside a `with` block. Leaving the block stops the systems and puts
    their runs back in the queue. Any number of runners may share a competition.
    """

    def __init__(
        self, comp: Competition, jobs: int, accepts: Callable[[Run], bool] = _any_run
    ) -> None:
        self._comp, self._jobs, self._accepts = comp, jobs, accepts
        self._active: dict[str, _Active] = {}
        self._wake = Event()
        self._failures: list[OSError] = []
        self._recover_at = 0.0
        self._presence, self._announced = ExitStack(), False

    def __enter__(self) -> "Runner":
        with suppress(OSError):  # `step` tries again, and raises it.
            self._announce()
        return self

    def _announce(self) -> None:
        if self._jobs and not self._announced:
            label = "server" if self._accepts is _any_run else "command"
            self._presence.enter_context(self._comp.runners.temporary(label))
            self._announced = True

    def __exit__(self, *_error: object) -> None:
        for active in self._active.values():
            active.stop.set()
        for active in self._active.values():
            active.thread.join()
        self._presence.close()
        self._announced = False

    def step(self) -> None:
        """Raises OSError if a result could not be stored; that run is queued again."""
        self._wake.clear()
        self._announce()
        if time.monotonic() >= self._recover_at:
            recover(self._comp)
            self._recover_at = time.monotonic() + _RECOVER_EVERY
        for job_id, active in list(self._active.items()):
            if not active.thread.is_alive():
                del self._active[job_id]
            elif not should_go_on(self._comp, job_id):
                active.stop.set()
        if self._failures:
            raise self._failures.pop()
        if len(self._active) < self._jobs:
            self._start_next()

    def pause(self) -> None:
        """Wait until another step may have something to do."""
        if self._wake.wait(_POLL):
            time.sleep(0.002)

    def _start_next(self) -> None:
        """One at a time: each start changes whose turn is next."""
        comp, gpus_awaited = self._comp, False
        for run in filter(self._accepts, ready_runs(comp)):
            # Otherwise runs that need one GPU could keep one that needs two waiting for ever.
            if gpus_awaited and run.limits.gpus and run.backend in GPU_BACKENDS:
                continue
            try:
                gpus = reserve_gpus(run.backend, run.limits.gpus, comp.config.backends)
            except InputError as error:
                set_obstacle(comp, run.id, str(error))
                continue
            if gpus is None:
                gpus_awaited = True
                if run.obstacle:
                    set_obstacle(comp, run.id, None)
                continue
            with ExitStack() as unless_started:
                unless_started.callback(gpus.release)
                if self._start(run, gpus):
                    unless_started.pop_all()
                    self._wake.set()
                    return

    def _start(self, run: Run, gpus: Reservation) -> bool:
        comp = self._comp
        if host_is_busy(comp, run):
            return False
        try:
            check_objects(comp, run)
            guarantees = admit(
                comp,
                run.backend,
                run.kind,
                run.system_digest,
                hidden=run.hidden,
                allow_unisolated=run.allow_unisolated,
                mounts=mounts_of_entry(comp.db, run.entry_id),
            )
        except InputError as error:
            set_obstacle(comp, run.id, str(error))
            return False
        backend = local_backend(comp, run.backend)
        workspace = comp.workspaces.create(run.backend)
        assignment = None
        try:
            assignment = claim(comp, run, workspace.id, isolated=guarantees.hides_host)
        finally:
            if assignment is None:
                workspace.delete()
                workspace.unlock()
        if assignment is None:
            return False
        stop = Event()
        thread = Thread(target=self._work, args=(backend, assignment, workspace, gpus, stop))
        self._active[workspace.id] = _Active(thread, stop)
        thread.start()
        return True

    def _work(
        self,
        backend: Backend,
        assignment: Assignment,
        workspace: Scratch,
        gpus: Reservation,
        stop: Event,
    ) -> None:
        try:
            self._attempt(backend, assignment, workspace, gpus, stop)
        except OSError as error:
            self._failures.append(error)
        finally:
            gpus.release()
            clear_workspace(backend, workspace)
            workspace.unlock()
            self._comp.db.close()
            self._wake.set()

    def _attempt(
        self,
        backend: Backend,
        assignment: Assignment,
        workspace: Scratch,
        gpus: Reservation,
        stop: Event,
    ) -> None:
        comp, job = self._comp, assignment.job(self._comp.store.path, workspace.path)
        try:
            with with_gpus(gpus, backend, job) as equipped:
                status, outcome = carry_out(backend, equipped, stop)
            output = output_of(job, outcome)
            for alert in outcome.alerts:
                _log.warning("run %d: %s", assignment.run_id, alert)
            end_attempt(comp, job.id, status, outcome, output=output, log=job.log_file, stop=stop)
        except Exception as error:
            # Trying again cannot mend a full disk, and must not use up the run's attempts.
            if isinstance(error, OSError) and error.errno in (errno.ENOSPC, errno.EDQUOT):
                raise
            _log.debug("run %d failed", assignment.run_id, exc_info=True)
            end_attempt(comp, job.id, "fault", fault(f"{type(error).__name__}: {error}"))


def recover(comp: Competition) -> None:
    """Clear up after runners that died, and put their runs back in the queue."""
    clear_abandoned(comp.workspaces, lambda name: local_backend(comp, name))
    for scratch in comp.store.staging.abandoned():
        scratch.delete()
    if not is_held(comp.dispatcher_lock):
        expire_leases(comp, None)
    for attempt in find_attempts(comp.db, open=True):
        if attempt.worker_id is None and not comp.workspaces.in_use(attempt.job_id):
            end_attempt(comp, attempt.job_id, "interrupted", fault("its runner stopped"))


def working(
    runner: Runner, also: Callable[[], None] = lambda: None
) -> AbstractContextManager[None]:
    """Leaving the block stops the running systems, and puts their runs back in the queue.

    `also` is called before each of the runner's steps. The thread outlasts any error of either.
    """
    return in_background(partial(_keep_working, runner, also), "queue")


def _keep_working(runner: Runner, also: Callable[[], None], stop: Event) -> None:
    rest = 0.5
    with runner:
        while not stop.is_set():
            try:
                also()
                runner.step()
            except Exception as error:
                rest = min(2 * rest, _LONGEST_REST)
                unforeseen = not isinstance(error, OSError)
                _log.error("the queue rests for %d s: %s", rest, error, exc_info=unforeseen)
                stop.wait(rest)
            else:
                rest = 0.5
                runner.pause()
