"""Running a task's scoring program for a team's `try` or `score`. Nothing of it is kept.

The team names the dataset by a digest of its references, so it must have these already.
"""

import logging
from functools import lru_cache
from pathlib import Path
from typing import NamedTuple

from blindrun.competition.access import Actor, Forbidden, NotFound, Refused, require_member
from blindrun.competition.data.datasets import (
    all_datasets,
    gold_folder,
    why_unlicensed,
    why_withheld,
)
from blindrun.competition.data.programs import current_program, declared_program
from blindrun.competition.data.scorers import runnable
from blindrun.competition.folder import Competition
from blindrun.competition.records.datasets import Dataset
from blindrun.competition.runs.leases import unpack_output
from blindrun.programs.datasets import REFERENCE, reference_digest
from blindrun.programs.declaration import ProgramDeclaration
from blindrun.programs.disclosure import withheld_failure
from blindrun.programs.result import ProgramResult, shown_figures
from blindrun.storage.folders import normalize_modes
from blindscore.problems import InputError

_log = logging.getLogger(__name__)


class Trial(NamedTuple):
    task: str
    declared: ProgramDeclaration
    dataset: Dataset
    output_size: int


def admit_trial(comp: Competition, actor: Actor, task: str, reference: str) -> Trial:
    """A hidden set's digest gets the answer that any other unknown one does."""
    require_member(actor)
    boards = [board for board in comp.config.boards.values() if board.task == task]
    declared = declared_program(comp, task)
    if declared is None or not boards:
        raise NotFound(f"no board has a task {task!r} with a scoring program")
    for dataset in all_datasets(comp):
        if task in dataset.tasks and not dataset.hidden and _digest(comp, dataset) == reference:
            if reason := why_unlicensed(comp, actor.team_id, [dataset.licence]):
                raise Forbidden(reason)
            return Trial(task, declared, dataset, max(board.limits.output for board in boards))
    raise NotFound(
        "the scoring program runs on the server, and only against its dev and training sets as "
        f"they are now. This {REFERENCE} is none of theirs; `blindrun download` gets them"
    )


def score_trial(comp: Competition, actor: Actor, trial: Trial, upload: Path) -> ProgramResult:
    """`upload` is a tar of the folder `output`."""
    with comp.store.staging.temporary() as scratch:
        output = unpack_output(upload, scratch, trial.output_size)
        normalize_modes(output)
        try:
            program = runnable(comp, trial.declared, current_program(comp, trial.task), None)
            result = program.run(gold_folder(comp, trial.dataset) / REFERENCE, output)
        except InputError as error:
            if actor.is_organizer:
                raise
            _log.warning("%s", error)
            raise Refused(
                "the scoring program cannot run, through a fault on the organizer's side"
            ) from None
    reason = why_withheld(comp, actor.team_id, trial.dataset)
    if reason is None:
        return result
    key = trial.declared.score
    if (score := result.figures.get(key)) is None:
        return ProgramResult(failure=withheld_failure(reason))
    return ProgramResult(figures={key: score, **shown_figures(result, trial.declared)})


@lru_cache(maxsize=64)
def _digest(comp: Competition, dataset: Dataset) -> str:
    return reference_digest(gold_folder(comp, dataset) / REFERENCE)
