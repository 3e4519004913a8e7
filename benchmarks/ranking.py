"""Time `rank` over 200 stored results as a whole process: 25 teams on the eight CoNLL boards.

python benchmarks/ranking.py [--repeats N]

The made-up blind sets have the size of the real English one. Outputs are stored and scored through
the queue, but no system runs.
"""

import argparse
import json
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from random import Random

from blindrun.backends.interface import Outcome
from blindrun.competition.access import local_organizer
from blindrun.competition.data.importing import add_dataset
from blindrun.competition.folder import Competition, create_competition
from blindrun.competition.runs import queue
from blindrun.competition.runs.requests import RunRequest, request_runs
from blindrun.competition.submissions.snapshot import Origin
from blindrun.competition.submissions.systems import EntryRequest, submit
from blindrun.competition.teams.teams import add_team
from blindscore.tasks.conll16.senses import SENSES

TEAMS, DOCUMENTS, RELATIONS_PER_DOCUMENT = 25, 70, 17
TARGET = 3.0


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


def set_up(root: Path) -> Competition:
    comp, actor = create_competition(root / "competition"), local_organizer()
    (root / "system").mkdir()
    (root / "system" / "empty").touch()
    request = EntryRequest(boards=tuple(comp.config.boards), command="true")
    for team in (f"team-{number:02}" for number in range(TEAMS)):
        add_team(comp, actor, team)
        submit(comp, actor, "system", team, Origin("folder", str(root / "system")), request)
    for language in SENSES:
        answers = write_release(root / language, language)
        tasks = ("conll16", "conll16-sense")
        add_dataset(comp, actor, language, root / language, tasks=tasks, role="blind")
        request_runs(comp, actor, RunRequest(dataset=language))
        _store_outputs(comp, answers, SENSES[language], root / "output.json")
    return comp


def _store_outputs(comp: Competition, answers: list[dict], senses: tuple, output: Path) -> None:
    for run in queue.ready_runs(comp):
        job = queue.claim(comp, run, f"job-{run.id}", isolated=True)
        asked = comp.store.path(job.input) / "relations-no-senses.json"
        # Hidden relations are renumbered in the order of their position, which is ours too.
        questions = map(json.loads, asked.read_text().splitlines()) if asked.exists() else answers
        random, rate = Random(run.id), 0.3 + run.team_id / 100
        lines = [
            answer
            | {"ID": question["ID"]}
            | ({"Sense": [random.choice(senses)]} if random.random() < rate else {})
            for answer, question in zip(answers, questions, strict=True)
        ]
        _write_lines(output, lines)
        outcome = Outcome(verdict="ok", output_name=output.name)
        queue.end_attempt(comp, job.job_id, "finished", outcome, output=output)


def timed(folder: Path, *arguments: str) -> tuple[float, str]:
    start = time.perf_counter()
    command = [sys.executable, "-m", "blindrun", "-C", folder, *arguments]
    done = subprocess.run(command, capture_output=True, text=True)
    if done.returncode:
        sys.exit(done.stderr)
    return time.perf_counter() - start, done.stdout


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--repeats", type=int, default=5)
    repeats = parser.parse_args().repeats
    with tempfile.TemporaryDirectory() as root:
        folder = set_up(Path(root)).folder
        boards = json.loads(timed(folder, "rank", "--format", "json")[1])
        results = sum(row["low"] is not None for board in boards for row in board["rows"])
        if results != 8 * TEAMS:
            sys.exit(f"only {results} results were ranked")
        rank = min(timed(folder, "rank")[0] for _ in range(repeats))
        details = min(timed(folder, "rank", "--details")[0] for _ in range(repeats))
        report = timed(folder, "report", "--out", f"{root}/report")[0]
    print(f"| {results} results, {DOCUMENTS} documents each | Seconds | Target | Met |")
    print("|---|---:|---|---|")
    print(f"| `rank` | {rank:.2f} | under {TARGET:.0f} s | {'yes' if rank < TARGET else 'NO'} |")
    print(f"| `rank --details` | {details:.2f} | | |")
    print(f"| `report` | {report:.2f} | | |")
    sys.exit(rank >= TARGET)


if __name__ == "__main__":
    main()
