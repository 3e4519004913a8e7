"""Chinese relations: between neighbouring clauses, which commas divide, and between sentences."""

from __future__ import annotations

from collections.abc import Iterator

from .connectives import FOLLOWERS, OPENERS, PARTNERS
from .documents import Document, Link, Sentence

DIVIDERS = {"，", "；", ",", ";"}
CLAUSES = {"IP", "VP", "CP", "PP"}
# How far into a clause an opener or its partner may stand, leaving room for a subject.
REACH = 4


def find_links(document: Document) -> Iterator[Link]:
    previous = range(0)
    for sentence in document.sentences:
        if not document.has_verb(sentence.tokens):
            previous = range(0)  # A heading or a byline.
            continue
        if previous:
            yield from link(document, previous, sentence.tokens, opener=[])
        parts = list(clauses(document, sentence))
        for first, second in zip(parts, parts[1:]):
            opener = [token for token in first[:REACH] if opens(document, token, first)]
            yield from link(document, first, second, opener[:1])
        previous = sentence.tokens


def clauses(document: Document, sentence: Sentence) -> Iterator[range]:
    """Split at each comma that has a verb on both sides and, if there is a tree, ends a clause."""
    ends = set(sentence.tokens)
    if sentence.tree:
        ends = {node.tokens.stop for node in sentence.tree.walk() if node.label in CLAUSES}
    start, stop = sentence.tokens.start, sentence.tokens.stop
    for token in sentence.tokens:
        divides = document.words[token] in DIVIDERS and token in ends
        sides = (range(start, token), range(token, stop))
        if divides and all(map(document.has_verb, sides)):
            yield sides[0]
            start = token + 1
    yield range(start, stop)


def opens(document: Document, token: int, clause: range) -> bool:
    word = document.words[token]
    # Later in a clause, 为 is "for" or "to be".
    return word in OPENERS and (word != "为" or token == clause.start)


def link(document: Document, first: range, second: range, opener: list[int]) -> Iterator[Link]:
    if document.words[second.start] in FOLLOWERS:
        closer = [second.start]
    else:
        closer = [token for token in second[:REACH] if opener and document.words[token] in PARTNERS]
    connective = opener + closer[:1]
    arg1, arg2 = (document.argument(set(span) - set(connective)) for span in (first, second))
    if opener and OPENERS[document.words[opener[0]]] == "Purpose":
        arg1, arg2 = arg2, arg1  # The goal is Arg2, wherever it stands.
    if arg1 and arg2:
        yield Link(arg1, arg2, connective)
