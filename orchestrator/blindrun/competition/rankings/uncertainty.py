"""What a standing gains from its stored counts: intervals, tests, facts and other metrics."""

from collections import defaultdict
from statistics import fmean

from msgspec.structs import replace

from blindrun.competition.folder import Competition
from blindrun.competition.rankings.notes import (
    mixture_notes,
    stray_label_marks,
)
from blindrun.competition.rankings.significance import EVERY_PAIR_UP_TO, compare_rows
from blindrun.competition.rankings.standing import Detailed, RankingRow, Standing
from blindrun.competition.records.datasets import Dataset
from blindrun.competition.records.runs import Run
from blindrun.competition.records.scores import stored_scores
from blindscore.counts import Scores


def with_statistics(
    comp: Competition, standing: Standing, runs: list[dict[Dataset, Run]], *, with_facts: bool
) -> Detailed:
    scores = [
        {dataset.name: stored_scores(comp.db, run.score_id) for dataset, run in own.items()}
        for own in runs
    ]
    main = [{name: one[standing.metric] for name, one in own.items()} for own in scores]
    labels = [row.label for row in standing.rows]
    rivals = _rivals(standing.rows, [next(iter(own.values())) for own in runs])
    few = {
        (min(at, one), max(at, one))
        for at, own in enumerate(rivals)
        for tied in own
        for one in tied[:1]
    }
    counts = {
        label: {name: one.counts for name, one in own.items()}
        for label, own in zip(labels, main, strict=True)
    }
    comparison = compare_rows(comp, comp.config.task(standing.task).unit, counts, sorted(few))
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
            other_metrics=_other_metrics(list(scores[at].values()), standing.metric),
            facts=_facts(list(main[at].values())) if with_facts else {},
            marks=(*standing.rows[at].marks, *stray_label_marks(main[at].values())),
        )
        for at, (leaders, above) in enumerate(rivals)
    ]
    mixtures = (mixture_notes([own[name] for own in main]) for name in main[0])
    notes = [*standing.notes, *dict.fromkeys(note for own in mixtures for note in own)]
    if not comparison.every_pair:
        notes.append(
            f"This board has more than {EVERY_PAIR_UP_TO} systems, so each is tested only against "
            "the leader and the ranked system above it. Holm's correction covers those "
            f"{len(comparison.pairs):,} pairs, and so is less strict than over every pair."
        )
    if comparison.note:
        notes.append(f"{comparison.note[0].upper()}{comparison.note[1:]}.")
    signature = _signature(list(main[0].values()), mean=bool(standing.datasets))
    standing = replace(standing, signature=signature, rows=rows, notes=notes, comparison=comparison)
    if standing.datasets:
        return Detailed(standing, parts=main)
    return Detailed(standing, [one for own in main for one in own.values()])


def _other_metrics(parts: list[dict[str, Scores]], main: str) -> dict[str, float]:
    """Only those that every dataset has."""
    return {
        metric: fmean(one[metric].value for one in parts)
        for metric in parts[0]
        if metric != main and all(metric in one for one in parts)
    }


def _facts(parts: list[Scores]) -> dict[str, str | int | float]:
    """A number belongs to one dataset, so a mean keeps only the words that hold for all."""
    return {
        name: fact
        for name, fact in parts[0].counts.facts.items()
        if len(parts) == 1 or isinstance(fact, str)
        if all(one.counts.facts.get(name) == fact for one in parts[1:])
    }


def _signature(parts: list[Scores], *, mean: bool) -> str:
    first = parts[0]
    if not mean:
        return first.signature
    languages = "+".join(sorted({one.language for one in parts}))
    signature = first.signature.replace(f"|lang:{first.language}|", f"|lang:{languages}|")
    return f"{signature}|mean-of:{len(parts)}"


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
