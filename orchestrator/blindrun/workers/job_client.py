"""A worker's calls to the server about one job, repeated until its lease runs out."""

import logging
import os
import tarfile
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path
from threading import Event, Lock
from typing import TypeVar

from blindrun.backends.interface import BackendError, Stopped
from blindrun.client.http import Client, Unreachable
from blindrun.jobs.assignment import Assignment
from blindrun.jobs.messages import HandIn
from blindrun.storage.archives import stream_tree, unpack_exactly
from blindrun.storage.folders import tree_digest
from blindscore.units import KB, MB

_log = logging.getLogger(__name__)

_Answer = TypeVar("_Answer")

_LOG_PIECE = 128 * KB
_RETRY_AFTER = 1.0


class JobClient:
    """`stop` is set when the system must end: on a cancel, a lost lease, or a shutdown."""

    def __init__(self, client: Client, assignment: Assignment, lease_until: float) -> None:
        self.assignment, self.lease_until = assignment, lease_until
        self.stop = Event()
        self.log_file: Path | None = None
        self._client, self._path = client, f"/worker/jobs/{assignment.job_id}"
        self._log_sent, self._log_lock = 0, Lock()

    def fetch(self, part: str, digest: str, scratch: Path) -> Path:
        """Download a part into the empty folder `scratch`, and check its digest."""
        _log.info("run %d: fetching the %s %s", self.assignment.run_id, part, digest)
        archive, target = scratch / "download", scratch / "unpacked"
        self._persist(partial(self._download, f"{part}?digest={digest}", archive))
        target.mkdir()
        unpack_exactly(archive, target)
        _restore_times(archive, target)
        archive.unlink()
        if not (target / part).is_dir() or tree_digest(target / part) != digest:
            raise BackendError(f"the {part} arrived with another digest than {digest}")
        return target / part

    def send_log(self, *, everything: bool = False) -> None:
        """One piece at a time while it runs, so that a long log cannot hold up a heartbeat."""
        if self.log_file is None or not self._log_lock.acquire(blocking=everything):
            return
        try:
            if everything:
                self._log_sent = 0
            with self.log_file.open("rb") as log:
                log.seek(self._log_sent)
                while piece := log.read(_LOG_PIECE):
                    where = {"offset": self._log_sent}
                    self._client.request("PUT", f"{self._path}/log", params=where, content=piece)
                    self._log_sent += len(piece)
                    if not everything:
                        break
        except FileNotFoundError:
            pass
        finally:
            self._log_lock.release()

    def hand_in(self, result: HandIn, output: Path | None) -> None:
        def send() -> None:
            # All of it again: a server that died while scoring may have lost either file.
            self.send_log(everything=True)
            if output and output.is_dir():
                content = stream_tree(output, "output")
                self._client.request("PUT", f"{self._path}/output", content=content, timeout=3600)
            elif output:
                with output.open("rb") as file:
                    self._client.request("PUT", f"{self._path}/output", content=file)
            self._client.post(f"{self._path}/result", result, type(None), timeout=3600)

        self._persist(send)

    def _download(self, route: str, target: Path) -> None:
        with (
            self._client.stream("GET", f"{self._path}/{route}") as response,
            target.open("wb") as f,
        ):
            for chunk in response.iter_bytes(MB):
                if self.stop.is_set():
                    raise Stopped
                f.write(chunk)

    def _persist(self, call: Callable[[], _Answer]) -> _Answer:
        while True:
            try:
                return call()
            except Unreachable:
                if self.stop.wait(_RETRY_AFTER) or time.monotonic() > self.lease_until:
                    raise Stopped from None


def _restore_times(archive: Path, unpacked: Path) -> None:
    """Python passes over bytecode whose source has another time than it was compiled from."""
    with tarfile.open(archive, "r:") as members:
        for member in members:
            os.utime(unpacked / member.name, (member.mtime, member.mtime), follow_symlinks=False)
