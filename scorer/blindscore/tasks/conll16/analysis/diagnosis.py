"""What went wrong with each relation, and what each kind of error costs.

The `rules` alignment decides what is correct. What it leaves over is paired here by likeness, only
to explain it, so no choice made here can change a score.
"""

from collections import defaultdict
from collections.abc import Iterator, Sequence

from msgspec import Struct

from blindscore.counts import Formula, Tally, value_of
from blindscore.tasks.conll16.metrics.connective_heads import connective_matches
from blindscore.tasks.conll16.metrics.rules import Alignment, align
from blindscore.tasks.conll16.relations import Gold, Predictions, Relation, in_canonical_order
from blindscore.tasks.conll16.senses import INVENTORY
from blindscore.tasks.error_page.data import Cost

ERROR_KINDS = ("missed", "spurious", "arg1", "arg2", "swapped", "connective", "sense")
NONE = "none"

# The least mean token F1 of the two arguments at which a prediction is an attempt at a relation.
_LIKENESS = 0.3


class Case(Struct, frozen=True):
    """A gold relation, a prediction, or one of each.

    `kinds` holds errors, or just "correct" or "unscored". `cells` are the (gold, predicted) cells
    of the confusion matrix that the case counts in.
    """

    gold: Relation | None
    predicted: Relation | None
    kinds: tuple[str, ...]
    cells: tuple[tuple[str, str], ...] = ()


def diagnose_parsing(gold: Gold, predictions: Predictions) -> dict[str, list[Case]]:
    cases = {}
    for doc in sorted(gold.documents.keys() | predictions.documents.keys()):
        golds, predicted = gold.documents.get(doc, []), predictions.documents.get(doc, [])
        alignment = align(golds, predicted, gold.language)
        cases[doc] = list(_explained(alignment, INVENTORY[gold.language]))
    return cases


def diagnose_senses(gold: Gold, predictions: Predictions) -> dict[str, list[Case]]:
    answers = {answer.id: answer for found in predictions.documents.values() for answer in found}
    inventory = INVENTORY[gold.language]

    def case_of(relation: Relation) -> Case:
        answer = answers[relation.id]
        if relation.senses[0] not in inventory:
            return Case(relation, answer, ("unscored",))
        if answer.senses[0] in inventory.intersection(relation.senses):
            return _correct(relation, answer)
        return Case(relation, answer, ("sense",), ((relation.senses[0], answer.senses[0]),))

    return {name: list(map(case_of, relations)) for name, relations in gold.documents.items()}


def tally_of(cases: Sequence[Case]) -> Tally:
    scored = [case for case in cases if case.kinds != ("unscored",)]
    return Tally(
        correct=sum(case.kinds == ("correct",) for case in scored),
        predicted=sum(case.predicted is not None for case in scored),
        gold=sum(case.gold is not None for case in scored),
    )


def costs_of(cases: Sequence[Case], kinds: Sequence[str], formula: Formula) -> list[Cost]:
    """The dearest first."""
    now = tally_of(cases)

    def gain(mended: list[Case]) -> float:
        # A missed relation is added, a spurious one removed, and any other made right.
        added = sum(case.predicted is None for case in mended)
        removed = sum(case.gold is None for case in mended)
        then = Tally(now.correct + len(mended) - removed, now.predicted + added - removed, now.gold)
        return value_of(then, formula) - value_of(now, formula)

    costs = []
    for kind in kinds:
        having = [case for case in cases if kind in case.kinds]
        alone = [case for case in having if len(case.kinds) == 1]
        costs.append(Cost(kind, len(having), gain(alone), gain(having)))
    return sorted(costs, key=lambda cost: (-cost.gain, -cost.most))


def _correct(gold: Relation, predicted: Relation) -> Case:
    return Case(gold, predicted, ("correct",), ((predicted.senses[0], predicted.senses[0]),))


def _explained(alignment: Alignment, inventory: frozenset[str]) -> Iterator[Case]:
    for gold, predicted in alignment.correct:
        yield _correct(gold, predicted)
    for gold, predicted in alignment.set_aside:
        yield Case(gold, predicted, ("unscored",))
    for gold in alignment.unscorable:
        yield Case(gold, None, ("unscored",))
    for gold, predicted in alignment.leftovers:
        senses = (gold.senses[0], predicted.senses[0])
        cells = (senses,) if senses[0] != senses[1] else _against_none(gold, predicted)
        yield Case(gold, predicted, _faults(gold, predicted, inventory, swapped=False), cells)
    yield from _paired_by_likeness(alignment, inventory)


def _against_none(gold: Relation, predicted: Relation) -> tuple[tuple[str, str], ...]:
    return ((gold.senses[0], NONE), (NONE, predicted.senses[0]))


def _faults(
    gold: Relation, predicted: Relation, inventory: frozenset[str], *, swapped: bool
) -> tuple[str, ...]:
    arg1, arg2 = (predicted.arg2, predicted.arg1) if swapped else (predicted.arg1, predicted.arg2)
    faults = {
        "swapped": swapped,
        "arg1": gold.arg1 != arg1,
        "arg2": gold.arg2 != arg2,
        "connective": gold.explicit != predicted.explicit
        or (gold.explicit and not connective_matches(gold, predicted)),
        "sense": predicted.senses[0] not in inventory.intersection(gold.senses),
    }
    return tuple(kind for kind, found in faults.items() if found)


def _paired_by_likeness(alignment: Alignment, inventory: frozenset[str]) -> Iterator[Case]:
    """The most alike pair first, each relation once."""
    missed, spurious = map(in_canonical_order, (alignment.missed, alignment.spurious))
    golds, predictions = dict(enumerate(missed)), dict(enumerate(spurious))
    for _, g, p, swapped in sorted(_candidates(missed, spurious)):
        if g in golds and p in predictions:
            gold, predicted = golds.pop(g), predictions.pop(p)
            faults = _faults(gold, predicted, inventory, swapped=swapped)
            yield Case(gold, predicted, faults, _against_none(gold, predicted))
    for gold in golds.values():
        yield Case(gold, None, ("missed",), ((gold.senses[0], NONE),))
    for predicted in predictions.values():
        yield Case(None, predicted, ("spurious",), ((NONE, predicted.senses[0]),))


def _candidates(
    missed: Sequence[Relation], spurious: Sequence[Relation]
) -> Iterator[tuple[float, int, int, bool]]:
    """Pairs that share a connective, or words of both arguments, after their negated likeness."""
    spans = [(set(predicted.arg1), set(predicted.arg2)) for predicted in spurious]
    at_token: defaultdict[int, list[int]] = defaultdict(list)
    for p, predicted in enumerate(spurious):
        for token in {*predicted.arg1, *predicted.arg2, *predicted.connective}:
            at_token[token].append(p)
    for g, gold in enumerate(missed):
        arg1, arg2 = set(gold.arg1), set(gold.arg2)
        for p in {p for token in (*arg1, *arg2, *gold.connective) for p in at_token[token]}:
            predicted, (first, second) = spurious[p], spans[p]
            straight = (_token_f1(arg1, first), _token_f1(arg2, second))
            crossed = (_token_f1(arg1, second), _token_f1(arg2, first))
            swapped = all(crossed) and sum(crossed) > sum(straight)
            overlaps = crossed if swapped else straight
            likeness = sum(overlaps) / 2
            if gold.explicit and predicted.explicit and connective_matches(gold, predicted):
                yield -1 - likeness, g, p, swapped
            elif all(overlaps) and likeness >= _LIKENESS:
                yield -likeness, g, p, swapped


def _token_f1(gold: set[int], predicted: set[int]) -> float:
    return 2 * len(gold & predicted) / (len(gold) + len(predicted)) if gold or predicted else 1.0
