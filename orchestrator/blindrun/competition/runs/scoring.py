"""Scoring a run's stored output against the gold, and recording the judgement."""

import json
import time
from pathlib import Path

import msgspec
from msgspec import Struct

from blindrun.competition.data.datasets import load_gold
from blindrun.competition.folder import Competition
from blindrun.competition.run_limits import limits_of
from blindrun.jobs.score_output import ScoredOutput, output_limits, score_output
from blindrun.storage.database import Row
from blindrun.storage.store import Staged, stage
from blindscore.counts import Scores
from blindscore.problems import Reading
from blindscore.reading.limits import ReadLimits
from blindscore.registry import get_task
from blindscore.version import __version__


class Terms(Struct, frozen=True):
    """What a judgement depends on, besides the output. The input names its version of the gold."""

    input_id: int
    metric: str
    lenient: bool
    read_limits: ReadLimits


class Judgement(Struct, frozen=True):
    terms: Terms
    gold_digest: str
    assessment: ScoredOutput
    answers: Staged | None

    @property
    def value(self) -> float | None:
        scores = self.assessment.scores.get(self.terms.metric)
        return scores.value if scores else None

    @property
    def staged(self) -> list[Staged]:
        return [self.answers] if self.answers else []


def current_terms(comp: Competition, run: Row, input_id: int) -> Terms:
    """The board's terms or, if it has since left competition.toml, the task's defaults."""
    board = comp.config.boards.get(run["board"])
    limits = limits_of(run)
    read_limits = output_limits(comp.config.reading, limits.output)
    if board is None or board.task != run["task"]:
        return Terms(input_id, get_task(run["task"]).metrics[0], False, read_limits)
    return Terms(input_id, board.metric, board.lenient, read_limits)


def judge(
    comp: Competition, run: Row, terms: Terms, output: Path, name: str, scratch: Path
) -> Judgement:
    [(key, gold_digest)] = comp.db.all(
        "SELECT id_key, v.digest FROM inputs JOIN dataset_versions AS v ON v.id = version_id"
        " WHERE inputs.id = ?",
        terms.input_id,
    )
    folder = comp.store.path(gold_digest)
    gold = load_gold(run["task"], folder, run["language"], comp.config.reading)
    reading = Reading(lenient=terms.lenient, limits=terms.read_limits)
    answers = scratch / "answers"
    assessment = score_output(
        get_task(run["task"]), gold, json.loads(key), output, name, reading, answers
    )
    return Judgement(terms, gold_digest, assessment, stage(answers) if assessment.scores else None)


def record_judgement(comp: Competition, run_id: int, judgement: Judgement) -> None:
    terms = judgement.terms
    comp.db.insert(
        "judgements",
        run_id=run_id,
        input_id=terms.input_id,
        gold_digest=judgement.gold_digest,
        metric=terms.metric,
        lenient=terms.lenient,
        read_limits=msgspec.json.encode(terms.read_limits).decode(),
        scorer_version=__version__,
        value=judgement.value,
        answers_digest=judgement.answers.digest if judgement.answers else None,
        created=time.time(),
        problems=msgspec.json.encode(judgement.assessment.problems).decode(),
        scores=msgspec.json.encode(judgement.assessment.scores).decode(),
    )
    comp.db.update("runs", run_id, verdict="invalid_output" if judgement.value is None else "ok")


def terms_of(judgement: Row) -> Terms:
    read_limits = msgspec.json.decode(judgement["read_limits"], type=ReadLimits)
    return Terms(
        judgement["input_id"], judgement["metric"], bool(judgement["lenient"]), read_limits
    )


def stored_scores(comp: Competition, judgement_id: int) -> dict[str, Scores]:
    stored = comp.db.value("SELECT scores FROM judgements WHERE id = ?", judgement_id)
    return msgspec.json.decode(stored, type=dict[str, Scores])
