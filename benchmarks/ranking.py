"""Time `rank` as a whole process, first with nothing stored and then again.

python benchmarks/ranking.py [--repeats N] [CASE...]

`boards` is 25 teams on the eight CoNLL boards. `conll-N` and `copa-N` are N teams on one board.
The made-up blind sets have the sizes of the real ones, and scores spread evenly over about 0.25.
Outputs are stored and scored through the queue, but no system runs.
"""

import argparse
import json
import resource
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path
from random import Random

from blindrun.backends.interface import Outcome
from blindrun.competition.access import local_organizer
from blindrun.competition.data.importing import add_dataset
from blindrun.competition.folder import Competition, create_competition
from blindrun.competition.records.systems import EntryRequest
from blindrun.competition.runs import queue
from blindrun.competition.runs.requests import request_runs
from blindrun.competition.runs.selection import RunRequest
from blindrun.competition.submissions.snapshot import Origin
from blindrun.competition.submissions.submit import submit
from blindrun.competition.teams.teams import add_team
from blindscore.tasks.conll16.senses import SENSES

DOCUMENTS, RELATIONS_PER_DOCUMENT, ITEMS = 70, 17, 500
TARGETS = {"boards": 3.0, "conll-100": 5.0, "copa-100": 5.0, "conll-400": 5.0, "copa-400": 5.0}

Answer = Callable[[Path, Random, float], list[dict]]
"""A system's output, given its input's folder and the share of answers that it guesses."""


def write_release(folder: Path, language: str) -> list[dict]:
    """Each sentence is one word, related to the next. Gives the gold as a system would write it."""
    (folder / "raw").mkdir(parents=True)
    random, parses, gold, answers = Random(language), {}, [], []
    sentences = range(RELATIONS_PER_DOCUMENT + 1)
    for document in (f"doc_{number:02}" for number in range(DOCUMENTS)):
        (folder / "raw" / document).write_text("w " * len(sentences))
        parses[document] = {"sentences": [_sentence(2 * number) for number in sentences]}
        for number in sentences[:-1]:
            sense = [random.choice(SENSES[language])]
            line = {"DocID": document, "ID": len(gold), "Type": "Implicit", "Sense": sense}
            spans = {"Arg1": [number], "Arg2": [number + 1], "Connective": []}
            answers.append(line | {name: {"TokenList": span} for name, span in spans.items()})
            gold.append(line | {name: _gold_span(span) for name, span in spans.items()})
    (folder / "parses.json").write_text(json.dumps(parses))
    _write_lines(folder / "relations.json", gold)
    return answers


def _sentence(begin: int) -> dict:
    word = {"CharacterOffsetBegin": begin, "CharacterOffsetEnd": begin + 1, "PartOfSpeech": "NN"}
    words = [["w", word | {"Linkers": []}]]
    return {"dependencies": [], "parsetree": "( (NN w) )", "words": words}


def _gold_span(tokens: list[int]) -> dict:
    return {
        "CharacterSpanList": [[2 * token, 2 * token + 1] for token in tokens],
        "RawText": "w" * len(tokens),
        "TokenList": [[2 * token, 2 * token + 1, token, token, 0] for token in tokens],
    }


def _write_lines(path: Path, records: list[dict]) -> None:
    path.write_text("".join(json.dumps(record) + "\n" for record in records))


def conll_answer(answers: list[dict], senses: tuple, given: Path, random: Random, rate: float):
    asked = given / "relations-no-senses.json"
    # Hidden relations are renumbered in the order of their position, which is ours too.
    questions = map(json.loads, asked.read_text().splitlines()) if asked.exists() else answers
    return [
        answer
        | {"ID": question["ID"]}
        | ({"Sense": [random.choice(senses)]} if random.random() < rate else {})
        for answer, question in zip(answers, questions, strict=True)
    ]


def copa_answer(given: Path, random: Random, rate: float) -> list[dict]:
    questions = map(json.loads, (given / "questions.jsonl").read_text().splitlines())
    return [{"idx": one["idx"], "label": int(random.random() < rate - 0.1)} for one in questions]


def set_up(root: Path, case: str) -> tuple[Competition, int]:
    """The competition, and how many results it has."""
    kind, _, size = case.partition("-")
    teams, actor = int(size or 25), local_organizer()
    comp = create_competition(root / "competition", "copa" if kind == "copa" else "conll16")
    boards = ("en-main-closed",) if kind == "conll" else tuple(comp.config.boards)
    (root / "system").mkdir()
    (root / "system" / "empty").touch()
    request = EntryRequest(boards=boards, command="true")
    for team in (f"team-{number:03}" for number in range(teams)):
        add_team(comp, actor, team)
        submit(comp, actor, "system", team, Origin("folder", str(root / "system")), request)
    if kind == "copa":
        item = {"question": "cause", "choice1": "One.", "choice2": "Two.", "label": 0}
        items = [item | {"idx": n, "premise": f"Premise {n}."} for n in range(ITEMS)]
        _write_lines(root / "items.jsonl", items)
        add_dataset(comp, actor, "en", root / "items.jsonl", tasks=("copa",), role="blind")
        _store_outputs(comp, "en", copa_answer, teams)
        return comp, teams
    for language in ("en",) if kind == "conll" else SENSES:
        answers = write_release(root / language, language)
        tasks = ("conll16", "conll16-sense")
        add_dataset(comp, actor, language, root / language, tasks=tasks, role="blind")
        _store_outputs(comp, language, partial(conll_answer, answers, SENSES[language]), teams)
    return comp, teams * len(boards)


def _store_outputs(comp: Competition, dataset: str, answer: Answer, teams: int) -> None:
    request_runs(comp, local_organizer(), RunRequest(dataset=dataset))
    output = comp.folder.parent / "output.json"
    for run in queue.ready_runs(comp):
        job = queue.claim(comp, run, f"job-{run.id}", isolated=True)
        rate = 0.3 + 0.25 * run.team_id / teams
        _write_lines(output, answer(comp.store.path(job.input), Random(run.id), rate))
        outcome = Outcome(verdict="ok", output_name=output.name)
        queue.end_attempt(comp, job.job_id, "finished", outcome, output=output)


def timed(comp: Competition, *arguments: str) -> tuple[float, float, str]:
    """Seconds by the clock, seconds of the processor, and the output."""
    start, used = time.perf_counter(), _processor_seconds()
    command = [sys.executable, "-m", "blindrun", "-C", comp.folder, *arguments]
    done = subprocess.run(command, capture_output=True, text=True)
    if done.returncode:
        sys.exit(done.stderr)
    return time.perf_counter() - start, _processor_seconds() - used, done.stdout


def _processor_seconds() -> float:
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def _first_rank(comp: Competition) -> tuple[float, float, str]:
    comp.db.change("DELETE FROM comparisons")
    return timed(comp, "rank")


def measure(root: Path, case: str, repeats: int) -> bool:
    comp, expected = set_up(root, case)
    boards = json.loads(timed(comp, "rank", "--format", "json")[2])
    results = sum(row["low"] is not None for board in boards for row in board["rows"])
    if results != expected:
        sys.exit(f"only {results} results were ranked")
    times = {
        "`rank`": min(_first_rank(comp) for _ in range(repeats)),
        "`rank` again": min(timed(comp, "rank") for _ in range(repeats)),
    }
    if case == "boards":
        times["`rank --details`"] = min(timed(comp, "rank", "--details") for _ in range(repeats))
        times["`report`"] = timed(comp, "report", "--out", f"{root}/report")
    target = TARGETS.get(case, 5.0)
    met = times["`rank`"][0] < target
    for command, (clock, processor, _) in times.items():
        verdict = f"under {target:.0f} s: {'yes' if met else 'NO'}" * (command == "`rank`")
        print(f"| {case} | {command} | {clock:.2f} | {processor:.2f} | {verdict} |", flush=True)
    return met


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("cases", nargs="*", default=list(TARGETS))
    parser.add_argument("--repeats", type=int, default=5)
    options = parser.parse_args()
    print("| Case | Command | Seconds | Processor seconds | Target |\n|---|---|---:|---:|---|")
    met = []
    for case in options.cases:
        with tempfile.TemporaryDirectory() as root:
            met.append(measure(Path(root), case, options.repeats))
    sys.exit(not all(met))


if __name__ == "__main__":
    main()
