"""The three steps of a job on another machine: send its files, watch it, take its output.

Nothing that the machine says is trusted. All deadlines and caps are kept on this side.
"""

import shlex
import stat
import time
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from itertools import chain
from pathlib import Path
from tempfile import TemporaryFile
from typing import IO

from blindrun.backends.common.disk_space import OUTPUT_FILES
from blindrun.backends.common.log import CappedLog
from blindrun.backends.common.output import Collected, UnusableError, collect, require_regular
from blindrun.backends.common.output_tree import (
    TAR_BYTES_PER_ENTRY,
    Entries,
    TooLarge,
    collect_tree,
    tar_entries,
)
from blindrun.backends.common.ssh_connection import Lost, Overdue, Shell
from blindrun.backends.common.usage_report import ReportReader
from blindrun.backends.common.verdicts import Exit
from blindrun.backends.interface import Job
from blindrun.storage.archives import file_entry, stream_tar, tree_entries
from blindrun.storage.folders import tree_size
from blindscore.units import KB, MB

GRACE = 60.0
"""Seconds for sending the input, and for taking the output, beyond what their size needs."""

_SLOWEST_SENDING = 500 * KB

# The exit statuses of _FETCH. A FIFO is never opened, as that would wait for a writer.
_MISSING, _UNREADABLE = 10, 11
_KINDS = {12: stat.S_IFLNK, 13: stat.S_IFIFO, 14: stat.S_IFDIR, 15: stat.S_IFCHR}
_FETCH = """
[ -L "$folder" ] && exit 10; [ -L "$file" ] && exit 12; [ -e "$file" ] || exit 10
[ -p "$file" ] && exit 13; [ -d "$file" ] && exit 14; [ -f "$file" ] || exit 15
[ -r "$file" ] || exit 11
exec head -c "$most" "$file"
"""


def send(shell: Shell, script: str, folders: Mapping[str, Path], texts: Mapping[str, str]) -> None:
    """Run a script that unpacks, from its standard input, a tar of these folders and files."""
    entries = chain(
        (file_entry(name, text.encode()) for name, text in texts.items()),
        *(tree_entries(folder, name, skip_special=True) for name, folder in folders.items()),
    )
    size = sum(map(tree_size, folders.values()))
    shell.require(script, GRACE + size / _SLOWEST_SENDING, stream_tar(entries))


def supervise(shell: Shell, script: str, job: Job) -> Exit:
    """Run the script that starts the job, passes on its log and reports on it."""
    reports = ReportReader()
    timed_out = False
    start = time.monotonic()
    with CappedLog(job.log_file, job.limits.log) as log:
        try:
            shell.execute(script, job.limits.time, stdout=log.write, stderr=reports.read)
        except Overdue:
            timed_out = True
    report = reports.latest
    return Exit(
        exit_code=report.exit_code if report.final and not timed_out else None,
        seconds=time.monotonic() - start,
        timed_out=timed_out,
        usage=report,
    )


def fetch_output(shell: Shell, job: Job, folder: str, ended: Exit) -> Collected:
    """Take the output from `folder` on the machine, once none of the job's processes is left."""
    deadline = time.monotonic() + job.limits.time - ended.seconds + GRACE
    if not job.output_names:
        return collect_tree(job, _fetch_tree(shell, job, folder, deadline))
    most = job.limits.output + 1

    @contextmanager
    def open_file(name: str) -> Iterator[IO[bytes]]:
        values = {"folder": folder, "file": f"{folder}/{name}", "most": str(most)}
        script = " ".join(f"{key}={shlex.quote(value)}" for key, value in values.items()) + _FETCH
        with TemporaryFile(buffering=MB, dir=job.workspace) as file:

            def keep(data: bytes) -> None:
                file.write(data[: most - file.tell()])

            _check_fetched(shell.execute(script, deadline - time.monotonic(), stdout=keep))
            file.seek(0)
            yield file

    return collect(job, open_file)


def _fetch_tree(shell: Shell, job: Job, folder: str, deadline: float) -> Entries:
    parent, _, name = map(shlex.quote, folder.rpartition("/"))
    most = job.limits.output + OUTPUT_FILES * TAR_BYTES_PER_ENTRY
    with TemporaryFile(buffering=MB, dir=job.workspace) as file:

        def keep(data: bytes) -> None:
            if file.tell() + len(data) > most:
                raise TooLarge
            file.write(data)

        script = f"cd {parent} && exec tar -cf - {name}"
        if shell.execute(script, deadline - time.monotonic(), stdout=keep):
            raise UnusableError("not readable")
        file.seek(0)
        yield from tar_entries(job, file)


def _check_fetched(status: int) -> None:
    if status == _MISSING:
        raise FileNotFoundError
    if status == _UNREADABLE:
        raise UnusableError("not readable")
    if status in _KINDS:
        require_regular(_KINDS[status])
    if status:
        raise Lost(f"could not hand over the output (exit status {status})")
