"""Only what an output holds can make it invalid."""

import errno

import pytest
from msgspec.structs import replace

from blindrun.jobs.score_output import score_output
from blindscore import InputError, Reading
from blindscore.registry import get_task
from blindscore.tasks.conll16.tasks import ParsingTask
from support.conll_records import as_gold, jsonl, line


@pytest.fixture
def output(tmp_path):
    (tmp_path / "output.json").write_text(jsonl([line()]))
    return tmp_path / "output.json"


def scored(task, output):
    gold = task.load_gold(as_gold([line()]), None, Reading())
    return score_output(task, gold, {}, output, "output.json", Reading(), output.with_name("kept"))


@pytest.mark.parametrize("content", [b"{broken", b"\x1f\x8bnot gzip"])
def test_a_bad_output_is_invalid(output, content):
    output.write_bytes(content)
    result = scored(ParsingTask(), output)
    assert (result.scores, result.problems[0].severity) == ({}, "error")


def test_a_copy_of_the_gold_beside_the_answers_is_invalid_though_only_counting_finds_it(output):
    task, rows = get_task("copa"), [{"idx": n, "label": n % 2} for n in range(4)]
    output.write_text(jsonl([row | {"mine": 1} for row in rows]))
    gold, kept = task.load_gold(rows, None, Reading()), output.with_name("kept")
    result = score_output(task, gold, {}, output, "output.json", Reading(), kept)
    assert (result.scores, kept.exists()) == ({}, False)
    assert [problem.kind for problem in result.problems] == ["copied labels"]


def test_a_missing_file_is_our_failure(output):
    output.unlink()
    with pytest.raises(FileNotFoundError):
        scored(ParsingTask(), output)


def test_a_failing_disk_is_ours_though_the_reader_calls_it_bad_input(output):
    class Task(ParsingTask):
        def read_output(self, *arguments):
            try:
                raise OSError(errno.EIO, "Input/output error")
            except OSError as error:
                raise InputError(str(error)) from None

    with pytest.raises(OSError, match="Input/output"):
        scored(Task(), output)


@pytest.mark.parametrize("step", ["outline", "count", "write_answers"])
def test_an_error_in_any_other_step_is_ours(output, step):
    def fail(*arguments):
        raise InputError("ours")

    with pytest.raises(InputError, match="ours"):
        scored(type("Task", (ParsingTask,), {step: fail})(), output)


def test_unsound_counts_are_ours(output):
    class Task(ParsingTask):
        def count(self, *arguments):
            return replace(super().count(*arguments), formula="macro")

    with pytest.raises(InputError, match=r"Counts\.formula"):
        scored(Task(), output)
