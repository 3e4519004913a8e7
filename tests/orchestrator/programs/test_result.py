import pytest

from blindrun.programs.declaration import ProgramDeclaration, command_in
from blindrun.programs.result import ProgramResult, read_result
from blindrun.programs.task import Prepared, ProgramTask
from blindscore import InputError, Reading, ReadLimits
from blindscore.significance import compare_counts


def scored(folder, files, **declared):
    for name, content in files.items():
        (folder / name).write_bytes(content if isinstance(content, bytes) else content.encode())
    result, reading = read_result(folder, ReadLimits(), ""), Reading()
    task = ProgramTask(
        "t", ProgramDeclaration(folder="", score="f1", **declared), lambda *_: result
    )
    gold = Prepared(folder, "und")
    return task.score(gold, task.read_output(folder, None, gold, reading)), reading.problems


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("scores.json", '{"f1": 0.25, "recall": 1, "note": "fine", "by": {"a": 1}, "x": NaN}'),
        ("scores.json", '\ufeff{"f1": "0.25",\r\n "recall": 1.0}'),
        ("scores.txt", "f1:0.25\nrecall:1"),
        ("scores.txt", "Results\r\n\r\nf1 : 2.5e-1\r\n'recall': \"1\"\r\nmodel: none\r\n"),
        ("scores.txt", "f1: 0.25\nrecall: 1\n".encode("utf-16")),
        ("scores.txt", '{"f1": 0.25, "recall": 1}'),
    ],
)
def test_scores_are_read_as_programs_write_them(tmp_path, name, content):
    scores, _ = scored(tmp_path, {name: content})
    assert (scores.value, scores.counts.figures) == (0.25, {"recall": 1})


@pytest.mark.parametrize(
    ("files", "cause"),
    [
        ({}, "no scores.json or scores.txt"),
        ({"scores.json": ""}, "not JSON"),
        ({"scores.json": "[0.5]"}, "not a JSON object"),
        ({"scores.json": '{"F1": 0.5}'}, "did you mean 'F1'"),
        *(
            ({"scores.json": f'{{"f1": {value}}}'}, "not one finite number")
            for value in ("NaN", "-Infinity", "1e999", "null", "true", '"n/a"', "[1]", "9" * 400)
        ),
        ({"scores.txt": "f1: nan"}, "not one finite number"),
        ({"scores.txt": "f1: 0.5\nf1: 0.7\nf1: 0.5"}, "not one finite number"),
    ],
)
def test_a_missing_or_unsound_score_is_no_score(tmp_path, files, cause):
    with pytest.raises(InputError, match=cause):
        scored(tmp_path, files)


@pytest.mark.parametrize("units", ["[1, 0, 0]", '{"a": true, "b": false, "c": 0}'])
def test_units_are_kept_and_the_score_stays_the_programs_own(tmp_path, units):
    scores, problems = scored(tmp_path, {"scores.txt": "f1: 0.3333", "units.json": units})
    assert (scores.value, len(scores.counts.measurement.units), problems) == (0.3333, 3, [])


@pytest.mark.parametrize("units", ["[1, 0]", "[1, 0, 0, null]", "[]", "[1, 0,"])
def test_units_that_do_not_make_the_score_give_no_interval(tmp_path, units):
    scores, [problem] = scored(tmp_path, {"scores.txt": "f1: 0.3333", "units.json": units})
    assert (scores.value, scores.counts.measurement.units) == (0.3333, {})
    assert problem.severity == "warning"


@pytest.mark.parametrize(
    ("score", "units", "kept"),
    [("14.29", [100, 0, 0, 0, 0, 0, 0], 7), ("3e-05", [9e-10, 9e-10], 0), ("0", [1e-6], 1)],
)
def test_units_may_miss_the_score_only_by_its_rounding(tmp_path, score, units, kept):
    scores, _ = scored(tmp_path, {"scores.txt": f"f1: {score}", "units.json": str(units)})
    assert len(scores.counts.measurement.units) == kept


def test_rounding_a_score_does_not_make_one_item_significant(tmp_path):
    systems = {}
    for score, right in (("0.6667", 20), ("0.6333", 19)):
        files = {"scores.txt": f"f1: {score}", "units.json": str([1] * right + [0] * (30 - right))}
        systems[score] = scored(tmp_path, files)[0].counts
    assert [pair.p for pair in compare_counts(systems).pairs] == [1]


def test_a_perfect_score_in_single_precision_may_pass_one(tmp_path):
    scores, _ = scored(tmp_path, {"scores.txt": "f1: 1.0000001", "units.json": "[1, 1]"})
    assert scores.value == 1.0000001


def test_only_the_listed_columns_are_kept(tmp_path):
    scores, _ = scored(tmp_path, {"scores.txt": "f1: 1\nsecret text: 2\np: 3"}, columns=("p",))
    assert scores.counts.figures == {"p": 3}


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("metadata", b"command: python $program/a.py $input $output\r\ndescription: It's x\r\n"),
        ("metadata.yaml", "command: 'python $program/a.py $input $output'".encode("utf-8-sig")),
    ],
)
def test_the_command_is_read_from_either_metadata_file(tmp_path, name, content):
    (tmp_path / name).write_bytes(content)
    assert command_in(tmp_path) == "python $program/a.py $input $output"


def test_a_task_with_no_program_to_check_an_output_asks_for_the_dataset(tmp_path):
    task = ProgramTask("t", ProgramDeclaration(folder="", score="f1"), lambda *_: ProgramResult())
    with pytest.raises(InputError, match="--data"):
        task.read_output(tmp_path, None, None, Reading())
