"""Running the organizer's seal, restore and snapshot commands."""

import os
import signal
import subprocess
import tempfile
from pathlib import Path
from typing import IO, Literal

from blindrun.backends.interface import BackendError
from blindrun.backends.ssh.login import Login
from blindrun.backends.ssh.settings import SshSettings
from blindscore.units import format_seconds

Step = Literal["seal", "restore", "snapshot"]


def run_step(
    step: Step, settings: SshSettings, folder: Path, login: Login, snapshot: str = ""
) -> str:
    """Give the last line that the command printed. `folder` is the host's own, named after it."""
    command: str = getattr(settings, step)
    if not command.strip():
        raise BackendError(f"there is no `{step}` command under [backends.ssh]")
    variables = {
        "BLINDRUN_HOST": folder.name,
        "BLINDRUN_HOST_ADDRESS": login.address,
        "BLINDRUN_HOST_PORT": str(login.port),
        "BLINDRUN_HOST_USER": login.user,
        "BLINDRUN_SNAPSHOT": snapshot,
    }
    # Files, since a daemon that the command starts would hold a pipe open.
    with tempfile.TemporaryFile() as stdout, tempfile.TemporaryFile() as stderr:
        # The lock makes `restore` wait for a `seal` that has outlived a killed orchestrator.
        # In a session of its own, Ctrl-C does not leave the host half way.
        process = subprocess.Popen(
            ["flock", "--close", folder / "command.lock", "/bin/sh", "-c", command],
            cwd="/",
            env=os.environ | variables,
            stdin=subprocess.DEVNULL,
            stdout=stdout,
            stderr=stderr,
            start_new_session=True,
        )
        try:
            status = process.wait(settings.command_time)
        except subprocess.TimeoutExpired:
            os.killpg(process.pid, signal.SIGKILL)
            process.wait()
            limit = format_seconds(settings.command_time)
            raise BackendError(f"the {step} command took over {limit}") from None
        if status != 0:
            said = _last_line(stderr) or _last_line(stdout) or "it said nothing"
            raise BackendError(f"the {step} command exited with status {status}: {said}")
        return _last_line(stdout)


def _last_line(file: IO[bytes]) -> str:
    file.seek(max(0, file.seek(0, os.SEEK_END) - 1000))
    return file.read().decode(errors="replace").strip().rpartition("\n")[2].strip()
