"""Copies of one CoNLL competition, in which the same hidden runs went differently."""

import json
import shutil
from threading import Event

import pytest

from blindrun.backends.common.ssh_keys import new_private_key, public_half
from blindrun.competition.data.datasets import all_datasets, gold_folder
from blindrun.competition.data.importing import add_dataset
from blindrun.competition.folder import Competition, create_competition
from blindrun.competition.maintenance.team_changes import edit_team
from blindrun.competition.rankings.release import release
from blindrun.competition.records.systems import EntryRequest
from blindrun.competition.runs import views
from blindrun.competition.runs.requests import request_runs
from blindrun.competition.runs.selection import RunRequest
from blindrun.competition.site.announcements import NewAnnouncement, announce
from blindrun.competition.submissions.building import carry_out_build, claim_build
from blindrun.competition.submissions.builds import build_result, cancel_build
from blindrun.competition.submissions.machines import create_vm
from blindrun.competition.submissions.snapshot import Origin
from blindrun.competition.submissions.submit import submit
from blindrun.competition.submissions.systems import enter
from blindrun.competition.teams.registration import Application, register
from blindrun.competition.teams.sessions import open_session
from blindrun.competition.teams.teams import TeamEdit
from blindrun.competition.teams.tokens import authenticate
from blindrun.jobs.system_file import SystemFile
from blindrun.storage.folders import file_digest
from blindrun.workers.local import Runner
from blindscore.tasks.conll16.samples.dataset import write_sample
from support.package_index import PackageIndex
from support.served import ORGANIZER, Served, issue_tokens
from support.vms import blank_disk, vm_table

MARKER = "Zq7Hidden0"
"""In the hidden text, and in all that a hidden run writes."""
PRIVATE = "Zq7Private"
"""In the command and the dev log of the team ada, which owns every run."""

KEY = public_half(new_private_key())
BOARDS = ["en-sense-closed", "en-sense-open", "third"]
DEV_RUN, HIDDEN_RUNS, QUEUED_RUN = 1, [2, 3, 4], 5
BUILDS = CANCELLED_BUILD, OK_BUILD = [1, 2]

# On hidden data it does as a mounted file says, so that it can differ between the copies.
_SYSTEM = """\
import json, os, sys, time
given, out = os.environ["inputDataset"], os.environ["outputDir"]
act, marker, size = "EntRel", sys.argv[3], 1
if "Zq7" in open(given + "/parses.json").read():
    script = json.load(open(sys.argv[1]))
    act, marker, size = script["acts"][int(sys.argv[2])], script["marker"], script["size"]
    time.sleep(script["seconds"])
open(f"{out}/{marker}.json", "w").close()
print(marker * size, os.listdir(out))
if act == "crash":
    sys.exit(marker)
if act != "nothing":
    with open(out + "/output.json", "w") as output:
        for line in open(given + "/relations-no-senses.json"):
            sense = marker if act == "invalid" else act
            answer = {"ID": json.loads(line)["ID"], "Sense": [sense], "Why": marker * size}
            print(json.dumps(answer), file=output)
"""
_FATES = {
    "usual": {"acts": ["EntRel", "invalid", "nothing"], "size": 1, "seconds": 0},
    "same score": {"acts": ["EntRel", "crash", "invalid"], "size": 300, "seconds": 0.4},
    "other score": {"acts": ["Comparison.Contrast", "nothing", "crash"], "size": 9, "seconds": 0.2},
}


class Fates:
    """In the fate "queued", the hidden runs have not started."""

    def __init__(self, root):
        self.root, self._copies, script = root, 0, root / "mount" / "script.json"
        comp = _competition(root, script)
        self.tokens = issue_tokens(comp)
        self.secret = _register(comp)
        actors = {
            name: authenticate(comp, self.tokens[name]) for name in ("ada", "bo", "organizer")
        }
        create_vm(comp, ORGANIZER, "guess", "ada", KEY)
        self.cookies = {name: open_session(comp, actor) for name, actor in actors.items()}
        (root / "system").mkdir()
        (root / "system" / "act.py").write_text(_SYSTEM)
        for number, board in enumerate(BOARDS):
            command = f"python3 act.py {script} {number} {PRIVATE}"
            entry = EntryRequest(boards=(board,), command=command)
            origin = Origin("folder", str(root / "system"))
            (submit if number else _build)(comp, ORGANIZER, "guess", "ada", origin, entry)
        self.checksums = [
            file_digest(gold_folder(comp, one) / "parses.json") for one in all_datasets(comp)
        ]
        for actor, dataset, boards in [
            ("ada", "dev", BOARDS[:1]),
            ("ada", "blind", BOARDS[:1]),
            ("organizer", "blind", BOARDS),
            ("ada", "dev", BOARDS[1:2]),
        ]:
            request_runs(comp, actors[actor], RunRequest(dataset=dataset, boards=tuple(boards)))
        _work_off(comp, [DEV_RUN])
        self._by_fate, self._script = {"queued": comp}, script
        for name, fate in _FATES.items():
            script.write_text(json.dumps({**fate, "marker": MARKER}))
            self._by_fate[name] = self.copy("queued")
            _work_off(self._by_fate[name], HIDDEN_RUNS)

    def with_late_runs(self, *fates):
        """Released copies, in which the same two late entries of ada's met these fates."""
        comp = self._by_fate["late"] = self.copy("usual", "scores")
        Served(comp, {}).configure("afterwards = false", "afterwards = true")
        ada, run_ids = authenticate(comp, self.tokens["ada"]), []
        for number, board in enumerate(BOARDS[:2]):
            command = f"python3 act.py {self._script} {number} {PRIVATE}"
            enter(comp, ada, "guess@1", EntryRequest(boards=(board,), command=command))
            run_ids += [one.id for one in request_runs(comp, ada, RunRequest(dataset="blind"))][-1:]
        copies = [self.copy("late") for _ in fates]
        for fate, copy in zip(fates, copies, strict=True):
            self._script.write_text(json.dumps({**_FATES[fate], "marker": MARKER}))
            _work_off(copy, run_ids)
        return copies, run_ids

    def copy(self, fate, released=None):
        """`released` is None, "status" or "scores"."""
        self._copies += 1
        source, folder = self._by_fate[fate], self.root / f"copy-{self._copies}"
        shutil.copytree(
            source.folder, folder, symlinks=True, ignore=shutil.ignore_patterns("*.sqlite*")
        )
        source.db.copy_to(folder / source.db.path.name)
        comp = Competition(folder)
        if released:
            release(comp, ORGANIZER, status_only=released == "status", force=True)
        return comp


def _competition(root, script):
    comp = create_competition(root / "comp")
    Served(comp, {}).configure("share_dev_data = false", "share_dev_data = true")
    Served(comp, {}).configure("hidden_attempts = 0", "hidden_attempts = 1")
    Served(comp, {}).configure("lenient_on_hidden = true", "lenient_on_hidden = false")
    script.parent.mkdir()
    with (comp.folder / "competition.toml").open("a") as file:
        file.write('[boards.third]\ntask = "conll16-sense"\nlanguage = "en"\n')
        file.write(f'[backends.sandbox]\nmounts = ["{script.parent}"]\n')
        file.write(vm_table(max_running=0, **blank_disk(root)))
    for role in ("dev", "blind"):
        write_sample("en", role, root / role)
        for file in filter(lambda path: path.is_file(), (root / "blind").rglob("*")):
            file.write_text(file.read_text().replace("footbridge", MARKER))
        add_dataset(comp, ORGANIZER, role, root / role, tasks=("conll16-sense",), role=role)
    for folder in (comp.folder / "pages", comp.folder / "kit"):
        folder.mkdir(exist_ok=True)
        (folder / "logo.png").write_text("a logo")
        (folder / "gold.png").symlink_to(root / "blind" / "parses.json")
    announce(comp, ORGANIZER, NewAnnouncement(title="Welcome"))
    return comp


def _register(comp):
    """Gives one request's secret. Another applicant, and the team ada, have private details."""
    Served(comp, {}).configure('registration = "closed"', 'registration = "approval"')
    edit_team(comp, ORGANIZER, TeamEdit(team="ada", contact=f"{PRIVATE}@example.org"))
    register(comp, Application(team=PRIVATE, email=f"{PRIVATE}@example.org", affiliation=PRIVATE))
    secret = register(comp, Application(team="cy", email="cy@example.org"))
    Served(comp, {}).configure('registration = "approval"', 'registration = "closed"')
    return secret


def _build(comp, *submission):
    """The version is really built, with a model from a hub on this machine."""
    with PackageIndex() as index, pytest.MonkeyPatch.context() as patch:
        patch.setenv("BLINDRUN_CACHE", str(comp.folder.parent / "cache"))
        index.add_model("lab/tiny", {"config.json": "{}", "model.safetensors": "weights"})
        Served(comp, {}).configure("\n[builds]\n", f"\n{index.toml()}")
        comp = Competition(comp.folder)
        for _ in BUILDS:
            submit(comp, *submission, options=SystemFile(models=("lab/tiny",)))
        cancel_build(comp, ORGANIZER, CANCELLED_BUILD)
        with comp.store.staging.temporary() as scratch:
            carry_out_build(comp, claim_build(comp, OK_BUILD, scratch.name), scratch, Event())
    assert build_result(comp, ORGANIZER, OK_BUILD)


def _work_off(comp, run_ids):
    with Runner(comp, 3, lambda run: run.id in run_ids) as runner:
        while left := [
            view
            for view in views.list_runs(comp, ORGANIZER)
            if view.id in run_ids and view.state != "finished"
        ]:
            assert not any(view.blocked for view in left), left
            runner.step()
            runner.pause()
