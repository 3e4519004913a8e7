"""Adding up what a metric finds in each document."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from operator import attrgetter

from blindscore.counts import Counts, Formula, Tally
from blindscore.tasks.conll16.metrics.matching import equal_pairs
from blindscore.tasks.conll16.relations import SCOPES, Gold, Predictions, Relation, by_scope
from blindscore.tasks.conll16.senses import INVENTORY, SENSES

COMPONENTS = ("parser", "connective", "arg1", "arg2", "args")

# Fixed names, because counts are stored and shown, and must hold no text from an output.
UNKNOWN_DOCUMENTS = "(unknown documents)"
UNKNOWN_SENSE = "(unknown sense)"

_KIND = attrgetter("explicit", "senses")


def paired_documents(
    gold: Gold, predictions: Predictions
) -> Iterator[tuple[str, list[Relation], list[Relation]]]:
    """Each unit's name, gold and predictions."""
    for doc in sorted(gold.documents):
        yield doc, gold.documents[doc], predictions.documents.get(doc, [])
    strays = [
        relation
        for doc, relations in predictions.documents.items()
        if doc not in gold.documents
        for relation in relations
    ]
    if strays:
        yield UNKNOWN_DOCUMENTS, [], strays


def unknown_labels(gold: Gold, predictions: Predictions) -> dict[str, int]:
    """The fact that a lenient reading let senses outside the inventory through, if it did."""
    known = INVENTORY[gold.language]
    count = sum(r.senses[0] not in known for lines in predictions.documents.values() for r in lines)
    return {"unknown_labels": count} if count else {}


class Tallies:
    """Running tallies by scope and component, by unit, and by sense."""

    def __init__(self, language: str, components: Sequence[str] = COMPONENTS) -> None:
        self._language = language
        self._components = components
        self._totals: dict[tuple[str, str], list[int]] = defaultdict(lambda: [0, 0, 0])
        self._senses: dict[tuple[str, str], list[int]] = defaultdict(lambda: [0, 0, 0])
        self._pending: dict[Tally, Counter[tuple[bool, tuple[str, ...]]]] = defaultdict(Counter)
        self._units: dict[str, Tally] = {}
        self._closed = [0, 0, 0]

    def add(self, scope: str, component: str, correct: int, predicted: int, gold: int) -> None:
        _increase(self._totals[scope, component], correct, predicted, gold)

    def add_sense(self, scope: str, sense: str, correct: int, predicted: int, gold: int) -> None:
        """Count towards the main component, under this sense."""
        self._add_label(scope, sense, correct, predicted, gold)
        self.add(scope, self._components[0], correct, predicted, gold)

    def add_each(self, relations: Sequence[Relation], tally: Tally) -> None:
        """`add_sense` for many relations, each in both its scopes and under its first sense."""
        self._pending[tally].update(map(_KIND, relations))
        size = len(relations)
        self.add("all", self._components[0], tally[0] * size, tally[1] * size, tally[2] * size)

    def add_equal_arguments(
        self, gold: list[Relation], predicted: list[Relation], first: str, second: str
    ) -> None:
        """`first` and `second` name the fields of a relation that are compared."""
        scopes = by_scope(predicted)
        for component, fields in (("arg1", [first]), ("arg2", [second]), ("args", [first, second])):
            spans = attrgetter(*fields)
            for scope, golds in by_scope(gold).items():
                correct = equal_pairs([*map(spans, golds)], map(spans, scopes[scope]))
                self.add(scope, component, correct, len(scopes[scope]), len(golds))

    def close_unit(self, name: str) -> None:
        """Give this name to what the main figure has gained since the last unit."""
        total = list(self._totals["all", self._components[0]])
        self._units[name] = Tally(*(a - b for a, b in zip(total, self._closed, strict=True)))
        self._closed = total

    def counts(self, formula: Formula, facts: dict[str, str | int | float]) -> Counts:
        while self._pending:
            tally, kinds = self._pending.popitem()
            for (explicit, senses), size in kinds.items():
                amounts = [amount * size for amount in tally]
                self._add_label("all", senses[0], *amounts)
                self.add_sense("explicit" if explicit else "non_explicit", senses[0], *amounts)
        labels = (*SENSES[self._language], UNKNOWN_SENSE)
        return Counts(
            formula=formula,
            main=self._components[0],
            totals={
                scope: {name: Tally(*self._totals[scope, name]) for name in self._components}
                for scope in SCOPES
            },
            units=self._units,
            labels={
                scope: {
                    label: Tally(*self._senses[scope, label])
                    for label in labels
                    if (scope, label) in self._senses
                }
                for scope in SCOPES
            },
            facts=facts,
        )

    def _add_label(self, scope: str, sense: str, correct: int, predicted: int, gold: int) -> None:
        label = sense if sense in INVENTORY[self._language] else UNKNOWN_SENSE
        _increase(self._senses[scope, label], correct, predicted, gold)


def _increase(tally: list[int], correct: int, predicted: int, gold: int) -> None:
    tally[0] += correct
    tally[1] += predicted
    tally[2] += gold
