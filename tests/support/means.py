"""A COPA board that ranks by the mean over three blind sets. No system runs."""

import re

from blindrun.backends.interface import Outcome
from blindrun.competition.data.importing import add_dataset
from blindrun.competition.folder import Competition, create_competition
from blindrun.competition.rankings.standings import standings
from blindrun.competition.records.systems import EntryRequest
from blindrun.competition.runs import queue
from blindrun.competition.runs.requests import request_runs
from blindrun.competition.runs.selection import RunRequest
from blindrun.competition.submissions.snapshot import Origin
from blindrun.competition.submissions.submit import submit
from support.contest import ORGANIZER, Contest, read_lines, write_lines
from support.two_choice import items

BOARD = "all"


class Corpora:
    """The answer is always 0. The blind sets have 4, 8 and 20 items, and the dev sets 4 each."""

    configure, team = Contest.configure, Contest.team

    def __init__(self, root):
        self.root, self.folder = root, root / "corpora"
        create_competition(self.folder, "copa")
        path = self.folder / "competition.toml"
        board = f'\n[boards.{BOARD}]\ntask = "copa"\naggregate = "mean"\n'
        path.write_text(path.read_text().partition("\n[boards.")[0] + board)
        self.comp = Competition(self.folder)
        self.source = root / "system"
        self.source.mkdir()
        (self.source / "empty").touch()
        for name, size in {"b1": 4, "b2": 8, "b3": 20, "d1": 4, "d2": 4}.items():
            role = "blind" if name[0] == "b" else "dev"
            self.add(name, role, size, language="id" if name == "b3" else "en")

    def add(self, name, role, size, **options):
        write_lines(path := self.root / f"{name}.jsonl", items([0] * size))
        add_dataset(self.comp, ORGANIZER, name, path, tasks=("copa",), role=role, **options)

    def enter(self, team, name="sys"):
        self.team(team)
        request = EntryRequest(boards=(BOARD,), command="true")
        submit(self.comp, ORGANIZER, name, team, Origin("folder", str(self.source)), request)

    def queue(self, actor=ORGANIZER, **request):
        return request_runs(self.comp, actor, RunRequest(**request))

    def finish(self, plan, right=0):
        """With the first `right` items right, or with a crash for None. Gives the assignments."""
        jobs = []
        for run in queue.ready_runs(self.comp):
            if run.id in {one.id for one in plan}:
                jobs.append(job := queue.claim(self.comp, run, f"job-{run.id}", isolated=True))
                answers = [
                    {"idx": line["idx"], "label": int(_number(line) >= (right or 0))}
                    for line in read_lines(self.comp.store.path(job.input) / "questions.jsonl")
                ]
                write_lines(output := self.root / "output.json", answers)
                ok = Outcome(verdict="ok", output_name=output.name)
                outcome = Outcome(verdict="crashed") if right is None else ok
                queue.end_attempt(self.comp, job.job_id, "finished", outcome, output=output)
        return jobs

    def answer(self, team, **right):
        for dataset, number in right.items():
            self.finish(self.queue(dataset=dataset, team=team), number)

    def play(self, team, **right):
        self.enter(team)
        self.answer(team, **right)

    def standing(self, actor=ORGANIZER, dataset=None):
        return standings(self.comp, actor, (BOARD,), dataset)[0]


def _number(question):
    return int(re.search(r"\d+", question["premise"])[0])
