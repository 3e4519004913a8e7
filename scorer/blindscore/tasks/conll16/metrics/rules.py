"""The metric `rules`: the task's definition, with one-to-one maximum matching."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from functools import cache

from msgspec import Struct

from blindscore.counts import Counts, Tally
from blindscore.tasks.conll16.metrics.connective_heads import (
    ConnectiveIndex,
    connective_matches,
    head_of,
)
from blindscore.tasks.conll16.metrics.matching import mask_of, maximum_matching
from blindscore.tasks.conll16.metrics.tallies import Tallies, paired_documents, unknown_labels
from blindscore.tasks.conll16.relations import (
    Gold,
    Predictions,
    Relation,
    in_canonical_order,
    scope_of,
)
from blindscore.tasks.conll16.senses import INVENTORY

Pair = tuple[Relation, Relation]
"""Gold, then predicted."""


class Alignment(Struct, frozen=True):
    """Where `parser` puts each relation of a document. Every relation is in exactly one list."""

    correct: list[Pair] = []
    set_aside: list[Pair] = []
    """Gold that is not scorable, and the prediction that it excuses."""
    leftovers: list[Pair] = []
    """Equal arguments and explicitness, but the wrong sense or connective."""
    missed: list[Relation] = []
    spurious: list[Relation] = []
    unscorable: list[Relation] = []


def count(gold: Gold, predictions: Predictions, cutoff: float | None) -> Counts:
    tallies = Tallies(gold.language)
    for unit, golds, predicted in paired_documents(gold, predictions):
        if cutoff is None:
            alignment = align(golds, predicted, gold.language)
            tallies.add_equal_arguments(golds, predicted, "arg1", "arg2")
        else:
            alignment = _count_near_arguments(tallies, golds, predicted, gold.language, cutoff)
        _count_connectives(tallies, golds, predicted)
        _count_alignment(tallies, alignment)
        tallies.close_unit(unit)
    return tallies.counts(
        "f1", {"hedged_lines": predictions.hedged, **unknown_labels(gold, predictions)}
    )


def accuracy(gold: Gold, predictions: Predictions) -> Counts:
    """The supplementary task, whose predictions carry the gold's IDs."""
    inventory = INVENTORY[gold.language]
    answers = {r.id: r.senses[0] for group in predictions.documents.values() for r in group}
    tallies = Tallies(gold.language, ["accuracy"])
    for doc in sorted(gold.documents):
        for relation in gold.documents[doc]:
            if relation.senses[0] not in inventory:
                continue
            sense = answers[relation.id]
            right = sense in inventory and sense in relation.senses
            for scope in ("all", scope_of(relation)):
                tallies.add_sense(scope, sense, right, 1, 0)
                tallies.add_sense(scope, sense if right else relation.senses[0], 0, 0, 1)
        tallies.close_unit(doc)
    return tallies.counts("accuracy", {**unknown_labels(gold, predictions)})


def align(gold: list[Relation], predicted: list[Relation], language: str) -> Alignment:
    """One document's exact alignment."""
    inventory = INVENTORY[language]
    alignment = Alignment()
    groups: dict[object, tuple[list[Relation], list[Relation]]] = {}
    for relation in gold:
        key = (relation.arg1, relation.arg2, relation.explicit)
        groups.setdefault(key, ([], []))[0].append(relation)
    for relation in predicted:
        group = groups.get((relation.arg1, relation.arg2, relation.explicit))
        (group[1] if group else alignment.spurious).append(relation)
    for golds, rivals in groups.values():
        first = golds[0]
        if len(golds) > 1 or len(rivals) > 1:
            golds, rivals = _scorable_first(golds, inventory), in_canonical_order(rivals)
            _match(alignment, golds, rivals, [(1 << len(rivals)) - 1] * len(golds), inventory)
        elif first.senses[0] not in inventory:
            if rivals:
                alignment.set_aside.append((first, rivals[0]))
            else:
                alignment.unscorable.append(first)
        elif not rivals:
            alignment.missed.append(first)
        elif _agree(first, rivals[0], inventory):
            alignment.correct.append((first, rivals[0]))
        else:
            alignment.leftovers.append((first, rivals[0]))
    return alignment


def _agree(gold: Relation, predicted: Relation, inventory: frozenset[str]) -> bool:
    sense = predicted.senses[0]
    return (
        sense in gold.senses
        and sense in inventory
        and (not gold.explicit or connective_matches(gold, predicted))
    )


def _scorable_first(gold: list[Relation], inventory: frozenset[str]) -> list[Relation]:
    return sorted(in_canonical_order(gold), key=lambda r: r.senses[0] not in inventory)


def _match(
    alignment: Alignment,
    gold: list[Relation],
    predicted: list[Relation],
    near: Sequence[int],
    inventory: frozenset[str],
) -> None:
    """Add to `alignment`. `near` has, for each gold relation, the predictions whose arguments fit.

    Scorable gold must come first: then setting a prediction aside never costs a correct pair.
    """
    explicit = mask_of([j for j, relation in enumerate(predicted) if relation.explicit])
    alike = [m & (explicit if g.explicit else ~explicit) for g, m in zip(gold, near, strict=True)]
    connectives = _connective_masks(gold, predicted)

    @cache
    def with_sense(senses: tuple[str, ...]) -> int:
        right = inventory.intersection(senses)
        return mask_of([j for j, relation in enumerate(predicted) if relation.senses[0] in right])

    scorable = [relation.senses[0] in inventory for relation in gold]
    pairs = maximum_matching(
        [
            alike[i] & with_sense(g.senses) & connectives[i] if scorable[i] else alike[i]
            for i, g in enumerate(gold)
        ]
    )
    free = ~mask_of(list(pairs.values()))
    leftovers = maximum_matching(
        [mask & free if scorable[i] and i not in pairs else 0 for i, mask in enumerate(alike)]
    )
    for i, relation in enumerate(gold):
        if i in pairs:
            kept = alignment.correct if scorable[i] else alignment.set_aside
            kept.append((relation, predicted[pairs[i]]))
        elif i in leftovers:
            alignment.leftovers.append((relation, predicted[leftovers[i]]))
        else:
            (alignment.missed if scorable[i] else alignment.unscorable).append(relation)
    used = {*pairs.values(), *leftovers.values()}
    alignment.spurious.extend(r for j, r in enumerate(predicted) if j not in used)


def _connective_masks(gold: list[Relation], predicted: list[Relation]) -> list[int]:
    """For each gold relation, the predictions that the head rule allows."""
    index = ConnectiveIndex(predicted)
    masks: dict[tuple[tuple[int, ...], str], int] = {}
    for g in gold:
        if g.explicit and (g.connective, g.connective_text) not in masks:
            masks[g.connective, g.connective_text] = sum(
                map(mask_of, index.matching(g, head_of(g)))
            )
    return [masks[g.connective, g.connective_text] if g.explicit else -1 for g in gold]


def _count_alignment(tallies: Tallies, alignment: Alignment) -> None:
    leftovers = alignment.leftovers
    tallies.add_each([predicted for _, predicted in alignment.correct], Tally(1, 1, 1))
    tallies.add_each(alignment.spurious + [predicted for _, predicted in leftovers], Tally(0, 1, 0))
    tallies.add_each(alignment.missed + [gold for gold, _ in leftovers], Tally(0, 0, 1))


def _count_connectives(tallies: Tallies, gold: list[Relation], predicted: list[Relation]) -> None:
    gold = [relation for relation in gold if relation.explicit]
    predicted = [relation for relation in predicted if relation.explicit]
    # Only gold connectives that share a token can compete, which keeps each matching small.
    claims = Counter([token for relation in gold for token in relation.connective])
    shared = {token for token, count in claims.items() if count > 1}
    by_token: dict[int | None, list[Relation]] = defaultdict(list)
    for relation in predicted:
        by_token[relation.connective[0] if relation.connective else None].append(relation)
    exact = {relation.connective for relation in predicted}
    correct, contested = 0, []
    for relation in gold:
        tokens = relation.connective
        if not tokens or not shared.isdisjoint(tokens):
            contested.append(relation)
        elif tokens in exact:
            correct += 1
        else:
            correct += any(connective_matches(relation, p) for t in tokens for p in by_token[t])
    if contested:
        firsts = {None, *(token for relation in contested for token in relation.connective)}
        rivals = [relation for token in firsts for relation in by_token[token]]
        correct += len(maximum_matching(_connective_masks(contested, rivals)))
    for scope in ("all", "explicit"):
        tallies.add(scope, "connective", correct, len(predicted), len(gold))


def _count_near_arguments(
    tallies: Tallies, gold: list[Relation], predicted: list[Relation], language: str, cutoff: float
) -> Alignment:
    """Count the arguments under partial match, and return the alignment for `parser`."""
    from blindscore.tasks.conll16.metrics.token_overlap import reaching_cutoff

    gold, predicted = _scorable_first(gold, INVENTORY[language]), in_canonical_order(predicted)
    near1 = reaching_cutoff([r.arg1 for r in gold], [r.arg1 for r in predicted], cutoff)
    near2 = reaching_cutoff([r.arg2 for r in gold], [r.arg2 for r in predicted], cutoff)
    both = [first & second for first, second in zip(near1, near2, strict=True)]
    for scope, kinds in (("all", (True, False)), ("explicit", (True,)), ("non_explicit", (False,))):
        rows = [i for i, relation in enumerate(gold) if relation.explicit in kinds]
        columns = mask_of([j for j, relation in enumerate(predicted) if relation.explicit in kinds])
        for component, near in (("arg1", near1), ("arg2", near2), ("args", both)):
            correct = len(maximum_matching([near[i] & columns for i in rows]))
            tallies.add(scope, component, correct, columns.bit_count(), len(rows))
    alignment = Alignment()
    _match(alignment, gold, predicted, both, INVENTORY[language])
    return alignment
