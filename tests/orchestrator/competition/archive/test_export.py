"""What an archive holds, and what it must never hold."""

import json
import os
import shutil
import signal
import subprocess
import sys

import pytest

from blindrun.competition.access import NotFound, Refused
from blindrun.competition.archive.exporting import export_archive
from blindrun.competition.audit import list_events
from blindrun.competition.data.datasets import find_dataset, gold_folder
from blindrun.competition.rankings.release import release
from blindrun.competition.records.runs import find_runs
from blindrun.competition.records.systems import find_systems
from blindrun.competition.submissions.systems import share
from blindrun.competition.teams.teams import add_team, disqualify
from blindrun.storage.folders import tree_digest
from blindrun.storage.store import Damaged
from blindscore import InputError
from support.archives import export, manifest_of
from support.command import blindrun_json
from support.contest import BOARD, COPY_ANSWERS, ORGANIZER
from support.licensed import HOLDER, MARKERS, licensed_contest
from support.own_tasks import OwnContest
from support.reports import Quiz

HIDDEN_WORD, CONTACT = "footbridge", "ada_l@zq7.example.org"
UNRELEASED = "en-sense-open"
# It spells its markers as it runs, so that only its log and its output hold them.
TELLTALE = (
    "cat $inputDataset/raw/*; printf 'Zq7%s' Log; "
    """sed "s/^{/{\\"Why\\": \\"$(printf 'Zq7%s' Output)\\", /" answers.json"""
    " > $outputDir/output.json"
)


def found_in(folder, canaries):
    """Links are followed, as zip would."""
    paths = [
        os.path.join(at, name)
        for at, _, names in os.walk(folder, followlinks=True)
        for name in names
    ]
    everything = b"\0".join(os.fsencode(path) + open(path, "rb").read() for path in paths)  # noqa: SIM115
    return {name for name, canary in canaries.items() if canary in everything}


def files_of(archive):
    return {
        one["name"]: archive / one["path"] / "files"
        for one in manifest_of(archive)["systems"]
        if one["path"]
    }


def test_a_search_of_a_whole_archive_finds_nothing_hidden(contest, tmp_path):
    comp, blind = contest.comp, find_dataset(contest.comp, "blind")
    token = add_team(comp, ORGANIZER, "ada", f"Ada <{CONTACT}>", "A university").token
    careless = contest.system()
    (careless / "login.sh").write_text(f"BLINDRUN_TOKEN={token}\n")
    shutil.copy(gold_folder(comp, blind) / "relations.json", careless / "copy")
    (careless / "reach").symlink_to(gold_folder(comp, blind))
    (careless / "climb").symlink_to(os.path.relpath(comp.store.objects, tmp_path / "public/a/b/c"))
    said = {"description": f"Write to {CONTACT}.", "paper": "https://example.org/paper"}
    contest.submit("ada", folder=careless, command=f"T={token}; {TELLTALE}", share=True, **said)
    contest.submit("ada", "Zq7Unreleased", boards=(UNRELEASED,), share=True)
    private = contest.system(5)
    (private / "notes").write_text("Zq7Unshared")
    contest.submit("bo", "unshared", folder=private)
    contest.submit("cy")
    [run, *_] = contest.run("blind")
    disqualify(comp, ORGANIZER, "cy", "Zq7Reason")
    release(comp, ORGANIZER, (BOARD,))
    never = {
        "text": HIDDEN_WORD.encode(),
        "gold": (gold_folder(comp, blind) / "relations.json").read_bytes()[:200],
        "output": b"Zq7Output",
        "log": b"Zq7Log",
        "token": token.encode(),
        "secret": blind.secret,
        "path": str(tmp_path / "system").encode(),
    }
    not_public = {
        "address": CONTACT.partition("_")[2].encode(),
        "reason": b"Zq7Reason",
        "unshared": b"Zq7Unshared",
        "unreleased system": b"Zq7Unreleased",
        "unreleased board": UNRELEASED.encode(),
    }
    canaries = never | not_public
    for link in ("reach", "climb"):
        assert (comp.store.path(find_systems(comp.db)[1].digest) / link).is_symlink()
    stored = b"".join(p.read_bytes() for p in comp.folder.rglob("*") if p.is_file())
    assert {name for name, canary in canaries.items() if canary in stored} == canaries.keys()

    export(comp, tmp_path / "private")
    assert (
        found_in(tmp_path / "private", canaries | {"hex": blind.secret.hex().encode()})
        == not_public.keys()
    )
    out = tmp_path / "public"
    done = blindrun_json("-C", contest.folder, "export", "--out", out, "--public")
    assert found_in(out, canaries) == set()
    assert (done["systems"], (out / "report/index.html").is_file()) == (["ada/sys@1"], True)
    checked = subprocess.run(
        ["sha256sum", "-c", "SHA256SUMS"], cwd=out, capture_output=True, check=True
    )
    assert checked.stdout.count(b": OK") == sum(path.is_file() for path in out.rglob("*")) - 1
    [system] = manifest_of(out)["systems"]
    [entry] = system["entries"]
    assert (entry["scores"], entry["final"], entry["paper"]) == (
        {"blind": run.score},
        True,
        said["paper"],
    )
    assert system["removed"].keys() == {"copy", "login.sh"}
    assert manifest_of(out)["teams"][0]["affiliation"] == "A university"
    [results] = json.loads((out / "results.json").read_text())
    assert [row["team"] for row in results["rows"]] == ["ada", "bo"]


@pytest.mark.needs("bwrap")
def test_a_public_archive_holds_no_licensed_data_and_no_model_trained_on_it(tmp_path):
    contest, _ = licensed_contest(tmp_path)
    comp = contest.comp
    model = comp.store.path(find_runs(comp.db, role="train")[0].output_digest)
    folder = shutil.copytree(model, contest.system(), dirs_exist_ok=True)
    shutil.copytree(tmp_path / "licensed-train", folder / "data")
    shutil.copy(tmp_path / "words", folder)
    contest.submit(HOLDER, "copies", folder=folder)
    own = contest.system()
    (own / "weights").write_text(f"learned {MARKERS['train']}")
    contest.submit(HOLDER, "declares", folder=own, data=("licensed-train",))
    for system in find_systems(comp.db):
        share(comp, ORGANIZER, system.label, shared=True)
    release(comp, ORGANIZER, force=True)
    canaries = {kind: marker.encode() for kind, marker in MARKERS.items()}
    export(comp, tmp_path / "private")
    assert found_in(tmp_path / "private", canaries) == canaries.keys()
    export(comp, tmp_path / "public", public=True)
    assert found_in(tmp_path / "public", canaries) == set()
    assert (files_of(tmp_path / "public")["copies"] / "answers.json").is_file()


def test_consent_is_a_teams_own_and_can_be_taken_back(contest, tmp_path):
    def shared(name):
        return export(contest.comp, tmp_path / name, public=True).systems

    contest.submit("a")
    contest.run("blind")
    with pytest.raises(Refused, match="only released boards"):
        shared("early")
    release(contest.comp, ORGANIZER)
    assert shared("default") == []
    with pytest.raises(NotFound):
        share(contest.comp, contest.team("b"), "a/sys", shared=True)
    share(contest.comp, contest.team("a"), "sys", shared=True)
    assert shared("agreed") == ["a/sys@1"]
    share(contest.comp, contest.team("a"), "sys", shared=False)
    assert shared("withdrawn") == []
    events = [(one.actor, one.action) for one in list_events(contest.comp, ORGANIZER)]
    assert [action for actor, action in events if actor == "team a"] == [
        "shared",
        "stopped sharing",
    ]


def test_a_public_archive_has_only_the_results_that_a_visitor_gets(tmp_path):
    def scores(name, **options):
        export(comp, tmp_path / name, **options)
        systems = manifest_of(tmp_path / name)["systems"]
        [board] = json.loads((tmp_path / name / "results.json").read_text())
        own = {one["team"]: one["entries"][0]["scores"] for one in systems}
        return own, [row["other_datasets"] for row in board["rows"]], board["unranked"][0]["reason"]

    quiz = Quiz(tmp_path)
    comp = quiz.comp
    quiz.add_dataset("dev", "dev")
    quiz.add_dataset("reference", "test")
    quiz.score("ada", range(30))
    quiz.answer("ada", range(11), "dev")
    quiz.score("bo", range(20))
    disqualify(comp, ORGANIZER, "bo", "Zq7Reason")
    release(comp, ORGANIZER)
    quiz.answer("ada", range(13), "reference")
    for system in find_systems(comp.db):
        share(comp, ORGANIZER, system.label, shared=True)

    own, beside, reason = scores("private")
    assert (len(own["ada"]), len(own["bo"])) == (3, 1)
    assert (beside, reason) == ([{"dev": 0.275, "reference": 0.325}], "Zq7Reason")
    own, beside, reason = scores("public", public=True)
    assert (list(own["ada"].values()), own["bo"], beside, reason) == ([0.75], {}, [{}], None)
    settings = quiz.folder / "competition.toml"
    settings.write_text(settings.read_text().replace("leaderboard = false", "leaderboard = true"))
    own, beside, _ = scores("with-dev", public=True)
    assert (own["ada"]["dev"], beside) == (0.275, [{"dev": 0.275}])


def test_any_names_give_distinct_folders_and_checksums_that_hold(contest, tmp_path):
    for number, team in enumerate(("北大", "清华", "../..", "CON")):
        folder = contest.system(number + 1)
        (folder / "a\\b\nc").write_text(team)
        (folder / os.fsdecode(b"\xff")).write_text("not UTF-8")
        contest.submit(team, "..", folder=folder, command=COPY_ANSWERS)
    export(contest.comp, out := tmp_path / "out")
    subprocess.run(["sha256sum", "-c", "--quiet", "SHA256SUMS"], cwd=out, check=True)
    for system in manifest_of(out)["systems"]:
        assert tree_digest(out / system["path"] / "files") == system["digest"]


def test_a_damaged_system_stops_the_export_and_nothing_is_left(contest, tmp_path):
    contest.submit("a")
    (contest.comp.store.path(find_systems(contest.comp.db)[0].digest) / "answers.json").write_text(
        ""
    )
    with pytest.raises(Damaged, match="a/sys@1 is damaged"):
        export(contest.comp, tmp_path / "out")
    assert not (tmp_path / "out").exists()


def test_a_killed_export_leaves_no_archive_and_the_next_one_succeeds(contest, tmp_path):
    contest.submit("a")
    script = (
        "import os, sys, pathlib\n"
        "from blindrun.competition.archive.exporting import *\n"
        "folder, out = map(pathlib.Path, sys.argv[1:])\n"
        "actor = Actor(role='organizer', name='x')\n"
        "export_archive(Competition(folder), actor, out, lambda *_: os.kill(os.getpid(), 9))"
    )
    out = tmp_path / "out"
    killed = subprocess.run([sys.executable, "-c", script, contest.folder, out])
    assert (killed.returncode, os.listdir(out)) == (-signal.SIGKILL, [".unfinished-export"])
    assert not list(out.rglob("archive.json"))

    def meanwhile(*_):
        with pytest.raises(InputError, match="under way"):
            export(contest.comp, out)
        return []

    export_archive(contest.comp, ORGANIZER, out, meanwhile)
    assert sorted(os.listdir(out)) == ["SHA256SUMS", "archive.json", "results.json", "systems"]
    with pytest.raises(InputError, match="not empty"):
        export(contest.comp, out)


@pytest.mark.needs("bwrap")
def test_an_own_tasks_archive_has_its_late_score_but_not_its_program_or_data(tmp_path):
    contest = OwnContest(tmp_path, edit=("afterwards = false", "afterwards = true"))
    contest.enter("a")
    [final] = contest.run("blind")
    release(contest.comp, ORGANIZER)
    contest.enter("late")
    contest.run("blind", contest.team("late"))
    share(contest.comp, contest.team("late"), "sys", shared=True)
    files = [*contest.folder.glob("scoring_program/*.py"), *contest.folder.glob("data/blind/*/*")]
    canaries = {path: path.read_bytes() for path in files}
    assert (len(files) >= 3, found_in(contest.comp.store.objects, canaries) >= {files[0]}) == (
        True,
        True,
    )
    export(contest.comp, out := tmp_path / "out", public=True)
    assert found_in(out, canaries) == set()
    [[entry]] = (system["entries"] for system in manifest_of(out)["systems"])
    assert (entry["late"], entry["final"], entry["scores"]) == (True, False, {"blind": final.score})
