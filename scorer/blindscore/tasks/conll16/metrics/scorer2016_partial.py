"""Partial match under `scorer2016`, with the alignment solved as an assignment problem."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray
from scipy.optimize import linear_sum_assignment

from blindscore.counts import Counts
from blindscore.tasks.conll16.metrics.tallies import Tallies, paired_documents, unknown_labels
from blindscore.tasks.conll16.metrics.token_overlap import shared_tokens, sizes_of
from blindscore.tasks.conll16.relations import Gold, Predictions, Relation, Span, in_canonical_order
from blindscore.tasks.conll16.senses import INVENTORY, SENSES

Weights = NDArray[np.float64]

# Bonuses that settle ties: above the rounding noise of a sum of weights, and below the
# differences that token counts make to one.
_FIRST_CHOICE = 2.0**-33
_SECOND_CHOICE = 2.0**-43
_FARTHEST_TOKEN = 2**62


def count(gold: Gold, predictions: Predictions, cutoff: float) -> Counts:
    tallies = Tallies(gold.language, ("parser", "arg1", "arg2", "args"))
    for unit, golds, predicted in paired_documents(gold, predictions):
        golds, predicted = in_canonical_order(golds), in_canonical_order(predicted)
        _count_document(tallies, golds, predicted, gold.language, cutoff)
        tallies.close_unit(unit)
    return tallies.counts(
        "f1-2016", {"hedged_lines": predictions.hedged, **unknown_labels(gold, predictions)}
    )


def _count_document(
    tallies: Tallies, gold: list[Relation], predicted: list[Relation], language: str, cutoff: float
) -> None:
    first, touch1 = _token_f1(*([(r.arg1, r.written1) for r in side] for side in (gold, predicted)))
    second, touch2 = _token_f1(*([(r.arg2, r.written2) for r in s] for s in (gold, predicted)))
    numbers = {sense: number for number, sense in enumerate(SENSES[language])}
    same_sense = np.equal.outer(
        [numbers.get(r.senses[0], -1) for r in gold],
        [numbers.get(r.senses[0], -2) for r in predicted],
    )
    both_reach = (first >= cutoff) & (second >= cutoff)
    whole = (first + second) / 2
    allowed = touch1 & touch2 & (whole >= cutoff)
    whole[same_sense] += _FIRST_CHOICE
    whole[both_reach] += _SECOND_CHOICE
    whole *= allowed
    for weights, touch in ((first, touch1), (second, touch2)):
        allowed = touch & (weights >= cutoff)
        weights += _FIRST_CHOICE
        weights *= allowed

    for scope, kinds in (("all", (True, False)), ("explicit", (True,)), ("non_explicit", (False,))):
        rows = np.flatnonzero([relation.explicit in kinds for relation in gold])
        columns = np.flatnonzero([relation.explicit in kinds for relation in predicted])
        for component, weights in (("arg1", first), ("arg2", second)):
            tallies.add(
                scope, component, len(_align(weights, rows, columns)), len(columns), len(rows)
            )
        pairs = _align(whole, rows, columns)
        correct = sum(bool(both_reach[pair]) for pair in pairs.items())
        dropped = len(pairs) - correct
        tallies.add(scope, "args", correct, len(columns) - dropped, len(rows) - dropped)

        scored = set()
        for i in rows.tolist():
            sense, j = gold[i].senses[0], pairs.get(i)
            right = j is not None and bool(same_sense[i, j])
            if sense in INVENTORY[language]:
                tallies.add_sense(scope, sense, right, right, 1)
            if right or sense not in INVENTORY[language]:
                scored.add(j)
        for j in set(columns.tolist()) - scored:
            tallies.add_sense(scope, predicted[j].senses[0], 0, 1, 0)


def _token_f1(
    gold: Sequence[tuple[Span, Span]], predicted: Sequence[tuple[Span, Span]]
) -> tuple[Weights, NDArray[np.bool_]]:
    """Each pair's token F1 and whether it touches, from each span as a set and as written."""
    wanted, given = [span for span, _ in gold], [span for span, _ in predicted]
    shared = shared_tokens(wanted, given)
    precision = shared / np.maximum(sizes_of(given), 1)
    recall = shared / np.maximum(sizes_of(wanted), 1)[:, None]
    f1 = 2 * (precision * recall)
    precision += recall
    np.divide(f1, precision, out=f1, where=shared > 0)
    gold_first, gold_last = (_ends(gold, end)[:, None] for end in (0, -1))
    first, last = (_ends(predicted, end) for end in (0, -1))
    touch = (gold_first <= first) & (first < gold_last) | (first <= gold_first) & (
        gold_first < last
    )
    return f1, touch & (shared > 0)


def _ends(spans: Sequence[tuple[Span, Span]], end: int) -> NDArray[np.int64]:
    tokens = (written[end] if written else 0 for _, written in spans)
    return np.array([max(-1, min(token, _FARTHEST_TOKEN)) for token in tokens], np.int64)


def _align(weights: Weights, rows: NDArray[np.intp], columns: NDArray[np.intp]) -> dict[int, int]:
    """The heaviest one-to-one pairing of these rows and columns. Weight 0 forbids a pair."""
    part = weights[rows[:, None], columns]
    i, j = linear_sum_assignment(part, maximize=True)
    kept = part[i, j] > 0
    return dict(zip(rows[i[kept]].tolist(), columns[j[kept]].tolist(), strict=True))
