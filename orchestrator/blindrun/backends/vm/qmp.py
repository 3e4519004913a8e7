"""Asking a running QEMU about its guest, over QMP."""

import base64
import json
import re
import socket
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from blindrun.backends.common.vm_programs import full_disk
from blindrun.backends.interface import BackendError
from blindrun.backends.vm.qemu import MONITOR_SOCKET, short_path
from blindscore.units import KB

_SECONDS_TO_ANSWER = 60
# A kernel that says one of these does nothing more, though QEMU runs on.
_LAST_WORDS = re.compile(rb"Kernel panic - not syncing|reboot: System halted")


class Gone(BackendError):
    """QEMU has exited, or does not answer."""


class Monitor:
    def __init__(self, link: socket.socket) -> None:
        self._link = link
        self._unread = b""
        self.console = b""
        """The end of what the guest has printed, as of the last `read_console`."""

    def call(self, command: str, arguments: object = None, descriptors: Sequence[int] = ()) -> Any:
        request = json.dumps({"execute": command, "arguments": arguments or {}}).encode()
        try:
            socket.send_fds(self._link, [request], descriptors)
            while True:
                reply = json.loads(self._line())
                # Until it has exited, a QEMU that was told to end reports a guest that has halted.
                if reply.get("event") == "SHUTDOWN" and not reply["data"]["guest"]:
                    raise EOFError
                if "error" in reply:
                    raise BackendError(f"QEMU refused {command}: {reply['error']['desc']}")
                if "return" in reply:
                    return reply["return"]
        except (OSError, EOFError) as error:
            raise Gone("QEMU has exited or does not answer") from error

    def read_console(self) -> bytes:
        ring = {"device": "console", "size": 64 * KB, "format": "base64"}
        self.console = self.console[-8 * KB :] + base64.b64decode(self.call("ringbuf-read", ring))
        return self.console

    def has_halted(self) -> bool:
        status = self.call("query-status")["status"]
        if status == "io-error":
            raise full_disk()
        return bool(_LAST_WORDS.search(self.read_console())) or status == "shutdown"

    def _line(self) -> bytes:
        while b"\n" not in self._unread:
            if not (data := self._link.recv(64 * KB)):
                raise EOFError
            self._unread += data
        line, _, self._unread = self._unread.partition(b"\n")
        return line


@contextmanager
def open_monitor(folder: Path) -> Iterator[Monitor]:
    """QEMU serves one client at a time."""
    with socket.socket(socket.AF_UNIX) as link:
        link.settimeout(_SECONDS_TO_ANSWER)
        try:
            with short_path(folder, MONITOR_SOCKET) as path:
                link.connect(path)
        except OSError as error:
            raise Gone("QEMU has exited") from error
        monitor = Monitor(link)
        monitor.call("qmp_capabilities")
        yield monitor
