"""Which scores a board shows after its gold, input or metric has changed: all old or all new."""

from blindrun.competition.config.settings import Board
from blindrun.competition.data.datasets import (
    all_datasets,
    dataset_by_id,
    ranking_datasets,
    sets_of,
)
from blindrun.competition.data.inputs import latest_input
from blindrun.competition.data.scorers import current_revision, scorer_version
from blindrun.competition.folder import Competition
from blindrun.competition.records.boards import Basis, set_basis, shown_basis
from blindrun.competition.records.datasets import Dataset
from blindrun.competition.records.runs import find_runs
from blindrun.competition.runs.training import has_stale_model
from blindrun.competition.submissions.entries import entries_by_slot
from blindrun.competition.submissions.finals import finals_by_slot


def current_basis(comp: Competition, board: Board, dataset: Dataset) -> Basis:
    """That of a run that started now, which `rescore` gives the whole board."""
    given = latest_input(comp, dataset, board.task, board.name)
    version = scorer_version(current_revision(comp, board.task))
    lenient = board.is_lenient(dataset.hidden)
    return Basis(given.digest, dataset.digest, board.metric, lenient, version)


def advance_basis(comp: Competition, run_id: int) -> None:
    """Once a run has ended. A board's first score sets its basis."""
    [run] = find_runs(comp.db, id=run_id)
    board = comp.config.boards.get(run.board)
    if board is None or board.task != run.task or run.training or run.late:
        return
    where = (run.board, run.dataset_id, run.task)
    shown = shown_basis(comp.db, *where)
    if shown is None:
        if run.verdict == "ok":
            set_basis(comp.db, *where, run.basis)
        return
    advance_board(comp, board, dataset_by_id(comp, run.dataset_id))


def advance_board(comp: Competition, board: Board, dataset: Dataset) -> None:
    """To the current basis, if no team loses its result. The datasets of a mean move together."""
    shown = shown_basis(comp.db, board.name, dataset.id, board.task)
    if shown is None or shown == current_basis(comp, board, dataset):
        return
    moves = {}
    for one in _moving_with(comp, board, dataset):
        old = shown_basis(comp.db, board.name, one.id, board.task)
        if old and old != (new := current_basis(comp, board, one)):
            if _would_lose_results(comp, board, one, old, new):
                return
            moves[one.id] = new
    for dataset_id, basis in moves.items():
        set_basis(comp.db, board.name, dataset_id, board.task, basis)


def _moving_with(comp: Competition, board: Board, dataset: Dataset) -> list[Dataset]:
    if not board.aggregate:
        return [dataset]
    datasets = all_datasets(comp)
    blind = dataset.role == "blind"
    sets = (
        ranking_datasets(comp, board, datasets) if blind else sets_of(board, dataset.role, datasets)
    )
    return sets if isinstance(sets, list) and dataset in sets else [dataset]


def _would_lose_results(
    comp: Competition, board: Board, dataset: Dataset, shown: Basis, current: Basis
) -> bool:
    """It waits only for what `run` would start: one entry of each slot that may rank."""
    if dataset.hidden:
        entries = [final.entry for final in finals_by_slot(comp, board=board.name).values()]
    else:
        entries = [one for slot in entries_by_slot(comp, board=board.name).values() for one in slot]
    may_rank = {entry.id for entry in entries if not entry.disqualified}
    runs = [
        one
        for one in find_runs(comp.db, board=board.name, dataset_id=dataset.id, state="finished")
        if one.entry_id in may_rank and not one.superseded and one.verdict != "infrastructure_error"
    ]
    results = [one for one in runs if one.verdict == "ok" and one.basis == shown]
    if shown.input_digest == current.input_digest:
        return bool(results)
    # Teams keep a released board until the runs that replace it are released too.
    released = any(one.disclosed == "score" for one in results)
    # A run whose training failed had no input, and `run` does not repeat it for a new one.
    last = {one.entry_id: one for one in runs}.values()
    untrained = {one.id for one in last if not (one.input_digest or has_stale_model(comp, one))}
    ended = {
        one.slot: one.entry_id
        for one in sorted(runs, key=lambda run: run.entry_id)
        if one.input_digest == current.input_digest or one.id in untrained
        if one.verdict != "ok" or one.basis == current
        if one.disclosed == "score" or not released
    }
    return any(one.entry_id > ended.get(one.slot, 0) for one in results)
