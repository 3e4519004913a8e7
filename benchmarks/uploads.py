"""What `submit` sends, stores and takes for a 1 GB system of 10,000 files after a one-line edit.

    python benchmarks/uploads.py

The server is on this machine, behind a relay that counts the bytes. Exits with 1 if a target is
missed. It needs 4 GB in the temporary folder.
"""

import os
import resource
import socket
import sys
import tempfile
import time
from contextlib import suppress
from pathlib import Path
from threading import Thread

import psutil

from blindrun.storage.folders import walk
from blindscore.units import GB, MB

sys.path.append(str(Path(__file__).parents[1] / "tests"))
from support.command import blindrun
from support.served import BOARD, set_up
from support.server import serving

FILES, SIZE, EDITS = 10_000, 1 * GB, 3
MOST_SENT, MOST_STORED, MOST_SECONDS = 3 * MB, 10 * MB, 3.0


class Relay:
    """Passes connections on to a port of this machine. `sent` counts what goes there."""

    def __init__(self, port: int) -> None:
        listener = socket.create_server(("127.0.0.1", 0))
        self.url, self.sent = f"http://127.0.0.1:{listener.getsockname()[1]}", 0
        Thread(target=self._accept, args=(listener, port), daemon=True).start()

    def _accept(self, listener: socket.socket, port: int) -> None:
        while True:
            near, far = listener.accept()[0], socket.create_connection(("127.0.0.1", port))
            for ends in ((near, far, True), (far, near, False)):
                Thread(target=self._pass_on, args=ends, daemon=True).start()

    def _pass_on(self, source: socket.socket, target: socket.socket, counted: bool) -> None:
        with suppress(OSError):
            while data := source.recv(MB):
                if counted:
                    self.sent += len(data)
                target.sendall(data)
            target.shutdown(socket.SHUT_WR)


def write_system(folder: Path) -> None:
    for number in range(FILES - 1):
        path = folder / f"package{number // 100}" / f"module{number}.bin"
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(os.urandom(SIZE // FILES))


def disk_used(folder: Path) -> int:
    return 512 * sum({status.st_ino: status.st_blocks for _, status in walk(folder)}.values())


def cpu_seconds(server: psutil.Process) -> float:
    """The commands' and the server's together."""
    commands = resource.getrusage(resource.RUSAGE_CHILDREN)
    return commands.ru_utime + commands.ru_stime + sum(server.cpu_times()[:2])


def main(root: Path) -> bool:
    served, system, edits = set_up(root), root / "system", []
    write_system(system)
    with serving(served.comp.folder, "--jobs", 0) as server:
        relay, process = Relay(server.port), psutil.Process(server.process.pid)
        env = {**server.env(served.tokens["ada"]), "BLINDRUN_SERVER": relay.url}
        env["BLINDRUN_CACHE"] = str(root / "cache")
        options = ("--board", BOARD, "--folder", system, "--command", "python3 main.py")
        print(f"{'':8}{'sent, MB':>10}{'stored, MB':>12}{'seconds':>9}{'CPU seconds':>13}")
        for edit in range(EDITS + 1):
            (system / "main.py").write_text(f"print({edit})\n")
            relay.sent, disk, cpu = 0, disk_used(served.comp.folder), cpu_seconds(process)
            start = time.perf_counter()
            blindrun("submit", "large", *options, env=env)
            seconds, cpu = time.perf_counter() - start, cpu_seconds(process) - cpu
            stored, name = disk_used(served.comp.folder) - disk, f"edit {edit}" if edit else "first"
            print(f"{name:8}{relay.sent / MB:10.1f}{stored / MB:12.1f}{seconds:9.1f}{cpu:13.1f}")
            edits.append((relay.sent, stored, seconds))
    sent, stored, times = zip(*edits[1:], strict=True)
    median = sorted(times)[EDITS // 2]
    return bool(max(sent) < MOST_SENT and max(stored) < MOST_STORED and median < MOST_SECONDS)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory(prefix="blindrun-uploads-") as scratch:
        sys.exit(0 if main(Path(scratch)) else 1)
