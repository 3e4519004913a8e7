"""Small competitions with known scores, and reading the files of a report."""

import csv
import re
import subprocess

from blindrun.backends.interface import Outcome
from blindrun.competition.data.importing import add_dataset
from blindrun.competition.folder import create_competition
from blindrun.competition.rankings.standings import standings
from blindrun.competition.records.systems import EntryRequest
from blindrun.competition.runs import queue
from blindrun.competition.runs.requests import request_runs
from blindrun.competition.runs.selection import RunRequest
from blindrun.competition.submissions.snapshot import Origin
from blindrun.competition.submissions.submit import submit
from blindrun.competition.teams.teams import add_team, lookup_team
from support.contest import ORGANIZER, read_lines, write_lines
from support.two_choice import items

ITEMS = 40


class Quiz:
    """A COPA competition whose answer is always 0. Outputs go through the queue, but no system
    runs, so that a test can say exactly which items each one gets right."""

    def __init__(self, root, size=ITEMS):
        self.root, self.folder, self._size = root, root / "quiz", size
        self.comp = create_competition(self.folder, "copa")
        (root / "system").mkdir()
        (root / "system" / "empty").touch()
        self.add_dataset("blind", "blind")

    def add_dataset(self, name, role, **options):
        path = self.root / f"{name}.jsonl"
        write_lines(path, items([0] * self._size))
        add_dataset(self.comp, ORGANIZER, name, path, tasks=("copa",), role=role, **options)

    def enter(self, team, name="sys", boards=("copa-en",), **request):
        if not lookup_team(self.comp, team):
            add_team(self.comp, ORGANIZER, team)
        origin = Origin("folder", str(self.root / "system"))
        request = EntryRequest(boards=boards, command="true", **request)
        submit(self.comp, ORGANIZER, name, team, origin, request)

    def answer(self, team, right, dataset="blind", isolated=True, fields=None, **request):
        """End the team's due runs, with the items numbered in `right` answered correctly."""
        request_runs(self.comp, ORGANIZER, RunRequest(dataset=dataset, team=team, **request))
        for run in queue.ready_runs(self.comp):
            job = queue.claim(self.comp, run, f"job-{run.id}", isolated=isolated)
            answers = [
                {"idx": line["idx"], "label": int(_number(line) not in right), **(fields or {})}
                for line in read_lines(self.comp.store.path(job.input) / "questions.jsonl")
            ]
            output = self.root / "output.json"
            write_lines(output, answers)
            outcome = Outcome(verdict="ok", output_name=output.name)
            queue.end_attempt(self.comp, job.job_id, "finished", outcome, output=output)

    def score(self, team, right, name="sys", **request):
        self.enter(team, name, **request)
        self.answer(team, right)

    def standing(self, actor=ORGANIZER):
        return standings(self.comp, actor)[0]


def _number(question):
    return int(question["premise"].removeprefix("Premise ").rstrip("."))


def read_csv(path):
    with path.open(encoding="utf-8-sig", newline="") as file:
        return list(csv.DictReader(file))


def files_in(folder):
    paths = (path for path in folder.rglob("*") if path.is_file())
    return {path.relative_to(folder).as_posix(): path.read_bytes() for path in paths}


def pdf_text(path):
    done = subprocess.run(["pdftotext", "-layout", path, "-"], capture_output=True, check=True)
    assert not done.stderr
    return done.stdout.decode()


def compile_latex(folder):
    """The text of tables.pdf. No table may run off the page, and no character may be dropped."""
    command = ["pdflatex", "-interaction=nonstopmode", "-halt-on-error", "tables.tex"]
    done = subprocess.run(command, cwd=folder, capture_output=True, errors="replace")
    assert done.returncode == 0, done.stdout[-2000:]
    log = (folder / "tables.log").read_text(errors="replace")
    assert re.findall("Missing character.*|Overfull.*", log) == []
    return pdf_text(folder / "tables.pdf")
