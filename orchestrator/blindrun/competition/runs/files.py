"""A run's log, output, trained model and error analysis, for an actor who may read them."""

from contextlib import suppress
from pathlib import Path

from blindrun.competition.access import Actor, Forbidden, NotFound
from blindrun.competition.data.datasets import (
    dataset_by_id,
    gold_folder,
    gold_of,
    may_read_dev_data,
)
from blindrun.competition.data.inputs import current_input
from blindrun.competition.folder import Competition
from blindrun.competition.records.runs import Run
from blindrun.competition.records.scores import find_scores
from blindrun.competition.records.systems import system_of_entry
from blindrun.competition.runs.views import find_run, is_sealed, why_run_withheld
from blindscore.problems import InputError, Reading


def read_log(comp: Competition, actor: Actor, run_id: int, offset: int = 0) -> bytes:
    """The latest attempt's log from `offset` on, live while it runs."""
    run = _open_run(comp, actor, run_id, "log")
    if run.job_id is None:
        return b""
    live = [folder / run.job_id / "log" for folder in (comp.workspaces.root, comp.inboxes)]
    kept = run.log_digest and comp.store.checked(run.log_digest, f"the log of run {run_id}")
    for path in [kept] if kept else live:
        with suppress(FileNotFoundError), path.open("rb") as log:
            log.seek(min(max(offset, 0), 2**40))
            return log.read()
    return b""


def output_file(comp: Competition, actor: Actor, run_id: int) -> Path:
    """The answers under the gold's own ids or, if they are invalid, the file as it was written.

    For a scoring program it is the whole output folder.
    """
    run = _open_run(comp, actor, run_id, "output")
    digest = _answers_digest(comp, run) or run.output_digest
    if digest is None or run.training:
        raise NotFound(f"run {run_id} has no output")
    return comp.store.checked(digest, f"the output of run {run_id}")


def model_folder(comp: Competition, actor: Actor, run_id: int) -> Path:
    """What a training job made."""
    return comp.store.checked(model_digest(comp, actor, run_id), f"the model of run {run_id}")


def model_digest(comp: Competition, actor: Actor, run_id: int) -> str:
    run = _open_run(comp, actor, run_id, "model")
    if not (run.training and run.output_digest) or system_of_entry(comp.db, run.entry_id).withdrawn:
        raise NotFound(f"run {run_id} has no trained model")
    return run.output_digest


def error_analysis(comp: Competition, actor: Actor, run_id: int) -> str:
    """The task's HTML page. It shows the gold, so a team gets it only with the dev data."""
    run = _open_run(comp, actor, run_id, "error analysis")
    if not may_read_dev_data(comp, actor):
        raise Forbidden("the error analysis shows the dev data, which the organizer does not share")
    if _answers_digest(comp, run) is None:
        raise NotFound(f"run {run_id} has no valid output")
    dataset, task = dataset_by_id(comp, run.dataset_id), comp.config.task(run.task)
    if run.input_digest != current_input(comp, dataset, task.name, run.board).digest:
        raise InputError(f"run {run_id} is stale: its dataset has changed since")
    gold, reading = gold_of(comp, dataset, task.name), Reading(lenient=True)
    outline = task.outline(gold, {})
    predictions = task.read_output(
        output_file(comp, actor, run_id), dataset.language, outline, reading
    )
    return task.error_page(gold, predictions, gold_folder(comp, dataset))


def _answers_digest(comp: Competition, run: Run) -> str | None:
    return find_scores(comp.db, id=run.score_id)[0].answers_digest if run.score_id else None


def _open_run(comp: Competition, actor: Actor, run_id: int, part: str) -> Run:
    run = find_run(comp, actor, run_id)
    if is_sealed(actor, run):
        raise Forbidden(f"only the organizer may see the {part} of a run on hidden data")
    if withheld := why_run_withheld(comp, actor, run):
        raise Forbidden(f"the {part} of run {run_id} could quote licensed data: {withheld}")
    return run
