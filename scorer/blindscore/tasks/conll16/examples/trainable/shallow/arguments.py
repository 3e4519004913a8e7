"""Chooses a relation's two arguments among runs of clauses, one after the other.

A relation hangs on an anchor: its connective or, if it has none, the start of its later argument.
The near argument is the one at the anchor, and the far argument is the other.
"""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass

from .classifier import YES, Classifier, answer
from .documents import Document, Relation

SENTENCES_BACK = 3


@dataclass(frozen=True)
class Anchor:
    document: Document
    clauses: list[list[list[int]]]
    index: int
    connective: list[int]


@dataclass(frozen=True)
class Example:
    anchor: Anchor
    near: list[int]
    far: list[int]
    near_is_arg1: bool


def example(document: Document, clauses: list[list[list[int]]], gold: Relation) -> Example | None:
    arg1, arg2 = (document.solid({*a} - {*gold.connective}) for a in (gold.arg1, gold.arg2))
    if not arg1 or not arg2:
        return None
    index = gold.connective[0] if gold.connective else max(arg1[0], arg2[0])
    following = [i for i in arg1 + arg2 if index <= i < document.sentence_at(index).stop]
    swapped = bool(following) and min(following) not in arg2
    near, far = (arg1, arg2) if swapped else (arg2, arg1)
    return Example(Anchor(document, clauses, index, gold.connective), near, far, swapped)


class Arguments:
    def __init__(self, examples: list[Example]) -> None:
        self.near = Classifier(
            (
                (_features(e.anchor, span), answer(span == e.near))
                for e in examples
                for span in _near_spans(e.anchor)
            ),
            c=0.1,
        )
        self.far = Classifier(
            (
                (_features(e.anchor, span, e.near), answer(span == e.far))
                for e in examples
                for span in _far_spans(e.anchor, e.near)
            ),
            c=0.1,
        )
        self.swap = Classifier(
            ((_order_features(e.anchor, e.near, e.far), answer(e.near_is_arg1)) for e in examples),
            c=0.3,
        )

    def choose(self, anchor: Anchor) -> tuple[list[int], list[int], float]:
        """Arg1 and Arg2 without punctuation, and their probability: 0 if there are none."""
        near, near_chance = _best(self.near, anchor, _near_spans(anchor), None)
        if not near:
            return [], [], 0.0
        far, far_chance = _best(self.far, anchor, _far_spans(anchor, near), near)
        if far and self.swap.best(_order_features(anchor, near, far))[0] == YES:
            near, far = far, near
        return far, near, near_chance * far_chance


def _best(
    classifier: Classifier, anchor: Anchor, spans: list[list[int]], near: list[int] | None
) -> tuple[list[int], float]:
    chances = classifier.chances([_features(anchor, span, near) for span in spans])
    if not any(chances):
        return [], 0.0
    return spans[chances.index(max(chances))], max(chances) / max(sum(chances), 1)


def _runs(clauses: list[list[int]]) -> Iterator[list[int]]:
    for start in range(len(clauses)):
        for stop in range(start + 1, len(clauses) + 1):
            yield [index for clause in clauses[start:stop] for index in clause]


def _without(spans: list[list[int]], taken: list[int]) -> list[list[int]]:
    gone = set(taken)
    rests = {tuple(i for i in span if i not in gone) for span in spans}
    return [list(rest) for rest in sorted(rests) if rest]


def _near_spans(anchor: Anchor) -> list[list[int]]:
    runs = _runs(anchor.clauses[anchor.document[anchor.index].sentence])
    if not anchor.connective:
        return [run for run in runs if run[0] == anchor.index]
    reach = anchor.index + len(anchor.connective) + 1
    return _without([r for r in runs if r[0] <= reach and r[-1] >= anchor.index], anchor.connective)


def _far_spans(anchor: Anchor, near: list[int]) -> list[list[int]]:
    number = anchor.document[anchor.index].sentence
    spans = list(_runs(anchor.clauses[number]))
    if not anchor.connective:
        spans = [span for span in spans if span[0] < anchor.index]
    for back in range(1, min(SENTENCES_BACK, number) + 1):
        clauses = anchor.clauses[number - back]
        whole = [index for clause in clauses for index in clause]
        spans.append(whole)
        if back == 1:
            spans += [run for run in _runs(clauses) if run[0] == whole[0] or run[-1] == whole[-1]]
    return _without(spans, near + anchor.connective)


def _edge(document: Document, index: int, step: int) -> str:
    """The punctuation beside a token, and the tag of the word beyond it."""
    beyond = index + step
    while document[beyond].is_punctuation:
        beyond += step
    if document[beyond].sentence != document[index].sentence:
        return "end"
    marks = document.text(range(index + step, beyond, step))
    return f"{marks} {document[beyond].opens if step > 0 else document[beyond].closes}"


def _features(anchor: Anchor, span: list[int], near: list[int] | None = None) -> list[str]:
    document = anchor.document
    whole = span if near else sorted(span + anchor.connective[:1])
    first, last = document[whole[0]], document[whole[-1]]
    roots = document.roots(span)
    root = document[roots[0]]
    left, right = _edge(document, whole[0], -1), _edge(document, whole[-1], 1)
    shape = f"{left == 'end'} {right == 'end'}"
    opening = document.solid(document.sentence_at(anchor.index))[:1] == [anchor.index]
    facts = [
        f"shape {shape}",
        f"left {left}",
        f"right {right}",
        f"first {first.opens} {left == 'end'}",
        f"first word {first.word} {left == 'end'}",
        f"next word {document[whole[-1] + 1].word}",
        f"previous word {document[whole[0] - 1].word}",
        f"last {last.closes} {right == 'end'}",
        f"phrase {document.phrases.get((whole[0], whole[-1]))}",
        f"roots {min(len(roots), 4)}",
        f"root {root.role} {root.tag} {len(roots) > 1}",
        f"size {len(span).bit_length()}",
        f"verbs {min(sum(document[i].tag.startswith('V') for i in span), 4)}",
    ]
    inside = {*span, *anchor.connective, *(near or [])}
    # What the span cuts off, and what it holds, of the clauses in its sentence.
    for index in document.sentence_at(span[0]):
        token = document[index]
        if token.head in inside and index not in inside and not token.is_punctuation:
            facts.append(f"drops {token.role} {token.tag[:1]} {index < span[0]}")
    facts += [
        f"holds {document[i].role} {i > anchor.index}" for i in span if document[i].head == roots[0]
    ]
    if near:
        near_root = document[document.roots(near)[0]]
        back = document[anchor.index].sentence - first.sentence
        side = "before" if span[-1] < near[0] else "after" if span[0] > near[-1] else "around"
        both = sorted(inside)
        gap = len(document.solid(range(both[0], both[-1] + 1))) - len(both)
        place = f"{back} {side} {gap > 0}"
        shared = {document[i].word for i in span} & {document[i].word for i in near}
        facts += [
            f"place {place}",
            f"place and shape {place} {shape}",
            f"near {place} {near_root.role} {near_root.head in span} {near_root.head in roots}",
            f"under near {place} {root.role} {root.head in near}",
            f"together {document.phrases.get((both[0], both[-1]))} {gap > 0}",
            f"joint roots {back} {min(len(document.roots(both)), 4)}",
            f"shared {back} {min(len(shared), 5)}",
        ]
    else:
        governor = document[anchor.index].head
        facts.append(f"anchor {span[0] < anchor.index} {governor in span} {governor in roots}")
    facts = list(dict.fromkeys(facts))
    kind = f"{bool(anchor.connective)} {opening}"
    name = f"{document.text(anchor.connective)} {opening}"
    specific = [f for f in facts if f.startswith(("shape", "place", "anchor", "roots"))]
    return facts + [f"{kind}|{fact}" for fact in facts] + [f"{name}|{fact}" for fact in specific]


def _order_features(anchor: Anchor, near: list[int], far: list[int]) -> list[str]:
    order = f"{bool(anchor.connective)} {near[0] < far[0]}"
    name = anchor.document.text(anchor.connective or near[:1])
    return [order, name, f"{order} {name}", f"{order} far {anchor.document[far[0]].word}"]
