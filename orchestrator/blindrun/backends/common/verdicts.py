"""From what a backend saw to a verdict, in the same words on every backend."""

from collections.abc import Callable, Mapping
from typing import Annotated

from msgspec import Meta, Struct

from blindrun.backends.common.output import Collected
from blindrun.backends.interface import Enforcement, Job, Limits, Outcome
from blindscore.units import TB, format_seconds, format_size

# Linux's numbers, whatever this machine is. A shell reports death by signal N as 128 + N, but a
# program can also exit with that number, so these are hints.
_EXIT_HINTS = {
    126: "the command is not executable",
    127: "the command was not found",
    132: "probably SIGILL",
    134: "probably SIGABRT",
    135: "probably SIGBUS",
    137: "probably SIGKILL",
    139: "probably SIGSEGV",
    143: "probably SIGTERM",
    153: "probably SIGXFSZ, for a file that is too large",
}

_Bytes = Annotated[int, Meta(ge=0, le=1024 * TB)]


class Usage(Struct, frozen=True, kw_only=True):
    """What a system has used, and which limits it has run into.

    `files_in_memory` is the size of those of its files that count against its memory limit.
    """

    peak_memory: _Bytes | None = None
    files_in_memory: _Bytes = 0
    out_of_memory: bool = False
    out_of_processes: bool = False
    output_full: bool = False
    disk_full: bool = False

    @property
    def fatal(self) -> bool:
        """A refused fork is not fatal: the system may do without."""
        return self.out_of_memory or self.output_full or self.disk_full


class Exit(Struct, frozen=True, kw_only=True):
    """`exit_code` is None if the backend ended the system, or did not learn how it ended.

    `mishap` ended the run, and may be the system's doing or the machine's. What a system can bring
    about must not earn it another attempt, so that is a crash, and the organizer is alerted.
    """

    exit_code: int | None
    seconds: float
    timed_out: bool = False
    usage: Usage = Usage()
    mishap: str = ""


def hard_except(**weaker: Enforcement) -> dict[str, Enforcement]:
    """How a backend keeps each of the limits."""
    return {limit: weaker.get(limit, "hard") for limit in Limits.__struct_fields__}


def conclude(
    job: Job,
    ended: Exit,
    collect: Callable[[], Collected],
    enforced: Mapping[str, Enforcement],
    runtime: str,
) -> Outcome:
    """`collect` is called only if the system ended well."""
    result = _failure(ended, job) or collect()
    return Outcome(
        verdict=result.verdict,
        detail=result.detail,
        output_name=result.name,
        exit_code=ended.exit_code,
        seconds=ended.seconds,
        peak_memory=ended.usage.peak_memory,
        enforced=enforced,
        runtime=runtime,
        alerts=mishap_alerts(result.detail if result.unreadable else ended.mishap),
    )


def mishap_alerts(mishap: str) -> tuple[str, ...]:
    alert = f"a run counts as failed because {mishap}. If the machine was at fault, repeat it"
    return (alert,) if mishap else ()


def _failure(ended: Exit, job: Job) -> Collected | None:
    """Causes come before effects: a system that lost a worker for memory often hangs or fails."""
    usage, limits, output = ended.usage, job.limits, f"${job.output_variable}"
    if usage.output_full:
        detail = f"it wrote over {format_size(limits.output)}, or too many files, in {output}"
        return Collected("output_limit", detail)
    if usage.disk_full:
        detail = f"it wrote over {format_size(limits.disk)}, or too many files, outside {output}"
        return Collected("output_limit", detail)
    if usage.out_of_memory:
        memory = format_size(limits.memory)
        if usage.files_in_memory > limits.memory / 2:
            files = format_size(usage.files_in_memory)
            detail = f"it wrote {files} of files, which count against its {memory} of memory"
            return Collected("output_limit", detail)
        return Collected("memory_limit", f"it needed over {memory} of memory")
    if ended.mishap:
        return Collected("crashed", ended.mishap)
    crowded = f"it reached the limit of {limits.processes} processes and threads"
    aside = f"; {crowded}" if usage.out_of_processes else ""
    if ended.timed_out:
        return Collected("time_limit", f"it ran for over {format_seconds(limits.time)}{aside}")
    if ended.exit_code is None:
        return Collected("crashed", crowded if aside else "it ended without an exit status")
    if ended.exit_code != 0:
        hint = f" ({_EXIT_HINTS[ended.exit_code]})" if ended.exit_code in _EXIT_HINTS else ""
        return Collected("crashed", f"it exited with status {ended.exit_code}{hint}{aside}")
    return None
