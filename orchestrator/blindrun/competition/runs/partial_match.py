"""A recorded score's counterpart by partial match: the same output, gold, metric and scorer."""

from collections.abc import Iterable
from contextlib import suppress

import msgspec
from msgspec import Struct

from blindrun.competition.data.datasets import gold_of
from blindrun.competition.data.scorers import current_revision, scorer_version, scoring_task
from blindrun.competition.folder import Competition
from blindrun.competition.records.datasets import find_inputs, find_versions
from blindrun.competition.records.runs import Run, find_runs
from blindrun.competition.records.scores import ScoreRecord, find_scores
from blindscore.counts import Scores
from blindscore.problems import Reading


class _Stored(Struct, frozen=True):
    cutoff: float
    scores: Scores


def partial_scores(comp: Competition, run: Run, cutoff: float) -> Scores | None:
    """Computed once. None if the score is by an earlier scorer, which is not here to ask."""
    [record] = find_scores(comp.db, id=run.score_id)
    for stored in _stored(comp, record, cutoff=cutoff):
        return stored.scores
    if record.scorer_version != scorer_version(current_revision(comp, run.task)):
        return None
    scores = _computed(comp, run, record, cutoff)
    # A full or read-only disk costs only the time to compute it again.
    with suppress(OSError):
        insert = "INSERT OR IGNORE INTO partial_scores VALUES (?, ?, ?)"
        comp.db.change(insert, record.id, cutoff, msgspec.json.encode(scores).decode())
    return scores


def partial_scores_repeat(comp: Competition, record: ScoreRecord) -> bool:
    """Whether all that are stored beside this score are what its output gives."""
    return all(
        _computed(comp, run, record, stored.cutoff).counts == stored.scores.counts
        for stored in _stored(comp, record)
        for run in find_runs(comp.db, id=record.run_id)
    )


def forget_partial_scores(comp: Competition, runs: Iterable[Run]) -> None:
    for run in runs:
        comp.db.change("DELETE FROM partial_scores WHERE judgement_id = ?", run.score_id)


def _stored(comp: Competition, record: ScoreRecord, cutoff: float | None = None) -> list[_Stored]:
    return comp.db.select(_Stored, "partial_scores", "1", judgement_id=record.id, cutoff=cutoff)


def _computed(comp: Competition, run: Run, record: ScoreRecord, cutoff: float) -> Scores:
    [given] = find_inputs(comp.db, id=record.input_id)
    [dataset] = find_versions(comp.db, version_id=given.version_id)
    task, gold = scoring_task(comp, run.task), gold_of(comp, dataset, run.task)
    output = comp.store.checked(str(run.output_digest), f"the output of run {run.id}")
    reading = Reading(lenient=record.lenient, limits=record.read_limits)
    outline = task.outline(gold, given.id_key)
    predictions = task.read_output(output, task.language_of(gold), outline, reading)
    return task.score(gold, predictions, record.metric, cutoff=cutoff, lenient=record.lenient)
