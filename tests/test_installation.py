"""The project as others get it. Its dependencies are borrowed, so that nothing is downloaded."""

import json
import os
import re
import shutil
import subprocess
import sys
import sysconfig
import tomllib
import venv
from importlib.metadata import distribution

import pytest

from support.command import blindrun
from support.conll_records import as_gold, jsonl, line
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
SCORER_FILES = """
from importlib.resources import files
from importlib.util import find_spec
from pathlib import Path
from blindscore.registry import get_task
print(files("blindscore"))
assert find_spec("blindrun") is None
assert (files("blindscore") / "schemas" / "conll16-output.schema.json").is_file()
assert (files("blindscore") / "py.typed").is_file()
assert all(example.folder.is_dir() for example in get_task("conll16").examples())
assert get_task("copal-id").preset().write_samples(Path())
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
    preset, boards = ("conll16", 8) if source == "wheel" else ("labels", 1)
    demo = [tmp_path / "env/bin/blindrun", "demo", "demo", "--preset", preset, "--format", "json"]
    done = run(*demo, cwd=tmp_path, env={**os.environ, "PATH": path})
    assert backend in done.stderr
    assert ("isolates nothing" in done.stderr) == (backend == "process")
    assert [board["rows"][0]["rank"] for board in json.loads(done.stdout)] == [1] * boards
    assert (tmp_path / "demo/report/index.html").is_file()


def requirements(project):
    return tomllib.loads((project / "pyproject.toml").read_text())["project"]["dependencies"]


def test_blindrun_requires_all_that_the_scorer_does():
    assert set(requirements(PROJECT / "scorer")) < set(requirements(PROJECT))


@pytest.mark.needs("git")
@pytest.mark.parametrize("source", ["sdist", "git"])
def test_the_scorer_works_alone_with_only_the_libraries_it_declares(repository, tmp_path, source):
    venv.create(tmp_path / "env", symlinks=True)
    python = tmp_path / "env/bin/python"
    [site] = tmp_path.glob("env/lib/*/site-packages")
    for requirement in requirements(repository / "scorer"):
        library = distribution(re.match(r"[\w-]+", requirement)[0])
        for name in {file.parts[0] for file in library.files} - {"..", "__pycache__"}:
            (site / name).symlink_to(library.locate_file(name))
    target = f"git+{repository.as_uri()}#subdirectory=scorer"
    if source == "sdist":
        build = ["-m", "hatchling", "build", "-t", "sdist", "-d", tmp_path]
        run(sys.executable, *build, cwd=repository / "scorer")
        [target] = tmp_path.glob("*.tar.gz")
    pip = [sys.executable, "-m", "pip"]
    run(*pip, "wheel", *OFFLINE, "--no-cache-dir", "--wheel-dir", tmp_path, target)
    run(*pip, "--python", python, "install", *OFFLINE, *tmp_path.glob("*.whl"))
    assert run(python, "-c", SCORER_FILES, cwd=tmp_path).stdout.startswith(str(site))

    lines = [line(), line((15,), (17,), (16,))]
    for name, records in {"gold": as_gold(lines), "a": lines, "系统": lines[:1]}.items():
        (tmp_path / f"{name}.json").write_text(jsonl(records))
    for command in (
        "validate a.json --data gold.json",
        "score gold.json 系统.json --metric scorer2016 --partial",
        "compare gold.json a.json 系统.json",
        "errors gold.json 系统.json --out errors.html",
    ):
        printed = run(tmp_path / "env/bin/blindscore", *command.split(), cwd=tmp_path).stdout
        assert printed == blindrun(*command.split(), cwd=tmp_path).stdout
    assert run(python, "-m", "blindscore", "--version").stdout.startswith("blindscore, version")
