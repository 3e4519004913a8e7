"""Importing a release of many corpora, and what its boards give a system."""

import shutil

import pytest

from blindrun.backends.interface import Outcome
from blindrun.competition.data.datasets import all_datasets
from blindrun.competition.data.importing import import_datasets
from blindrun.competition.folder import Competition, create_competition
from blindrun.competition.rankings.standings import standings
from blindrun.competition.records.systems import EntryRequest
from blindrun.competition.runs import queue
from blindrun.competition.runs.requests import request_runs
from blindrun.competition.runs.selection import RunRequest
from blindrun.competition.submissions.snapshot import Origin
from blindrun.competition.submissions.submit import submit
from blindrun.competition.teams.teams import add_team
from blindscore import InputError
from blindscore.registry import preset_named
from support.contest import ORGANIZER

CORPUS = "eng.rst.sample"


@pytest.fixture
def release(tmp_path):
    (tmp_path / "all").mkdir()
    preset_named("disrpt").write_samples(tmp_path / "all")
    return shutil.copytree(tmp_path / "all" / CORPUS, tmp_path / "data" / CORPUS).parent


@pytest.fixture
def comp(tmp_path):
    return create_competition(tmp_path / "task", "disrpt")


def imported(comp, release):
    found = []
    import_datasets(comp, ORGANIZER, release, found.append)
    return " ".join(warning for one in found for warning in one.warnings)


def enter(comp, *boards):
    (folder := comp.folder.parent / "system").mkdir()
    (folder / "empty").touch()
    add_team(comp, ORGANIZER, "a")
    request = EntryRequest(boards=boards, command="true")
    submit(comp, ORGANIZER, "sys", "a", Origin("folder", str(folder)), request)


def test_an_import_resumes_and_warns_of_a_sister_corpus_across_roles(comp, release):
    assert "hidden set" not in imported(comp, release)
    assert {one.name: one.role for one in all_datasets(comp)} == {
        f"{CORPUS}_train": "train",
        f"{CORPUS}_dev": "dev",
        f"{CORPUS}_test": "blind",
    }
    (sister := release / "eng.dep.sister").mkdir()
    for path in (release / CORPUS).glob("*_test.*"):
        shutil.copy(path, sister / f"{sister.name}_dev{path.suffix}")
    warnings = imported(comp, release)
    assert f"{CORPUS}_dev exists, and is left alone" in warnings
    assert f"the hidden set '{CORPUS}_test' and the dev set 'eng.dep.sister_dev'" in warnings


def test_a_task_with_no_releases_points_to_dataset_add(tmp_path):
    with pytest.raises(InputError, match="dataset add"):
        imported(create_competition(tmp_path / "task", "copa"), tmp_path)


def test_each_board_has_its_own_input_and_a_run_knows_its_corpus(comp, release):
    imported(comp, release)
    enter(comp, "seg-plain", "seg-treebanked")
    request_runs(comp, ORGANIZER, RunRequest(role="blind"))
    given = {}
    for run in queue.ready_runs(comp):
        job = queue.claim(comp, run, f"job-{run.id}", isolated=True)
        assert job.variables == {"corpus": CORPUS}
        given[run.board] = {path.suffix for path in (comp.store.path(job.input) / CORPUS).iterdir()}
    assert given["seg-plain"] == {".tok"}
    assert ".conllu" in given["seg-treebanked"]


def test_a_mean_keeps_its_old_inputs_until_every_set_has_run_on_the_new(comp, release, tmp_path):
    shutil.copytree(tmp_path / "all" / "fas.rst.sample", release / "fas.rst.sample")
    for path in list(release.glob("*/*")):
        if "_test" not in path.name:
            path.unlink()
    imported(comp, release)
    enter(comp, "seg-plain")

    def notes_after_copying_the_input(comp, **request):
        request_runs(comp, ORGANIZER, RunRequest(**request))
        for run in queue.ready_runs(comp):
            job = queue.claim(comp, run, f"job-{run.id}", isolated=True)
            [given] = comp.store.path(job.input).glob("*/*.tok")
            output = shutil.copyfile(given, tmp_path / "output.tok")
            outcome = Outcome(verdict="ok", output_name=output.name)
            queue.end_attempt(comp, job.job_id, "finished", outcome, output=output)
        [standing] = standings(comp, ORGANIZER, ("seg-plain",), statistics=False)
        assert len(standing.rows) == 1
        return " ".join(standing.notes)

    assert "predate" not in notes_after_copying_the_input(comp, role="blind")
    config = comp.folder / "competition.toml"
    config.write_text(config.read_text().replace("document_names = false", "document_names = true"))
    comp = Competition(comp.folder)
    half_way = notes_after_copying_the_input(comp, dataset=f"{CORPUS}_test")
    assert "all 2 blind sets predate" in half_way
    assert "predate" not in notes_after_copying_the_input(comp, role="blind")


def test_a_corpus_with_no_treebank_runs_on_the_plain_boards_only(comp, release):
    for file in release.glob("*/*.conllu"):
        file.unlink()
    assert "has no treebanked input, so it is left out of seg-treebanked" in imported(comp, release)
    enter(comp, "seg-plain", "seg-treebanked")
    plan = request_runs(comp, ORGANIZER, RunRequest(role="dev"))
    assert [(one.board, one.refused) for one in plan] == [("seg-plain", None)]
