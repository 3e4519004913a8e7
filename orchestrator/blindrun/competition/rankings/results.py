"""Which run is an entry's result on a dataset."""

from bisect import bisect_right
from collections import defaultdict

from msgspec import Struct
from msgspec.structs import replace

from blindrun.competition.access import Actor
from blindrun.competition.config.settings import Board
from blindrun.competition.folder import Competition
from blindrun.competition.records.boards import shown_basis
from blindrun.competition.records.datasets import Dataset
from blindrun.competition.records.runs import Run, find_runs
from blindrun.competition.records.systems import Slot
from blindrun.competition.runs.basis import current_basis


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


def results_on(
    comp: Competition, actor: Actor, board: Board, dataset: Dataset
) -> dict[int, Result]:
    """By entry id. Until `rescore`, a board keeps its old scores, and never shows new ones."""
    sealed = dataset.hidden and not actor.is_organizer
    runs = defaultdict(list)
    for run in find_runs(comp.db, board=board.name, dataset_id=dataset.id, task=board.task):
        if run.state != "cancelled" and (run.disclosed == "score" or not sealed):
            runs[run.entry_id].append(run)
    current = current_basis(comp, board, dataset)
    shown = shown_basis(comp.db, board.name, dataset.id, board.task) or current
    # An output that was refused on other terms may be valid on today's.
    wanted = {"ok": shown, "invalid_output": current}
    results = {}
    for entry_id, own in runs.items():
        result = _result(own, shown.input_digest, sealed)
        if result.run:
            outdated = result.run.basis != wanted.get(result.status, result.run.basis)
        else:
            outdated = result.status == "stale" and own[-1].input_digest == current.input_digest
        results[entry_id] = replace(result, status="outdated") if outdated else result
    return results


def _result(runs: list[Run], input_digest: str | None, sealed: bool) -> Result:
    """The first ok run, never the best: running again must not be a way to pick a score."""
    slot = runs[0].slot
    reasons = tuple(run.superseded for run in runs if run.superseded and not sealed)
    finished = [run for run in runs if run.state == "finished" and not run.superseded]
    fresh = [run for run in finished if run.made_from(input_digest)]
    if ok := [run for run in fresh if run.verdict == "ok"]:
        # After a new training set, it is the first with the model that was trained on that.
        model = max(run.training_id or 0 for run in ok)
        return Result(
            "ok", slot, next(run for run in ok if (run.training_id or 0) == model), reasons
        )
    if any(run.state != "finished" for run in runs):
        return Result("pending", slot)
    if fresh:
        return Result("failed" if sealed else str(fresh[-1].verdict), slot, fresh[-1], reasons)
    return Result("stale" if finished else "superseded", slot, None, reasons)


def shared_ranks(scores: list[float]) -> list[int]:
    """Equal scores share a rank: 1, 2, 2, 4. Equal means equal but for floating-point noise."""
    rising = sorted(scores)
    return [1 + len(rising) - bisect_right(rising, score + 1e-12) for score in scores]
