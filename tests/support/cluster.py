"""A real Redis, and real workers that cannot read the competition's folder."""

import os
import socket
import subprocess
from contextlib import ExitStack, contextmanager, suppress

import psutil

from blindrun.competition.runs.workers import add_worker, list_workers
from support.command import BLINDRUN
from support.contest import ORGANIZER
from support.processes import named
from support.server import serving
from support.waiting import until

PASSWORD = "broker-password"


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


class Redis:
    """It saves nothing, so a restart loses its data. `tls` is a certificate and its key."""

    def __init__(self, folder, tls=None):
        self.port, self._folder, self._tls = free_port(), folder, tls
        self.url = f"redis{'s' if tls else ''}://:{PASSWORD}@127.0.0.1:{self.port}/0"

    def start(self):
        listening = ["--port", self.port]
        if self._tls:
            listening = ["--port", 0, "--tls-port", self.port, "--tls-auth-clients", "no"]
            listening += ["--tls-cert-file", self._tls[0], "--tls-key-file", self._tls[1]]
        options = ["--bind", "127.0.0.1", "--save", "", "--requirepass", PASSWORD, *listening]
        self.process = subprocess.Popen(
            ["redis-server", *map(str, options)], cwd=self._folder, stdout=subprocess.DEVNULL
        )

        def listens():
            with socket.socket() as probe:
                return probe.connect_ex(("127.0.0.1", self.port)) == 0

        until(listens)

    def kill(self):
        self.process.kill()
        self.process.wait()


@contextmanager
def running_redis(folder, tls=None):
    redis = Redis(folder, tls)
    redis.start()
    try:
        yield redis
    finally:
        redis.kill()


def without(folder):
    """A command prefix under which `folder` is empty."""
    return ["bwrap", "--dev-bind", "/", "/", "--tmpfs", str(folder)]


class Worker:
    def __init__(self, cluster, name, options):
        self.cluster, self.name, self._options = cluster, name, options
        self.token = add_worker(cluster.contest.comp, ORGANIZER, name).token
        self.folder = cluster.contest.root / name
        self.log = cluster.contest.root / f"{name}.log"

    def start(self):
        cluster = self.cluster
        options = ["--broker", cluster.url, "--folder", self.folder, *self._options]
        command = [*without(cluster.contest.folder), *BLINDRUN, "worker", "start", *options]
        with self.log.open("a") as log:
            self._wrapper = subprocess.Popen(
                list(map(str, command)),
                env={**os.environ, **cluster.server.env(self.token)},
                stdout=log,
                stderr=log,
            )
        [self.process] = until(psutil.Process(self._wrapper.pid).children)

    def view(self):
        views = list_workers(self.cluster.contest.comp, ORGANIZER)
        return next(view for view in views if view.name == self.name)

    def sleepers(self):
        """The `sleep` processes of the systems that it runs."""
        return named("sleep", self.process.children(recursive=True))

    def wait_until_up(self):
        def up():
            assert self._wrapper.poll() is None, self.log.read_text()
            return self.view().health in ("idle", "working")

        until(up)

    def wait(self):
        return self._wrapper.wait(60)

    def stop(self):
        with suppress(psutil.NoSuchProcess):
            self.process.resume()
            self.process.terminate()
        return self.wait()


class Cluster:
    def __init__(self, contest, redis, url, server, stack):
        self.contest, self.redis, self.url, self.server = contest, redis, url, server
        self._stack = stack

    def workers(self, *names, options=()):
        """Each offers 2 CPUs, whatever this machine has."""
        fixed = ["--backend", "sandbox", "--cpus", 2]
        fixed += [] if "--memory" in options else ["--memory", "16G"]
        workers = [Worker(self, name, [*fixed, *options]) for name in names]
        for worker in workers:
            worker.start()
            self._stack.callback(worker.stop)
        for worker in workers:
            worker.wait_until_up()
        return workers


@contextmanager
def running_cluster(contest, tls=None):
    with ExitStack() as stack:
        redis = stack.enter_context(running_redis(contest.root, tls))
        url = redis.url + (f"?ssl_ca_certs={tls[0]}" if tls else "")
        server = stack.enter_context(serving(contest.folder, "--broker", url))
        yield Cluster(contest, redis, url, server, stack)
