import json

import pytest

from blindrun.backends.interface import Outcome
from blindrun.competition.access import Refused
from blindrun.competition.records.systems import Parameters
from blindrun.competition.runs import queue
from blindrun.competition.submissions.parameters import count_parameters
from blindrun.report.rankings import describe_size
from support.means import BOARD, Corpora


def write_weights(path, rows, columns):
    """A safetensors file with a matrix and its bias."""
    end = 4 * rows * columns
    header = {
        "__metadata__": {"format": "pt"},
        "weight": {"dtype": "F32", "shape": [rows, columns], "data_offsets": [0, end]},
        "bias": {"dtype": "F32", "shape": [rows], "data_offsets": [end, end + 4 * rows]},
    }
    text = json.dumps(header).encode() + b"   "
    path.write_bytes(len(text).to_bytes(8, "little") + text + bytes(end + 4 * rows))


@pytest.mark.parametrize("content", [b"", b"version https://git-lfs", b"\2\0\0\0\0\0\0\0[]"])
def test_weights_that_cannot_be_read_leave_the_number_uncounted(tmp_path, content):
    write_weights(tmp_path / "a.safetensors", 3, 4)
    assert count_parameters(tmp_path) == Parameters(15, True)
    (tmp_path / "b.safetensors").write_bytes(content)
    assert count_parameters(tmp_path) == Parameters(15, False)


def test_a_board_refuses_a_larger_system_and_its_rows_say_what_was_counted(tmp_path):
    corpora = Corpora(tmp_path)
    corpora.configure(f"boards.{BOARD}", max_parameters=100)
    corpora.play("unknown", b1=1, b2=1, b3=1)
    write_weights(corpora.source / "model.safetensors", 10, 10)
    with pytest.raises(Refused, match="allows 100 parameters, but this has 110"):
        corpora.enter("large")
    write_weights(corpora.source / "model.safetensors", 10, 9)
    corpora.play("counted", b1=3, b2=3, b3=3)
    write_weights(corpora.source / "model.safetensors", 2, 2)
    (corpora.source / "blindrun.toml").write_text("parameters = 50\n")
    corpora.play("declared", b1=2, b2=2, b3=2)
    sizes = list(map(describe_size, corpora.standing().rows))
    assert sizes == ["100", "50 (declared)", "none declared"]


def test_a_row_has_the_size_of_the_one_model_behind_all_its_scores(tmp_path):
    corpora = Corpora(tmp_path)
    corpora.configure(f"boards.{BOARD}", max_parameters=100)
    corpora.add("t1", "train", 4)
    (corpora.source / "blindrun.toml").write_text('train = "true"\n')
    corpora.enter("a")

    def train_and_run(rows, **request):
        plan = corpora.queue(**request)
        [run] = queue.ready_runs(corpora.comp)
        job = queue.claim(corpora.comp, run, f"job-{run.id}", isolated=True)
        (model := tmp_path / job.job_id).mkdir()
        write_weights(model / "model.safetensors", rows, 9)
        queue.end_attempt(corpora.comp, job.job_id, "finished", Outcome(verdict="ok"), output=model)
        corpora.finish(plan)
        return corpora.standing()

    assert train_and_run(11, role="blind").unranked[0].status == "output_limit"
    [row] = train_and_run(5, role="blind", again=True).rows
    assert (row.trained, describe_size(row)) == (True, "50")
    corpora.add("t2", "train", 6)
    assert train_and_run(6, dataset="b1").unranked[0].lacking == {"b2": "stale", "b3": "stale"}
