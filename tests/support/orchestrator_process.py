"""A process that runs one job, so that a test can kill it or choose its environment."""

import pickle
import subprocess
import sys
from pathlib import Path
from threading import Event

from blindrun.backends.registry import open_backend
from blindrun.backends.settings import BackendSettings
from support.bench import log_of
from support.waiting import until


def start(backend, job, settings=None):
    """It has this process's environment as it is now, and prints the verdict."""
    process = subprocess.Popen(
        [sys.executable, "-m", __name__],
        cwd=Path(__file__).parents[1],
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
    )
    process.stdin.write(pickle.dumps((backend, job, settings or BackendSettings())))
    process.stdin.flush()
    return process


def killed_while_asleep(backend, job, settings=None):
    with start(backend, job, settings) as process:
        try:
            until(lambda: "asleep" in log_of(job) or process.poll() is not None, 300)
            assert process.poll() is None
        finally:
            process.kill()


def _main():
    name, job, settings = pickle.load(sys.stdin.buffer)
    backend = open_backend(name, settings, job.workspace)
    try:
        print(backend.run(job, Event()).verdict)
    finally:
        backend.clean_up(job.id, job.workspace)


if __name__ == "__main__":
    _main()
