"""Scoring a run's stored output against the gold, and recording the score."""

from pathlib import Path

from msgspec import Struct
from msgspec.structs import replace

from blindrun.competition.data.datasets import gold_folder, gold_of
from blindrun.competition.data.scorers import scorer_version
from blindrun.competition.folder import Competition
from blindrun.competition.records.attempts import find_attempts
from blindrun.competition.records.datasets import find_inputs, find_versions
from blindrun.competition.records.runs import Run, change_run
from blindrun.competition.records.scores import ScoreRecord, Terms, insert_score, stored_scores
from blindrun.jobs.score_output import ScoredOutput, output_limits, score_output
from blindrun.storage.store import Staged, stage
from blindscore.problems import Reading
from blindscore.task import AnyTask


class NewScore(Struct, frozen=True):
    """A score that is not recorded yet."""

    terms: Terms
    gold_digest: str
    output: ScoredOutput
    answers: Staged | None
    scorer_version: str

    @property
    def value(self) -> float | None:
        scores = self.output.scores.get(self.terms.metric)
        return scores.value if scores else None

    def repeats(self, comp: Competition, stored: ScoreRecord) -> bool:
        then = {metric: one.counts for metric, one in stored_scores(comp.db, stored.id).items()}
        now = {metric: one.counts for metric, one in self.output.scores.items()}
        if not any(one.figures for one in then.values()):
            # The first release stored none.
            now = {metric: replace(one, figures={}) for metric, one in now.items()}
        return (then, stored.value, stored.gold_digest) == (now, self.value, self.gold_digest)


def current_terms(comp: Competition, run: Run, input_id: int) -> Terms:
    """The board's terms or, if it has since left competition.toml, the task's defaults."""
    metric, lenient = comp.config.task(run.task).metrics[0], False
    if (board := comp.config.boards.get(run.board)) and board.task == run.task:
        metric, lenient = board.metric, board.is_lenient(run.hidden)
    limits = output_limits(comp.config.reading, run.limits.output)
    return Terms(input_id=input_id, metric=metric, lenient=lenient, read_limits=limits)


def score_run(
    comp: Competition,
    task: AnyTask,
    terms: Terms,
    output: Path,
    name: str | None,
    scratch: Path,
) -> NewScore:
    """`task` comes from `scoring_task`. Where it takes whole folders, no answers are kept."""
    [given] = find_inputs(comp.db, id=terms.input_id)
    [dataset] = find_versions(comp.db, version_id=given.version_id)
    if not task.output_names:
        gold_folder(comp, dataset)  # A scoring program reads it anew, so it is checked anew.
    gold = gold_of(comp, dataset, task.name)
    reading = Reading(lenient=terms.lenient, limits=terms.read_limits)
    answers = scratch / "answers" if task.output_names else None
    scored = score_output(task, gold, given.id_key, output, name or "output", reading, answers)
    kept = stage(answers) if answers and scored.scores else None
    return NewScore(terms, dataset.digest, scored, kept, scorer_version(task.revision))


def score_again(
    comp: Competition, task: AnyTask, run: Run, terms: Terms, scratch: Path
) -> NewScore:
    [attempt] = find_attempts(comp.db, id=run.attempt_id)
    assert attempt.outcome, "a run that was scored has ended"
    output = comp.store.checked(str(attempt.output_digest), f"the output of run {run.id}")
    return score_run(comp, task, terms, output, attempt.outcome.output_name, scratch)


def record_score(comp: Competition, run_id: int, score: NewScore) -> None:
    insert_score(
        comp.db,
        score.terms,
        run_id=run_id,
        gold_digest=score.gold_digest,
        scorer_version=score.scorer_version,
        value=score.value,
        answers_digest=score.answers.digest if score.answers else None,
        problems=score.output.problems,
        scores=score.output.scores,
    )
    change_run(comp.db, run_id, verdict="invalid_output" if score.value is None else "ok")
