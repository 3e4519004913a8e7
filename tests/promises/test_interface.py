"""A program written against a release keeps working."""

import re
import subprocess
import sys
from functools import partial

import click
import pytest

from blindrun.cli.main import cli
from promises import interface, recipe
from promises.stored import unpack
from support.command import blindrun, blindrun_json
from support.machine import NO_HISTORY, PROJECT
from support.own_tasks import OwnContest
from support.server import serving


def broken(release, kinds, today):
    lines = (release / "interface.txt").read_text().splitlines()
    promised = {line for line in lines if line.startswith(kinds)}
    assert promised
    return interface.breaks(promised, set(today))


def test_commands_and_options_are_kept(release):
    assert broken(release, "command", interface.commands()) == []


def test_settings_are_kept(release):
    assert broken(release, "setting", interface.settings()) == []


def test_python_names_are_kept(release):
    assert broken(release, "python", interface.python_names()) == []


@pytest.mark.needs("bwrap")
def test_json_keys_and_a_runs_variables_are_kept(release, tmp_path):
    printed = recipe.tour(tmp_path, unpack(release / "samples.tar.gz", tmp_path / "samples"))
    assert broken(release, ("output", "variable"), interface.outputs(printed)) == []


def test_routes_and_pages_are_kept(release, folder, tokens):
    with serving(folder, "--jobs", 0) as server, server.client() as stranger:
        assert broken(release, "route", interface.routes(server, tokens["organizer"])) == []

        def exists(page):
            method, path = re.sub(r"\{\w+\}", "1", page).split()
            return stranger.request(method, path).status_code not in (404, 405)

        pages = (release / "pages.txt").read_text().splitlines()
        assert [page for page in pages if not exists(page)] == []
        assert not any(map(exists, ["GET /nowhere", "POST /nowhere", "POST /leaderboard"]))


@pytest.mark.needs("bwrap", "awk")
def test_the_releases_plug_in_runs_a_competition(release, tmp_path):
    env = {"PYTHONPATH": str(release / "plugin"), "PYTHONDONTWRITEBYTECODE": "1"}
    contest, system, gold = tmp_path / "contest", tmp_path / "system", tmp_path / "gold.tsv"
    gold.write_text("positive\tgood food\npositive\tgood wine\npositive\tfine\nnegative\tcold\n")
    system.mkdir()
    (system / "run.sh").write_text(
        'awk -F"\\t" \'{ print $1 "\\t" ($2 ~ /good/ ? "positive" : "negative") }\' '
        '"$inputDataset/texts.tsv" > "$outputDir/labels.tsv"'
    )
    run = partial(blindrun_json, "-C", contest, env=env)
    blindrun("init", contest, "--preset", "sentiment", env=env)
    run("dataset", "add", "test", gold, "--task", "sentiment", "--role", "blind")
    run("team", "add", "alpha")
    entry = ["--team", "alpha", "--board", "reviews", "--folder", system]
    run("submit", "grep", *entry, "--command", "sh run.sh")
    run("run", "--dataset", "test")
    (board,) = run("rank")
    assert [(row["team"], row["score"]) for row in board["rows"]] == [("alpha", 0.75)]


@pytest.fixture
def old(release, tmp_path):
    """The release's own `blindrun` command."""
    commit, archive = (release / "commit.txt").read_text().strip(), tmp_path / "source.tar"
    export = ["git", "archive", "-o", archive, commit, "scorer", "orchestrator"]
    if subprocess.run(export, cwd=PROJECT, capture_output=True).returncode:
        pytest.skip(NO_HISTORY)
    source = unpack(archive, tmp_path / "source")
    env = {
        "PYTHONPATH": f"{source}/scorer:{source}/orchestrator",
        "XDG_CONFIG_HOME": str(tmp_path / "config"),
    }
    where = "import blindrun, blindscore; print(blindrun.__file__, blindscore.__file__)"
    found = subprocess.check_output([sys.executable, "-c", where], env=env, text=True)
    assert found.count(str(source)) == 2
    return partial(blindrun_json, env=env, cwd=tmp_path)


@pytest.mark.needs("bwrap", "git")
def test_the_releases_client_works_with_todays_server(old, folder, tokens, tmp_path):
    command = 'echo Hello; python3 first.py "$inputDataset" "$outputDir"'
    recipe.ask("example", "always-first", tmp_path / "system")
    with serving(folder) as server:
        login = old("login", server.url, "--token", tokens["gamma"])
        old("submit", "first", "--board", "copa", "--folder", "system", "--command", command)
        (run,) = old("run", "--dataset", "copa-dev")
        assert old("show", run["id"])["verdict"] == "ok"
        assert old("logs", run["id"])["log"] == "Hello\n"
        (board,) = old("rank", "--dataset", "copa-dev")
    assert login["name"] == "gamma"
    assert {row["team"]: row["score"] for row in board["rows"]}["gamma"] == run["score"] == 0.5


@pytest.mark.needs("bwrap", "git")
def test_the_releases_client_takes_part_in_a_kind_of_task_that_is_newer(old, tmp_path):
    stated = "open('/app/output/scores.txt', 'w').write('error: -3')"
    contest = OwnContest(tmp_path, files={"scoring_program/scoring.py": stated})
    contest.enter("a")
    with serving(contest.folder) as server:
        old("login", server.url, "--token", contest.tokens["a"])
        (run,) = old("run", "--dataset", "dev")
        (board,) = old("rank", "--dataset", "dev")
        assert old("show", run["id"])["score"] == board["rows"][0]["score"] == -3


def test_a_removed_or_newly_required_option_is_noticed(release, monkeypatch):
    runs = cli.get_command(click.Context(cli), "runs")
    params = [param for param in runs.params if "--team" not in param.opts]
    added = [click.Option(["--optional"]), click.Option(["--demanded"], required=True)]
    monkeypatch.setattr(runs, "params", params + added)
    assert broken(release, "command", interface.commands()) == [
        "command blindrun runs > --team",
        "command blindrun runs > --team > takes a value",
        "command blindrun runs > requires --demanded",
    ]
