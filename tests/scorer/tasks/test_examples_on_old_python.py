"""Example systems run on the Python in /usr, which may be as old as 3.8."""

import ast
import os
import subprocess
from pathlib import Path

import pytest

import blindscore
from blindrun.environments.settings import BuildSettings
from blindscore import Blinding, Reading
from blindscore.registry import get_task
from support.example_runs import run_example
from support.package_index import Builder

SOURCES = sorted(Path(blindscore.__file__).parent.glob("tasks/*/examples/**/*.py"))
# What ruff's target version does not catch.
NEWER_NAMES = {"pairwise", "batched", "cache", "removeprefix", "removesuffix", "strict", "slots"}


@pytest.fixture(scope="module")
def old_python(tmp_path_factory):
    builder = Builder(tmp_path_factory.mktemp("python"), BuildSettings())
    return builder.build(builder.lock(python="3.8")) / "env/bin/python3"


@pytest.mark.parametrize("source", SOURCES, ids=lambda path: path.name)
def test_an_example_uses_nothing_newer(source):
    nodes = list(ast.walk(ast.parse(source.read_bytes(), feature_version=(3, 8))))
    names = {getattr(node, field, None) for node in nodes for field in ("name", "attr", "arg")}
    assert not names & NEWER_NAMES
    builtins = {"list", "dict", "set", "tuple", "Iterator"}
    if any(isinstance(n, ast.Subscript) and getattr(n.value, "id", "") in builtins for n in nodes):
        assert "annotations" in names


@pytest.mark.needs("bwrap")
@pytest.mark.parametrize("preset", ["conll16", "copa"])
def test_the_examples_write_the_same_on_an_old_python(preset, old_python, tmp_path):
    (tmp_path / "bin").mkdir()
    (tmp_path / "bin/python3").symlink_to(old_python)
    paths = {"old": f"{tmp_path / 'bin'}{os.pathsep}{os.defpath}", "new": os.environ["PATH"]}
    (tmp_path / "samples").mkdir()
    samples = get_task(preset).preset().write_samples(tmp_path / "samples")
    for sample, name in ((s, name) for s in samples if s.role == "dev" for name in s.tasks):
        task, folder = get_task(name), tmp_path / sample.name / name
        for part in ("gold", "input"):
            (folder / part).mkdir(parents=True)
        task.import_dataset(sample.path, folder / "gold", sample.language, Reading())
        task.write_input(folder / "gold", folder / "input", Blinding())
        for example in (e for e in task.examples() if e.in_demo and e.name != "failing"):
            outputs = set()
            for age, path in paths.items():
                target = folder / example.name / age
                done = run_example(
                    name, example.name, sample.language, folder / "input", target, PATH=path
                )
                assert (done.returncode, done.stderr) == (0, "")
                outputs.add((target / "output.json").read_bytes())
            assert len(outputs) == 1
    for source in (s for s in SOURCES if s.parent.name == "log_likelihood"):
        load = f"import runpy; runpy.run_path({str(source)!r})"
        subprocess.run([old_python, "-B", "-c", load], check=True)
