"""The `process` backend: a plain child process. It isolates nothing."""

import os
import platform
import shutil
import signal
import stat
import subprocess
import sys
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from threading import Event

import psutil
from msgspec.structs import replace

from blindrun.backends.common.environment import SEARCH_PATH, Paths, environment
from blindrun.backends.common.job_checks import check_gpus, check_mounts, refuse_environment
from blindrun.backends.common.log import CappedLog
from blindrun.backends.common.output import Collected
from blindrun.backends.common.output_tree import collect_from_folder
from blindrun.backends.common.processes import (
    drain,
    family,
    kill_all,
    memory_of,
    processes_where,
    threads_of,
    watch,
)
from blindrun.backends.common.verdicts import Usage, conclude, hard_except
from blindrun.backends.interface import Backend, BackendError, Guarantees, Job, Outcome, Payload

# Inherited by all that a system starts, so that a daemon can be found after its parent is gone.
_MARK = "BLINDRUN_JOB"

_ENFORCED = hard_except(
    time="best-effort",
    memory="best-effort",
    cpus="none",
    processes="best-effort",
    disk="none",
    output="best-effort",
    gpus="none",
)


class ProcessBackend(Backend):
    name = "process"
    kinds = ("folder",)

    def guarantees(self, system: Payload | None = None) -> Guarantees:
        if os.name != "posix":
            raise BackendError("the process backend needs a Unix shell; use WSL 2 or Docker")
        return Guarantees(
            hides_host=False,
            takes_hidden=False,
            limits=_ENFORCED,
            advice=("A system can do all that you can. Run only systems that you trust.",),
        )

    def run(self, job: Job, stop: Event) -> Outcome:
        self.guarantees()
        refuse_environment(job, self.name)
        check_mounts(job)
        check_gpus(job)
        paths = _lay_out(job)
        with (
            CappedLog(job.log_file, job.limits.log) as log,
            subprocess.Popen(
                ["/bin/sh", "-c", job.command],
                cwd=paths.system,
                env=_variables(job, paths),
                stdin=subprocess.DEVNULL,
                stdout=subprocess.PIPE,
                stderr=subprocess.STDOUT,
                start_new_session=True,
            ) as process,
        ):
            meter = _Meter(job, process.pid, Path(paths.output))
            try:
                ended = watch(process, log, job.limits.time, stop, meter.over_limit)
            finally:
                with suppress(ProcessLookupError, PermissionError):
                    os.killpg(process.pid, signal.SIGKILL)
                _kill_marked(job.id)
                drain(process, log)
        if ended.exit_code is not None:
            meter.over_limit()
            if ended.exit_code < 0:
                ended = replace(ended, exit_code=128 - ended.exit_code)
        return conclude(
            job,
            replace(ended, usage=meter.usage),
            lambda: _collect(job, paths.output),
            _ENFORCED,
            f"this machine's programs ({platform.system()} {platform.machine()}), not isolated",
        )

    def clean_up(self, job_id: str, workspace: Path) -> None:
        _kill_marked(job_id)
        # A system may have made folders that even their owner cannot empty.
        for path, status in _walk(workspace):
            if stat.S_ISDIR(status.st_mode):
                path.chmod(0o700)


class _Meter:
    def __init__(self, job: Job, pid: int, output: Path) -> None:
        self._limits = job.limits
        self._pid = pid
        self._output = output
        self.usage = Usage()

    def over_limit(self) -> bool:
        processes = family(self._pid)
        memory = memory_of(processes, self._limits.memory)
        files = (status for _, status in _walk(self._output) if stat.S_ISREG(status.st_mode))
        self.usage = Usage(
            peak_memory=max(memory, self.usage.peak_memory or 0) or None,
            out_of_memory=memory > self._limits.memory,
            out_of_processes=threads_of(processes) > self._limits.processes,
            output_full=sum(status.st_size for status in files) > self._limits.output,
        )
        return self.usage.fatal or self.usage.out_of_processes


def _lay_out(job: Job) -> Paths:
    """The input and mounts are copied too: nothing here keeps the system from changing them."""
    root = job.workspace.resolve() / "process"
    for name in ("output", "resources", "home", "temp"):
        (root / name).mkdir(parents=True)
    shutil.copytree(job.system.path, root / "system", symlinks=True)
    shutil.copytree(job.input, root / "input", symlinks=True)
    for mount, folder in job.mounts.items():
        shutil.copytree(folder, root / "mounts" / mount.name, symlinks=True)
    return Paths(
        system=str(root / "system"),
        input=str(root / "input"),
        output=str(root / "output"),
        resources=str(job.resources.resolve() if job.resources else root / "resources"),
        home=str(root / "home"),
        temp=str(root / "temp"),
        mounts=str(root / "mounts"),
    )


def _variables(job: Job, paths: Paths) -> dict[str, str]:
    variables = environment(job, paths, os.environ.get("PATH", SEARCH_PATH))
    variables |= {"CUDA_VISIBLE_DEVICES": ",".join(gpu.uuid for gpu in job.gpus), _MARK: job.id}
    if sys.platform == "darwin":
        # Most releases of macOS have no C.UTF-8.
        variables |= dict.fromkeys(("LANG", "LC_ALL"), "en_US.UTF-8")
    return variables


def _collect(job: Job, output: str) -> Collected:
    try:
        folder = os.open(output, os.O_RDONLY | os.O_DIRECTORY | os.O_NOFOLLOW)
    except OSError:
        return Collected("no_output", f"it removed or replaced ${job.output_variable}")
    try:
        return collect_from_folder(job, folder)
    finally:
        os.close(folder)


def _kill_marked(job_id: str) -> None:
    def is_marked(process: psutil.Process) -> bool:
        return process.environ().get(_MARK) == job_id

    kill_all(lambda: processes_where(is_marked))


def _walk(top: Path) -> Iterator[tuple[Path, os.stat_result]]:
    """Each folder comes before it is entered. Links are not followed; what vanishes is skipped."""
    waiting = [top]
    while waiting:
        path = waiting.pop()
        with suppress(OSError):
            status = path.lstat()
            yield path, status
            if stat.S_ISDIR(status.st_mode):
                waiting.extend(path.iterdir())
