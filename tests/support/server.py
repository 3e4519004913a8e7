"""A real `blindrun serve`, on a free loopback port."""

import os
import re
import tempfile
from contextlib import contextmanager

import httpx

from support.command import in_background
from support.waiting import until


class Server:
    def __init__(self, folder, arguments, env):
        self.folder, self.url, self.port, self.process = folder, None, 0, None
        self._arguments, self._env = arguments, {**os.environ, **(env or {})}
        self._log = tempfile.NamedTemporaryFile("a")  # noqa: SIM115

    @property
    def log(self):
        """All that it has written to stdout and stderr."""
        with open(self._log.name) as file:
            return file.read()

    def start(self, *arguments):
        """After a stop it takes the same port, and these arguments if any are given."""
        self._arguments, seen = arguments or self._arguments, len(self.log)
        command = ["-C", self.folder, "serve", "--port", self.port, *self._arguments]
        self.process = in_background(*command, log=self._log, env=self._env)

        def announced():
            assert self.process.poll() is None, self.log
            return re.search(r" at (http://[\d.]+:(\d+))\n", self.log[seen:])

        found = until(announced)
        self.url, self.port = found[1], int(found[2])
        with self.client() as client:
            client.get("/api/v1/me")

    def stop(self):
        """By SIGTERM. Gives the exit status."""
        self.process.terminate()
        try:
            return self.process.wait(60)
        finally:
            self.kill()

    def kill(self):
        self.process.kill()
        self.process.wait()

    def client(self, token=None):
        headers = {"authorization": f"Bearer {token}"} if token else {}
        return httpx.Client(
            base_url=self.url, headers=headers, timeout=90, trust_env=False, verify=False
        )

    def env(self, token):
        """For `support.command.blindrun(..., env=)`."""
        return {"BLINDRUN_SERVER": self.url, "BLINDRUN_TOKEN": token}


@contextmanager
def serving(folder, *arguments, env=None):
    """`arguments` are for `serve`. The server must not log a traceback."""
    server = Server(folder, arguments, env)
    try:
        server.start()
        yield server
    finally:
        server.stop()
    assert "Traceback" not in server.log, server.log
