import pytest

from blindscore.cli.task_hint import hinting_at_task
from blindscore.problems import InputError, Place
from blindscore.reading.text import over_limit
from support.command import blindrun, blindrun_json
from support.conll_records import REASON, RESULT, as_gold, jsonl, line, write_release

LINES = [line(), line((5, 6), (8, 9), (7,), REASON)]


@pytest.fixture
def gold(tmp_path):
    return write_release(tmp_path / "gold", as_gold(LINES))


@pytest.fixture
def write(tmp_path):
    def write(records):
        (tmp_path / "output.json").write_text(jsonl(records))
        return tmp_path / "output.json"

    return write


def test_json_has_the_agreed_keys_and_warnings_stay_off_stdout(gold, write):
    result = blindrun_json("score", gold, write([LINES[0], LINES[0]]))
    assert (result["task"], result["language"], result["metric"]) == ("conll16", "en", "rules")
    assert result["scores"]["non_explicit"]["parser"] == {
        "precision": 0.5,
        "recall": 1.0,
        "f1": 2 / 3,
        "correct": 1,
        "predicted": 2,
        "gold": 1,
    }


@pytest.mark.parametrize("metric", ["rules", "scorer2016"])
def test_the_table_says_by_how_much_and_why_the_metrics_differ(gold, write, metric):
    output = write([*LINES[:1] * 2, line((5, 6), (8, 9), (4,), REASON), line((20,), sense=RESULT)])
    table = blindrun("score", gold, output, "--metric", metric).stdout
    assert "rules gives 0.3333 and scorer2016 gives 1.5000 (+1.1667)" in table
    for reason in (
        "wrong connective (1 time)",
        "all but the last line",
        "spurious line as correct",
    ):
        assert reason in table


def test_scoring_loads_no_heavy_library_and_equal_metrics_get_no_note(gold, write):
    done = blindrun("score", gold, write(LINES), env={"PYTHONPROFILEIMPORTTIME": "1"})
    loaded = {row.split("|")[-1].strip() for row in done.stderr.splitlines()}
    assert "msgspec" in loaded
    assert not loaded & {"numpy", "scipy", "rich", "jsonschema"}
    assert "Parser F1: 1.0000" in done.stdout
    assert "differ" not in done.stdout


def test_validate_fails_on_errors_and_under_strict_on_warnings(gold, write):
    output = write([line(DocID="d9")])
    assert blindrun_json("validate", output, "--strict") == {"valid": True, "problems": []}
    assert "is valid: 1 warning" in blindrun("validate", output, "--data", gold).stdout
    failed = blindrun("validate", output, "--data", gold, "--strict", status=1)
    assert "output.json, line 1, DocID: 'd9' is not in the gold" in failed.stderr
    blindrun("validate", output, "--strict", "--lenient", status=2)


def test_swapped_arguments_and_a_limit_are_explained(gold, write):
    output = write(LINES)
    assert "wrong order" in blindrun("score", output, gold, status=1).stderr
    assert "--max-records" in blindrun("score", gold, output, "--max-records=1", status=1).stderr


def test_tira_eval_gives_the_supplementary_task_45_measures_and_a_bad_run_none(
    gold, write, tmp_path
):
    command = ("tira-eval", gold, tmp_path, tmp_path / "result", "--task", "conll16-sense")
    answers = [{"ID": number, "Sense": [REASON]} for number in (10, 11)]
    write(answers[:1])
    blindrun(*command, status=1)
    assert not (tmp_path / "result").exists()
    write(answers)
    blindrun(*command)
    text = (tmp_path / "result/evaluation.prototext").read_text()
    assert text.count("measure {") == 45
    assert text.startswith('measure {\n key: "All Parser precision" \n value: "0.5"\n}\n')


def test_the_same_commands_serve_copa(shared):
    gold, output = (
        shared / "data/copa/results" / name for name in ("gold.test", "baselineFirst.test")
    )
    blindrun("validate", output, "--task", "copa", "--data", gold)
    text = blindrun("score", gold, output, "--task", "copa", "--format", "prototext").stdout
    assert 'key: "All Accuracy" \n value: "0.5"' in text


def test_no_other_task_is_tried_on_a_file_past_a_limit(tmp_path):
    (output := tmp_path / "choices.json").write_text('{"idx": 1, "label": 0}\n')
    assert "--task copa" in blindrun("validate", output, status=1).stderr
    tried = []

    def read(task):
        tried.append(task)
        raise over_limit(Place("is too long", str(output)), "records")

    with pytest.raises(InputError, match="too long"), hinting_at_task(output, "conll16", read):
        read("conll16")
    assert tried == ["conll16"]
