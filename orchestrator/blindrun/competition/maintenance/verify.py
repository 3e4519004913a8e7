"""Checking every digest, and recomputing every input and score."""

from collections.abc import Iterator

import msgspec
from msgspec import Struct

from blindrun.competition.access import Actor, require_organizer
from blindrun.competition.data.datasets import gold_folder
from blindrun.competition.data.inputs import build_input, follows_declaration
from blindrun.competition.data.scorers import current_revision, scoring_task
from blindrun.competition.folder import Competition, referenced_digests
from blindrun.competition.records.datasets import Input, find_inputs, find_versions, latest_versions
from blindrun.competition.records.programs import program_in_force
from blindrun.competition.records.runs import find_runs
from blindrun.competition.records.scores import ScoreRecord, find_scores
from blindrun.competition.runs.partial_match import partial_scores_repeat
from blindrun.competition.runs.scoring import score_again
from blindrun.competition.teams.terms import terms_faults
from blindrun.storage.store import Damaged
from blindscore.problems import InputError
from blindscore.version import METRICS_VERSION, __version__

_REDECLARED = (
    "inputs and scores from an earlier declaration of a task, or an earlier scoring program, "
    "were not computed again"
)


class Verified(Struct, frozen=True, kw_only=True):
    """How many of each were checked. `notes` are differences that need no repair."""

    objects: int
    inputs: int
    scores: int
    faults: list[str]
    notes: list[str]


def verify(comp: Competition, actor: Actor) -> Verified:
    require_organizer(actor, "verify the competition")
    digests = sorted(referenced_digests(comp.db))
    inputs, scores = find_inputs(comp.db), find_scores(comp.db)
    faults, notes = [*_database_faults(comp), *_object_faults(comp, digests)], []
    latest = {score.run_id: score.id for score in scores}
    records: list[Input | ScoreRecord] = [*inputs, *scores]
    for stored in records:
        if not _can_be_made_again(comp, stored):
            notes.append(_REDECLARED)
            continue
        try:
            fault = (
                _input_fault(comp, stored)
                if isinstance(stored, Input)
                else _score_fault(comp, stored)
            )
        except Damaged as error:
            faults.append(str(error))
            continue
        except (InputError, OSError, msgspec.DecodeError) as error:
            if isinstance(error, InputError) and _was_imported_again(comp, stored):
                notes.append(_REDECLARED)
            else:
                faults.append(f"a score or input cannot be recomputed: {error}")
            continue
        current = __version__ if isinstance(stored, Input) else METRICS_VERSION
        if fault and stored.scorer_version.partition("+")[0] != current:
            notes.append(f"{fault}; it was made by blindrun {stored.scorer_version}")
        elif fault and isinstance(stored, Input):
            faults.append(fault)
        elif fault and stored.id in latest.values():
            faults.append(f"{fault}; `rescore` mends that")
        elif fault:
            notes.append(f"{fault}; a later score has replaced that one")
    faults, notes = (list(dict.fromkeys(lines)) for lines in (faults, notes))
    return Verified(
        objects=len(digests), inputs=len(inputs), scores=len(scores), faults=faults, notes=notes
    )


def _can_be_made_again(comp: Competition, stored: Input | ScoreRecord) -> bool:
    if isinstance(stored, Input):
        return follows_declaration(comp, stored)
    [given] = find_inputs(comp.db, id=stored.input_id)
    revision = stored.scorer_version.partition("+")[2]
    return follows_declaration(comp, given) and revision == current_revision(comp, given.task)


def _was_imported_again(comp: Competition, stored: Input | ScoreRecord) -> bool:
    """A declared task cannot read the old gold once its label has another column."""
    return (
        isinstance(stored, Input)
        and stored.task in comp.config.tasks
        and not latest_versions(comp.db, version_id=stored.version_id)
    )


def _database_faults(comp: Competition) -> Iterator[str]:
    yield from comp.db.faults()
    yield from terms_faults(comp)
    for run in find_runs(comp.db):
        if (run.verdict == "ok" and not run.training) != (run.value is not None):
            yield f"the verdict of run {run.id} does not agree with its score"


def _object_faults(comp: Competition, digests: list[str]) -> Iterator[str]:
    return filter(None, (comp.store.fault(digest, thorough=True) for digest in digests))


def _input_fault(comp: Competition, stored: Input) -> str | None:
    [dataset] = find_versions(comp.db, version_id=stored.version_id)
    with comp.store.staging.temporary() as scratch:
        built = build_input(
            comp.config.task(stored.task),
            stored.options,
            gold_folder(comp, dataset),
            scratch,
            hidden=dataset.hidden,
            secret=dataset.secret,
        )
    same = (built.staged.digest, dict(built.key)) == (stored.digest, stored.id_key)
    return (
        None if same else f"the {stored.task} input of {dataset.name!r} is not what its gold gives"
    )


def _score_fault(comp: Competition, stored: ScoreRecord) -> str | None:
    [run] = find_runs(comp.db, id=stored.run_id)
    task = scoring_task(comp, run.task, program_in_force(comp.db, run.task))
    with comp.store.staging.temporary() as scratch:
        again = score_again(comp, task, run, stored.terms, scratch)
    if stored.value != again.value:
        return f"run {run.id} has the stored score {stored.value}, but now gets {again.value}"
    if not partial_scores_repeat(comp, stored):
        return f"the stored partial match of run {run.id} is not what its output gives"
    same = again.repeats(comp, stored)
    return None if same else f"the stored counts of run {run.id} are not what its output gives"
