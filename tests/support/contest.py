"""A small real competition, driven through the same functions as the command line."""

import json
import re
import shutil
from threading import Event

from blindrun.backends.process import ProcessBackend
from blindrun.cli.connection import LocalConnection
from blindrun.competition.access import Actor
from blindrun.competition.data.importing import add_dataset
from blindrun.competition.folder import Competition, create_competition
from blindrun.competition.rankings.standings import standings
from blindrun.competition.records.systems import EntryRequest
from blindrun.competition.runs import queue
from blindrun.competition.runs.requests import request_runs
from blindrun.competition.runs.selection import RunRequest
from blindrun.competition.runs.views import list_runs, show_run
from blindrun.competition.submissions.snapshot import Origin
from blindrun.competition.submissions.submit import submit
from blindrun.competition.teams import teams
from blindrun.jobs.assignment import carry_out
from blindscore.registry import preset_named
from support.waiting import until

ORGANIZER = Actor(role="organizer", name="tester")
BOARD = "en-main-open"

COPY_ANSWERS = 'cp answers.json "$outputDir/output.json"'


def read_lines(path):
    return [json.loads(line) for line in path.read_text().splitlines()]


def write_lines(path, records):
    path.write_text("".join(json.dumps(record) + "\n" for record in records))


def as_prediction(gold):
    spans = {
        name: {"TokenList": [token[2] for token in gold[name]["TokenList"]]}
        for name in ("Arg1", "Arg2", "Connective")
    }
    return {"DocID": gold["DocID"], "Type": gold["Type"], "Sense": gold["Sense"][:1], **spans}


class Contest:
    """The conll16 preset with the made-up English sets `dev` and `blind`."""

    def __init__(self, root):
        self.root, self.folder = root, root / "competition"
        self.comp = create_competition(self.folder)
        (root / "samples").mkdir()
        samples = preset_named("conll16").write_samples(root / "samples")
        self.sources = {s.role: s.path for s in samples if s.language == "en"}
        for role, path in self.sources.items():
            add_dataset(
                self.comp, ORGANIZER, role, path, tasks=("conll16", "conll16-sense"), role=role
            )
        self._made = 0

    @classmethod
    def copy_of(cls, new, root):
        """A copy of a contest that nothing was done to, which is much quicker than making one."""
        self = cls.__new__(cls)
        self.root, self.folder = root, root / "competition"
        for name in ("competition", "samples"):
            shutil.copytree(new.root / name, root / name)
        self.comp = Competition(self.folder)
        self.sources = {
            role: root / path.relative_to(new.root) for role, path in new.sources.items()
        }
        # The leak checks go by where each dataset came from.
        for role, path in self.sources.items():
            moved = "UPDATE dataset_versions SET source = ? WHERE source = ?"
            assert self.comp.db.change(moved, path.resolve(), new.sources[role].resolve()) == 1
        self._made = 0
        return self

    def configure(self, table, **values):
        """Set keys of a table in competition.toml, as an organizer would."""
        path = self.folder / "competition.toml"
        text = path.read_text()
        if f"\n[{table}]\n" not in text:
            text += f"\n[{table}]\n"
        head, heading, rest = text.partition(f"\n[{table}]\n")
        body, bracket, tail = rest.partition("\n[")
        for key, value in values.items():
            body = f"{key} = {json.dumps(value)}\n" + re.sub(rf"(?m)^{key} = .*$", "", body)
        path.write_text(head + heading + body + bracket + tail)
        self.comp = Competition(self.folder)

    def team(self, name):
        if not teams.lookup_team(self.comp, name):
            teams.add_team(self.comp, ORGANIZER, name)
        return teams.as_team(self.comp, ORGANIZER, name)

    def gold(self, role="blind"):
        return read_lines(self.sources[role] / "relations.json")

    def system(self, right=10, lines=None):
        """A folder whose answers are the first `right` relations of the blind gold."""
        self._made += 1
        folder = self.root / f"system{self._made}"
        folder.mkdir()
        answers = [as_prediction(gold) for gold in self.gold()[:right]] if lines is None else lines
        write_lines(folder / "answers.json", answers)
        return folder

    def submit(self, team, name="sys", *, right=10, lines=None, folder=None, **request):
        self.team(team)
        request = EntryRequest(**{"boards": (BOARD,), "command": COPY_ANSWERS, **request})
        origin = Origin("folder", str(folder or self.system(right, lines)))
        return submit(self.comp, ORGANIZER, name, team, origin, request)

    def queue(self, dataset, actor=ORGANIZER, **request):
        plan = request_runs(self.comp, actor, RunRequest(dataset=dataset, **request))
        return [planned.id for planned in plan]

    def finish(self, run_ids, jobs=2, seconds=90):
        with LocalConnection(self.comp, ORGANIZER).attending(run_ids, jobs) as advance:
            until(lambda: advance() or not self.unfinished(run_ids), seconds)
        return [show_run(self.comp, ORGANIZER, run_id) for run_id in run_ids]

    def unfinished(self, run_ids):
        views = list_runs(self.comp, ORGANIZER)
        return [v for v in views if v.id in run_ids and v.state in ("queued", "running")]

    def run(self, dataset, actor=ORGANIZER, **request):
        return self.finish(self.queue(dataset, actor, **request))

    def standing(self, actor=ORGANIZER, board=BOARD, dataset=None):
        [standing] = standings(self.comp, actor, (board,), dataset)
        return standing

    def ranks(self, actor=ORGANIZER):
        return [(row.rank, row.team) for row in self.standing(actor).rows]

    def corrected(self, change):
        """A copy of the blind set whose gold has been through `change`."""
        self._made += 1
        copy = shutil.copytree(self.sources["blind"], self.root / f"corrected{self._made}")
        gold = self.gold()
        change(gold)
        write_lines(copy / "relations.json", gold)
        return copy

    def files(self):
        """Everything in the folder but the database."""
        return {
            path.relative_to(self.folder)
            for path in self.folder.rglob("*")
            if "sqlite" not in path.name
            and (path.is_file() or len(path.parts) > len(self.folder.parts) + 2)
        }


class UnsandboxedContest(Contest):
    """For tests of the rules. Its systems run as plain processes, and are recorded as isolated."""

    def finish(self, run_ids):
        comp = self.comp
        for run in queue.ready_runs(comp):
            if run.id in run_ids:
                with comp.store.staging.temporary() as workspace:
                    assignment = queue.claim(comp, run, workspace.name, isolated=True)
                    job = assignment.job(comp.store.path, workspace)
                    status, outcome = carry_out(ProcessBackend(), job, Event())
                    output = job.output_folder / (outcome.output_name or "")
                    queue.end_attempt(
                        comp, job.id, status, outcome, output=output, log=job.log_file
                    )
        return [show_run(comp, ORGANIZER, run_id) for run_id in run_ids]
