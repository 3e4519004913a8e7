"""The whole parser: connectives first, then the relations that have none."""

from __future__ import annotations

from collections.abc import Iterator
from statistics import median

from .arguments import Anchor, Arguments, example
from .classifier import Classifier, answer
from .clauses import Clauses, Punctuation, cut_features
from .connectives import Connectives
from .documents import Document, Relation
from .senses import Senses

LEAST_CHANCE = 0.15
"""A relation that is less likely to be wholly right costs more precision than it adds recall."""


class Parser:
    def __init__(self, documents: list[Document], senses: Senses) -> None:
        self.senses = senses
        self.connectives = Connectives(documents)
        self.clauses = Clauses(documents)
        self.punctuation = Punctuation(documents)
        split = [(document, self.clauses.split(document)) for document in documents]
        examples = [[e for r in d.relations if (e := example(d, c, r))] for d, c in split]
        self.arguments = Arguments([e for group in examples for e in group])
        linked = [{e.anchor.index for e in g if not e.anchor.connective} for g in examples]
        self.links = Classifier(
            (
                (features, answer(anchor.index in starts))
                for (document, clauses), starts in zip(split, linked)
                for anchor, features in _gaps(document, clauses, document.relations)
            ),
            c=0.1,
        )

    def parse(self, document: Document) -> list[Relation]:
        clauses = self.clauses.split(document)
        found = [
            self._relation(Anchor(document, clauses, span[0], span), chance)
            for span, chance in self.connectives.find(document)
        ]
        gaps = list(_gaps(document, clauses, [r for pair in found for r, _ in pair]))
        chances = self.links.chances([features for _, features in gaps])
        found += [self._relation(a, p) for (a, _), p in zip(gaps, chances) if p > LEAST_CHANCE]
        scored = [pair for pairs in found for pair in pairs]
        # A model that is unsure of everything still gives the better half.
        least = min(LEAST_CHANCE, median([chance for _, chance in scored] or [0]))
        return [relation for relation, chance in scored if chance >= least]

    def _relation(self, anchor: Anchor, chance: float) -> list[tuple[Relation, float]]:
        """The relation at an anchor, with its probability, or nothing."""
        document, connective = anchor.document, anchor.connective
        arg1, arg2, arguments_chance = self.arguments.choose(anchor)
        if not arguments_chance:
            return []
        arg1, arg2 = (self.punctuation.restore(document, a, connective) for a in (arg1, arg2))
        sense, sense_chance = self.senses.name(document, Relation(arg1, arg2, connective))
        return [
            (Relation(arg1, arg2, connective, [sense]), chance * arguments_chance * sense_chance)
        ]


def _gaps(
    document: Document, clauses: list[list[list[int]]], relations: list[Relation]
) -> Iterator[tuple[Anchor, list[str]]]:
    """The start of each clause but the first, where a non-explicit relation may be anchored."""
    explicit = [r for r in relations if r.connective and r.arg1 and r.arg2]
    marked = {i for r in explicit for i in r.connective}
    # The sentences that a connective already ties to an earlier one.
    tied = {
        document[r.arg2[0]].sentence
        for r in explicit
        if document[r.arg1[0]].sentence < document[r.arg2[0]].sentence
    }
    flat = [clause for sentence in clauses for clause in sentence]
    for previous, clause in zip(flat, flat[1:]):
        first, sentence = document[clause[0]], document.sentence_at(clause[0])
        opening = document[previous[-1]].sentence != first.sentence
        facts = [
            f"tied {first.sentence in tied}",
            f"marked {clause[0] in marked} {previous[-1] in marked} {marked.isdisjoint(clause)}",
            f"previous marked {previous[0] in marked}",
            *cut_features(document, previous[-1], clause[0]),
        ]
        if opening:
            earlier = document.sentence_at(previous[-1])
            facts += [
                f"paragraph {document[sentence.start].after_blank_line}",
                f"ends {document[earlier[-1]].tag} {document[sentence[-1]].tag}",
                f"earlier size {len(earlier).bit_length()}",
                f"size {len(sentence).bit_length()}",
            ]
        yield Anchor(document, clauses, clause[0], []), [f"{opening}|{fact}" for fact in facts]
