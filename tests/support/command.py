"""Running the `blindrun` command as a user does."""

import json
import os
import subprocess
import sys

BLINDRUN = [sys.executable, "-m", "blindrun"]


def blindrun(*arguments, status=0, env=None, **options):
    """Run it, and check its exit status (unless None) and that it shows no traceback."""
    done = subprocess.run(
        [*BLINDRUN, *map(str, arguments)],
        capture_output=True,
        text=True,
        env={**os.environ, **(env or {})},
        **options,
    )
    assert "Traceback" not in done.stderr, done.stderr
    assert status in (None, done.returncode), f"{done.returncode}\n{done.stdout}\n{done.stderr}"
    return done


def blindrun_json(*arguments, **options):
    return json.loads(blindrun(*arguments, "--format", "json", **options).stdout)
