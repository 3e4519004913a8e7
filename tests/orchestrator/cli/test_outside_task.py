"""The package in docs/development/adding-a-task.md, built as written and found by entry point."""

import re
import subprocess
import sys
import zipfile
from functools import partial

import pytest

from support.command import blindrun, blindrun_json
from support.machine import PROJECT

SYSTEM = (
    'awk -F"\\t" \'{ print $1 "\\t" ($2 ~ /WORD/ ? "positive" : "negative") }\' '
    '"$inputDataset/texts.tsv" > "$outputDir/labels.tsv"'
)


@pytest.fixture(scope="module")
def installed(tmp_path_factory):
    """The environment of a Python that has the package's wheel on its path."""
    source, site = tmp_path_factory.mktemp("source"), tmp_path_factory.mktemp("site")
    page = (PROJECT / "docs/development/adding-a-task.md").read_text(encoding="utf-8")
    for name, content in re.findall(r"^`([^`\n]+)`:\n\n```\w+\n(.*?)^```", page, re.S | re.M):
        (source / name).parent.mkdir(exist_ok=True)
        (source / name).write_text(content, encoding="utf-8")
    build = [sys.executable, "-m", "hatchling", "build", "-t", "wheel"]
    subprocess.run(build, cwd=source, check=True, capture_output=True)
    (wheel,) = (source / "dist").iterdir()
    with zipfile.ZipFile(wheel) as archive:
        archive.extractall(site)
    return {"PYTHONPATH": str(site)}


@pytest.fixture
def gold(tmp_path):
    path = tmp_path / "gold.tsv"
    path.write_text(
        "positive\tgood food\npositive\tgood wine\npositive\tfine views\nnegative\tcold food\n"
    )
    return path


def test_the_task_scores_files_only_once_it_is_installed(installed, gold, tmp_path):
    output = tmp_path / "labels.tsv"
    output.write_text("".join(f"{number}\tpositive\n" for number in range(4)))
    arguments = ["score", gold, output, "--task", "sentiment"]
    assert "there is no task 'sentiment'" in blindrun(*arguments, status=1).stderr
    scores = blindrun_json(*arguments, env=installed)["scores"]
    assert scores == {"all": {"accuracy": {"value": 0.75, "correct": 3, "gold": 4}}}


@pytest.mark.needs("bwrap", "awk")
def test_the_task_runs_a_blind_competition(installed, gold, tmp_path):
    contest, system = tmp_path / "contest", tmp_path / "system"
    system.mkdir()
    run = partial(blindrun, "-C", contest, env=installed)
    blindrun("init", contest, "--preset", "sentiment", env=installed)
    run("dataset", "add", "test", gold, "--task", "sentiment", "--role", "blind")
    for word in ("good", "food"):
        (system / "run.sh").write_text(SYSTEM.replace("WORD", word))
        run("team", "add", word)
        entry = ["--team", word, "--board", "reviews", "--folder", system]
        run("submit", "grep", *entry, "--command", "sh run.sh")
    run("run", "--dataset", "test")
    (board,) = blindrun_json("-C", contest, "rank", env=installed)
    assert [(row["rank"], row["team"], row["score"]) for row in board["rows"]] == [
        (1, "good", 0.75),
        (2, "food", 0.25),
    ]
