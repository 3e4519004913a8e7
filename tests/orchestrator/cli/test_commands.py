import re
import subprocess
import sys

import pytest

from blindscore.registry import get_task
from support.command import blindrun, blindrun_json
from support.command_tree import every_command
from support.contest import BOARD, COPY_ANSWERS
from support.server import serving


def test_help_loads_no_heavy_library_and_nothing_that_windows_lacks():
    script = (
        "import sys; sys.modules.update(fcntl=None, pwd=None, grp=None, resource=None)\n"
        "from blindrun.cli.main import cli; cli(['--help'], standalone_mode=False)\n"
        "heavy = 'numpy scipy docker paramiko fastapi matplotlib celery jsonschema'.split()\n"
        "sys.exit(' '.join(name for name in heavy if name in sys.modules) or 0)"
    )
    done = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    assert done.returncode == 0, done.stderr


@pytest.mark.slow
@pytest.mark.parametrize(
    "arguments",
    ["demo", "try . --folder . --command x", "try . --folder . --command x --backend process"],
)
def test_on_windows_a_command_that_runs_systems_points_to_wsl(arguments):
    script = (
        "import sys; sys.modules.update(fcntl=None, pwd=None, grp=None, resource=None)\n"
        "from blindrun.cli.main import main; main()"
    )
    # Real Windows has msvcrt, so filelock has nothing to warn of there.
    command = [sys.executable, "-Wignore:only soft file lock", "-c", script, *arguments.split()]
    done = subprocess.run(command, capture_output=True, text=True)
    assert done.returncode == 1
    assert re.fullmatch(r"error: .* WSL\n", done.stderr)


def test_on_windows_variables_in_arguments_stay_as_typed():
    script = (
        "import os, types, click.core; from blindrun.cli.main import main\n"
        "click.core.os = types.SimpleNamespace(**{**vars(os), 'name': 'nt'}); main()"
    )
    command = [sys.executable, "-c", script, "example", "$PATH"]
    assert "no example '$PATH'" in subprocess.run(command, capture_output=True, text=True).stderr


def test_every_command_with_a_result_can_print_it_as_json():
    without = {
        " ".join(path)
        for path, command in every_command()
        if not any("--format" in p.opts for p in command.params)
    }
    assert without <= {"serve", "worker start", "tira-eval", "vm ssh", "vm tunnel"}


def test_the_json_has_the_keys_that_other_programs_rely_on(contest):
    def ask(*arguments):
        return blindrun_json("-C", contest.folder, *arguments)

    assert set(ask("team", "add", "a")) == set(ask("worker", "add", "w")) == {"name", "token"}
    entry = ["--board", BOARD, "--command", COPY_ANSWERS]
    ask("submit", "sys", "--team", "a", "--folder", contest.system(), *entry)
    ask("run", "--dataset", "blind")
    expected = {"id": 1, "team": "a", "system": "sys", "version": 1, "board": BOARD}
    expected |= {"dataset": "blind", "state": "finished", "verdict": "ok"}
    assert ask("runs")[0].items() >= expected.items()
    [board] = ask("rank", "--board", BOARD)
    expected = {
        "board": BOARD,
        "task": "conll16",
        "language": "en",
        "track": "open",
        "dataset": "blind",
    }
    assert board.items() >= expected.items()
    score = 20 / (10 + len(contest.gold()))
    expected = {"rank": 1, "team": "a", "system": "sys", "version": 1, "score": score}
    assert board["rows"][0].items() >= expected.items()
    assert ask("show", 1)["scores"]["scores"]["all"]["parser"]["f1"] == score


def test_an_organizers_day_in_tables(contest):
    def say(*arguments):
        return blindrun("-C", contest.folder, *arguments).stdout

    contest.submit("北京", command=f"echo 你好; {COPY_ANSWERS}")
    assert "closed" in say("enter", "北京/sys", "--board", "en-main-closed", "--command", "exit 4")
    assert BOARD in say("final", "北京/sys@1", "--board", BOARD)
    assert re.search(r"北京/sys@1 .* named", say("systems"))
    assert "北京/sys@1" in say("run", "--dataset", "blind", "--dry-run")
    assert re.search(r"(?s)crashed.*\bok\b", say("run", "--dataset", "blind"))
    assert say("logs", 2) == "你好\n"
    assert re.search(r"(?s)crashed.*attempt 1.*4", say("show", 1))
    assert re.search(rf"{BOARD} +1\n", say("release"))
    assert "No ranking changed" in say("rescore")
    assert "0 faults" in say("verify")
    assert "released" in say("audit")
    assert re.search(r"blind +blind +en", say("dataset", "list"))


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("run --dataset blin", "did you mean 'blind'"),
        ("run --dataset dev --board zh-main-open", "does not fit"),
        ("rank --board en-main-opn", "did you mean 'en-main-open'"),
        ("show 99999999999999999999", "too large"),
        ("submit s --team nobody --board en-main-open --command x --folder .", "no team"),
        ("dataset add x missing --role dev", "does not exist"),
        ("dataset add ../x missing --role dev", "cannot name a dataset"),
        ("team import missing.csv", "missing.csv"),
        ("backup missing/backup.tar", "No such file"),
    ],
)
def test_bad_input_gets_status_1_and_its_cause(contest, arguments, message):
    assert message in blindrun("-C", contest.folder, *arguments.split(), status=1).stderr


def test_a_system_whose_board_was_renamed_cannot_be_a_final(contest):
    contest.submit("a")
    path = contest.folder / "competition.toml"
    path.write_text(path.read_text().replace(BOARD, "renamed"))
    assert "on no board" in blindrun("-C", contest.folder, "final", "sys", status=1).stderr


def test_with_a_server_named_no_command_acts_on_the_current_folder(contest):
    contest.team("a")
    token = blindrun_json("team", "token", "a", cwd=contest.folder)["token"]
    with serving(contest.folder, "--jobs", 0) as server:
        options = {"env": server.env(token), "cwd": contest.folder}
        assert "-C DIR" in blindrun("release", status=2, **options).stderr
        listed = blindrun_json("dataset", "list", **options)
    assert {one["name"]: one["digest"] is None for one in listed} == {"dev": False, "blind": True}


def test_likely_slips_get_a_warning(contest):
    def warnings(*arguments, status=0):
        return blindrun("-C", contest.folder, *arguments, status=status).stderr

    assert "single quotes" in contest.submit("a", command="python3 parse.py  ").warnings[0]
    assert contest.submit("a", command="python3 /opt/parser/parse.py").warnings == []
    dry_run = ("run", "--dataset", "blind", "--dry-run")
    assert warnings(*dry_run) == ""
    contest.configure("rules", deadline="2999-01-01 UTC")
    assert "would fix 1 final" in warnings(*dry_run)
    (other := contest.root / "gold.xml").write_text("<copa-corpus/>")
    assert "--task names another" in warnings("score", other, other, status=1)


@pytest.mark.slow
def test_bad_usage_gets_status_2(tmp_path):
    assert "-C DIR" in blindrun("runs", status=2, cwd=tmp_path).stderr
    assert "did you mean 'score'" in blindrun("scor", status=2).stderr
    assert "not a competition" in blindrun("-C", tmp_path, "runs", status=1).stderr


@pytest.mark.needs("bwrap")
def test_the_examples_rank_on_real_corpora_on_both_tasks_and_both_tracks(shared, tmp_path):
    def ask(*arguments):
        return blindrun_json("-C", tmp_path / "c", *arguments)

    blindrun("init", tmp_path / "c")
    corpora = {"en": shared / "data/gum-en", "zh": shared / "data/gcdt-zh"}
    tasks = {"main": "conll16", "sense": "conll16-sense"}
    for language, corpus in corpora.items():
        for split, role in (("dev", "dev"), ("test", "blind")):
            options = ["--task", "conll16", "--task", "conll16-sense", "--language", language]
            ask("dataset", "add", f"{language}-{role}", corpus / split, *options, "--role", role)
    for kind, task in tasks.items():
        boards = [
            f"--board={language}-{kind}-{track}"
            for language in corpora
            for track in ("closed", "open")
        ]
        for example in (one for one in get_task(task).examples() if one.in_demo):
            ask("team", "add", team := f"{kind}-{example.name}")
            ask(
                "submit",
                example.name,
                "--team",
                team,
                *boards,
                "--folder",
                example.folder,
                "--command",
                example.command,
            )
    for dataset in ("en-dev", "zh-dev", "en-blind", "zh-blind"):
        assert len(ask("run", "--dataset", dataset, "--jobs", 2)) == 12

    ranking, table = ask("rank"), blindrun("-C", tmp_path / "c", "rank").stdout
    print(table)
    assert len(ranking) == 8
    for board in ranking:
        best = "rule-parser" if board["task"] == "conll16" else "sense-classifier"
        assert [(row["rank"], row["system"] == best) for row in board["rows"]] == [
            (1, True),
            (2, False),
        ]
        assert [(one["system"], one["status"]) for one in board["unranked"]] == [
            ("failing", "crashed")
        ]
        assert board["board"] in table
        leader, answers = board["rows"][0], tmp_path / "answers.json"
        assert ask("show", leader["run"], "--save-output", answers)["backend"] == "sandbox"
        scores = blindrun_json(
            "score", corpora[board["language"]] / "test", answers, "--task", board["task"]
        )["scores"]["all"]
        assert leader["score"] == (
            scores["parser"]["f1"] if "parser" in scores else scores["accuracy"]["value"]
        )
