"""All that a worker's token can do: hold runs, fetch what they need, and hand in results.

A worker reaches a system or an input only through an attempt that it holds, and never the gold.
"""

import errno
import secrets
import stat
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Literal, NamedTuple

from blindrun.backends.common.disk_space import OUTPUT_FILES
from blindrun.backends.common.output_tree import TAR_BYTES_PER_ENTRY
from blindrun.competition.access import Actor, Forbidden, NotFound, Refused
from blindrun.competition.folder import Competition
from blindrun.competition.records.attempts import (
    Attempt,
    change_attempt,
    find_attempts,
    open_attempt,
)
from blindrun.competition.records.runs import Run, find_runs
from blindrun.competition.runs.queue import claim, end_attempt, output_names_of
from blindrun.competition.runs.workers import live_workers, needs_of, queue_of, record_offer
from blindrun.jobs.assignment import Assignment, fault
from blindrun.jobs.messages import PROTOCOL, CheckIn, HandIn, Orders
from blindrun.storage.archives import unpack
from blindrun.storage.folders import remove, walk
from blindrun.storage.scratch import holding, is_held
from blindscore.limits import ReadLimits
from blindscore.problems import InputError
from blindscore.units import KB
from blindscore.version import __version__

Part = Literal["system", "input", "resources", "mount"]

SERVER_BACKENDS = ("ssh",)
"""The server runs these itself: their keys, seal commands and quarantines are in its folder."""

_LOG_NOTICES = 64 * KB  # A capped log also holds the backend's own remarks.
_INBOX_LOCK = "lock"


def check_in(comp: Competition, actor: Actor, message: CheckIn, protocol: int = PROTOCOL) -> Orders:
    worker_id = _worker_id(actor)
    if message.version != __version__:
        raise Refused(f"this worker has blindrun {message.version}, but the server {__version__}")
    if protocol != PROTOCOL:
        raise Refused(
            f"this worker speaks protocol {protocol}, but the server {PROTOCOL}; "
            "install the server's release of blindrun on it"
        )
    if not is_held(comp.dispatcher_lock):
        raise Refused("the server has no broker; start it with `serve --broker URL`")
    with comp.db.transaction():
        record_offer(comp, worker_id, message.offer)
        held = find_attempts(comp.db, worker_id=worker_id, open=True)
        renewed = [attempt for attempt in held if attempt.job_id in message.holding]
        for attempt in renewed:
            change_attempt(comp.db, attempt.id, heartbeat=time.time())
    go_on = tuple(attempt.job_id for attempt in renewed if not attempt.cancelling)
    lease = comp.config.server.lease
    return Orders(name=actor.name, queue=queue_of(comp, worker_id), lease=lease, go_on=go_on)


def claim_run(comp: Competition, actor: Actor, run_id: int) -> Assignment | None:
    """None unless the run is queued and fits, so a repeated or forged message does no harm."""
    worker_id = _worker_id(actor)
    worker = next((worker for worker in live_workers(comp) if worker.id == worker_id), None)
    run = next(iter(find_runs(comp.db, id=run_id, state="queued")), None)
    if worker is None or run is None or run.backend in SERVER_BACKENDS:
        return None
    needs = needs_of(comp, run)
    if not (needs.met_by(worker.offer) and worker.has_room(needs.limits)):
        return None
    isolated = worker.offer.backends[needs.backend].hides_host
    return claim(comp, run, secrets.token_hex(16), isolated=isolated, worker_id=worker_id)


def part_of_job(comp: Competition, actor: Actor, job_id: str, part: Part, digest: str = "") -> Path:
    """`digest` says which mount."""
    attempt, run = _held(comp, actor, job_id)
    if part == "mount":
        if all(mount.digest != digest for mount in attempt.mounts):
            raise NotFound("this job has no such mount")
        return comp.store.path(digest)
    parts = {"system": run.system_digest, "input": attempt.input_digest}
    stored = parts.get(part, attempt.resources_digest)
    if stored is None:
        raise NotFound("this job has no resources")
    return comp.store.path(stored)


def output_allowance(comp: Competition, actor: Actor, job_id: str) -> int:
    run = _held(comp, actor, job_id).run
    if is_held(comp.inboxes / job_id / _INBOX_LOCK):
        raise _busy()
    return run.limits.output if output_names_of(comp, run) else tar_allowance(run.limits.output)


def receive_output(comp: Competition, actor: Actor, job_id: str, upload: Path) -> None:
    """The output file, or a tar of the folder `output` if the job has no output names."""
    run = _held(comp, actor, job_id).run
    with _inbox(comp, job_id) as inbox:
        if output_names_of(comp, run):
            upload.rename(inbox / "output")
            return
        with comp.store.staging.temporary() as scratch:
            output = unpack_output(upload, scratch, run.limits.output)
            remove(inbox / "output")
            output.rename(inbox / "output")


def tar_allowance(output_size: int) -> int:
    return output_size + OUTPUT_FILES * TAR_BYTES_PER_ENTRY


def unpack_output(upload: Path, scratch: Path, size: int) -> Path:
    limits = ReadLimits(archive_size=size, archive_files=OUTPUT_FILES + 1)
    unpack(upload, scratch, limits, label="the output folder", exact=True)
    has_link = any(stat.S_ISLNK(status.st_mode) for _, status in walk(scratch))
    if has_link or not (scratch / "output").is_dir():
        raise InputError("the output must be a tar of the folder `output`, with no links")
    return scratch / "output"


def receive_log(comp: Competition, actor: Actor, job_id: str, offset: int, data: bytes) -> None:
    """Write at an offset, so that sending a piece twice does no harm."""
    room = _held(comp, actor, job_id).run.limits.log + _LOG_NOTICES - offset
    if offset < 0 or room < 0:
        raise InputError("the offset lies outside the log")
    with _inbox(comp, job_id) as inbox:
        (inbox / "log").touch()
        with (inbox / "log").open("r+b") as log:
            log.seek(offset)
            log.write(data[:room])


def hand_in(comp: Competition, actor: Actor, job_id: str, result: HandIn) -> None:
    """NotFound if the attempt has been superseded: a late result changes nothing."""
    run = _held(comp, actor, job_id).run
    with _inbox(comp, job_id) as inbox:
        output, log = inbox / "output", inbox / "log"
        _check_result(comp, run, result, output)
        end_attempt(comp, job_id, result.ending, result.outcome, output=output, log=log)
        remove(inbox)


def _check_result(comp: Competition, run: Run, result: HandIn, output: Path) -> None:
    outcome = result.outcome
    if result.ending == "finished":
        if outcome.verdict in ("invalid_output", "infrastructure_error"):
            raise InputError(f"a finished job cannot have the verdict {outcome.verdict}")
        names = output_names_of(comp, run) or (None,)
        has_output = outcome.output_name in names and output.exists()
        if outcome.verdict == "ok" and not has_output:
            raise InputError("an ok job's output must be sent first")
    elif result.ending == "cancelled" or outcome.verdict != "infrastructure_error":
        raise InputError("a job that did not finish has no verdict of its own")


def expire_leases(comp: Competition, listening_since: float | None) -> None:
    """Queue again the runs whose worker has fallen silent.

    That counts as one of a run's attempts only if a server was listening for the whole lease.
    """
    lapsed = time.time() - comp.config.server.lease
    for attempt in find_attempts(comp.db, open=True):
        if attempt.worker_id is None or attempt.heartbeat >= lapsed:
            continue
        heard = listening_since is not None and attempt.heartbeat > listening_since
        outcome = fault("its worker's heartbeat stopped")
        log = comp.inboxes / attempt.job_id / "log"
        end_attempt(comp, attempt.job_id, "fault" if heard else "interrupted", outcome, log=log)
    for inbox in comp.inboxes.glob("*"):
        if open_attempt(comp.db, inbox.name) is None:
            with suppress(FileNotFoundError):
                remove(inbox)


def _worker_id(actor: Actor) -> int:
    if actor.role != "worker" or actor.token_id is None:
        raise Forbidden("this takes a worker's token, from `blindrun worker add`")
    return actor.token_id


class _Held(NamedTuple):
    attempt: Attempt
    run: Run


def _held(comp: Competition, actor: Actor, job_id: str) -> _Held:
    worker_id, attempt = _worker_id(actor), open_attempt(comp.db, job_id)
    if attempt is None or attempt.worker_id != worker_id:
        raise NotFound("this worker does not hold that job")
    return _Held(attempt, find_runs(comp.db, id=attempt.run_id)[0])


@contextmanager
def _inbox(comp: Competition, job_id: str) -> Iterator[Path]:
    """For one request at a time. A worker that was cut off sends all again, even during scoring."""
    inbox = comp.inboxes / job_id
    inbox.mkdir(parents=True, exist_ok=True)
    with holding(inbox / _INBOX_LOCK) as held:
        if not held:
            raise _busy()
        yield inbox


def _busy() -> OSError:
    return OSError(errno.EBUSY, "an earlier request about this job is still being served")
