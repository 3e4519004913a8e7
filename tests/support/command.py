"""Running the `blindrun` command as a user does."""

import json
import os
import subprocess
import sys
from functools import cache

from support.fork_server import Forked, ForkServer, can_fork_with

BLINDRUN = [sys.executable, "-m", "blindrun"]

# The options of subprocess.run whose effect a forked command shares.
_FORKABLE = {"cwd", "input", "timeout"}

fork_server = cache(ForkServer)


def blindrun(*arguments, status=0, env=None, fork=True, **options):
    """Run it, and check its exit status (unless None) and that it shows no traceback.

    A forked command has `env` in os.environ, but not in its /proc/PID/environ.
    """
    env = {**os.environ, **(env or {})}
    forkable = fork and options.keys() <= _FORKABLE and can_fork_with(env)
    command = [*(fork_server().command if forkable else BLINDRUN), *map(str, arguments)]
    done = subprocess.run(command, capture_output=True, text=True, env=env, **options)
    assert "Traceback" not in done.stderr, done.stderr
    assert status in (None, done.returncode), f"{done.returncode}\n{done.stdout}\n{done.stderr}"
    return done


def blindrun_json(*arguments, **options):
    return json.loads(blindrun(*arguments, "--format", "json", **options).stdout)


def in_background(*arguments, log, env):
    """Start a command that may use the server's libraries. Both its streams go to the file."""
    arguments = list(map(str, arguments))
    if can_fork_with(env):
        return Forked(fork_server("blindrun.server.main"), arguments, log, env)
    return subprocess.Popen([*BLINDRUN, *arguments], stdout=log, stderr=log, env=env)
