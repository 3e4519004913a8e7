"""Damage to the store stops a command, never changes a score, and can be repaired."""

import errno
import shutil
import subprocess

import pytest

from blindrun.competition.data.importing import update_dataset
from blindrun.competition.data.resources import add_resource
from blindrun.competition.folder import Competition
from blindrun.competition.maintenance.backups import write_backup
from blindrun.competition.maintenance.verify import verify
from blindrun.competition.rankings.rescoring import rescore
from blindrun.competition.records.runs import change_run
from blindrun.competition.records.scores import find_scores, insert_score
from blindrun.competition.runs.files import output_file
from blindrun.competition.runs.views import show_run
from blindrun.storage import store
from blindrun.storage.store import Damaged, Store, stage
from support.command import BLINDRUN, blindrun, blindrun_json
from support.contest import BOARD, ORGANIZER
from support.waiting import until


@pytest.fixture
def ranked(contest):
    contest.submit("a", right=10)
    contest.submit("b", right=5)
    contest.run("blind")
    return contest


def stored(contest, part, run=1):
    detail = show_run(contest.comp, ORGANIZER, run)
    digests = {**detail.attempts[0].digests, "gold": detail.judgements[0].gold_digest}
    return contest.comp.store.path(digests[part])


def cut_the_gold(contest):
    path = stored(contest, "gold") / "relations.json"
    path.write_text("".join(path.read_text().splitlines(keepends=True)[5:]))
    contest.comp = Competition(contest.folder)


def test_a_missing_output_stops_rescore_and_changes_no_verdict(ranked):
    path = stored(ranked, "output")
    path.rename(ranked.root / "away")
    ranked.configure(f"boards.{BOARD}", lenient=False)
    said = blindrun("-C", ranked.folder, "rescore", status=1).stderr
    assert all(part in said for part in ("output of run 1", path.name, "--repair-from"))
    assert ranked.ranks() == [(1, "a"), (2, "b")]
    (ranked.root / "away").rename(path)
    assert rescore(ranked.comp, ORGANIZER).rescored == [1, 2]


def test_gold_that_is_cut_short_is_refused_until_it_is_handed_in_again(ranked):
    before = ranked.standing().rows
    cut_the_gold(ranked)
    with pytest.raises(Damaged, match="version 1 of the dataset 'blind'"):
        rescore(ranked.comp, ORGANIZER)
    imported = update_dataset(ranked.comp, ORGANIZER, "blind", ranked.sources["blind"])
    assert (imported.dataset.version, "repaired" in imported.warnings[0]) == (1, True)
    assert rescore(ranked.comp, ORGANIZER).rescored == []
    assert (ranked.standing().rows, verify(ranked.comp, ORGANIZER).faults) == (before, [])


def test_submitting_a_folder_again_repairs_its_stored_copy(ranked):
    (stored(ranked, "system") / "answers.json").write_text("")
    ranked.submit("c", right=10)
    assert [run.score for run in ranked.run("blind")] == [ranked.standing().rows[0].score]
    assert verify(ranked.comp, ORGANIZER).faults == []


@pytest.mark.slow
@pytest.mark.parametrize("part", ["system", "input", "gold", "resources"])
def test_a_run_waits_while_what_it_needs_is_damaged(contest, part):
    (contest.root / "words").write_text("brown")
    add_resource(contest.comp, ORGANIZER, "words", contest.root / "words", language="en")
    contest.submit("a")
    contest.run("blind")
    path = stored(contest, part)
    (path / "stray").touch()
    command = ("-C", contest.folder, "run", "--dataset", "blind", "--again")
    assert f"{path} has changed" in blindrun(*command, status=1).stderr
    assert show_run(contest.comp, ORGANIZER, 2).state == "queued"


def test_a_damaged_resource_is_not_carried_on_and_is_repaired_by_adding_it_again(contest):
    def add(name):
        (contest.root / name).write_text(name)
        add_resource(contest.comp, ORGANIZER, name, contest.root / name, language="en")

    add("brown")
    next(contest.comp.store.objects.glob("*/brown")).write_text("red")
    with pytest.raises(Damaged, match="the resource 'brown'"):
        add("verbs")
    add("brown")
    add("verbs")
    assert verify(contest.comp, ORGANIZER).faults == []


@pytest.mark.slow
def test_a_backup_repairs_what_is_damaged(ranked):
    write_backup(ranked.comp, ORGANIZER, ranked.root / "backup.tar")
    stored(ranked, "output").unlink()
    cut_the_gold(ranked)
    blindrun("-C", ranked.folder, "verify", status=1)
    done = blindrun("-C", ranked.folder, "verify", "--repair-from", ranked.root / "backup.tar")
    assert "Repaired 2 objects" in done.stderr


def test_rescore_mends_a_wrong_verdict_that_verify_finds(ranked):
    """As the first release recorded it when an output was missing."""
    [score] = find_scores(ranked.comp.db, run_id=1)
    wrong = {"run_id": 1, "gold_digest": score.gold_digest, "problems": [], "scores": {}}
    insert_score(ranked.comp.db, score.terms, scorer_version=score.scorer_version, **wrong)
    change_run(ranked.comp.db, 1, verdict="invalid_output")
    [fault] = verify(ranked.comp, ORGANIZER).faults
    assert "`rescore` mends" in fault
    assert rescore(ranked.comp, ORGANIZER).rescored == [1]
    assert (ranked.ranks(), verify(ranked.comp, ORGANIZER).faults) == ([(1, "a"), (2, "b")], [])


def test_rescore_stores_damaged_answers_again(ranked):
    output_file(ranked.comp, ORGANIZER, 1).write_text("")
    with pytest.raises(Damaged):
        output_file(ranked.comp, ORGANIZER, 1)
    assert rescore(ranked.comp, ORGANIZER).rescored == []
    assert verify(ranked.comp, ORGANIZER).faults == []


def test_a_backup_names_the_damage_and_saves_the_rest(ranked):
    missing, changed = stored(ranked, "output"), stored(ranked, "system", 2)
    missing.unlink()
    (changed / "answers.json").write_text("")
    backup, restored = ranked.root / "backup.tar", ranked.root / "restored"
    said = blindrun("-C", ranked.folder, "backup", backup, status=1).stderr
    assert (missing.name in said, changed.name in said) == (True, True)
    blindrun("restore", backup, restored)
    lost = set(ranked.comp.store.digests()) - set(Competition(restored).store.digests())
    assert lost == {changed.name}


@pytest.mark.slow
def test_a_killed_restore_leaves_no_competition_and_can_be_repeated(ranked):
    folder = ranked.system()
    for number in range(3000):
        (folder / f"file{number}").touch()
    ranked.submit("c", folder=folder)
    backup, restored = ranked.root / "backup.tar", ranked.root / "restored"
    write_backup(ranked.comp, ORGANIZER, backup)
    with subprocess.Popen([*BLINDRUN, "restore", backup, restored]) as process:
        while not any(restored.glob("*/store")):
            assert process.poll() is None
        process.kill()
    until(lambda: process.poll() is not None)
    assert "not a competition" in blindrun("-C", restored, "rank", status=1).stderr
    blindrun("restore", backup, restored)
    assert blindrun_json("-C", restored, "verify")["faults"] == []


def test_a_large_object_is_digested_again_only_once_its_files_change(tmp_path, monkeypatch):
    monkeypatch.setattr(store, "_ALWAYS_DIGEST", 0)
    (tmp_path / "system").mkdir()
    (tmp_path / "system" / "model").write_text("weights")
    kept, staged = Store(tmp_path / "store"), stage(tmp_path / "system")
    kept.keep(staged)
    with monkeypatch.context() as patch:
        patch.delattr(store, "digest_of")
        path = kept.checked(staged.digest, "it")
    shutil.copy2(path / "model", tmp_path / "times")
    (path / "model").write_text("weighty")
    shutil.copystat(tmp_path / "times", path / "model")
    assert kept.fault(staged.digest, thorough=True)
    with pytest.raises(Damaged):
        kept.checked(staged.digest, "it")


def test_an_object_that_cannot_be_read_is_a_fault_and_stops_no_check(ranked, monkeypatch):
    bad, digest_of = stored(ranked, "output"), store.digest_of

    def read(path):
        if path == bad:
            raise OSError(errno.EIO, "Input/output error")
        return digest_of(path)

    monkeypatch.setattr(store, "digest_of", read)
    assert f"{bad} cannot be read" in verify(ranked.comp, ORGANIZER).faults[0]
