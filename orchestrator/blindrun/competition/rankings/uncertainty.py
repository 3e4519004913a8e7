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
from blindscore.comparison import why_untestable
from blindscore.counts import Scores
from blindscore.metrics import MACRO_F1
from blindscore.task import AnyTask


def with_statistics(
    comp: Competition, standing: Standing, runs: list[dict[Dataset, Run]], *, with_facts: bool
) -> Detailed:
    task = comp.config.task(standing.task)
    scores = [
        {dataset.name: stored_scores(comp.db, run.score_id) for dataset, run in own.items()}
        for own in runs
    ]
    main = [{name: one[standing.metric] for name, one in own.items()} for own in scores]
    rows = [
        replace(
            row,
            other_metrics=_other_metrics(task, list(every.values()), standing.metric),
            facts=_facts(list(own.values())) if with_facts else {},
            marks=(*row.marks, *stray_label_marks(own.values())),
        )
        for row, every, own in zip(standing.rows, scores, main, strict=True)
    ]
    mixtures = (mixture_notes([own[name] for own in main]) for name in main[0])
    bounds = _bounds([one for own in scores for one in own.values()])
    lowest, highest = bounds.pop(standing.metric)
    standing = replace(
        standing,
        figure=next(iter(main[0].values())).counts.name,
        lowest=lowest,
        highest=highest,
        other_fractions=tuple(name for name in bounds if bounds[name] == (0, 1)),
        signature=_signature(list(main[0].values()), mean=bool(standing.datasets)),
        rows=rows,
        notes=[*standing.notes, *dict.fromkeys(note for own in mixtures for note in own)],
    )
    standing = _with_tests(comp, task, standing, main, runs)
    if standing.datasets:
        return Detailed(standing, parts=main)
    return Detailed(standing, [one for own in main for one in own.values()])


def _with_tests(
    comp: Competition,
    task: AnyTask,
    standing: Standing,
    main: list[dict[str, Scores]],
    runs: list[dict[Dataset, Run]],
) -> Standing:
    metric = task.open_metrics.get(standing.metric)
    by_dataset = [[own[name].counts for own in main] for name in main[0]]
    if reason := why_untestable(by_dataset, metric, task.unit):
        return replace(standing, notes=[*standing.notes, _sentence(reason)])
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
    comparison = compare_rows(comp, task.unit, counts, sorted(few), metric)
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
        )
        for at, (leaders, above) in enumerate(rivals)
    ]
    notes = list(standing.notes)
    if not comparison.every_pair:
        notes.append(
            f"This board has more than {EVERY_PAIR_UP_TO} systems, so each is tested only against "
            "the leader and the ranked system above it. Holm's correction covers those "
            f"{len(comparison.pairs):,} pairs, and so is less strict than over every pair."
        )
    if comparison.note:
        notes.append(_sentence(comparison.note))
    return replace(standing, rows=rows, notes=notes, comparison=comparison)


def _sentence(clause: str) -> str:
    return f"{clause[0].upper()}{clause[1:]}."


def _other_metrics(task: AnyTask, parts: list[dict[str, Scores]], main: str) -> dict[str, float]:
    """The task's other metrics, then further figures. Only those that every dataset has."""
    found = []
    for part in parts:
        values = {metric: scores.value for metric, scores in part.items()}
        for scores in (part[main], *part.values()):
            for name, figure in task.figures(scores.counts).items():
                values.setdefault(name, figure)
        found.append(values)
    return {
        name: fmean(values[name] for values in found)
        for name in found[0]
        if name != main and all(name in values for values in found)
    }


def _bounds(every: list[dict[str, Scores]]) -> dict[str, tuple[float | None, float | None]]:
    """By metric, those on which all scores agree. Of the further figures, only macro-F1 has any."""
    found: dict[str, set[tuple[float | None, float | None]]] = defaultdict(set)
    for by_metric in every:
        for metric, scores in by_metric.items():
            found[metric].add(scores.counts.bounds)
            if scores.counts.formula == "accuracy" and scores.counts.labels:
                found[MACRO_F1].add((0, 1))
    return {metric: own.pop() if len(own) == 1 else (None, None) for metric, own in found.items()}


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
