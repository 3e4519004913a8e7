"""A board's ranking, with its uncertainty and all that a reader should know beside it."""

from collections import defaultdict
from math import inf
from statistics import fmean
from typing import NamedTuple

from msgspec.structs import replace

from blindrun.competition.access import ANY_TEAM, Actor, require_member, require_organizer
from blindrun.competition.cache import cached
from blindrun.competition.config.settings import Board
from blindrun.competition.data.datasets import (
    all_datasets,
    describe_sets,
    find_dataset,
    ranking_datasets,
    sets_of,
)
from blindrun.competition.folder import Competition
from blindrun.competition.pages import require_site
from blindrun.competition.rankings.beside import model_marks, scoring_terms, sets_beside
from blindrun.competition.rankings.corrections import (
    AFTER_RELEASE,
    change_notes,
    correction_notes,
    gold_behind,
)
from blindrun.competition.rankings.late import late_rows
from blindrun.competition.rankings.notes import (
    dataset_notes,
    declaration_notes,
    hidden_notes,
    left_out_notes,
    marks_on,
    mishap_notes,
    why_unranked,
)
from blindrun.competition.rankings.provenance import provenance
from blindrun.competition.rankings.results import Overall, absent_status, results_over, shared_ranks
from blindrun.competition.rankings.standing import (
    Detailed,
    MeanPart,
    RankingRow,
    Standing,
    Unranked,
)
from blindrun.competition.rankings.uncertainty import with_statistics
from blindrun.competition.records.datasets import Dataset
from blindrun.competition.records.runs import Run
from blindrun.competition.records.systems import Entry, locked_systems
from blindrun.competition.submissions.entries import entries_by_slot
from blindrun.competition.submissions.finals import finals_by_slot, scores_released
from blindscore.problems import InputError

__all__ = ["Standing", "contenders", "detailed_standings", "dev_standings", "ranked", "standings"]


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


def dev_standings(comp: Competition, actor: Actor, name: str) -> list[Standing]:
    """A board on each dev set, or on their mean if it ranks by one. It has no statistics."""
    require_member(actor)
    board, datasets = comp.config.board(name), all_datasets(comp)
    sets = sets_of(board, "dev", datasets)
    mean = bool(board.aggregate and sets)
    return [
        _detailed(comp, actor, board, _Scope(some, mean=mean), datasets, statistics=False).standing
        for some in ([sets] if mean else [[one] for one in sets])
    ]


def require_leaderboard(comp: Competition, actor: Actor) -> None:
    require_site(comp, actor)
    if not comp.config.site.leaderboard:
        require_member(actor)


def shared_dev_standings(comp: Competition, actor: Actor, name: str) -> list[Standing]:
    """The same whoever asks, so with no team's failures."""
    require_leaderboard(comp, actor)
    return dev_standings(comp, ANY_TEAM, name)


def detailed_standings(
    comp: Competition, actor: Actor, boards: tuple[str, ...] = (), dataset: str | None = None
) -> list[Detailed]:
    require_organizer(actor, "see the detailed results")
    return _standings(comp, actor, boards, dataset, statistics=True)


def released_standing(comp: Competition, actor: Actor, name: str) -> Detailed | None:
    """What has been released of a board, whoever asks. Show its figures, and never its counts."""
    require_site(comp, actor)
    if not scores_released(comp, comp.config.board(name).name):
        return None
    [found] = _standings(comp, ANY_TEAM, (name,), None, statistics=True)
    # The reason for a disqualification is for those who took part, and this is for the public.
    unranked = [
        replace(one, reason=None) if one.status == "disqualified" else one
        for one in found.standing.unranked
    ]
    return replace(found, standing=replace(found.standing, unranked=unranked))


def contenders(
    comp: Competition, board: Board, hidden: bool, results: dict[int, Overall]
) -> list[Entry]:
    """The entry that stands for each team and baseline, best first."""

    def merit(entry: Entry) -> float:
        return results[entry.id].merit if entry.id in results else -inf

    if hidden:
        entries = [final.entry for final in finals_by_slot(comp, board=board.name).values()]
    else:
        slots = entries_by_slot(comp, board=board.name).values()
        entries = [max(reversed(slot), key=merit) for slot in slots]
    places = dict(zip((e.id for e in entries), shared_ranks([*map(merit, entries)]), strict=True))
    return sorted(entries, key=lambda e: (places[e.id], e.baseline, e.label.casefold()))


class Ranked(NamedTuple):
    entry: Entry
    result: Overall
    score: float
    rank: int | None


def ranked(entries: list[Entry], results: dict[int, Overall]) -> list[Ranked]:
    """Those with a score that stands."""
    scored = [
        Ranked(entry, result, result.score, None)
        for entry in entries
        if (result := results.get(entry.id)) and result.score is not None
        if not entry.disqualified
    ]
    ranks = iter(shared_ranks([one.result.merit for one in scored if not one.entry.baseline]))
    return [one if one.entry.baseline else one._replace(rank=next(ranks)) for one in scored]


class _Scope(NamedTuple):
    """The datasets of one table, or why it has none."""

    sets: list[Dataset] | str
    mean: bool = False
    ranks: bool = False


def _ranking_scope(comp: Competition, board: Board, datasets: list[Dataset]) -> _Scope:
    sets = ranking_datasets(comp, board, datasets)
    several = isinstance(sets, list) and len(sets) > 1
    return _Scope(sets, mean=bool(board.aggregate) or several, ranks=True)


def _standings(
    comp: Competition, actor: Actor, boards: tuple[str, ...], dataset: str | None, statistics: bool
) -> list[Detailed]:
    datasets, chosen = all_datasets(comp), comp.config.boards_named(boards)
    if dataset is None:
        pairs = [(board, _ranking_scope(comp, board, datasets)) for board in chosen]
    else:
        named = find_dataset(comp, dataset)
        if named.role == "train":
            raise InputError(f"{dataset!r} is a training set, which is never ranked")
        alone = _Scope([named], ranks=True)
        pairs = [
            (board, _Scope([named], ranks=_ranking_scope(comp, board, datasets) == alone))
            for board in chosen
            if named.fits(board)
        ]
        if not pairs:
            raise InputError(f"the dataset {dataset!r} fits none of these boards")
    return [_detailed(comp, actor, board, on, datasets, statistics) for board, on in pairs]


def _detailed(
    comp: Competition,
    actor: Actor,
    board: Board,
    scope: _Scope,
    datasets: list[Dataset],
    statistics: bool,
) -> Detailed:
    """All teams share one standing, which is made for an actor that is none of them."""
    anyone = Actor(role=actor.role, name="")

    def compute() -> Detailed:
        standing, runs = _standing(comp, anyone, board, scope, datasets)
        if statistics and runs:
            return with_statistics(comp, standing, runs, with_facts=anyone.is_organizer)
        return Detailed(standing)

    sets = scope.sets if isinstance(scope.sets, str) else tuple(scope.sets)
    found = cached(comp, (anyone, statistics, board, sets, scope.mean, *datasets), compute)
    if actor.is_organizer or isinstance(sets, str) or sets[0].hidden:
        return found
    # Another team's dev failures are its own business.
    own = [one for one in found.standing.unranked if one.team == actor.name]
    return replace(found, standing=replace(found.standing, unranked=own))


def _standing(
    comp: Competition, actor: Actor, board: Board, scope: _Scope, datasets: list[Dataset]
) -> tuple[Standing, list[dict[Dataset, Run]]]:
    """The standing without statistics, and the runs behind each row."""
    empty = Standing(
        board=board.name,
        task=board.task,
        language=board.language,
        track=board.track,
        variant=board.variant,
        metric=board.metric,
    )
    sets = scope.sets
    if isinstance(sets, str):
        return replace(empty, notes=[f"No ranking: {sets}."]), []
    empty, hidden = replace(empty, dataset=describe_sets(sets), ranks=scope.ranks), sets[0].hidden
    if hidden and not actor.is_organizer and not scores_released(comp, board.name):
        return replace(empty, notes=["The scores have not been released."]), []

    results = results_over(comp, actor, board, sets)
    entries = contenders(comp, board, hidden, results)
    scored = ranked(entries, results)
    placed = {one.entry.id: one.result for one in scored}
    others = sets_beside(board, datasets, mean=scope.mean) if scope.ranks else {}
    # The very entry's results, never those of its team's other entries.
    beside = {
        name: {
            entry_id: result
            for entry_id, result in results_over(comp, actor, board, some).items()
            if entry_id in placed and not result.lacking
        }
        for name, some in others.items()
    }
    unlike = [
        name for name, own in beside.items() if own and scoring_terms(own) != scoring_terms(placed)
    ]
    beside = {name: own for name, own in beside.items() if name not in unlike}
    runs = [one.result.runs for one in scored]
    golds = {one: gold_behind(comp, one, [own[one] for own in runs]) for one in sets}
    parts = [_part(gold) for gold in golds.values()] if scope.mean else []
    competing = {entry.label for entry in entries if not entry.baseline}
    marks = marks_on(comp, board, [one.entry for one in scored], results)
    locked = locked_systems(comp.db)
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
            by_dataset={one.name: value for one, value in result.scores.items() if scope.mean},
            by_group=_group_means(result.scores) if scope.mean else {},
            other_datasets={
                name: value
                for name, own in beside.items()
                if entry.id in own and (value := own[entry.id].score) is not None
            },
            marks=(*marks[entry.id], *model_marks(entry, result, beside)),
            declaration=entry.declaration,
            affiliation=entry.affiliation,
            description=entry.description,
            paper=entry.paper,
            **provenance(comp, board, entry, result.runs[sets[0]], locked),
            run=result.runs[sets[0]].id if actor.is_organizer and not scope.mean else None,
        )
        for entry, result, score, rank in scored
    ]
    absent = Overall({}, {one.name: absent_status(actor, one) for one in sets})
    unranked = [
        _unranked(entry, results.get(entry.id, absent), sets)
        for entry in entries
        if entry.id not in placed
    ]
    rising = comp.config.task(board.task).higher_is_better(board.metric)
    if any(one.scores for one in results.values()):
        rising = all(one.higher_is_better for one in results.values())
    notes = [] if rising else ["Lower scores are better."]
    if not scope.ranks:
        subject = f"The mean over {empty.dataset}" if scope.mean else empty.dataset
        ranking = "the mean over the blind sets" if board.aggregate else "the blind set"
        notes.append(f"{subject} does not rank: only {ranking} does.")
    if hidden:
        notes += hidden_notes(comp, board, [one.status for one in unranked])
    if hidden and actor.is_organizer:
        notes += mishap_notes(comp, [results.get(entry.id, absent) for entry in entries])
    if actor.is_organizer:
        notes += declaration_notes(comp, board, sets)
    for own in filter(None, (placed, *beside.values())):
        notes += dataset_notes(comp, board, list(own.values()))
    notes += [
        f"The scores on {name} are left out, since they and the ranking's were computed before and "
        "after a change; run `rescore`."
        for name in unlike
    ]
    if scope.mean:
        for some in (sets, *(others[name] for name in beside if beside[name])):
            notes += left_out_notes(comp, board, some)
        notes += [
            f"The {name} is given only for an entry with a score on each of its sets."
            for name, own in beside.items()
            if 0 < len(own) < len(placed)
        ]
    for one, gold in golds.items() if runs else ():
        notes += correction_notes(comp, board, gold, [own[one] for own in runs])
    if scope.ranks and not any(AFTER_RELEASE in note for note in notes):
        notes += change_notes(comp, board, entries, placed)
    standing = replace(
        empty,
        metric=next((own[sets[0]].metric for own in runs), None) or board.metric,
        higher_is_better=rising,
        datasets=parts,
        gold_version=None if scope.mean else golds[sets[0]].version,
        rows=rows,
        unranked=unranked,
        late=late_rows(comp, actor, board, sets, mean=scope.mean),
        notes=list(dict.fromkeys(notes)),
    )
    return standing, runs


def _part(gold: Dataset) -> MeanPart:
    return MeanPart(
        name=gold.name, corpus=gold.corpus, groups=_groups(gold), gold_version=gold.version
    )


def _groups(dataset: Dataset) -> dict[str, str]:
    return {"language": dataset.language} | dict(dataset.grouping)


def _group_means(scores: dict[Dataset, float]) -> dict[str, dict[str, float]]:
    grouped: dict[str, dict[str, list[float]]] = defaultdict(lambda: defaultdict(list))
    for dataset, score in scores.items():
        for kind, group in _groups(dataset).items():
            grouped[kind][group].append(score)
    return {
        kind: {group: fmean(groups[group]) for group in sorted(groups)}
        for kind, groups in grouped.items()
    }


def _unranked(entry: Entry, result: Overall, sets: list[Dataset]) -> Unranked:
    return Unranked(
        team=entry.team,
        system=entry.system,
        version=entry.version,
        status="disqualified" if entry.disqualified else result.status,
        reason=entry.disqualified or why_unranked(result, sets),
        lacking=result.lacking if len(sets) > 1 else {},
    )
