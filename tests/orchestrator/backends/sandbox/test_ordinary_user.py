"""The sandbox's tests once more, as a user who is not root."""

import os
import subprocess
import sys
import tempfile
from pathlib import Path

import pytest

from support.machine import PROJECT

USER = 65521


def as_ordinary_user(command):
    """Python may lie in root's home, so a private mount namespace opens a way to it alone."""
    needed = sorted({Path(path).resolve() for path in (sys.base_prefix, sys.prefix, PROJECT)})
    closed = {up for path in needed for up in path.parents if not up.stat().st_mode & 0o001}
    return [
        *("bwrap", "--dev-bind", "/", "/", "--cap-add", "ALL"),
        *(word for path in sorted(closed) for word in ("--tmpfs", path)),
        *(word for path in needed for word in ("--dir", path, "--ro-bind", path, path)),
        *("setpriv", f"--reuid={USER}", f"--regid={USER}", "--clear-groups", "--inh-caps=-all"),
        *command,
    ]


@pytest.mark.needs("bwrap", "setpriv")
def test_the_sandbox_passes_its_tests_without_root():
    if os.geteuid() != 0:
        pytest.skip("the other tests already run without root")
    suite = Path(__file__).with_name("test_sandbox_suite.py")
    with tempfile.TemporaryDirectory(dir="/tmp") as home:
        os.chown(home, USER, USER)
        done = subprocess.run(
            as_ordinary_user([sys.executable, "-m", "pytest", "-p", "no:cacheprovider", suite]),
            cwd=home,
            env={"PATH": "/usr/bin:/bin", "HOME": home, "TMPDIR": home},
            capture_output=True,
            text=True,
        )
    assert done.returncode == 0, done.stdout + done.stderr
    assert "skipped" not in done.stdout
