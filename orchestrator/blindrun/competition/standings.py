"""A board's ranking, with its uncertainty and all that a reader should know beside it."""

import msgspec
from msgspec import Struct
from msgspec.structs import replace

from blindrun.backends.interface import Limits
from blindrun.competition.access import Actor, require_member
from blindrun.competition.config import Board
from blindrun.competition.datasets import Dataset, all_datasets, find_dataset, ranking_dataset
from blindrun.competition.declarations import Declaration
from blindrun.competition.entries import Entry, entries_by_slot
from blindrun.competition.finals import finals_by_slot
from blindrun.competition.folder import Competition
from blindrun.competition.judging import stored_scores
from blindrun.competition.release import scores_released
from blindrun.competition.results import (
    Result,
    basis_of,
    current_basis,
    results_on,
    shared_ranks,
)
from blindrun.storage.database import Row
from blindscore.comparison import Comparison
from blindscore.counts import Scores
from blindscore.problems import InputError
from blindscore.registry import get_task


class Placing(Struct, frozen=True, kw_only=True):
    """A row. A baseline has no rank.

    `like_leader` and `like_above` say that the paired test cannot tell it from the first ranked
    row, or from the ranked row above. `other_datasets` and `other_metrics` do not rank. `run` and
    `facts` are for the organizer, and `marks` are caveats.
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
    ranks: bool = True
    signature: str | None = None
    rows: list[Placing] = []
    unranked: list[Unranked] = []
    notes: list[str] = []
    comparison: Comparison | None = None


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
    datasets, chosen = all_datasets(comp), comp.config.boards_named(boards)
    if dataset is None:
        pairs = [(board, ranking_dataset(board, datasets)) for board in chosen]
    else:
        named = find_dataset(comp, dataset)
        pairs = [(board, named) for board in chosen if named.fits(board)]
        if not pairs:
            raise InputError(f"the dataset {dataset!r} fits none of these boards")
    return [_standing(comp, actor, board, on, datasets, statistics) for board, on in pairs]


def contenders(
    comp: Competition, board: Board, dataset: Dataset, results: dict[int, Result]
) -> list[Entry]:
    """The entry that stands for each team and baseline, best first."""

    def score(entry: Entry) -> float:
        result = results.get(entry.id)
        return result.run["value"] if result and result.run and result.status == "ok" else -1.0

    if dataset.hidden:
        entries = [final.entry for final in finals_by_slot(comp, board=board.name).values()]
    else:
        slots = entries_by_slot(comp, board=board.name).values()
        entries = [max(reversed(slot), key=score) for slot in slots]
    return sorted(entries, key=lambda e: (-round(score(e), 12), e.baseline, e.label.casefold()))


def ranked(entries: list[Entry], results: dict[int, Result]) -> list[tuple[Entry, Row, int | None]]:
    """Those with a score that stands, each with its run and rank."""
    scored = [
        (entry, result.run)
        for entry in entries
        if (result := results.get(entry.id)) and result.status == "ok" and result.run
        if not entry.disqualified
    ]
    ranks = iter(shared_ranks([run["value"] for entry, run in scored if not entry.baseline]))
    return [(entry, run, None if entry.baseline else next(ranks)) for entry, run in scored]


def _standing(
    comp: Competition,
    actor: Actor,
    board: Board,
    dataset: Dataset | str,
    datasets: list[Dataset],
    statistics: bool,
) -> Standing:
    empty = Standing(
        board=board.name,
        task=board.task,
        language=board.language,
        track=board.track,
        variant=board.variant,
        metric=board.metric,
    )
    if isinstance(dataset, str):
        return replace(empty, notes=[f"No ranking: {dataset}."])
    empty = replace(empty, dataset=dataset.name, ranks=dataset == ranking_dataset(board, datasets))
    if dataset.hidden and not actor.is_organizer and not scores_released(comp, board.name):
        return replace(empty, notes=["The scores have not been released."])

    results = results_on(comp, actor, board, dataset)
    entries = contenders(comp, board, dataset, results)
    scored = ranked(entries, results)
    others = {
        other.name: results_on(comp, actor, board, other)
        for other in datasets
        if empty.ranks and other.role != "blind" and other.fits(board)
    }
    rows = [
        _placing(actor, board, entry, run, rank, results[entry.id], others)
        for entry, run, rank in scored
    ]
    placed = {entry.id for entry, _, _ in scored}
    runs = [run for _, run, _ in scored]
    standing = replace(
        empty,
        metric=runs[0]["metric"] if runs else board.metric,
        rows=rows,
        unranked=[
            _unranked(actor, dataset, entry, results.get(entry.id))
            for entry in entries
            # Another team's dev failures are its own business.
            if entry.id not in placed and (dataset.hidden or actor.owns(entry.team_id))
        ],
        notes=_notes(comp, board, dataset, empty.ranks, runs),
    )
    if not (statistics and rows):
        return standing
    scores = [stored_scores(comp, run["judgement_id"]) for run in runs]
    return _with_statistics(standing, scores, with_facts=actor.is_organizer)


def _placing(
    actor: Actor,
    board: Board,
    entry: Entry,
    run: Row,
    rank: int | None,
    result: Result,
    others: dict[str, dict[int, Result]],
) -> Placing:
    marks = {
        "ran with other limits than the board's": (
            msgspec.json.decode(run["limits"], type=Limits) != board.limits
        ),
        "ran without isolation": not run["isolated"],
        "not frozen: it ran from a host that its team could change": not entry.frozen,
        **{f"replaces an earlier run: {reason}": True for reason in result.superseded},
    }
    return Placing(
        rank=rank,
        team=entry.team,
        system=entry.system,
        version=entry.version,
        label=entry.label,
        score=run["value"],
        baseline=entry.baseline,
        other_datasets={
            name: other.run["value"]
            for name, results in others.items()
            if (other := results.get(entry.id)) and other.status == "ok" and other.run
        },
        marks=tuple(mark for mark, applies in marks.items() if applies),
        declaration=entry.declaration,
        run=run["id"] if actor.is_organizer else None,
    )


def _unranked(actor: Actor, dataset: Dataset, entry: Entry, result: Result | None) -> Unranked:
    absent = "pending" if dataset.hidden and not actor.is_organizer else "not run"
    status = result.status if result else absent
    return Unranked(
        team=entry.team,
        system=entry.system,
        version=entry.version,
        status="disqualified" if entry.disqualified else status,
        reason=entry.disqualified or _REASONS.get(status),
    )


_REASONS = {
    "stale": "its output was made from an earlier input, so it must run again",
    "outdated": "it was scored against other gold or by another metric; `rescore` mends that",
    "superseded": "the organizer set its run aside, so it must run again",
}


def _notes(
    comp: Competition, board: Board, dataset: Dataset, ranks: bool, runs: list[Row]
) -> list[str]:
    unisolated = "SELECT 1 FROM attempts JOIN runs ON runs.id = run_id WHERE NOT isolated"
    notes = {
        f"{dataset.name} does not rank: only the board's blind set does.": not ranks,
        f"The labels of {dataset.name} are public, so a system may have been trained on them.": (
            dataset.public
        ),
        "Some runs in this competition were not isolated, and could have read the hidden data.": (
            dataset.hidden and comp.db.one(unisolated)
        ),
        "These scores predate a change of the gold, metric or leniency; run `rescore`.": (
            runs and basis_of(runs[0]) != current_basis(board, dataset)
        ),
    }
    return [note for note, applies in notes.items() if applies]


def _with_statistics(
    standing: Standing, scores: list[dict[str, Scores]], *, with_facts: bool
) -> Standing:
    from blindscore.significance import compare_counts

    main = [by_metric[standing.metric] for by_metric in scores]
    counts = {row.label: one.counts for row, one in zip(standing.rows, main, strict=True)}
    comparison = compare_counts(counts, unit=get_task(standing.task).unit)
    alike = {(pair.a, pair.b): not pair.significant for pair in comparison.pairs}
    rows: list[Placing] = []
    for row, estimate, by_metric in zip(standing.rows, comparison.systems, scores, strict=True):
        above = [earlier.label for earlier in rows if earlier.rank]
        rows.append(
            replace(
                row,
                low=estimate.low,
                high=estimate.high,
                like_leader=alike[above[0], row.label] if above else None,
                like_above=alike[above[-1], row.label] if above else None,
                other_metrics={m: s.value for m, s in by_metric.items() if m != standing.metric},
                facts=by_metric[standing.metric].counts.facts if with_facts else {},
            )
        )
    notes = [*standing.notes, *_mixed_facts(main)]
    if comparison.note:
        notes.append(f"{comparison.note[0].upper()}{comparison.note[1:]}.")
    return replace(
        standing, signature=main[0].signature, rows=rows, notes=notes, comparison=comparison
    )


def _mixed_facts(scores: list[Scores]) -> list[str]:
    """A fact in words, such as a protocol, says how a result was obtained. Rows should agree."""
    wordings: dict[str, set[str]] = {}
    for one in scores:
        for name, fact in one.counts.facts.items():
            if isinstance(fact, str):
                wordings.setdefault(name, set()).add(fact)
    return [
        f"This board mixes {name}s ({', '.join(sorted(found))}), which are not strictly comparable."
        for name, found in wordings.items()
        if len(found) > 1
    ]
