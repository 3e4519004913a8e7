"""What a running sandbox uses: from its cgroups, or without them from its processes."""

import os

from blindrun.backends.common.disk_space import FreeSpace
from blindrun.backends.common.processes import family, memory_of, threads_of
from blindrun.backends.common.verdicts import Usage
from blindrun.backends.interface import BackendError, Limits
from blindrun.backends.sandbox import cgroups
from blindrun.backends.sandbox.start import OWN_PROCESSES, Sandbox, counts_processes_apart


class Meter:
    def __init__(self, sandbox: Sandbox, limits: Limits) -> None:
        self._sandbox = sandbox
        self._limits = limits
        self.usage = Usage()

    def over_limit(self) -> bool:
        """Measure, and say whether the system must be ended."""
        if self.usage.fatal:
            return True
        limits, own = self._limits, self._sandbox.cgroups
        output, scratch = _free_space(self._sandbox.output), _free_space(self._sandbox.scratch)
        files = output.used(limits.output) + scratch.used(limits.disk)
        polled = not {"memory", "pids"} <= own.folders.keys()
        processes = family(self._sandbox.process.pid) if polled else []
        if "memory" in own.folders:
            counters = cgroups.memory_counters(own, limits.memory)
            if counters.killed and not counters.at_limit:
                raise BackendError("this machine ran out of memory; run fewer jobs at once")
            memory, out_of_memory = counters.peak_memory, counters.killed > 0
        else:
            memory = files + memory_of(processes, limits.memory - files)
            out_of_memory = memory > limits.memory
        crowded = threads_of(processes) >= limits.processes + OWN_PROCESSES
        self.usage = Usage(
            peak_memory=max(memory, self.usage.peak_memory or 0) or None,
            files_in_memory=files,
            out_of_memory=out_of_memory,
            out_of_processes=self.usage.out_of_processes or crowded or cgroups.refused_a_fork(own),
            output_full=output.full,
            disk_full=scratch.full,
        )
        unchecked = "pids" not in own.folders and not counts_processes_apart()
        return self.usage.fatal or (crowded and unchecked)


def _free_space(folder: int) -> FreeSpace:
    status = os.statvfs(folder)
    return FreeSpace(status.f_frsize, status.f_bfree, status.f_ffree)
