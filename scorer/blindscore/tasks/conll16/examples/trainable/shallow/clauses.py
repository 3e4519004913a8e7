"""Where an argument can start or end, and which punctuation it takes with it."""

from __future__ import annotations

from collections.abc import Iterator

from .classifier import Classifier, answer
from .documents import Document

MOST_CUTS = 7
"""Within one sentence."""


class Clauses:
    def __init__(self, documents: list[Document]) -> None:
        self.classifier = Classifier((e for d in documents for e in _cut_examples(d)), c=0.1)

    def split(self, document: Document) -> list[list[list[int]]]:
        """For each sentence, its clauses, without punctuation. It cuts too often, on purpose."""
        places = list(_places(document))
        chances = self.classifier.chances([cut_features(document, *place) for place in places])
        chance = {index: p for (_, index), p in zip(places, chances) if p > 0.06}
        sentences = []
        for sentence in document.sentences:
            cuts = sorted((i for i in sentence if i in chance), key=lambda i: -chance[i])[
                :MOST_CUTS
            ]
            clauses: list[list[int]] = []
            for index in document.solid(sentence):
                if index in cuts or not clauses:
                    clauses.append([])
                clauses[-1].append(index)
            sentences.append(clauses)
        return sentences


def _places(document: Document) -> Iterator[tuple[int, int]]:
    for sentence in document.sentences:
        solid = document.solid(sentence)
        yield from zip(solid, solid[1:])


def _cut_examples(document: Document) -> Iterator[tuple[list[str], str]]:
    starts, ends = set(), set()
    for relation in document.relations:
        for argument in (relation.arg1, relation.arg2):
            span = document.solid(argument)
            starts.update(span[:1])
            ends.update(span[-1:])
        # The edge is before a connective that leads its argument.
        starts.difference_update(i + 1 for i in relation.connective)
    for left, right in _places(document):
        yield cut_features(document, left, right), answer(left in ends or right in starts)


def cut_features(document: Document, left: int, right: int) -> list[str]:
    before, after = document[left], document[right]
    between = document.text(range(left + 1, right))
    # The highest word of the dependency subtree that starts on the right.
    top = right
    for _ in range(4):
        if document[top].head > top:
            top = document[top].head
    role = f"{document[top].role} {document[top].tag}"
    return [
        f"between {between}",
        f"left {before.word}",
        f"right {after.word}",
        f"left tag {before.tag} {between}",
        f"right tag {after.tag} {after.role} {between}",
        f"right tags {after.tag} {document[right + 1].tag}",
        f"opens {after.opens}",
        f"opens with {after.opens} {after.word}",
        f"closes {before.closes}",
        f"closes with {before.closes} {between}",
        f"phrases {before.closes} {after.opens}",
        f"top {role} {between}",
        f"top with {role} {after.word}",
        f"top under {role} {after.role} {document[document[top].head].tag[:2]}",
    ]


class Punctuation:
    def __init__(self, documents: list[Document]) -> None:
        self.classifier = Classifier(self._examples(documents), c=1.0)

    def _examples(self, documents: list[Document]) -> Iterator[tuple[list[str], str]]:
        for document in documents:
            for relation in document.relations:
                for gold in (relation.arg1, relation.arg2):
                    if solid := document.solid(gold):
                        for index, features in _marks(document, solid, relation.connective):
                            yield features, answer(index in gold)

    def restore(self, document: Document, solid: list[int], connective: list[int]) -> list[int]:
        marks = dict(_marks(document, solid, connective))
        chances = self.classifier.chances(list(marks.values()))
        return sorted(solid + [index for index, p in zip(marks, chances) if p > 0.5])


def _marks(
    document: Document, solid: list[int], connective: list[int]
) -> Iterator[tuple[int, list[str]]]:
    """Each punctuation mark in or beside an argument, with its features."""
    inside = set(solid)

    def neighbour(index: int, step: int) -> str:
        sentence = document[index].sentence
        while document[index].is_punctuation and document[index].sentence == sentence:
            index += step
        if document[index].sentence != sentence:
            return "end"
        return "in" if index in inside else "connective" if index in connective else "out"

    for index in range(document.sentence_at(solid[0]).start, document.sentence_at(solid[-1]).stop):
        if document[index].is_punctuation:
            sides = neighbour(index, -1), neighbour(index, 1)
            if "in" in sides or "connective" in sides:
                place = f"{sides} {index > solid[0]} {index < solid[-1]}"
                mark = f"{place} {document[index].tag} {document[index].word}"
                before, after = document[index - 1].tag, document[index + 1].tag
                yield index, [place, mark, f"{mark} after {before}", f"{mark} before {after}"]
