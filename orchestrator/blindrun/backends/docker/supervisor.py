"""Process 1 of a container, and reading what it reports.

It outlives the command, because the output folder is a tmpfs, which lasts only as long as the
container. A system can forge the report, but can then only misstate how it ended: the engine
enforces the limits, and the deadline is kept outside.
"""

import time
from collections.abc import Callable
from contextlib import suppress
from typing import Any

from blindrun.backends.common.log import CappedLog
from blindrun.backends.common.usage_report import ReportReader, UsageReport
from blindscore.units import KB

# The supervisor and the process that listens for us.
OWN_PROCESSES = 2

# Arguments: the system's folder, the command, and the folders to measure. The command's two
# streams go to stdout and a UsageReport to stderr. A line on stdin ends the command; so does its
# closing, which the engine does when our connection is lost, and then the container ends too.
# An image may name a WORKDIR that it lacks, for which `docker run` too gives an empty folder.
SCRIPT = r"""
folder=$1 command=$2
shift 2
if [ ! -e "$folder" ]; then
    echo "blindrun: the WORKDIR $folder is missing, or closed to user $(id -u); starting in $HOME"
    folder=$HOME inputRun=$HOME
fi
trap : INT
exec 3<&0
(read -r _ <&3; kill -9 -1) &
(cd "$folder" && exec /bin/sh -c "$command") </dev/null 2>&1 3<&-
status=$?
kill -9 -1
wait
exec >&2
set -f; unset IFS
peak=0 memory=false processes=false free=
for file in memory.events memory.peak pids.events \
    memory/memory.oom_control memory/memory.max_usage_in_bytes pids/pids.events; do
    while read -r word count; do
        case "${file#*/} $word $count" in
        memory.peak* | memory.max_usage*) peak=$word ;;
        *" oom_kill "[1-9]*) memory=true ;;
        "pids.events max "[1-9]*) processes=true ;;
        esac
    done <"/sys/fs/cgroup/$file"
done 2>/dev/null
for entry in $(stat -f -c '"%n":[%S,%f,%d]' "$@"); do
    case $entry in \"/*[0-9]\]) free=$free${free:+,}$entry ;; esac
done
echo "{\"final\": true, \"exit_code\": $status, \"peak_memory\": $peak, \"free_space\": {$free}," \
    "\"out_of_memory\": $memory, \"out_of_processes\": $processes}"
while read -r _; do :; done
"""

_STDOUT = 1
_FRAME_HEADER = 8
_LONGEST_COMPLAINT = 300


class Attachment:
    """The container's standard streams, on one connection."""

    def __init__(self, connection: Any, log: CappedLog) -> None:
        # The SDK gives a wrapped socket, a TLS socket or an SSH channel.
        self._connection = connection
        self._socket = getattr(connection, "_sock", connection)
        self._socket.settimeout(0.05)
        self._log = log
        self._pending = bytearray()
        self._reports = ReportReader()
        self._stderr = b""
        self.closed = False

    def wait(self, seconds: float, give_up: Callable[[], bool]) -> UsageReport | None:
        """Keep the log until the report comes, the container ends or the time is up."""
        deadline = time.monotonic() + seconds
        while not self._reports.latest.final:
            if self.closed or time.monotonic() > deadline or give_up():
                return None
            with suppress(TimeoutError):
                self._take(self._socket.recv(256 * KB))
        return self._reports.latest

    def end_command(self) -> None:
        with suppress(OSError):
            self._socket.sendall(b"\n")

    def close(self) -> None:
        # The SDK's response reads from this socket. Left to close later, it prints a traceback.
        if (response := getattr(self._connection, "_response", None)) is not None:
            response.close()
        self._connection.close()
        self._socket.close()

    def _take(self, data: bytes) -> None:
        """Each frame is a stream's number, three zeros, a length, and that many bytes."""
        self.closed = not data
        self._pending += data
        while len(self._pending) >= _FRAME_HEADER:
            end = _FRAME_HEADER + int.from_bytes(self._pending[4:_FRAME_HEADER])
            if len(self._pending) < end:
                break
            content = bytes(self._pending[_FRAME_HEADER:end])
            if self._pending[0] == _STDOUT:
                self._log.write(content)
            else:
                self._reports.read(content)
                self._stderr = (self._stderr + content)[-_LONGEST_COMPLAINT:]
            del self._pending[:end]

    @property
    def complaint(self) -> str:
        """Why the supervisor could not run, if it said."""
        return self._stderr.decode(errors="replace").strip()
