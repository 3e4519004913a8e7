"""A board's ranking, with its uncertainty and all that a reader should know beside it."""

from collections import defaultdict
from typing import Any, NamedTuple

from msgspec import Struct
from msgspec.structs import replace

from blindrun.competition.access import Actor, require_member, require_organizer
from blindrun.competition.cache import cached
from blindrun.competition.config.settings import Board
from blindrun.competition.data.datasets import all_datasets, find_dataset, ranking_dataset
from blindrun.competition.folder import Competition
from blindrun.competition.rankings.notes import (
    REASONS,
    correction_notes,
    dataset_notes,
    gold_behind,
    hidden_notes,
    marks_on,
    mixture_notes,
    stray_label_marks,
)
from blindrun.competition.rankings.results import Result, results_on, shared_ranks
from blindrun.competition.rankings.significance import EVERY_PAIR_UP_TO, compare_rows
from blindrun.competition.records.datasets import Dataset
from blindrun.competition.records.runs import Run
from blindrun.competition.records.scores import stored_scores
from blindrun.competition.records.systems import Declaration, Entry, lock_of
from blindrun.competition.submissions.entries import entries_by_slot
from blindrun.competition.submissions.finals import finals_by_slot, scores_released
from blindscore.comparison import Comparison
from blindscore.counts import Scores
from blindscore.problems import InputError
from blindscore.registry import get_task


class RankingRow(Struct, frozen=True, kw_only=True):
    """A row. A baseline has no rank.

    `like_leader` and `like_above` say that the paired test cannot tell it from the leader, or from
    the ranked row above; where those are tied, from one of them. `other_datasets` and
    `other_metrics` do not rank. `run` and `facts` are for the organizer, and `marks` are caveats.
    """

    rank: int | None
    team: str
    system: str
    version: int
    label: str
    score: float
    low: float | None = None
    high: float | None = None
    like_leader: bool | None = None
    like_above: bool | None = None
    baseline: bool
    other_datasets: dict[str, float] = {}
    other_metrics: dict[str, float] = {}
    marks: tuple[str, ...] = ()
    declaration: Declaration
    trained: bool = False
    packages: tuple[str, ...] = ()
    models: tuple[str, ...] = ()
    run: int | None = None
    facts: dict[str, str | int | float] = {}


class Unranked(Struct, frozen=True, kw_only=True):
    """`status` is a Result's, "not run" or "disqualified"."""

    team: str
    system: str
    version: int
    status: str
    reason: str | None = None


class Standing(Struct, frozen=True, kw_only=True):
    """`ranks` is False on a dev or test set. `comparison` names systems by their labels."""

    board: str
    task: str
    language: str
    track: str | None
    variant: str | None
    metric: str
    dataset: str | None = None
    gold_version: int | None = None
    ranks: bool = True
    signature: str | None = None
    rows: list[RankingRow] = []
    unranked: list[Unranked] = []
    notes: list[str] = []
    comparison: Comparison | None = None


class Detailed(Struct, frozen=True):
    """A standing with each row's counts, which describe the gold and so are not for teams."""

    standing: Standing
    scores: list[Scores] = []


def standings(
    comp: Competition,
    actor: Actor,
    boards: tuple[str, ...] = (),
    dataset: str | None = None,
    *,
    statistics: bool = True,
) -> list[Standing]:
    """Each board on its blind set or, given a dataset, the boards that it fits on that one.

    On hidden data a team's final stands for it; on dev data, its best entry. Without
    `statistics` no stored counts are read: rows have no interval, test, fact or other metric.
    """
    require_member(actor)
    return [one.standing for one in _standings(comp, actor, boards, dataset, statistics)]


def detailed_standings(
    comp: Competition, actor: Actor, boards: tuple[str, ...] = (), dataset: str | None = None
) -> list[Detailed]:
    require_organizer(actor, "see the detailed results")
    return _standings(comp, actor, boards, dataset, statistics=True)


def contenders(
    comp: Competition, board: Board, dataset: Dataset, results: dict[int, Result]
) -> list[Entry]:
    """The entry that stands for each team and baseline, best first."""

    def score(entry: Entry) -> float:
        result = results.get(entry.id)
        return result.score if result and result.score is not None else -1.0

    if dataset.hidden:
        entries = [final.entry for final in finals_by_slot(comp, board=board.name).values()]
    else:
        slots = entries_by_slot(comp, board=board.name).values()
        entries = [max(reversed(slot), key=score) for slot in slots]
    return sorted(entries, key=lambda e: (-round(score(e), 12), e.baseline, e.label.casefold()))


class Ranked(NamedTuple):
    entry: Entry
    run: Run
    score: float
    rank: int | None


def ranked(entries: list[Entry], results: dict[int, Result]) -> list[Ranked]:
    """Those with a score that stands."""
    scored = [
        Ranked(entry, result.run, result.score, None)
        for entry in entries
        if (result := results.get(entry.id)) and result.run and result.score is not None
        if not entry.disqualified
    ]
    ranks = iter(shared_ranks([one.score for one in scored if not one.entry.baseline]))
    return [one if one.entry.baseline else one._replace(rank=next(ranks)) for one in scored]


def _standings(
    comp: Competition, actor: Actor, boards: tuple[str, ...], dataset: str | None, statistics: bool
) -> list[Detailed]:
    datasets, chosen = all_datasets(comp), comp.config.boards_named(boards)
    if dataset is None:
        pairs = [(board, ranking_dataset(comp, board, datasets)) for board in chosen]
    else:
        named = find_dataset(comp, dataset)
        if named.role == "train":
            raise InputError(f"{dataset!r} is a training set, which is never ranked")
        pairs = [(board, named) for board in chosen if named.fits(board)]
        if not pairs:
            raise InputError(f"the dataset {dataset!r} fits none of these boards")
    return [_detailed(comp, actor, board, on, datasets, statistics) for board, on in pairs]


def _detailed(
    comp: Competition,
    actor: Actor,
    board: Board,
    dataset: Dataset | str,
    datasets: list[Dataset],
    statistics: bool,
) -> Detailed:
    """All teams share one standing, which is made for an actor that is none of them."""
    anyone = Actor(role=actor.role, name="")

    def compute() -> Detailed:
        standing, runs = _standing(comp, anyone, board, dataset, datasets)
        if statistics and runs:
            return _with_statistics(comp, standing, runs, with_facts=anyone.is_organizer)
        return Detailed(standing)

    found = cached(comp, (anyone, statistics, board, dataset, *datasets), compute)
    if actor.is_organizer or isinstance(dataset, str) or dataset.hidden:
        return found
    # Another team's dev failures are its own business.
    own = [one for one in found.standing.unranked if one.team == actor.name]
    return Detailed(replace(found.standing, unranked=own), found.scores)


def _standing(
    comp: Competition, actor: Actor, board: Board, dataset: Dataset | str, datasets: list[Dataset]
) -> tuple[Standing, list[Run]]:
    """The standing without statistics, and the run behind each row."""
    empty = Standing(
        board=board.name,
        task=board.task,
        language=board.language,
        track=board.track,
        variant=board.variant,
        metric=board.metric,
    )
    if isinstance(dataset, str):
        return replace(empty, notes=[f"No ranking: {dataset}."]), []
    empty = replace(
        empty, dataset=dataset.name, ranks=dataset == ranking_dataset(comp, board, datasets)
    )
    if dataset.hidden and not actor.is_organizer and not scores_released(comp, board.name):
        return replace(empty, notes=["The scores have not been released."]), []

    results = results_on(comp, actor, board, dataset)
    entries = contenders(comp, board, dataset, results)
    scored = ranked(entries, results)
    runs = {one.entry.id: one.run for one in scored}
    beside = {
        other: _runs_beside(results_on(comp, actor, board, other), runs)
        for other in datasets
        if empty.ranks and other.role in ("dev", "test") and other.fits(board)
    }
    competing = {entry.label for entry in entries if not entry.baseline}
    rows = [
        RankingRow(
            rank=rank,
            team=entry.team,
            system=entry.system,
            version=entry.version,
            # One system can be both its team's entry and a baseline, and labels must differ.
            label=entry.label + " (baseline)" * (entry.baseline and entry.label in competing),
            score=score,
            baseline=entry.baseline,
            other_datasets={
                other.name: value
                for other, own in beside.items()
                if entry.id in own and (value := own[entry.id].value) is not None
            },
            marks=marks_on(comp, board, dataset, entry, run, results),
            declaration=entry.declaration,
            trained=run.training_id is not None,
            **_built_with(comp, entry),
            run=run.id if actor.is_organizer else None,
        )
        for entry, run, score, rank in scored
    ]
    unranked = [
        _unranked(actor, dataset, entry, results.get(entry.id))
        for entry in entries
        if entry.id not in runs
    ]
    notes = [] if empty.ranks else [f"{dataset.name} does not rank: only the blind set does."]
    if dataset.hidden:
        notes += hidden_notes(comp, [one.status for one in unranked])
    for shown, own in {dataset: runs, **beside}.items():
        if own:
            notes += dataset_notes(comp, board, shown, list(own.values()))
    gold = gold_behind(comp, dataset, list(runs.values()))
    if runs:
        notes += correction_notes(comp, board, gold, list(runs.values()))
    metric = next((run.metric for run in runs.values() if run.metric), board.metric)
    standing = replace(
        empty, metric=metric, gold_version=gold.version, rows=rows, unranked=unranked, notes=notes
    )
    return standing, list(runs.values())


def _built_with(comp: Competition, entry: Entry) -> dict[str, Any]:
    lock = lock_of(comp.db, entry.system_id)
    return {
        "packages": tuple(f"{one.name} {one.version}" for one in lock.packages) if lock else (),
        "models": tuple(f"{one.name}@{one.commit}" for one in lock.models) if lock else (),
    }


def _runs_beside(results: dict[int, Result], placed: dict[int, Run]) -> dict[int, Run]:
    """The very entry's run on another dataset, never that of its team's other entries."""
    return {
        entry_id: result.run
        for entry_id, result in results.items()
        if entry_id in placed and result.status == "ok" and result.run
    }


def _unranked(actor: Actor, dataset: Dataset, entry: Entry, result: Result | None) -> Unranked:
    absent = "pending" if dataset.hidden and not actor.is_organizer else "not run"
    status = result.status if result else absent
    return Unranked(
        team=entry.team,
        system=entry.system,
        version=entry.version,
        status="disqualified" if entry.disqualified else status,
        reason=entry.disqualified or REASONS.get(status),
    )


def _with_statistics(
    comp: Competition, standing: Standing, runs: list[Run], *, with_facts: bool
) -> Detailed:
    scores = [stored_scores(comp.db, run.score_id) for run in runs]
    main = [by_metric[standing.metric] for by_metric in scores]
    labels = [row.label for row in standing.rows]
    rivals = _rivals(standing.rows, runs)
    few = {
        (min(at, one), max(at, one))
        for at, own in enumerate(rivals)
        for tied in own
        for one in tied[:1]
    }
    counts = {label: one.counts for label, one in zip(labels, main, strict=True)}
    comparison = compare_rows(comp, get_task(standing.task).unit, counts, sorted(few))
    alike = {frozenset((pair.a, pair.b)) for pair in comparison.pairs if not pair.significant}

    def like(at: int, others: list[int]) -> bool | None:
        return any({labels[at], labels[one]} in alike for one in others) if others else None

    rows = [
        replace(
            standing.rows[at],
            low=comparison.systems[at].low,
            high=comparison.systems[at].high,
            like_leader=like(at, leaders),
            like_above=like(at, above),
            other_metrics={m: s.value for m, s in scores[at].items() if m != standing.metric},
            facts=main[at].counts.facts if with_facts else {},
            marks=(*standing.rows[at].marks, *stray_label_marks(main[at])),
        )
        for at, (leaders, above) in enumerate(rivals)
    ]
    notes = [*standing.notes, *mixture_notes(main)]
    if not comparison.every_pair:
        notes.append(
            f"This board has more than {EVERY_PAIR_UP_TO} systems, so each is tested only against "
            "the leader and the ranked system above it. Holm's correction covers those "
            f"{len(comparison.pairs):,} pairs, and so is less strict than over every pair."
        )
    if comparison.note:
        notes.append(f"{comparison.note[0].upper()}{comparison.note[1:]}.")
    signature = main[0].signature
    standing = replace(standing, signature=signature, rows=rows, notes=notes, comparison=comparison)
    return Detailed(standing, main)


def _rivals(rows: list[RankingRow], runs: list[Run]) -> list[tuple[list[int], list[int]]]:
    """For each row, the positions of the others in first place, and in the place above it."""
    # Tied rows are in the order of their names, which must not decide who is tested against whom.
    tied: dict[int | None, list[int]] = defaultdict(list)
    for at in sorted(range(len(rows)), key=lambda at: runs[at].id):
        if rows[at].rank:
            tied[rows[at].rank].append(at)
    rivals, rank_above = [], None
    for at, row in enumerate(rows):
        leaders, above = ([one for one in tied[rank] if one != at] for rank in (1, rank_above))
        rivals.append((leaders, above))
        rank_above = row.rank or rank_above
    return rivals
