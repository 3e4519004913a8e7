"""From a container's start to how its system ended."""

import time
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from threading import Event, Thread

import docker
from docker.errors import APIError
from msgspec.structs import replace
from requests import RequestException

from blindrun.backends.common.disk_space import SLACK
from blindrun.backends.common.docker_engine import engine
from blindrun.backends.common.environment import Paths
from blindrun.backends.common.log import CappedLog
from blindrun.backends.common.usage_report import UsageReport
from blindrun.backends.common.verdicts import Exit, Usage
from blindrun.backends.docker import container
from blindrun.backends.docker.supervisor import Attachment
from blindrun.backends.interface import BackendError, Job, raise_if_stopped

_SECONDS_TO_REPORT = 10
_SECONDS_BETWEEN_SIZES = 1


@contextmanager
def run_command(
    api: docker.APIClient, job: Job, data_size: int, log: CappedLog, stop: Event
) -> Iterator[Exit]:
    """Run the created container's command. Its output can be read inside this context."""
    name = container.container_name(job.id)
    streams = {"stdin": 1, "stdout": 1, "stderr": 1, "stream": 1}
    with closing(Attachment(api.attach_socket(name, streams), log)) as attachment:
        try:
            api.start(name)
        except APIError as error:
            if job.system.kind != "image" or '"/bin/sh"' not in str(error.explanation):
                raise
            log.write(b"blindrun: the image has no /bin/sh that an ordinary user can run\n")
            yield Exit(exit_code=127, seconds=0)
        else:
            yield _supervise(api, job, attachment, data_size, log, stop)


def _supervise(
    api: docker.APIClient,
    job: Job,
    attachment: Attachment,
    data_size: int,
    log: CappedLog,
    stop: Event,
) -> Exit:
    start = time.monotonic()
    with _watched_layer(job, data_size + job.limits.disk) as layer_full:
        report = attachment.wait(job.limits.time, lambda: stop.is_set() or layer_full.is_set())
    seconds = time.monotonic() - start
    cut_short = report is None and not attachment.closed
    if cut_short:
        attachment.end_command()
        report = attachment.wait(_SECONDS_TO_REPORT, stop.is_set)
    raise_if_stopped(stop)
    if report is None and not cut_short:
        return _died(api, job, attachment, seconds, log)

    exit_code = report.exit_code if report and not cut_short else None
    layer = 0
    # Measuring the layer takes about as long as starting a container, so a success is spared it.
    if exit_code != 0 and not layer_full.is_set():
        layer = max(0, container.layer_size(api, job.id) - data_size)
    usage = _usage(job, report, layer, layer_full.is_set())
    if exit_code != 0 and not usage.fatal:
        container.raise_if_stopped_from_outside(api, job.id)
        usage = replace(usage, disk_full=container.filled_disk(api, job.id))
    mishap = ""
    if usage.out_of_memory and usage.peak_memory and usage.peak_memory < 0.9 * job.limits.memory:
        usage = replace(usage, out_of_memory=False)
        mishap = "its container reported a process killed for memory, below the run's limit"
    return Exit(
        exit_code=exit_code, seconds=seconds, timed_out=cut_short, usage=usage, mishap=mishap
    )


def _usage(job: Job, report: UsageReport | None, layer: int, layer_full: bool) -> Usage:
    limits = job.limits
    if report is None:
        return Usage(disk_full=layer_full or layer > limits.disk)
    output = report.free_space.get(Paths().output)
    scratch = [report.free_space[path] for path in container.SCRATCH if path in report.free_space]
    in_scratch = sum(free.used(limits.disk) for free in scratch)
    return replace(
        report,
        files_in_memory=in_scratch + (output.used(limits.output) if output else 0),
        output_full=output is not None and output.full,
        disk_full=layer_full
        or layer + in_scratch > limits.disk + SLACK // 2
        or any(free.full for free in scratch),
    )


def _died(
    api: docker.APIClient, job: Job, attachment: Attachment, seconds: float, log: CappedLog
) -> Exit:
    """The streams closed with no report. An image's shell may be broken, or tampered with."""
    name = container.container_name(job.id)
    # A shell can close them and run on. If the engine is lost, the next call says so.
    with suppress(RequestException):
        api.wait(name, timeout=_SECONDS_TO_REPORT)
    state = api.inspect_container(name)["State"]
    if state["OOMKilled"]:
        return Exit(exit_code=None, seconds=seconds, usage=Usage(out_of_memory=True))
    container.raise_if_stopped_from_outside(api, job.id)
    log.write(f"blindrun: the container's shell failed: {attachment.complaint}\n".encode())
    mishap = "the shell that supervises its container ended without a report"
    return Exit(exit_code=state["ExitCode"] or None, seconds=seconds, mishap=mishap)


@contextmanager
def _watched_layer(job: Job, limit: int) -> Iterator[Event]:
    """Yield an event that is set once the container's own layer is over the limit."""
    full, done = Event(), Event()

    def watch() -> None:
        pause: float = _SECONDS_BETWEEN_SIZES
        while not done.wait(pause):
            start = time.monotonic()
            # If the engine is lost, the run's own connection will say so.
            with suppress(BackendError), engine() as api:
                if container.layer_size(api, job.id) > limit:
                    full.set()
            pause = max(_SECONDS_BETWEEN_SIZES, 5 * (time.monotonic() - start))

    Thread(target=watch, daemon=True).start()
    try:
        yield full
    finally:
        done.set()
