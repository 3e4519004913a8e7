"""Waiting for a process on this machine, while keeping its log and its limits."""

import os
import selectors
import subprocess
import time
from collections.abc import Callable
from threading import Event

from blindrun.backends.common.log import CappedLog
from blindrun.backends.common.verdicts import Exit
from blindrun.backends.interface import Stopped
from blindscore.units import MB

_TICK = 0.02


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
