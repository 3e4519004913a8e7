"""A correction of one corpus must leave the means that it is part of whole."""

import shutil

import pytest

from blindrun.backends.interface import Outcome
from blindrun.competition.data.importing import add_dataset, update_dataset
from blindrun.competition.folder import create_competition
from blindrun.competition.rankings.standings import standings
from blindrun.competition.records.systems import EntryRequest
from blindrun.competition.runs import queue
from blindrun.competition.runs.requests import request_runs
from blindrun.competition.runs.selection import RunRequest
from blindrun.competition.runs.views import list_runs
from blindrun.competition.submissions.snapshot import Origin
from blindrun.competition.submissions.submit import submit
from blindrun.competition.teams.teams import add_team
from blindscore import InputError
from blindscore.registry import preset_named
from support.own_tasks import ORGANIZER


class Treebanked:
    """One entry on `seg-treebanked`, scored on the blind sets `eng` and `fas`."""

    def __init__(self, root):
        self.root, self.comp = root, create_competition(root / "task", "disrpt")
        for name in ("all", "system"):
            (root / name).mkdir()
        (root / "system/empty").touch()
        preset_named("disrpt").write_samples(root / "all")
        for name in ("eng", "fas"):
            source = self.file(name)
            add_dataset(self.comp, ORGANIZER, name, source, tasks=("disrpt-seg",), role="blind")
        add_team(self.comp, ORGANIZER, "a")
        request = EntryRequest(boards=("seg-treebanked",), command="true")
        submit(self.comp, ORGANIZER, "sys", "a", Origin("folder", str(root / "system")), request)
        request_runs(self.comp, ORGANIZER, RunRequest(role="blind"))
        for run in queue.ready_runs(self.comp):
            job = queue.claim(self.comp, run, f"job-{run.id}", isolated=True)
            [given] = self.comp.store.path(job.input).glob("*/*.conllu")
            output = shutil.copyfile(given, root / "output.conllu")
            outcome = Outcome(verdict="ok", output_name=output.name)
            queue.end_attempt(self.comp, job.job_id, "finished", outcome, output=output)
        assert list(self.standing().rows[0].by_dataset) == ["eng", "fas"]

    def file(self, language):
        return self.root / f"all/{language}.rst.sample/{language}.rst.sample_test.tok"

    def standing(self):
        return standings(self.comp, ORGANIZER, ("seg-treebanked",))[0]


@pytest.fixture
def treebanked(tmp_path):
    return Treebanked(tmp_path)


def test_an_update_cannot_take_a_set_out_of_a_mean(treebanked):
    treebanked.file("fas").with_suffix(".conllu").unlink()
    with pytest.raises(InputError, match="no treebanked input, which seg-treebanked needs"):
        update_dataset(treebanked.comp, ORGANIZER, "fas", treebanked.file("fas"))
    assert [part.name for part in treebanked.standing().datasets] == ["eng", "fas"]


def test_a_set_that_lacks_its_boards_input_is_named_and_its_runs_stop_no_command(treebanked):
    comp = treebanked.comp
    # As if the board had asked for treebanks only after its runs.
    comp.db.change("UPDATE dataset_versions SET lacks = '[\"treebanked\"]' WHERE dataset_id = 2")
    assert "The mean over the blind sets leaves out fas." in treebanked.standing().notes
    assert len(list_runs(comp, ORGANIZER)) == 2


def test_a_dataset_is_not_updated_with_another_corpus(treebanked):
    with pytest.raises(InputError, match=r"eng\.rst\.sample"):
        update_dataset(treebanked.comp, ORGANIZER, "fas", treebanked.file("eng"))
