"""Finds explicit connectives: the training set's phrases, where they are used as connectives."""

from __future__ import annotations

from collections.abc import Iterator

from .classifier import Classifier, answer
from .documents import Document


class Connectives:
    def __init__(self, documents: list[Document]) -> None:
        # By first word. A connective has several parts if it has gaps, like "if ... then".
        self.known: dict[str, list[list[list[str]]]] = {}
        for document in documents:
            for span in (r.connective for r in document.relations if r.connective):
                parts: list[list[str]] = []
                for index in span:
                    if index - 1 not in span:
                        parts.append([])
                    parts[-1].append(document[index].word)
                if parts not in self.known.setdefault(parts[0][0], []):
                    self.known[parts[0][0]].append(parts)
        self.classifier = Classifier(self._examples(documents), c=0.3)

    def _examples(self, documents: list[Document]) -> Iterator[tuple[list[str], str]]:
        for document in documents:
            gold = [relation.connective for relation in document.relations]
            for span in self._candidates(document):
                yield features(document, span), answer(span in gold)

    def _candidates(self, document: Document) -> Iterator[list[int]]:
        words = [token.word for token in document.tokens]
        for start, word in enumerate(words):
            stop = document.sentence_at(start).stop
            for parts in self.known.get(word, []):
                span: list[int] = []
                for part in parts:
                    places = range(span[-1] + 2, stop) if span else [start]
                    place = next((i for i in places if words[i : i + len(part)] == part), None)
                    if place is None:
                        break
                    span += range(place, place + len(part))
                else:
                    yield span

    def find(self, document: Document) -> Iterator[tuple[list[int], float]]:
        """Connectives that do not overlap, each with its probability."""
        spans = list(self._candidates(document))
        chances = self.classifier.chances([features(document, span) for span in spans])
        taken: set[int] = set()
        for span, chance in sorted(zip(spans, chances), key=lambda p: -p[1] * len(p[0])):
            if chance > 0.3 and taken.isdisjoint(span):
                taken.update(span)
                yield span, chance


def features(document: Document, span: list[int]) -> list[str]:
    first, last = document[span[0]], document[span[-1]]
    before, after = document[span[0] - 1], document[span[-1] + 1]
    root = document[document.roots(span)[0]]
    head = document[root.head]
    facts = [
        "",
        f"before {before.word}",
        f"after {after.word}",
        f"tag before {before.tag}",
        f"tag after {after.tag}",
        f"tags after {after.tag} {document[span[-1] + 2].tag}",
        f"tags {first.tag} {last.tag} {len(span)}",
        f"initial {before.sentence != first.sentence}",
        f"opens {first.opens}",
        f"next opens {after.opens}",
        f"role {root.role}",
        f"head tag {root.role} {head.tag}",
        f"head role {root.role} {head.role}",
        f"head {head.word}",
        f"path {head.tag[:2]} {head.role} {document[head.head].tag[:2]}",
    ]
    name = document.text(span)
    return facts + [f"{name}|{fact}" for fact in facts]
