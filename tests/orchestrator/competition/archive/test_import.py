"""Last year's systems in this year's competition."""

import hashlib
import json
import shutil
import subprocess

import msgspec
import pytest
from click.testing import CliRunner

from blindrun.backends.common.ssh_keys import new_private_key, public_half
from blindrun.cli.connection import LocalConnection
from blindrun.cli.main import cli
from blindrun.competition.access import Refused
from blindrun.competition.archive.importing import ImportRequest, import_archive
from blindrun.competition.archive.systems import stored_system, system_tar
from blindrun.competition.maintenance.verify import verify
from blindrun.competition.records.builds import find_builds
from blindrun.competition.records.systems import EntryRequest, find_entries, find_systems, lock_of
from blindrun.competition.submissions.finals import name_final
from blindrun.competition.submissions.machines import create_vm
from blindrun.competition.submissions.snapshot import Origin
from blindrun.competition.submissions.submit import submit
from blindrun.competition.submissions.systems import enter
from blindrun.competition.teams.teams import add_team, disqualify, list_teams
from blindrun.environments.foreign_lock import check_lock
from blindrun.environments.lock import Layer, Lock, Model, Package, environment_key
from blindrun.environments.models import key_of
from blindrun.environments.platforms import conda_platform
from blindscore import InputError
from blindscore.units import MB
from support.archives import bring, export, forge, manifest_of, sign
from support.command import blindrun, blindrun_json
from support.contest import BOARD, ORGANIZER, UnsandboxedContest
from support.images import saved_files, tar_of
from support.package_index import PackageIndex
from support.served import BOARD as COPA
from support.served import set_up

PROJECT = {
    "blindrun.toml": 'command = "./run"\nenvironment = "requirements.txt"\nmodels = ["lab/tiny"]\n',
    "requirements.txt": "chooser\n",
    "start": "#!/bin/sh\npython answer.py\n",
    "answer.py": """\
import glob, json, os, chooser
[weights] = glob.glob(os.environ["HF_HUB_CACHE"] + "/models--lab--tiny/snapshots/*/config.json")
with open(os.environ["outputDir"] + "/output.json", "w") as output:
    for line in open(os.environ["inputDataset"] + "/questions.jsonl"):
        label = chooser.LABEL + json.load(open(weights))["shift"]
        print(json.dumps({"idx": json.loads(line)["idx"], "label": label}), file=output)
""",
}


@pytest.fixture
def later(tmp_path):
    (tmp_path / "later").mkdir()
    return UnsandboxedContest(tmp_path / "later")


@pytest.fixture
def archive(contest, tmp_path):
    add_team(contest.comp, ORGANIZER, "a", "a@example.org", "A university")
    contest.submit("a", right=10, description="Rules.", tools=("x=https://example.org/?a=b",))
    contest.submit("a", right=3, boards=(BOARD, "en-main-closed"))
    name_final(contest.comp, ORGANIZER, "a/sys@1", (BOARD,))
    enter(contest.comp, ORGANIZER, "a/sys@1", EntryRequest(boards=(BOARD,), command="false"))
    contest.submit("b", right=5)
    export(contest.comp, tmp_path / "archive")
    return tmp_path / "archive"


def interrupt(_build):
    raise KeyboardInterrupt


def statuses(results):
    return [one.status for one in results]


@pytest.mark.needs("bwrap")
def test_a_built_system_scores_the_same_a_year_later_though_its_packages_moved_on(
    tmp_path, monkeypatch
):
    with PackageIndex() as index:
        index.add_wheel("chooser", "1.0", {"chooser.py": "LABEL = 1\n"})
        index.add_model("lab/tiny", {"config.json": '{"shift": -1}'})
        years = []
        for name in ("first", "second"):
            (tmp_path / name).mkdir()
            years.append(served := set_up(tmp_path / name))
            served.configure("[builds]\n", index.toml())
        first, second = (("-C", year.comp.folder) for year in years)
        (project := tmp_path / "project").mkdir()
        for name, text in PROJECT.items():
            (project / name).write_text(text)
        (project / "start").chmod(0o755)
        (project / "run").symlink_to("start")
        monkeypatch.setenv("BLINDRUN_CACHE", str(tmp_path / "cache1"))
        blindrun(*first, "submit", "guess", "--team", "ada", "--board", COPA, "--folder", project)
        [before] = blindrun_json(*first, "run", "--dataset", "blind")
        export(years[0].comp, tmp_path / "archive")
        # Python's zip keeps neither modes nor links.
        shutil.unpack_archive(
            shutil.make_archive(tmp_path / "sent", "zip", tmp_path / "archive"), tmp_path / "got"
        )

        index.add_wheel("chooser", "2.0", {"chooser.py": "LABEL = 2\n"})
        index.add_model("lab/tiny", {"config.json": '{"shift": 0}'})
        monkeypatch.setenv("BLINDRUN_CACHE", str(tmp_path / "cache2"))
        request = ImportRequest(suffix="(2026)")
        with pytest.raises(KeyboardInterrupt):
            import_archive(years[1].comp, ORGANIZER, tmp_path / "got", request, interrupt)
        [done] = blindrun_json(*second, "import", tmp_path / "got", "--suffix", "(2026)")
    [after] = blindrun_json(*second, "run", "--dataset", "blind")
    assert (done["system"], before["score"], after["score"]) == ("ada (2026)/guess@1", 5 / 7, 5 / 7)
    assert len(find_builds(years[1].comp.db)) == 1
    assert lock_of(years[0].comp.db, 1) == lock_of(years[1].comp.db, 1)
    assert statuses(bring(years[1].comp, tmp_path / "got", suffix="(2026)")) == ["already here"]
    assert verify(years[1].comp, ORGANIZER).faults == []


def test_finals_teams_and_declarations_carry_over_and_a_repeat_changes_nothing(
    contest, archive, later
):
    assert statuses(bring(later.comp, archive)) == ["imported"] * 3
    for year in (contest, later):
        year.run("blind")
    assert later.standing().rows == contest.standing().rows
    assert [team.contact for team in list_teams(later.comp, ORGANIZER)] == ["", ""]
    revision = later.comp.db.value("SELECT count(*) FROM audit"), find_entries(later.comp.db)
    assert statuses(bring(later.comp, archive)) == ["already here"] * 3
    assert (
        later.comp.db.value("SELECT count(*) FROM audit"),
        find_entries(later.comp.db),
    ) == revision


def test_boards_are_mapped_and_systems_chosen(archive, later):
    settings = later.folder / "competition.toml"
    settings.write_text(
        settings.read_text().replace("boards.en-", "boards.new-").replace("boards.zh-", "boards.z-")
    )
    with pytest.raises(Refused, match="THERE=HERE"):
        bring(later.comp, archive)
    with pytest.raises(InputError, match="no system 'a/sys@9'"):
        bring(later.comp, archive, boards={BOARD: "new-main-open"}, systems=("a/sys@9",))
    results = bring(
        later.comp, archive, boards={BOARD: "new-main-open"}, finals=True, baseline=True
    )
    assert statuses(results) == ["imported", "skipped", "imported"]
    assert {(one.board, one.baseline) for one in find_entries(later.comp.db)} == {
        ("new-main-open", True)
    }


def test_an_import_cannot_replace_the_final_of_a_team_that_takes_part(archive, later):
    later.submit("A", right=1)
    results = bring(later.comp, archive)
    assert statuses(results) == ["failed", "failed", "imported"]
    assert "--suffix" in results[0].note


def test_the_new_competitions_rules_hold_and_a_refusal_leaves_no_team(archive, later):
    later.configure(f"boards.{BOARD}", training="required")
    assert set(statuses(bring(later.comp, archive, systems=("b/sys@1",)))) == {"failed"}
    assert list_teams(later.comp, ORGANIZER) == []


def test_a_disqualified_teams_system_comes_only_by_name(contest, later, tmp_path):
    contest.submit("a")
    disqualify(contest.comp, ORGANIZER, "a", "It read the gold.")
    export(contest.comp, archive := tmp_path / "archive")
    assert statuses(bring(later.comp, archive)) == ["skipped"]
    assert statuses(bring(later.comp, archive, systems=("a/sys@1",))) == ["imported"]


def test_an_archive_that_is_changed_unfinished_or_newer_is_refused_whole(archive, later):
    def refusal():
        with pytest.raises(InputError) as caught:
            bring(later.comp, archive)
        return str(caught.value)

    answers = archive / "systems/b_sys_v1/files/answers.json"
    answers.write_text("")
    assert "b_sys_v1/files/answers.json' has changed" in refusal()
    answers.unlink()
    answers.symlink_to(later.sources["blind"] / "relations.json")
    assert "is missing" in refusal()
    forge(archive, "archive.json", lambda manifest: manifest.update(systems=7))
    assert "archive.json is faulty" in refusal()
    forge(archive, "archive.json", lambda manifest: manifest.update(format=2))
    assert "newer blindrun" in refusal()
    (archive / "SHA256SUMS").unlink()
    assert "not a finished archive" in refusal()
    assert list_teams(later.comp, ORGANIZER) == []


def test_a_forged_archive_reaches_no_file_that_it_does_not_hold(archive, later):
    secret = later.system(7)
    later.submit("rival", folder=secret)
    content = (secret / "answers.json").read_bytes()
    claim = ["answers.json", "file", hashlib.sha256(content).hexdigest(), len(content)]
    (archive / "systems/a_sys_v1/listing.jsonl").write_text(json.dumps(claim))
    (archive / "systems/a_sys_v2/listing.jsonl").write_text(json.dumps(["../up", "folder"]))
    sign(archive)
    forge(archive, "archive.json", lambda manifest: manifest["systems"][2].update(path=".."))
    causes = ("is not the file that", "points outside", "does not list")
    for result, cause in zip(bring(later.comp, archive), causes, strict=True):
        assert (result.status, cause in result.note) == ("failed", True)


WHEEL = {
    "name": "a",
    "version": "1",
    "source": "index",
    "file": "a-1-py3-none-any.whl",
    "sha256": "0" * 64,
}


@pytest.mark.parametrize(
    ("package", "model", "layer"),
    [
        ({"name": "b"}, {}, {}),
        ({"name": "--index-url=x"}, {}, {}),
        ({"source": "conda", "file": "../../other/linux-64/a-1-0.conda"}, {}, {}),
        ({"sha256": ""}, {}, {}),
        ({}, {"files": ("../../outside",)}, {}),
        ({}, {"refs": ("/outside",)}, {}),
        ({}, {"commit": "../.."}, {}),
        ({}, {}, {"name": "../usr"}),
        ({}, {}, {"key": "the key of another team's layer"}),
    ],
)
def test_a_forged_lock_is_refused(package, model, layer):
    def lock(package, model, layer):
        packages = (Package(**WHEEL | package),)
        model = Model(**{"name": "lab/tiny", "commit": "0" * 40} | model)
        environment = {"name": "env", "key": environment_key(conda_platform(), packages, ())}
        layers = Layer(**environment | layer), Layer(name="hub/models--tiny", key=key_of(model))
        return Lock(platform=conda_platform(), packages=packages, models=(model,), layers=layers)

    check_lock(lock({}, {}, {}))
    with pytest.raises(InputError, match="not one that blindrun wrote"):
        check_lock(lock(package, model, layer))


@pytest.mark.needs("qemu-img")
def test_an_image_and_a_vm_come_out_for_other_tools_and_go_in_unchanged(contest, later, tmp_path):
    disk = b"boot" + bytes(3 * MB) + b"data" * 1000 + bytes(MB + 92)
    (tmp_path / "base.raw").write_bytes(disk)
    contest.configure("backends.vm", cloud_image=str(tmp_path / "base.raw"), disk=len(disk))
    comp, request = contest.comp, EntryRequest(boards=(BOARD,), command="true")
    contest.team("a")
    create_vm(comp, ORGANIZER, "box", "a", public_half(new_private_key()))
    (tmp_path / "saved.tar").write_bytes(tar_of(saved_files(tar_of({"run": b"true"}))))
    submit(comp, ORGANIZER, "box", "a", Origin("vm", "box"), request)
    submit(comp, ORGANIZER, "image", "a", Origin("image", str(tmp_path / "saved.tar")), request)

    (tmp_path / "local").mkdir()
    LocalConnection(comp, ORGANIZER).export("box", tmp_path / "local")
    packed = b"".join(system_tar(*stored_system(comp, ORGANIZER, "box"), "page"))
    subprocess.run(["tar", "x"], input=packed, cwd=tmp_path, check=True)
    assert len(packed) < 2 * MB
    for way in ("local", "page"):
        assert (tmp_path / way / "disk.raw").read_bytes() == disk

    export(comp, archive := tmp_path / "archive")
    assert statuses(bring(later.comp, archive)) == ["imported"] * 2
    digests = [[one.digest for one in find_systems(year.comp.db)] for year in (contest, later)]
    assert digests[0] == digests[1]

    files = archive / manifest_of(archive)["systems"][0]["path"] / "files"
    (files / "disk.raw").unlink()
    backing = ["-b", tmp_path / "base.raw", "-F", "raw"]
    subprocess.run(
        ["qemu-img", "create", "-qf", "qcow2", *backing, files / "disk.qcow2"], check=True
    )
    sign(archive)
    assert "refers to another file" in bring(later.comp, archive)[0].note


def test_a_host_has_no_files_to_export_and_no_archive_names_it(contest, later, tmp_path):
    contest.submit("a")
    contest.comp.db.change("UPDATE systems SET kind = 'host', host = 'zq7-host'")
    with pytest.raises(Refused, match="no copy of its files"):
        stored_system(contest.comp, contest.team("a"), "sys")
    export(contest.comp, archive := tmp_path / "archive")
    assert "zq7" not in (archive / "archive.json").read_text()
    [result] = bring(later.comp, archive)
    assert (result.status, "team's host" in result.note) == ("skipped", True)


@pytest.mark.needs("bwrap")
def test_ctrl_c_during_a_build_stops_the_whole_import(archive, later, monkeypatch):
    model = Model(name="lab/tiny", commit="0" * 40)
    layer = Layer(name="hub/models--tiny", key=key_of(model))
    lock = Lock(platform=conda_platform(), packages=(), models=(model,), layers=(layer,))

    def describe(manifest):
        for system in manifest["systems"]:
            system["settings"]["models"], system["locked"] = [model.name], True
            (archive / system["path"] / "lock.json").write_bytes(msgspec.json.encode(lock))

    forge(archive, "archive.json", describe)
    monkeypatch.setattr(LocalConnection, "building", lambda _connection, team: interrupt(team))
    done = CliRunner().invoke(cli, ["-C", str(later.folder), "import", str(archive)])
    assert (done.exit_code, len(find_builds(later.comp.db))) == (1, 1)
    assert "the same command resumes" in done.output


def test_an_import_that_finds_nothing_says_so(contest, later, tmp_path):
    export(contest.comp, tmp_path / "archive")
    command = ["-C", str(later.folder), "import", str(tmp_path / "archive"), "--finals"]
    assert "no final or baseline to import" in CliRunner().invoke(cli, command).output
