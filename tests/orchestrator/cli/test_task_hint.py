import json

import pytest
from click.testing import CliRunner

from blindrun.cli.main import cli
from support.conll_records import REASON, as_gold, jsonl, line, write_release
from support.served import zipped
from support.two_choice import items, written


def errors_of(arguments):
    done = CliRunner().invoke(cli, arguments.split(), catch_exceptions=False)
    assert done.exit_code == 1, done.output
    return done.stderr


@pytest.fixture(autouse=True)
def _files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    gold = written(tmp_path / "gold.jsonl", items([0, 1, 1]))
    answers = [{"idx": item["idx"], "label": 0} for item in items([0, 1, 1])]
    (tmp_path / "out.json").write_text("".join(json.dumps(one) + "\n" for one in answers))
    (tmp_path / "gold.zip").write_bytes(zipped({"gold.jsonl": gold.read_text()}))
    write_release(tmp_path / "conll", as_gold([line()]))
    (tmp_path / "senses.json").write_text(jsonl([{"ID": 10, "Sense": [REASON]}]))
    (tmp_path / "parsed.json").write_text(jsonl([line()]))


@pytest.mark.parametrize(
    "arguments",
    [
        "score gold.jsonl out.json",
        "validate out.json --data gold.jsonl",
        "compare gold.jsonl out.json out.json",
        "errors gold.jsonl out.json --out errors.html",
        "try gold.jsonl --folder conll --command true --backend process",
        "-C c dataset add dev gold.jsonl --role dev",
        "-C c dataset add dev gold.zip --role dev",
    ],
)
def test_a_forgotten_task_is_named_and_nothing_else_is_blamed(arguments):
    CliRunner().invoke(cli, ["init", "c", "--preset", "copa"])
    [message] = errors_of(arguments).splitlines()
    assert "add --task copa" in message


@pytest.mark.parametrize(
    ("arguments", "task"),
    [
        ("score conll senses.json", "conll16-sense"),
        ("validate senses.json --data conll", "conll16-sense"),
        ("validate out.json", "copa"),
    ],
)
def test_an_output_of_another_task_is_recognized(arguments, task):
    assert f"add --task {task}" in errors_of(arguments)


def test_a_task_that_was_given_keeps_its_errors_and_other_faults_get_no_hint():
    message = errors_of("score gold.jsonl out.json --task conll16")
    assert "try --task copa" in message
    assert "error: gold.jsonl" in message
    assert "--task" not in errors_of("score parsed.json conll")
    assert "--task" not in errors_of("score conll out.json")
