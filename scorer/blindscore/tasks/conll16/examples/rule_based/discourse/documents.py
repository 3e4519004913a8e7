"""The input's documents, and the relations found in them. A token is its index in the document."""

from __future__ import annotations

import json
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

CLOSING_TAGS = {",", ".", ":", "''"}
PUNCTUATION_TAGS = CLOSING_TAGS | {"``", "PU"}


@dataclass(eq=False)
class Node:
    """A phrase or, with no children, a word."""

    label: str
    parent: Node | None = None
    children: list[Node] = field(default_factory=list)
    tokens: range = range(0)

    def walk(self) -> Iterator[Node]:
        yield self
        for child in self.children:
            yield from child.walk()

    def ancestors(self) -> Iterator[Node]:
        if self.parent:
            yield self.parent
            yield from self.parent.ancestors()


@dataclass(frozen=True)
class Sentence:
    """`tree` is None where the parser failed."""

    tokens: range
    tree: Node | None


@dataclass(frozen=True)
class Document:
    words: list[str]
    tags: list[str]
    sentences: list[Sentence]
    keeps_punctuation: bool

    def argument(self, tokens: Iterable[int]) -> list[int]:
        """The tokens in order, with the punctuation at their edges as the corpus marks it."""
        span = sorted(tokens)
        solid = [i for i, token in enumerate(span) if self.tags[token] not in PUNCTUATION_TAGS]
        if not solid:
            return []
        if not self.keeps_punctuation:
            return span[solid[0] : solid[-1] + 1]
        span = span[: solid[-1] + 1]
        while span[-1] + 1 < len(self.tags) and self.tags[span[-1] + 1] in CLOSING_TAGS:
            span.append(span[-1] + 1)
        return span

    def has_verb(self, tokens: Iterable[int]) -> bool:
        return any(self.tags[token].startswith(("V", "MD")) for token in tokens)


@dataclass(frozen=True)
class Link:
    """A relation that has no sense yet. It is explicit when it has a connective."""

    arg1: list[int]
    arg2: list[int]
    connective: list[int]


def read_documents(input_folder: str) -> dict[str, Document]:
    parses = json.loads(Path(input_folder, "parses.json").read_bytes())
    return {name: read_document(parse["sentences"]) for name, parse in parses.items()}


def read_document(sentences: list[dict[str, Any]]) -> Document:
    # The PDTB and CDTB leave punctuation off the edges of an argument. GUM keeps it, and can be
    # told by the function tags in its trees.
    is_gum = any("-SBJ" in sentence["parsetree"] for sentence in sentences)
    document = Document([], [], [], keeps_punctuation=is_gum)
    for sentence in sentences:
        start = len(document.words)
        for word, facts in sentence["words"]:
            document.words.append(word.lower())
            document.tags.append(facts["PartOfSpeech"])
        tokens = range(start, len(document.words))
        document.sentences.append(Sentence(tokens, read_tree(sentence["parsetree"], tokens)))
    return document


def read_tree(brackets: str, tokens: range) -> Node | None:
    """None for a placeholder such as "(())", or any tree that does not fit the tokens."""
    node = root = Node("ROOT")
    position = tokens.start
    for piece in re.findall(r"\([^\s()]*|\)|[^\s()]+", brackets):
        if piece.startswith("("):
            # A function tag, as in NP-SBJ, is dropped.
            label = piece[1:].split("-")[0]
            node = Node(label, node, tokens=range(position, position))
        elif piece != ")":
            position += 1
        elif node.parent:
            node.tokens = range(node.tokens.start, position)
            node.parent.children.append(node)
            node = node.parent
    root.tokens = tokens
    return root if node is root and position == tokens.stop else None


def write_output(output_folder: str, records: Iterable[dict[str, Any]]) -> None:
    with Path(output_folder, "output.json").open("w", encoding="utf-8") as output:
        for record in records:
            print(json.dumps(record), file=output)
