"""Starts `blindrun` commands by forking a process that has done their imports already.

Importing takes most of a short command's time. Each command is still a process of its own, with
its own arguments, environment, folder, streams and exit status.
"""

import atexit
import gc
import marshal
import os
import pkgutil
import select
import shutil
import signal
import socket
import subprocess
import sys
import tempfile
from contextlib import suppress
from importlib import import_module
from pathlib import Path
from threading import Thread

# The variables that Python and the libraries read as they start begin with one of these.
_READ_AT_START = ("PYTHON", "LANG", "LC_", "LD_", "TZ", "TMP", "HOME", "HF_", "MPL", "MATPLOTLIB")
_ENVIRONMENT = dict(os.environ)

# Not the server's, the report's or the other backends' libraries, which few commands need.
_PACKAGES = ("blindscore", "blindrun.cli", "blindrun.competition", "blindrun.backends.sandbox")
_LIBRARIES = ("charset_normalizer", "jsonschema", "numpy.random", "pathspec", "rich.console")


class ForkServer:
    """It has imported the commands' modules, and these."""

    def __init__(self, *modules):
        folder = tempfile.mkdtemp(prefix="blindrun-test-forks-", dir="/tmp")
        atexit.register(shutil.rmtree, folder)
        self.address = f"{folder}/socket"
        with socket.socket(socket.AF_UNIX, socket.SOCK_SEQPACKET) as listener:
            listener.bind(self.address)
            listener.listen()
            # It ends when its input does, which is when this process does.
            process = subprocess.Popen(
                [sys.executable, "-P", __file__, str(listener.fileno()), *modules],
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=subprocess.STDOUT,
                pass_fds=[listener.fileno()],
                env=_ENVIRONMENT,
            )
        atexit.register(process.communicate)
        said = process.stdout.readline()
        assert said == b"ready\n", (said + process.communicate()[0]).decode()
        process.wait()
        client = str(Path(__file__).with_name("forked.py"))
        self.command = [sys.executable, "-I", "-S", client, self.address]


class Forked:
    """A command that runs in the background, with the methods of Popen that tests use."""

    def __init__(self, server, arguments, log, env):
        self._link, self.returncode = socket.socket(socket.AF_UNIX, socket.SOCK_SEQPACKET), None
        self._link.connect(server.address)
        request = marshal.dumps((arguments, env, os.getcwd()))
        with open(os.devnull) as nothing:
            socket.send_fds(self._link, [request], [nothing.fileno(), log.fileno(), log.fileno()])
        self.pid = int(self._link.recv(16))

    def poll(self, seconds=0):
        if self.returncode is None:
            self._link.settimeout(seconds)
            with suppress(TimeoutError, BlockingIOError):
                self.returncode = int(self._link.recv(16))
                self._link.close()
        return self.returncode

    def wait(self, timeout=None):
        if self.poll(timeout) is None:
            raise subprocess.TimeoutExpired("blindrun", timeout)
        return self.returncode

    def send_signal(self, number):
        if self.returncode is None:
            os.kill(self.pid, number)

    def terminate(self):
        self.send_signal(signal.SIGTERM)

    def kill(self):
        self.send_signal(signal.SIGKILL)


def can_fork_with(env):
    changed = {name for name, _ in env.items() ^ _ENVIRONMENT.items()}
    return not any(name.startswith(_READ_AT_START) for name in changed)


def _import_commands(modules):
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    gc.disable()
    for package in map(import_module, _PACKAGES):
        for module in pkgutil.walk_packages(package.__path__, f"{package.__name__}."):
            if not module.name.endswith("__main__"):
                import_module(module.name)
    for name in (*_LIBRARIES, *modules):
        import_module(name)
    # Or each child would copy all these objects, by collecting garbage among them.
    gc.freeze()
    gc.enable()


def _accept(listener):
    """Returns only in a new child, with its client's connection."""
    signal.signal(signal.SIGCHLD, signal.SIG_IGN)
    with listener:
        while 0 not in select.select([0, listener], [], [])[0]:
            link, _ = listener.accept()
            if os.fork() == 0:
                signal.signal(signal.SIGCHLD, signal.SIG_DFL)
                return link
            link.close()
    sys.exit()


def _become_command(link):
    """Returns in a child that stands where the client does. The parent reports how it ends."""
    request, streams, _, _ = socket.recv_fds(link, 1 << 18, 3)
    for number, stream in enumerate(streams):
        os.dup2(stream, number)
        os.close(stream)
    if child := os.fork():
        _report(child, link)
    link.close()
    sys.argv[1:], env, folder = marshal.loads(request)
    os.chdir(folder)
    sys.path.insert(0, folder)
    os.environ.clear()
    os.environ.update(env)


def _report(child, link):
    def end_child():
        # This returns when the client is gone, as after a timeout.
        with suppress(OSError):
            link.recv(1)
        os.kill(child, signal.SIGKILL)

    link.send(b"%d" % child)
    ender = Thread(target=end_child)
    ender.start()
    # Left unreaped, so that its number cannot pass to another process.
    ended = os.waitid(os.P_PID, child, os.WEXITED | os.WNOWAIT)
    status = ended.si_status if ended.si_code == os.CLD_EXITED else -ended.si_status
    with suppress(OSError):
        link.send(b"%d" % status)
    ender.join()
    os.waitpid(child, 0)
    os._exit(0)


if __name__ == "__main__":
    _import_commands(sys.argv[2:])
    # Tests that look at their own child processes must not find this one.
    if os.fork():
        os._exit(0)
    print("ready", flush=True)
    _become_command(_accept(socket.socket(fileno=int(sys.argv[1]))))
    import_module("blindrun.__main__")
