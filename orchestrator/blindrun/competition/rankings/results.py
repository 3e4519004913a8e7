"""Which run is an entry's result on a dataset, and its result over several."""

from bisect import bisect_right
from collections import defaultdict
from math import inf
from statistics import fmean

from msgspec import Struct
from msgspec.structs import replace

from blindrun.competition.access import Actor
from blindrun.competition.config.settings import Board
from blindrun.competition.folder import Competition
from blindrun.competition.rankings.direction import higher_is_better
from blindrun.competition.records.boards import shown_basis
from blindrun.competition.records.datasets import Dataset, find_inputs
from blindrun.competition.records.runs import Run, find_runs
from blindrun.competition.records.systems import Slot
from blindrun.competition.runs.basis import current_basis

UNSETTLED = ("not run", "pending", "infrastructure_error", "stale", "outdated", "superseded")
"""Statuses that are not the system's own failure, so that a result may still come."""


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


class Overall(Struct, frozen=True):
    """An entry on all the datasets of a table. `lacking` has the status on each with no score."""

    parts: dict[Dataset, Result]
    lacking: dict[str, str]
    higher_is_better: bool = True

    @property
    def status(self) -> str:
        return min(self.lacking.values(), key=UNSETTLED.__contains__, default="ok")

    @property
    def runs(self) -> dict[Dataset, Run]:
        return {dataset: one.run for dataset, one in self.parts.items() if one.run}

    @property
    def scores(self) -> dict[Dataset, float]:
        return {d: one.score for d, one in self.parts.items() if one.score is not None}

    @property
    def score(self) -> float | None:
        """The unweighted mean, and never that of a part."""
        return None if self.lacking else fmean(self.scores.values())

    @property
    def merit(self) -> float:
        """Higher for a better score, whichever way the metric goes, and lowest for none."""
        score = self.score
        return -inf if score is None else score if self.higher_is_better else -score


def results_over(
    comp: Competition, actor: Actor, board: Board, datasets: list[Dataset], *, late: bool = False
) -> dict[int, Overall]:
    """By entry id, for those that have run on any of the datasets: in time, or else late."""
    found = {dataset: results_on(comp, actor, board, dataset, late=late) for dataset in datasets}
    mixed = len(datasets) > 1 and _mixes_terms(comp, board, found)
    every = (one for results in found.values() for one in results.values())
    rising = higher_is_better(comp.db, (one.run for one in every if one.run and one.status == "ok"))
    overall = {}
    for entry_id in {entry_id for results in found.values() for entry_id in results}:
        parts = {dataset: own[entry_id] for dataset, own in found.items() if entry_id in own}
        ok = {dataset: one.run for dataset, one in parts.items() if one.run and one.status == "ok"}
        model = max((run.training_id or 0 for run in ok.values()), default=0)
        for dataset, run in ok.items():
            if mixed or (run.training_id or 0) != model:
                parts[dataset] = replace(parts[dataset], status="outdated" if mixed else "stale")
        statuses = {
            one.name: parts[one].status if one in parts else absent_status(actor, one)
            for one in datasets
        }
        lacking = {name: status for name, status in statuses.items() if status != "ok"}
        overall[entry_id] = Overall(parts, lacking, rising)
    return overall


def absent_status(actor: Actor, dataset: Dataset) -> str:
    """A team cannot tell a hidden run that was never started from one that was not released."""
    return "pending" if dataset.hidden and not actor.is_organizer else "not run"


def _mixes_terms(comp: Competition, board: Board, found: dict[Dataset, dict[int, Result]]) -> bool:
    """As when a dataset got its first score after the metric or the input's switches changed."""
    bases = {
        one.run.basis
        for results in found.values()
        for one in results.values()
        if one.run and one.status == "ok"
    }
    if len({(one.metric, one.lenient, one.scorer_version) for one in bases}) > 1:
        return True
    switches = [
        {given.options for given in find_inputs(comp.db, task=board.task, digest=one.input_digest)}
        for one in bases
    ]
    return bool(switches) and not set.intersection(*switches)


def results_on(
    comp: Competition, actor: Actor, board: Board, dataset: Dataset, *, late: bool = False
) -> dict[int, Result]:
    """By entry id. Until `rescore`, a board keeps its old scores, and never shows new ones."""
    sealed = dataset.hidden and not actor.is_organizer
    runs = defaultdict(list)
    for run in find_runs(
        comp.db, board=board.name, dataset_id=dataset.id, task=board.task, late=late
    ):
        if run.state != "cancelled" and (run.disclosed == "score" or not sealed):
            runs[run.entry_id].append(run)
    current = current_basis(comp, board, dataset)
    shown = shown_basis(comp.db, board.name, dataset.id, board.task) or current
    # An output that was refused on other terms may be valid on today's.
    wanted = {"ok": shown, "invalid_output": current}
    retrained = any(own[0].training_id != own[-1].training_id for own in runs.values())
    jobs = find_runs(comp.db, role="train", task=board.task) if retrained and not sealed else []
    set_aside = {job.id: job.superseded for job in jobs if job.superseded}
    results = {}
    for entry_id, own in runs.items():
        result = _result(own, shown.input_digest, sealed, set_aside)
        if result.run:
            outdated = result.run.basis != wanted.get(result.status, result.run.basis)
        else:
            outdated = result.status == "stale" and own[-1].input_digest == current.input_digest
        results[entry_id] = replace(result, status="outdated") if outdated else result
    return results


def _result(
    runs: list[Run], input_digest: str | None, sealed: bool, set_aside: dict[int, str]
) -> Result:
    """The first ok run, never the best: running again must not be a way to pick a score.

    `set_aside` has the reason for each superseded training job.
    """
    slot = runs[0].slot
    reasons = tuple(run.superseded for run in runs if run.superseded and not sealed)
    finished = [run for run in runs if run.state == "finished" and not run.superseded]
    fresh = [run for run in finished if run.made_from(input_digest)]
    if ok := [run for run in fresh if run.verdict == "ok"]:
        # After a new training set, it is the first with the model that was trained on that.
        model = max(run.training_id or 0 for run in ok)
        earlier = sorted({run.training_id or 0 for run in ok} - {model})
        reasons += tuple(set_aside[job] for job in earlier if job in set_aside)
        return Result(
            "ok", slot, next(run for run in ok if (run.training_id or 0) == model), reasons
        )
    if any(run.state != "finished" for run in runs):
        return Result("pending", slot)
    if fresh:
        return Result("failed" if sealed else str(fresh[-1].verdict), slot, fresh[-1], reasons)
    return Result("stale" if finished else "superseded", slot, None, reasons)


def shared_ranks(merits: list[float]) -> list[int]:
    """Equal scores share a rank: 1, 2, 2, 4. Equal means equal but for floating-point noise."""
    rising = sorted(merits)
    reach = (merit + abs(merit) * 1e-12 if merit > -inf else merit for merit in merits)
    return [1 + len(rising) - bisect_right(rising, one) for one in reach]
