import os
import shutil
import zipfile

import pytest

from blindrun.competition.access import Forbidden, Refused
from blindrun.competition.data.datasets import find_dataset, list_datasets
from blindrun.competition.data.importing import add_dataset, remove_dataset, update_dataset
from blindrun.competition.data.inputs import export_input
from blindrun.competition.data.resources import add_resource, remove_resource
from blindrun.competition.maintenance.verify import verify
from blindrun.competition.runs.downloads import checked_path, find_download
from blindrun.competition.runs.files import read_log
from blindrun.storage.folders import file_digest
from blindscore import InputError
from support.command import blindrun
from support.contest import BOARD, ORGANIZER, read_lines


def add(contest, name, path, role="test"):
    tasks = ("conll16", "conll16-sense")
    return add_dataset(contest.comp, ORGANIZER, name, path, tasks=tasks, role=role)


@pytest.mark.parametrize("form", ["gztar", "zip"])
def test_an_archive_as_released_imports_like_its_folder(contest, form):
    release = shutil.copytree(contest.sources["blind"], contest.root / "a" / "conll16st-en-blind")
    (release / "relations.json").rename(release / "pdtb-data.json")
    (release / "parses.json").rename(release / "pdtb-parses.json")
    (release / "raw" / "._litter").write_bytes(b"\0\5")
    (release.parent / ".DS_Store").write_bytes(b"\0")
    archive = shutil.make_archive(contest.root / "release", form, release.parent)
    imported = add(contest, "again", contest.root / archive)
    assert imported.dataset.digest == find_dataset(contest.comp, "blind").digest


def test_gold_that_disagrees_with_the_parses_is_refused_and_leaves_nothing(contest):
    def break_it(gold):
        gold[3]["Arg1"]["TokenList"][0][2] = 99_999

    broken, before = contest.corrected(break_it), contest.files()
    with zipfile.ZipFile(contest.root / "broken.zip", "w") as archive:
        for path in broken.rglob("*"):
            archive.write(path, path.relative_to(broken))
    with pytest.raises(InputError, match=r"broken\.zip/relations\.json, line 4"):
        add(contest, "broken", contest.root / "broken.zip")
    assert contest.files() == before
    assert [one.name for one in list_datasets(contest.comp, ORGANIZER)] == list(contest.sources)


def test_documents_shared_between_a_hidden_and_a_dev_set_get_a_warning_in_either_order(contest):
    [hidden_last] = add(contest, "leaky", contest.sources["dev"]).warnings
    assert "the hidden set 'leaky' and the dev set 'dev' share" in hidden_last
    [dev_last] = add(contest, "leaking", contest.sources["blind"], "dev").warnings
    assert "the hidden set 'blind' and the dev set 'leaking' share" in dev_last


def test_a_file_past_the_size_limit_is_refused_before_it_is_unpacked(contest):
    archive = shutil.make_archive(contest.root / "release", "gztar", contest.sources["blind"])
    contest.configure("reading", file_size="10 kB")
    with pytest.raises(InputError, match=r"release\.tar\.gz holds a file of more than 10 kB"):
        add(contest, "large", contest.root / archive)


def test_a_name_in_use_is_refused(contest):
    with pytest.raises(Refused, match="dataset update"):
        add(contest, "blind", contest.sources["blind"])


def test_an_unchanged_update_adds_no_version(contest):
    updated = update_dataset(contest.comp, ORGANIZER, "blind", contest.sources["blind"])
    assert updated.dataset.version == 1


def test_an_exported_input_has_no_label_until_the_organizer_opts_for_2016(contest):
    def implicit_connectives(name):
        export_input(contest.comp, ORGANIZER, "blind", "conll16-sense", contest.root / name)
        assert not (contest.root / name / "relations.json").exists()
        lines = read_lines(contest.root / name / "relations-no-senses.json")
        assert all(line["Sense"] == [] for line in lines)
        return [
            line
            for line in lines
            if line["Connective"]["RawText"] and not line["Connective"]["TokenList"]
        ]

    assert not implicit_connectives("default")
    contest.configure("inputs.conll16-sense", implicit_connectives=True)
    assert implicit_connectives("as-in-2016")


def test_an_unused_dataset_is_deleted_and_a_used_one_only_retired(contest):
    before = contest.files()
    add(contest, "spare", contest.corrected(lambda gold: gold.pop()))
    assert contest.files() > before
    assert remove_dataset(contest.comp, ORGANIZER, "spare")
    assert contest.files() == before

    contest.submit("a")
    contest.run("blind")
    with pytest.raises(Refused, match="--force"):
        remove_dataset(contest.comp, ORGANIZER, "blind")
    assert not remove_dataset(contest.comp, ORGANIZER, "blind", force=True)
    assert contest.standing().rows == []
    assert verify(contest.comp, ORGANIZER).faults == []


def test_two_blind_sets_leave_the_choice_to_the_organizer(contest):
    add(contest, "second", contest.sources["blind"], "blind")
    assert "several blind sets fit" in contest.standing().notes[0]
    contest.configure(f"boards.{BOARD}", dataset="second")
    assert contest.standing().dataset == "second"


def test_teams_get_dev_data_only_if_it_is_shared_and_hidden_data_never(contest):
    def download(name):
        return checked_path(contest.comp, find_download(contest.comp, team, name))

    team = contest.team("a")
    with pytest.raises(Forbidden):
        download("dev")
    contest.configure("rules", share_dev_data=True)
    assert (download("dev") / "relations.json").is_file()
    with pytest.raises(Forbidden):
        download("blind")


@pytest.mark.parametrize("where", ["", "samples", "competition", "competition/store"])
def test_a_system_or_resource_that_holds_labels_is_refused(contest, where):
    with pytest.raises(Refused):
        contest.submit("a", folder=contest.root / where)
    with pytest.raises(Refused):
        add_resource(contest.comp, ORGANIZER, "r", contest.root / where, language="en")


def test_a_hidden_set_that_came_in_with_a_system_is_refused(contest):
    folder = contest.system()
    shutil.copytree(contest.sources["blind"], folder / "data")
    contest.submit("a", folder=folder)
    with pytest.raises(Refused, match="copied in with the system"):
        add(contest, "late", folder / "data")


@pytest.mark.needs("bwrap")
def test_a_mount_that_holds_a_datasets_source_stops_every_run(contest):
    contest.submit("a")
    contest.configure("backends.sandbox", mounts=[str(contest.root / "samples")])
    done = blindrun("-C", contest.folder, "run", "--dataset", "dev", status=1)
    assert "the source of the dataset" in done.stderr


def test_a_link_in_a_submitted_folder_is_not_followed(sandboxed):
    contest = sandboxed
    folder = contest.system()
    (folder / "answers.json").unlink()
    (folder / "answers.json").symlink_to(contest.sources["blind"] / "relations.json")
    assert "not followed" in contest.submit("a", folder=folder).warnings[0]
    assert [run.verdict for run in contest.run("blind")] == ["crashed"]


def test_a_failed_submission_leaves_nothing(contest):
    contest.team("a")
    folder, before = contest.system(), contest.files()
    os.mkfifo(folder / "pipe")
    with pytest.raises(InputError, match="pipe"):
        contest.submit("a", folder=folder)
    assert contest.files() == before
    assert contest.submit("a").system.version == 1


def test_resources_are_checked_and_mounted_read_only_for_their_language(sandboxed):
    contest = sandboxed
    clusters, lexicon = contest.root / "clusters.txt", contest.system()
    clusters.write_text("0110 because\n")
    with pytest.raises(InputError, match="has the checksum"):
        add_resource(contest.comp, ORGANIZER, "brown", clusters, language="en", checksum="00")
    checksum = file_digest(clusters)
    add_resource(contest.comp, ORGANIZER, "brown", clusters, language="en", checksum=checksum)
    add_resource(contest.comp, ORGANIZER, "lexicon", lexicon, language="en")
    add_resource(contest.comp, ORGANIZER, "chinese", lexicon, language="zh")
    command = "cat $resources/brown; ls $resources; (: > $resources/brown) 2>&- || echo read-only"
    contest.submit("a", command=command)

    def log():
        [run] = contest.run("dev", again=True)
        return read_log(contest.comp, ORGANIZER, run.id).decode().split()

    assert log() == ["0110", "because", "brown", "lexicon", "read-only"]
    remove_resource(contest.comp, ORGANIZER, "lexicon", "en")
    assert log() == ["0110", "because", "brown", "read-only"]
