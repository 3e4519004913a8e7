"""Which run is an entry's result on a dataset."""

from collections import defaultdict
from typing import NamedTuple

from msgspec import Struct
from msgspec.structs import replace

from blindrun.competition.access import Actor
from blindrun.competition.config.settings import Board
from blindrun.competition.data.inputs import current_input
from blindrun.competition.folder import Competition
from blindrun.competition.records.datasets import Dataset
from blindrun.competition.records.runs import Run, find_runs
from blindrun.competition.records.systems import Slot
from blindscore.version import __version__


class Basis(NamedTuple):
    """Only scores on one basis compare."""

    gold_digest: str | None
    metric: str | None
    lenient: bool | None
    scorer_version: str | None


class Result(Struct, frozen=True):
    """`status` is "ok" only for a score that may stand on the board.

    Otherwise it is a verdict, "failed" (all that a team learns of a hidden one), "pending",
    "stale" (made from another input), "outdated" (scored on another basis) or "superseded".
    """

    status: str
    slot: Slot
    run: Run | None = None
    superseded: tuple[str, ...] = ()

    @property
    def score(self) -> float | None:
        return self.run.value if self.run and self.status == "ok" else None


def basis_of(run: Run) -> Basis:
    return Basis(run.gold_digest, run.metric, run.lenient, run.scorer_version)


def current_basis(board: Board, dataset: Dataset) -> Basis:
    return Basis(dataset.digest, board.metric, board.lenient, __version__)


def results_on(
    comp: Competition, actor: Actor, board: Board, dataset: Dataset, *, as_scored: bool = False
) -> dict[int, Result]:
    """By entry id. `as_scored` ignores that the input has changed, to show the former ranking."""
    sealed = dataset.hidden and not actor.is_organizer
    runs = defaultdict(list)
    for run in find_runs(comp.db, board=board.name, dataset_id=dataset.id, task=board.task):
        if run.state != "cancelled" and (run.disclosed == "score" or not sealed):
            runs[run.entry_id].append(run)
    if as_scored:
        return {entry_id: _result(own, _last_input(own), sealed) for entry_id, own in runs.items()}
    digest = current_input(comp, dataset, board.task).digest
    results = {entry_id: _result(own, digest, sealed) for entry_id, own in runs.items()}
    # Until `rescore`, a board keeps its old scores, but never beside new ones.
    scored = [result.run for result in results.values() if result.run and result.status == "ok"]
    bases = [basis_of(run) for run in sorted(scored, key=lambda run: run.score_id or 0)]
    current = current_basis(board, dataset)
    # An output that was refused on other terms may be valid on today's.
    wanted = {
        "ok": bases[-1] if bases and current not in bases else current,
        "invalid_output": current,
    }
    return {
        entry_id: replace(result, status="outdated")
        if result.run and result.status in wanted and basis_of(result.run) != wanted[result.status]
        else result
        for entry_id, result in results.items()
    }


def _last_input(runs: list[Run]) -> str | None:
    return next((run.input_digest for run in reversed(runs) if run.state == "finished"), None)


def _result(runs: list[Run], input_digest: str | None, sealed: bool) -> Result:
    """The first ok run, never the best: running again must not be a way to pick a score."""
    slot = runs[0].slot
    reasons = tuple(run.superseded for run in runs if run.superseded and not sealed)
    finished = [run for run in runs if run.state == "finished" and not run.superseded]
    fresh = [run for run in finished if run.input_digest == input_digest]
    if ok := [run for run in fresh if run.verdict == "ok"]:
        return Result("ok", slot, ok[0], reasons)
    if any(run.state != "finished" for run in runs):
        return Result("pending", slot)
    if fresh:
        return Result("failed" if sealed else str(fresh[-1].verdict), slot, fresh[-1], reasons)
    return Result("stale" if finished else "superseded", slot, None, reasons)


def shared_ranks(scores: list[float]) -> list[int]:
    """Equal scores share a rank: 1, 2, 2, 4. Equal means equal but for floating-point noise."""
    return [1 + sum(other - score > 1e-12 for other in scores) for score in scores]
