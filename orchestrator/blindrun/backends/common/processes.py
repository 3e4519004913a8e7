"""Measuring and ending a job's processes where no cgroup does it."""

import time
from collections.abc import Callable, Sequence
from contextlib import suppress

import psutil

from blindrun.backends.interface import BackendError

_SECONDS_TO_DIE = 30


def family(pid: int) -> list[psutil.Process]:
    try:
        parent = psutil.Process(pid)
        return [parent, *parent.children(recursive=True)]
    except psutil.Error:
        return []


def memory_of(processes: Sequence[psutil.Process], limit: int) -> int:
    """Resident sizes are quick to read but count shared pages twice, so an excess is checked."""
    resident = _total(processes, lambda process: process.memory_info().rss)
    return resident if resident <= limit else _total(processes, _own_share)


def threads_of(processes: Sequence[psutil.Process]) -> int:
    return _total(processes, psutil.Process.num_threads)


def processes_where(belongs: Callable[[psutil.Process], bool]) -> list[psutil.Process]:
    found = []
    for pid in psutil.pids():
        with suppress(psutil.Error, OSError):
            process = psutil.Process(pid)
            if belongs(process) and process.status() != psutil.STATUS_ZOMBIE:
                found.append(process)
    return found


def kill_all(find: Callable[[], Sequence[psutil.Process]]) -> None:
    """Kill what `find` returns until it returns nothing, since processes may fork meanwhile."""
    deadline = time.monotonic() + _SECONDS_TO_DIE
    while processes := find():
        if time.monotonic() > deadline:
            raise BackendError(f"process {processes[0].pid} of a run does not end when killed")
        for process in processes:
            with suppress(psutil.Error):
                process.kill()
        time.sleep(0.005)


def _own_share(process: psutil.Process) -> int:
    try:
        memory = process.memory_full_info()
    except psutil.AccessDenied:
        return process.memory_info().rss
    return getattr(memory, "pss", memory.uss)


def _total(processes: Sequence[psutil.Process], measure: Callable[[psutil.Process], int]) -> int:
    total = 0
    for process in processes:
        with suppress(psutil.Error):
            total += measure(process)
    return total
