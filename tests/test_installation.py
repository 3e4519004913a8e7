"""The project as others get it. Its dependencies are borrowed, so that nothing is downloaded."""

import json
import os
import shutil
import subprocess
import sys
import sysconfig
import venv

import pytest

from support.machine import PROJECT

OFFLINE = ["--quiet", "--no-deps", "--no-build-isolation", "--no-index"]
INSTALLED_FILES = """
from importlib.resources import files
from blindrun.backends.images.recipes import recipe
print(files("blindrun"))
assert (files("blindscore") / "schemas" / "competition.schema.json").is_file()
assert (files("blindscore") / "py.typed").is_file()
assert (files("blindrun") / "server" / "templates").is_dir()
assert recipe("vm").is_dir()
"""


def run(*command, **options):
    done = subprocess.run(list(map(str, command)), capture_output=True, text=True, **options)
    assert done.returncode == 0, done.stderr
    return done


@pytest.fixture(scope="module")
def repository(tmp_path_factory):
    """The working tree's files, committed to a new repository."""
    folder = tmp_path_factory.mktemp("repository") / "blindrun"
    shutil.copytree(PROJECT, folder, ignore=shutil.ignore_patterns(".git", ".venv", ".*_cache"))
    git = ["git", "-C", folder, "-c", "user.name=test", "-c", "user.email=test@example.org"]
    for step in (["init"], ["add", "."], ["commit", "--no-gpg-sign", "-m", "All"]):
        run(*git, *step)
    return folder


@pytest.mark.needs("git", "bwrap")
@pytest.mark.parametrize("source", ["wheel", "git"])
def test_the_demo_runs_when_installed_outside_the_checkout(repository, tmp_path, source):
    venv.create(tmp_path / "env", symlinks=True)
    python = tmp_path / "env/bin/python"
    # A path in a .pth file brings the libraries, but not the editable install's own .pth file.
    [site] = tmp_path.glob("env/lib/*/site-packages")
    (site / "borrowed.pth").write_text(sysconfig.get_path("purelib"))
    target = f"git+{repository.as_uri()}"
    if source == "wheel":
        run(sys.executable, "-m", "pip", "wheel", *OFFLINE, "--wheel-dir", tmp_path, repository)
        [target] = tmp_path.glob("*.whl")
    run(python, "-m", "pip", "install", *OFFLINE, "--ignore-installed", target)
    assert run(python, "-c", INSTALLED_FILES, cwd=tmp_path).stdout.startswith(str(site))

    # One of the two installs stands for a machine on which no sandbox can start.
    backend = "sandbox" if source == "wheel" else "process"
    path = os.environ["PATH"]
    if backend == "process":
        (tmp_path / "bwrap").write_text("#!/bin/sh\necho 'No permissions' >&2; exit 1\n")
        (tmp_path / "bwrap").chmod(0o755)
        path = f"{tmp_path}:{path}"
    demo = [tmp_path / "env/bin/blindrun", "demo", "demo", "--format", "json"]
    done = run(*demo, cwd=tmp_path, env={**os.environ, "PATH": path})
    assert backend in done.stderr
    assert ("isolates nothing" in done.stderr) == (backend == "process")
    assert [board["rows"][0]["rank"] for board in json.loads(done.stdout)] == [1] * 8
    assert (tmp_path / "demo/report/index.html").is_file()
