"""The program that runs a job on a host. It is sent there, and needs only Python 3.8.

    supervisor.py run JOB_ID      the log goes to stdout, and each UsageReport to stderr
    supervisor.py clean JOB_ID    end the job's processes, and delete its folder

It ends only its own descendants, and processes that carry the job's id in their environment.
"""

from __future__ import annotations

import contextlib
import ctypes
import fcntl
import json
import os
import select
import signal
import stat
import subprocess
import sys
import time
from collections.abc import Iterator
from typing import Any, NamedTuple

_MARK = "BLINDRUN_JOB"
_PR_SET_CHILD_SUBREAPER = 36
_MOST_OUTPUT_FILES = 10_000
_PAGE = os.sysconf("SC_PAGE_SIZE")


class _Process(NamedTuple):
    state: bytes
    parent: int
    threads: int
    resident: int


def _read(path: str) -> bytes:
    try:
        with open(path, "rb") as file:
            return file.read()
    except OSError:
        return b""


def _processes() -> dict[int, _Process]:
    table = {}
    for name in filter(str.isdigit, os.listdir("/proc")):
        # The fields of proc_pid_stat(5), from the third on.
        if fields := _read(f"/proc/{name}/stat").rpartition(b")")[2].split():
            parent, threads, pages = (int(fields[index]) for index in (1, 17, 21))
            table[int(name)] = _Process(fields[0], parent, threads, pages * _PAGE)
    return table


def _descendants() -> dict[int, _Process]:
    table = _processes()
    found, parents = {}, {os.getpid()}
    while parents:
        parents = {pid for pid, process in table.items() if process.parent in parents}
        found.update({pid: table.pop(pid) for pid in parents})
    # A process whose first thread has ended looks like a zombie, but its others run on.
    return {pid: one for pid, one in found.items() if one.state != b"Z" or one.threads != 1}


def _end_processes(job_id: str) -> None:
    mark = f"{_MARK}={job_id}".encode()
    deadline = time.monotonic() + 30
    while True:
        marked = (pid for pid in _processes() if mark in _read(f"/proc/{pid}/environ").split(b"\0"))
        pids = {*_descendants(), *marked}
        if not pids:
            return
        if time.monotonic() > deadline:
            sys.exit(f"process {min(pids)} does not end when killed")
        for pid in pids:
            with contextlib.suppress(OSError):
                os.kill(pid, signal.SIGKILL)
        time.sleep(0.01)


def _walk(top: str) -> Iterator[tuple[str, os.stat_result]]:
    """Each folder comes before it is entered. Links are not followed."""
    waiting = [top]
    while waiting:
        path = waiting.pop()
        with contextlib.suppress(OSError):
            status = os.lstat(path)
            yield path, status
            if stat.S_ISDIR(status.st_mode):
                waiting.extend(os.path.join(path, name) for name in os.listdir(path))


def _sizes(*folders: str) -> list[int]:
    entries = (status for folder in folders for _, status in _walk(folder))
    return [status.st_size if stat.S_ISREG(status.st_mode) else 0 for status in entries]


def _memory(processes: dict[int, _Process], limit: int) -> int:
    """Resident sizes count shared pages twice, so an excess is checked against true shares."""
    resident = {pid: process.resident for pid, process in processes.items()}
    if sum(resident.values()) > limit:
        for pid in processes:
            words = _read(f"/proc/{pid}/smaps_rollup").split()
            if b"Pss:" in words:
                resident[pid] = int(words[words.index(b"Pss:") + 1]) * 1024
    return sum(resident.values())


class _Meter:
    def __init__(self, job: dict[str, Any]) -> None:
        self._job = job
        self._disk_at_start = sum(_sizes(*job["measured"]))
        self._peak = 0

    def report(self) -> tuple[dict[str, Any], bool]:
        """What is in use, and whether that is too much."""
        job, processes = self._job, _descendants()
        self._peak = max(self._peak, _memory(processes, job["memory"]))
        threads = sum(process.threads for process in processes.values())
        outputs = _sizes(job["output_folder"])
        excess = {
            "out_of_memory": self._peak > job["memory"],
            "out_of_processes": threads > job["processes"],
            "output_full": sum(outputs) > job["output"] or len(outputs) > _MOST_OUTPUT_FILES,
            "disk_full": sum(_sizes(*job["measured"])) - self._disk_at_start > job["disk"],
        }
        return {"peak_memory": self._peak, **excess}, any(excess.values())


def _say(report: dict[str, Any]) -> None:
    print(json.dumps(report), file=sys.stderr, flush=True)


def _exit_code_of(child: int) -> int | None:
    """Also reaps the orphans that have come to us."""
    code = None
    with contextlib.suppress(ChildProcessError):
        for pid, status in iter(lambda: os.waitpid(-1, os.WNOHANG), (0, 0)):
            if pid == child:
                code = os.WEXITSTATUS(status) if os.WIFEXITED(status) else 128 + os.WTERMSIG(status)
    return code


def _run(job_id: str, folder: str) -> None:
    job = json.loads(_read(f"{folder}/job.json"))
    # Not filelock, which the host may lack.
    fcntl.flock(os.open(folder, os.O_RDONLY), fcntl.LOCK_EX)
    # A daemon's parent ends, and it would leave our tree of processes.
    ctypes.CDLL(None).prctl(_PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0)
    meter = _Meter(job)
    variables = job["variables"]
    for name in ("HOME", "inputRun"):
        variables[name] = os.path.expanduser(variables[name])
    child = subprocess.Popen(
        ["/bin/sh", "-c", job["command"]],
        cwd=variables["inputRun"],
        env={**variables, _MARK: job_id},
        stdin=subprocess.DEVNULL,
        stderr=subprocess.STDOUT,
        start_new_session=True,
    )
    # The orchestrator keeps the deadline. This one is for when it has vanished without a word.
    deadline = time.monotonic() + job["time"] + 30
    next_look = 0.0
    try:
        while (exit_code := _exit_code_of(child.pid)) is None:
            now = time.monotonic()
            if select.select([sys.stdin], [], [], 0.02)[0] or now > deadline:
                raise BrokenPipeError
            if now >= next_look:
                report, too_much = meter.report()
                _say(report)
                if too_much:
                    break
                next_look = now + max(0.2, 10 * (time.monotonic() - now))
    except BrokenPipeError:
        _clean(job_id, folder)
        return
    finally:
        _end_processes(job_id)
    if exit_code is not None:
        report, _ = meter.report()
    _say({**report, "final": True, "exit_code": exit_code})


def _clean(job_id: str, folder: str) -> None:
    _end_processes(job_id)
    for path, status in _walk(folder):
        if stat.S_ISDIR(status.st_mode):
            with contextlib.suppress(OSError):
                os.chmod(path, 0o700)
    # Unlike shutil, rm copes with a tree of any depth.
    subprocess.run(["rm", "-rf", "--", folder], check=True)


def _clean_later(job_id: str, folder: str) -> None:
    """The job's own supervisor gets to finish first: only it knows the job's unmarked processes."""
    deadline = time.monotonic() + 10
    with contextlib.suppress(OSError):
        descriptor = os.open(folder, os.O_RDONLY | os.O_DIRECTORY)
        while time.monotonic() < deadline:
            with contextlib.suppress(BlockingIOError):
                fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
                break
            time.sleep(0.02)
    _clean(job_id, folder)


def job_folder(job_id: str) -> str:
    """Not in /tmp, which is often in memory, nor in the home folder, which is the system's."""
    return f"/var/tmp/blindrun-{job_id}"


if __name__ == "__main__":
    {"run": _run, "clean": _clean_later}[sys.argv[1]](sys.argv[2], job_folder(sys.argv[2]))
