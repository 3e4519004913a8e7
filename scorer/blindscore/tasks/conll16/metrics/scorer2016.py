"""The metric `scorer2016`: the published scorer's exact match, faults included."""

from collections.abc import Iterator

from blindscore.counts import Counts
from blindscore.tasks.conll16.metrics.connective_heads import ConnectiveIndex, head_in_2016
from blindscore.tasks.conll16.metrics.tallies import Tallies, paired_documents, unknown_labels
from blindscore.tasks.conll16.relations import (
    SCOPES,
    Gold,
    Predictions,
    Relation,
    by_scope,
    scope_of,
)
from blindscore.tasks.conll16.senses import INVENTORY

Outcome = tuple[Relation | None, Relation | None, int, int]
"""A gold relation, a prediction, and what they add to `correct` and to `predicted`."""


def count(gold: Gold, predictions: Predictions) -> Counts:
    tallies = Tallies(gold.language)
    inventory, seen = INVENTORY[gold.language], senses_seen(gold)
    for unit, all_golds, all_predicted in paired_documents(gold, predictions):
        tallies.add_equal_arguments(all_golds, all_predicted, "written1", "written2")
        scopes = by_scope(all_predicted)
        for scope, golds in by_scope(all_golds).items():
            predicted = scopes[scope]
            _count_connectives(tallies, scope, golds, predicted)
            for outcome in parser_outcomes(golds, predicted, seen[scope], inventory):
                _count_outcome(tallies, scope, outcome)
        tallies.close_unit(unit)
    return tallies.counts(
        "f1-2016", {"hedged_lines": predictions.hedged, **unknown_labels(gold, predictions)}
    )


def senses_seen(gold: Gold) -> dict[str, set[str]]:
    """By scope, the first senses of the scorable gold: the only ones that this metric knows."""
    seen: dict[str, set[str]] = {scope: set() for scope in SCOPES}
    for relations in gold.documents.values():
        for relation in relations:
            seen[scope_of(relation)].add(relation.senses[0])
    seen["all"] = seen["explicit"] | seen["non_explicit"]
    return {scope: senses & INVENTORY[gold.language] for scope, senses in seen.items()}


def parser_outcomes(
    gold: list[Relation], predicted: list[Relation], seen: set[str], inventory: frozenset[str]
) -> Iterator[Outcome]:
    """One outcome for each scorable gold relation and each prediction with no gold arguments."""
    keys = [(r.written1, r.written2) for r in predicted]
    last = dict(zip(keys, predicted, strict=True))
    linked = set()
    for relation in gold:
        key = (relation.written1, relation.written2)
        linked.add(key)
        if relation.senses[0] not in inventory:
            continue
        if (answer := last.get(key)) is None:
            yield relation, None, 0, 0
        elif (sense := answer.senses[0]) in relation.senses and sense in inventory:
            yield relation, answer, 1, 1
        else:
            yield relation, answer, 0, sense in seen
    for key, answer in zip(keys, predicted, strict=True):
        if key not in linked:
            # The famous fault. A sense outside the inventory, read leniently, stays wrong.
            unseen = answer.senses[0] not in seen and answer.senses[0] in inventory
            yield None, answer, unseen, not unseen


def _count_outcome(tallies: Tallies, scope: str, outcome: Outcome) -> None:
    gold, answer, correct, predicted = outcome
    if answer and predicted:
        tallies.add_sense(scope, answer.senses[0], correct, 1, correct)
    elif correct:
        tallies.add(scope, "parser", 1, 0, 0)
    if gold and not correct:
        tallies.add_sense(scope, gold.senses[0], 0, 0, 1)


def _count_connectives(
    tallies: Tallies, scope: str, gold: list[Relation], predicted: list[Relation]
) -> None:
    gold = [relation for relation in gold if relation.explicit]
    # Reversed, so that the first unused line is the last of its list, and cheap to remove.
    predicted = [relation for relation in reversed(predicted) if relation.explicit]
    index = ConnectiveIndex(predicted)
    correct = 0
    for relation in gold:
        if unused := list(filter(None, index.matching(relation, head_in_2016(relation)))):
            max(unused, key=lambda positions: positions[-1]).pop()
            correct += 1
    tallies.add(scope, "connective", correct, len(predicted), len(gold))
