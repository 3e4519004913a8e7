"""Scoring the stored outputs again, after the gold, the metric or the leniency has changed."""

from pathlib import Path

from msgspec import Struct
from msgspec.structs import replace

from blindrun.competition import audit
from blindrun.competition.access import Actor, Refused, require_organizer
from blindrun.competition.config.settings import Board
from blindrun.competition.data.datasets import all_datasets, ranking_datasets
from blindrun.competition.data.inputs import current_input
from blindrun.competition.data.programs import (
    Log,
    adopt_program,
    declared_program,
    freeze_program,
    quietly,
)
from blindrun.competition.data.scorers import scorer_version, scoring_task
from blindrun.competition.folder import Competition
from blindrun.competition.rankings.results import Overall, results_over
from blindrun.competition.rankings.standings import contenders, ranked
from blindrun.competition.records.boards import set_basis
from blindrun.competition.records.datasets import Dataset
from blindrun.competition.records.runs import Run, find_runs
from blindrun.competition.records.scores import find_scores
from blindrun.competition.records.systems import Entry
from blindrun.competition.runs.basis import current_basis
from blindrun.competition.runs.partial_match import forget_partial_scores
from blindrun.competition.runs.scoring import NewScore, current_terms, record_score, score_again
from blindrun.storage.store import Damaged
from blindscore.task import AnyTask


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


def rescore(
    comp: Competition, actor: Actor, boards: tuple[str, ...] = (), log: Log = quietly
) -> Rescored:
    """Every score is computed again, and those that differ are recorded in one step, or none is.

    Old scores are kept. An output made from another input is left alone, and is stale.
    A scoring program is frozen anew, and comes into force in the same step.
    """
    require_organizer(actor, "rescore")
    datasets, chosen = all_datasets(comp), comp.config.boards_named(boards)
    tables = [
        (board, dataset)
        for board in chosen
        for dataset in datasets
        if dataset.fits(board) and dataset.role != "train"
    ]
    names = dict.fromkeys(board.task for board, _ in tables)
    programs = {one: freeze_program(comp, one, log) for one in names if declared_program(comp, one)}
    tasks = {one: scoring_task(comp, one, programs.get(one)) for one in names}
    bases = [
        replace(
            current_basis(comp, board, dataset),
            scorer_version=scorer_version(tasks[board.task].revision),
        )
        for board, dataset in tables
    ]
    with comp.store.staging.temporary() as scratch:
        scores: dict[Run, NewScore] = {}
        stale = [
            run_id
            for board, dataset in tables
            for run_id in _score_table(comp, tasks[board.task], board, dataset, scores, scratch)
        ]
        for board, dataset in tables:
            if board.task in programs:
                _refuse_losing_all(board.task, dataset, scores)
        # Answers that were damaged are stored again, even where the score stays.
        with comp.storing(*(score.answers for score in scores.values())):
            before = [_positions(comp, actor, board, datasets) for board in chosen]
            for program in programs.values():
                adopt_program(comp, str(actor), program)
            forget_partial_scores(comp, scores)
            rescored = [run.id for run, score in scores.items() if _record(comp, actor, run, score)]
            for (board, dataset), basis in zip(tables, bases, strict=True):
                set_basis(comp.db, board.name, dataset.id, board.task, basis)
            after = [_positions(comp, actor, board, datasets) for board in chosen]
    moves = [
        Move(
            board=board.name,
            team=entry.team,
            system=entry.system,
            version=entry.version,
            before=old[entry],
            after=position,
        )
        for board, old, new in zip(chosen, before, after, strict=True)
        for entry, position in new.items()
        if old != new and entry in old
    ]
    return Rescored(rescored=rescored, stale=stale, moves=moves)


def _score_table(
    comp: Competition,
    task: AnyTask,
    board: Board,
    dataset: Dataset,
    scores: dict[Run, NewScore],
    scratch: Path,
) -> list[int]:
    """Add the new scores of a board on a dataset to `scores`, and give its stale runs."""
    given = current_input(comp, dataset, board.task, board.name)
    runs = find_runs(
        comp.db, board=board.name, dataset_id=dataset.id, task=board.task, state="finished"
    )
    fresh = [run for run in runs if run.made_from(given.digest)]
    for run in (run for run in fresh if run.score_id):
        (folder := scratch / str(run.id)).mkdir()
        try:
            scores[run] = score_again(comp, task, run, current_terms(comp, run, given.id), folder)
        except Damaged as damage:
            if not run.superseded:
                raise Damaged(
                    f"{damage}. If run {run.id}'s output is lost, `supersede` it"
                ) from None
    rerun = {run.entry_id for run in fresh}
    return [run.id for run in runs if run.entry_id not in rerun]


def _refuse_losing_all(task: str, dataset: Dataset, scores: dict[Run, NewScore]) -> None:
    """When every output fails at once, the cause is the program, its settings or the gold."""
    own = {
        run: new
        for run, new in scores.items()
        if (run.task, run.dataset_id) == (task, dataset.id) and not run.superseded
    }
    lost = [run for run in own if run.value is not None]
    if lost and all(new.value is None for new in own.values()):
        raise Refused(
            f"the scoring program of {task} now accepts no output on {dataset.name!r}, so nothing "
            "was changed. Check the program, its limits and the reference files. If that is "
            "intended, `supersede` the runs first.\n"
            f"On run {lost[0].id}, {own[lost[0]].output.problems[0]}"
        )


def _record(comp: Competition, actor: Actor, run: Run, score: NewScore) -> bool:
    latest = find_scores(comp.db, run_id=run.id)[-1]
    same_terms = score.terms == latest.terms and latest.scorer_version == score.scorer_version
    if (
        same_terms
        and score.repeats(comp, latest)
        and (run.verdict == "ok") == (score.value is not None)
    ):
        return False
    record_score(comp, run.id, score)
    audit.record(
        comp, actor, "rescored", f"run {run.id}: from {_said(run.value)} to {_said(score.value)}"
    )
    return True


def _said(value: float | None) -> str:
    return "invalid" if value is None else f"{value:.6f}"


def _positions(
    comp: Competition, actor: Actor, board: Board, datasets: list[Dataset]
) -> dict[Entry, RankPosition]:
    blind = ranking_datasets(comp, board, datasets)
    if isinstance(blind, str):
        return {}
    results = results_over(comp, actor, board, blind)
    entries = [e for e in contenders(comp, board, blind[0].hidden, results) if not e.disqualified]
    ranks = {one.entry.id: one.rank for one in ranked(entries, results)}
    return {
        entry: RankPosition(ranks.get(entry.id), result.score, _as_scored(result))
        for entry in entries
        if (result := results.get(entry.id))
    }


def _as_scored(result: Overall) -> str:
    refused = result.status == "outdated" and any(run.value is None for run in result.runs.values())
    return "invalid_output" if refused else result.status
