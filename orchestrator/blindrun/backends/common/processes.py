"""Watching a job's processes on this machine, and measuring and ending them without a cgroup."""

import os
import selectors
import subprocess
import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from threading import Event

import psutil

from blindrun.backends.common.log import CappedLog
from blindrun.backends.common.verdicts import Exit
from blindrun.backends.interface import BackendError, Stopped
from blindscore.units import MB

_TICK = 0.02
_SECONDS_TO_DIE = 30


def watch(
    process: subprocess.Popen[bytes],
    log: CappedLog,
    time_limit: float,
    stop: Event,
    over_limit: Callable[[], bool],
) -> Exit:
    """Return once the process has exited or must be killed, which is left to the caller."""
    assert process.stdout is not None
    pipe = process.stdout.fileno()
    start = time.monotonic()
    next_check = start + _TICK
    with selectors.DefaultSelector() as selector:
        selector.register(pipe, selectors.EVENT_READ)
        while (exit_code := process.poll()) is None:
            now = time.monotonic()
            if stop.is_set():
                raise Stopped
            if now - start > time_limit:
                return Exit(exit_code=None, seconds=now - start, timed_out=True)
            if now >= next_check:
                cpu_before = time.thread_time()
                if over_limit():
                    return Exit(exit_code=None, seconds=now - start)
                # However costly a check is, checking takes about a tenth of one core at most.
                next_check = now + max(_TICK, 10 * (time.thread_time() - cpu_before))
            if not selector.get_map():
                time.sleep(_TICK / 4)
            elif selector.select(_TICK):
                if data := os.read(pipe, MB):
                    log.write(data)
                else:
                    selector.unregister(pipe)
    return Exit(exit_code=exit_code, seconds=time.monotonic() - start)


def drain(process: subprocess.Popen[bytes], log: CappedLog) -> None:
    """Log what is still in the pipe, without waiting for a stray process that holds it open."""
    assert process.stdout is not None
    os.set_blocking(process.stdout.fileno(), False)
    log.write(process.stdout.read(MB) or b"")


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


def processes_where(
    belongs: Callable[[psutil.Process], bool], among: Sequence[int] = ()
) -> list[psutil.Process]:
    found = []
    for pid in among or psutil.pids():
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
