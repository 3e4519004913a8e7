"""Which scores a board shows after its gold, input or metric has changed: all old or all new."""

from blindrun.competition.config.settings import Board
from blindrun.competition.data.datasets import dataset_by_id
from blindrun.competition.data.inputs import current_input
from blindrun.competition.folder import Competition
from blindrun.competition.records.boards import Basis, set_basis, shown_basis
from blindrun.competition.records.datasets import Dataset
from blindrun.competition.records.runs import find_runs
from blindscore.version import __version__


def current_basis(comp: Competition, board: Board, dataset: Dataset) -> Basis:
    """That of a run that started now, which `rescore` gives the whole board."""
    given = current_input(comp, dataset, board.task, board.name)
    return Basis(
        given.digest, dataset.digest, board.metric, board.is_lenient(dataset.hidden), __version__
    )


def advance_basis(comp: Competition, run_id: int) -> None:
    """Once a run has ended, move its board to the current basis, if no entry loses its result."""
    [run] = find_runs(comp.db, id=run_id)
    board = comp.config.boards.get(run.board)
    if board is None or board.task != run.task or run.training:
        return
    where = (run.board, run.dataset_id, run.task)
    shown = shown_basis(comp.db, *where)
    if shown is None:
        if run.verdict == "ok":
            set_basis(comp.db, *where, run.basis)
        return
    current = current_basis(comp, board, dataset_by_id(comp, run.dataset_id))
    if shown == current:
        return
    runs = find_runs(comp.db, board=run.board, dataset_id=run.dataset_id, state="finished")
    runs = [one for one in runs if not one.superseded and one.verdict != "infrastructure_error"]
    standing = {one.entry_id for one in runs if one.verdict == "ok" and one.basis == shown}
    if shown.input_digest != current.input_digest:
        standing -= {one.entry_id for one in runs if one.input_digest == current.input_digest}
    if not standing:
        set_basis(comp.db, *where, current)
