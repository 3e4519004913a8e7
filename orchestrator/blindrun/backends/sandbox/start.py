"""Starting a sandbox in steps, so that the system runs only once all its limits are in place."""

import json
import marshal
import os
import platform
import re
import socket
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from multiprocessing.connection import wait
from pathlib import Path
from threading import Event

from msgspec import Struct
from msgspec.structs import replace

from blindrun.backends.common.disk_space import OUTPUT_FILES, SCRATCH_FILES, SLACK
from blindrun.backends.common.environment import Paths, environment
from blindrun.backends.interface import BackendError, Job, Stopped
from blindrun.backends.sandbox import cgroups, cleanup, launcher
from blindrun.backends.sandbox.cgroups import Cgroups
from blindrun.backends.sandbox.mounts import INNER_USER, FileSystem, with_job
from blindrun.backends.sandbox.seccomp import system_call_filter

# bubblewrap's own two processes.
OWN_PROCESSES = 2

# Says that the sandbox stands, and waits for leave. So a failure of bubblewrap is never taken for
# the system's, and nothing runs if we were killed before bubblewrap tied its life to ours.
_GATE = 'echo >&0 && read -r _ && exec /bin/sh -c "$1" </dev/null'

# systemd's table of user ids leaves this range unused.
_UNUSED_IDS = range(0x7100_0000, 0x7200_0000)
_UNUSED_LOW_ID = 65522


class Machine(Struct, frozen=True, kw_only=True):
    """What was found here. `methods` are the ways to copy a system's folder, best first."""

    bwrap: str
    can_disable_userns: bool
    parents: Cgroups
    file_system: FileSystem
    methods: tuple[str, ...]


class Sandbox(Struct, frozen=True, kw_only=True):
    """A running sandbox. `scratch` and `output` are descriptors, which outlast its processes."""

    process: subprocess.Popen[bytes]
    cgroups: Cgroups
    scratch: int
    output: int
    method: str


def counts_processes_apart() -> bool:
    """Before Linux 5.14, RLIMIT_NPROC counts all of a user's processes, not just the sandbox's."""
    version = tuple(map(int, re.findall(r"\d+", platform.release())[:2]))
    return os.geteuid() == 0 or version >= (5, 14)


@contextmanager
def started(job: Job, machine: Machine, stop: Event) -> Iterator[Sandbox]:
    """The calling thread must outlive the sandbox, which dies with it."""
    machine = replace(machine, file_system=with_job(machine.file_system, job))
    own = machine.parents.child(job.id)
    with ExitStack() as stack:

        def closed_later(descriptor: int) -> int:
            stack.callback(os.close, descriptor)
            return descriptor

        cleanup.note_cgroups(job.workspace, own.paths)
        cgroups.create(own, job.limits, job.limits.processes + OWN_PROCESSES)
        channel, far_end = map(stack.enter_context, socket.socketpair())
        files = {"--info-fd": closed_later(_unnamed_file(b""))}
        if program := system_call_filter():
            files["--seccomp"] = closed_later(_unnamed_file(program))
        options = _options(job, machine) + [str(part) for item in files.items() for part in item]
        # Not on the command line, which the sandbox and every user of this machine can read.
        hidden = closed_later(_unnamed_file(b"".join(os.fsencode(o) + b"\0" for o in options)))
        title = cleanup.process_title(job.id)
        process = stack.enter_context(
            subprocess.Popen(
                [sys.executable, "-I", "-S", launcher.__file__, "--launch", title],
                env={key: os.environ[key] for key in os.environ.keys() & {"LD_LIBRARY_PATH"}},
                stdin=far_end.fileno(),
                stdout=subprocess.PIPE,
                stderr=subprocess.STDOUT,
                pass_fds=[hidden, *files.values()],
                start_new_session=True,
            )
        )
        stack.callback(process.kill)
        stack.callback(cleanup.kill_init, job.workspace)
        far_end.close()
        gate = ["/bin/sh", "-c", _GATE, "sh", job.command]
        try:
            channel.sendall(_plan(job, machine, [title, "--args", str(hidden), *gate]))
            method, folders = _receive(channel, stop)
            scratch, output = map(closed_later, folders)
            cgroups.join(own, process.pid)
            channel.sendall(b".")
            _receive(channel, stop)
            info = json.loads(os.pread(files["--info-fd"], 4096, 0))
            cleanup.note_init(job.workspace, info["child-pid"])
            channel.sendall(b"\n")
        except ConnectionError:
            raise _failure(process, own, job) from None
        channel.close()
        yield Sandbox(process=process, cgroups=own, scratch=scratch, output=output, method=method)


def _options(job: Job, machine: Machine) -> list[str]:
    variables = environment(job, Paths())
    return [
        *("--unshare-all", "--unshare-user", "--die-with-parent", "--new-session"),
        *(["--disable-userns"] if machine.can_disable_userns else []),
        *("--cap-drop", "ALL", "--hostname", "blindrun"),
        *("--uid", str(INNER_USER), "--gid", str(INNER_USER)),
        *(part for item in variables.items() for part in ("--setenv", *item)),
        *machine.file_system.options,
    ]


def _plan(job: Job, machine: Machine, arguments: list[str]) -> bytes:
    limits = job.limits
    by_rlimit = "pids" not in machine.parents.folders and counts_processes_apart()
    return marshal.dumps(
        {
            "user": user_for(job.id) if os.geteuid() == 0 else None,
            "bwrap": machine.bwrap,
            # As bytes, since the launcher has no locale.
            "arguments": list(map(os.fsencode, arguments)),
            "system": bytes(job.system.path),
            "data": machine.file_system.data,
            "binds": {name: os.fsencode(path) for name, path in machine.file_system.binds.items()},
            "files": machine.file_system.files,
            "methods": list(machine.methods),
            "scratch_free_space": (limits.disk + SLACK, SCRATCH_FILES),
            "output_free_space": (limits.output + SLACK, OUTPUT_FILES),
            "process_limit": limits.processes + OWN_PROCESSES if by_rlimit else None,
        }
    )


def user_for(job_id: str) -> int:
    """An id of the run's own, unless we are in a container that has too few to give."""
    user = _UNUSED_IDS[int(job_id, 16) % len(_UNUSED_IDS)]
    for line in Path("/proc/self/uid_map").read_text().splitlines():
        first, _, count = map(int, line.split())
        if first <= user < first + count:
            return user
    return _UNUSED_LOW_ID


def _unnamed_file(content: bytes) -> int:
    with tempfile.TemporaryFile() as file:
        file.write(content)
        file.seek(0)
        return os.dup(file.fileno())


def _receive(channel: socket.socket, stop: Event) -> tuple[str, list[int]]:
    while not stop.is_set():
        if wait([channel], 0.05):
            message, descriptors, _, _ = socket.recv_fds(channel, 64, 2)
            if not message:
                raise ConnectionResetError
            return message.decode(), descriptors
    raise Stopped


def _failure(process: subprocess.Popen[bytes], own: Cgroups, job: Job) -> BackendError:
    said = process.communicate()[0].decode(errors="replace").strip() or "it was killed"
    if "memory" in own.folders and cgroups.memory_counters(own, job.limits.memory).killed:
        said = "the memory limit is too low even for that"
    return BackendError(f"the sandbox did not start: {said}")
