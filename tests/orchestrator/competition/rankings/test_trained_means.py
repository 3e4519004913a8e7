"""Which model a trained system's runs use, on a board with a mean."""

import pytest

from blindrun.backends.interface import Outcome
from blindrun.competition.data.importing import update_dataset
from blindrun.competition.rankings.release import release
from blindrun.competition.records.runs import find_runs
from blindrun.competition.runs import queue
from blindrun.competition.runs.actions import supersede_run
from support.contest import ORGANIZER, write_lines
from support.means import Corpora
from support.two_choice import items


class Trained(Corpora):
    def __init__(self, root):
        super().__init__(root)
        self.add("train", "train", 4)
        self.configure("rules", afterwards=True)
        (self.source / "blindrun.toml").write_text('train = "true"\n')
        self.enter("a")

    def run(self, right, **request):
        """Gives the training jobs whose models the runs used."""
        plan = self.queue(**{"role": "blind", **request})
        for job in [run for run in queue.ready_runs(self.comp) if run.training]:
            queue.claim(self.comp, job, f"job-{job.id}", isolated=True)
            (model := self.root / f"model-{job.id}").mkdir()
            ok = Outcome(verdict="ok")
            queue.end_attempt(self.comp, f"job-{job.id}", "finished", ok, output=model)
        self.finish(plan, right)
        return {run.training_id for one in plan for run in find_runs(self.comp.db, id=one.id)}

    def resize(self, name, size):
        write_lines(path := self.root / "resized.jsonl", items([0] * size))
        update_dataset(self.comp, ORGANIZER, name, path)


@pytest.fixture
def trained(tmp_path):
    return Trained(tmp_path)


def test_the_blind_run_uses_the_model_last_tried_on_dev(trained):
    trained.run(1, role="dev")
    for size in (5, 4):
        trained.resize("train", size)
        tried = trained.run(1, role="dev")
    assert trained.run(1) == tried


def test_a_released_final_keeps_its_model_when_one_input_is_corrected(trained):
    model = trained.run(1)
    release(trained.comp, ORGANIZER)
    trained.resize("train", 5)
    trained.resize("b1", 5)
    assert trained.run(2) == model
    release(trained.comp, ORGANIZER)
    [row] = trained.standing(trained.team("a")).rows
    assert row.score == pytest.approx((2 / 5 + 1 / 8 + 1 / 20) / 3)


def test_a_late_entry_does_not_run_again_for_a_new_training_set(trained):
    trained.run(1)
    release(trained.comp, ORGANIZER)
    trained.enter("a", "late")
    trained.run(2)
    trained.resize("train", 5)
    assert trained.run(4) == set()
    [late] = trained.standing().late
    assert late.score == pytest.approx((2 / 4 + 2 / 8 + 2 / 20) / 3)


def test_a_ranking_gives_the_reason_for_a_superseded_training(trained):
    [job] = trained.run(1)
    supersede_run(trained.comp, ORGANIZER, job, "a bad disk")
    assert trained.standing().rows[0].marks == ()
    trained.run(4, again=True)
    assert trained.standing().rows[0].marks == ("replaces an earlier run: a bad disk",)
