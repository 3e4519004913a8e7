"""A worker: it claims the runs that the broker names, runs them, and hands the results in."""

import logging
import time
from contextlib import ExitStack, suppress
from functools import partial
from pathlib import Path
from threading import Lock, Thread

from msgspec.structs import replace

from blindrun.backends.common.gpus import count_free
from blindrun.backends.interface import Backend, Gpu, Outcome, Stopped
from blindrun.backends.registry import open_backend
from blindrun.backends.settings import BackendSettings
from blindrun.client.http import Client, Unreachable
from blindrun.client.protocol import Unauthenticated
from blindrun.competition.access import NotFound
from blindrun.jobs.assignment import (
    Assignment,
    AttemptStatus,
    carry_out,
    check_guarantees,
    fault,
    output_of,
)
from blindrun.jobs.cleanup import clear_abandoned, clear_workspace
from blindrun.jobs.gpus import reserved
from blindrun.jobs.messages import PROTOCOL, CheckIn, HandIn, Offer, Orders, heartbeat_interval
from blindrun.storage.scratch import ScratchSpace
from blindrun.workers.broker import Broker
from blindrun.workers.cache import Cache
from blindrun.workers.job_client import JobClient
from blindscore.problems import InputError
from blindscore.version import __version__

_log = logging.getLogger(__name__)


class WorkerProcess:
    def __init__(
        self,
        client: Client,
        offer: Offer,
        settings: BackendSettings,
        folder: Path,
        cache: Cache,
        gpus: tuple[Gpu, ...],
    ) -> None:
        self._settings, self._gpus = settings, gpus
        self._gpus_held: dict[str, int] = {}
        self._client, self._offer, self._cache = client, offer, cache
        self._backend = partial(open_backend, settings=settings, home=folder)
        self._workspaces, self._inputs = (
            ScratchSpace(folder / "work"),
            ScratchSpace(folder / "inputs"),
        )
        self._jobs: dict[JobClient, Thread] = {}
        self._claiming = Lock()
        self._lease, self._stopping = 60.0, False
        self._trouble: str | None = None

    def clear_leftovers(self) -> None:
        """Those of an earlier process that was killed, hidden input above all."""
        clear_abandoned(self._workspaces, self._backend)
        for scratch in self._inputs.abandoned():
            scratch.delete()

    def work(self, broker: Broker) -> None:
        """Until interrupted or revoked. Runs that are going are then stopped and handed back."""
        self.clear_leftovers()
        orders = self._check_in(self._offer)
        listener = broker.listen(orders.queue, self._claim)
        _log.info("worker %s is ready, with %s", orders.name, ", ".join(self._offer.backends))
        try:
            while listener.is_alive():
                time.sleep(heartbeat_interval(self._lease))
                self._beat()
            raise InputError("the connection to the broker has ended for good")
        finally:
            self._sign_off()

    def _check_in(self, offer: Offer) -> Orders:
        links, asked = list(self._jobs), time.monotonic()
        holding = tuple(link.assignment.job_id for link in links)
        within_reach = count_free(self._gpus) + sum(self._gpus_held.copy().values())
        offer = replace(offer, gpus_taken=max(0, offer.gpus - within_reach))
        message = CheckIn(version=__version__, offer=offer, holding=holding)
        path = f"/worker/check-in?protocol={PROTOCOL}"
        orders = self._client.post(path, message, Orders, timeout=self._lease / 3)
        self._lease = orders.lease
        for link in links:
            if link.assignment.job_id in orders.go_on:
                # From before the request, so that ours never outlasts the server's.
                link.lease_until = asked + orders.lease
            else:
                link.stop.set()
        return orders

    def _beat(self) -> None:
        trouble = None
        try:
            self._check_in(self._offer)
            for link in list(self._jobs):
                with suppress(NotFound, Unreachable):
                    link.send_log()
        except Unauthenticated:
            raise
        except InputError as error:
            trouble = str(error)
        if trouble != self._trouble:
            _log.warning("%s", trouble or "the server answers again")
        self._trouble = trouble
        for link in list(self._jobs):
            if time.monotonic() > link.lease_until:
                link.stop.set()
        self.clear_leftovers()

    def _sign_off(self) -> None:
        with self._claiming:
            self._stopping = True
        with suppress(InputError):
            self._check_in(replace(self._offer, jobs=0))
        jobs = dict(self._jobs)
        for link in jobs:
            link.stop.set()
        for thread in jobs.values():
            thread.join()

    def _claim(self, run_id: int) -> None:
        with self._claiming:
            if self._stopping:
                return
            asked = time.monotonic()
            try:
                response = self._client.request("POST", f"/worker/claims/{run_id}")
                if response.content == b"null":
                    return
                assignment = self._client.decode(response, Assignment)
            except InputError as error:
                _log.warning("run %d could not be claimed: %s", run_id, error)
                return
            link = JobClient(self._client, assignment, asked + self._lease)
            thread = self._jobs[link] = Thread(target=self._serve, args=(link,))
            thread.start()

    def _serve(self, link: JobClient) -> None:
        run_id = link.assignment.run_id
        _log.info("run %d: started", run_id)
        try:
            with ExitStack() as stack:
                ending, outcome, output = self._attempt(link, stack)
                link.hand_in(HandIn(ending, outcome), output)
            _log.info("run %d: %s", run_id, ending if ending == "finished" else outcome.detail)
        except (NotFound, Stopped):
            _log.warning("run %d: its lease was lost, or its result had already arrived", run_id)
        except (InputError, OSError) as error:
            _log.warning("run %d: its result could not be handed in: %s", run_id, error)
        finally:
            del self._jobs[link]

    def _attempt(
        self, link: JobClient, stack: ExitStack
    ) -> tuple[AttemptStatus, Outcome, Path | None]:
        """What it sets up is undone when `stack` closes, after the output has been sent."""
        assignment = link.assignment
        try:
            backend = self._backend(assignment.backend)
            folders = self._fetch(link, stack)
            job = assignment.job(folders.__getitem__, self._workspace(backend, stack))
            check_guarantees(
                backend.name,
                backend.guarantees(job.system),
                hidden=assignment.hidden,
                must_isolate=assignment.must_isolate,
                mounts=assignment.mounts,
            )
            link.log_file = job.log_file
            with reserved(backend, job, self._settings, link.stop) as equipped:
                self._gpus_held[job.id] = len(equipped.gpus)
                try:
                    ending, outcome = carry_out(backend, equipped, link.stop)
                finally:
                    del self._gpus_held[job.id]
        except Stopped:
            return "interrupted", fault("the run was stopped"), None
        except Exception as error:  # Whatever it was, the server should hear of it now.
            return "fault", fault(str(error) or type(error).__name__), None
        return ending, outcome, output_of(job, outcome)

    def _fetch(self, link: JobClient, stack: ExitStack) -> dict[str, Path]:
        """By digest. An input is never cached."""
        assignment, folders = link.assignment, {}
        parts = [("system", assignment.system), ("resources", assignment.resources)]
        for part, digest in parts + [("mount", mount.digest) for mount in assignment.mounts]:
            if digest:
                cached = self._cache.using(digest, partial(link.fetch, part, digest))
                folders[digest] = stack.enter_context(cached)
        scratch = stack.enter_context(self._inputs.temporary())
        return {**folders, assignment.input: link.fetch("input", assignment.input, scratch)}

    def _workspace(self, backend: Backend, stack: ExitStack) -> Path:
        workspace = self._workspaces.create(backend.name)
        stack.callback(workspace.unlock)
        stack.callback(clear_workspace, backend, workspace)
        return workspace.path
