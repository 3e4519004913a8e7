"""Scoring the stored outputs again, after the gold, the metric or the leniency has changed."""

from msgspec import Struct

from blindrun.competition import audit
from blindrun.competition.access import Actor, require_organizer
from blindrun.competition.config.settings import Board
from blindrun.competition.data.datasets import all_datasets, ranking_dataset
from blindrun.competition.data.inputs import current_input
from blindrun.competition.folder import Competition
from blindrun.competition.rankings.results import results_on
from blindrun.competition.rankings.standings import contenders, ranked
from blindrun.competition.records.datasets import Dataset
from blindrun.competition.records.runs import Run, find_runs
from blindrun.competition.records.scores import find_scores
from blindrun.competition.runs.scoring import current_terms, record_score, score_again
from blindscore.version import __version__


class RankPosition(Struct, frozen=True):
    rank: int | None
    score: float | None
    status: str


class Move(Struct, frozen=True, kw_only=True):
    board: str
    team: str
    system: str
    version: int
    before: RankPosition
    after: RankPosition


class Rescored(Struct, frozen=True, kw_only=True):
    """`moves` has every entry of each board on which anything changed."""

    rescored: list[int]
    stale: list[int]
    moves: list[Move]


def rescore(comp: Competition, actor: Actor, boards: tuple[str, ...] = ()) -> Rescored:
    """Old scores are kept. An output made from another input is left alone, and is stale."""
    require_organizer(actor, "rescore")
    datasets = all_datasets(comp)
    rescored, stale, moves = [], [], []
    for board in comp.config.boards_named(boards):
        blind = ranking_dataset(board, datasets)
        before = (
            {} if isinstance(blind, str) else _places(comp, actor, board, blind, as_scored=True)
        )
        for dataset in (dataset for dataset in datasets if dataset.fits(board)):
            given = current_input(comp, dataset, board.task)
            runs = find_runs(
                comp.db, board=board.name, dataset_id=dataset.id, task=board.task, state="finished"
            )
            rerun = {run.entry_id for run in runs if run.input_digest == given.digest}
            for run in runs:
                if run.entry_id not in rerun:
                    stale.append(run.id)
                elif run.input_digest != given.digest:
                    continue
                elif run.score_id and _rescore_run(comp, actor, run, given.id):
                    rescored.append(run.id)
        after = (
            {} if isinstance(blind, str) else _places(comp, actor, board, blind, as_scored=False)
        )
        if before != after:
            moves += [
                Move(
                    board=board.name,
                    team=team,
                    system=system,
                    version=version,
                    before=old,
                    after=new,
                )
                for (team, system, version), new in after.items()
                if (old := before.get((team, system, version)))
            ]
    return Rescored(rescored=rescored, stale=stale, moves=moves)


def _rescore_run(comp: Competition, actor: Actor, run: Run, input_id: int) -> bool:
    terms = current_terms(comp, run, input_id)
    [latest] = find_scores(comp.db, id=run.score_id)
    if terms == latest.terms and latest.scorer_version == __version__:
        return False
    with comp.store.staging.temporary() as scratch:
        score = score_again(comp, run, terms, scratch)
        with comp.storing(score.answers):
            record_score(comp, run.id, score)
            detail = f"run {run.id}: from {_said(run.value)} to {_said(score.value)}"
            audit.record(comp, actor, "rescored", detail)
    return True


def _said(value: float | None) -> str:
    return "invalid" if value is None else f"{value:.6f}"


def _places(
    comp: Competition, actor: Actor, board: Board, dataset: Dataset, *, as_scored: bool
) -> dict[tuple[str, str, int], RankPosition]:
    results = results_on(comp, actor, board, dataset, as_scored=as_scored)
    entries = [e for e in contenders(comp, board, dataset, results) if not e.disqualified]
    scored = {
        one.entry.id: RankPosition(one.rank, one.score, "ok") for one in ranked(entries, results)
    }
    return {
        (entry.team, entry.system, entry.version): scored.get(entry.id)
        or RankPosition(None, None, results[entry.id].status)
        for entry in entries
        if entry.id in results
    }
