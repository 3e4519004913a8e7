"""Documents and their relations. A token is its index in the document."""

from __future__ import annotations

import json
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from pathlib import Path
from sys import intern
from typing import Any

PUNCTUATION_TAGS = {",", ".", ":", "``", "''", "-LRB-", "-RRB-", "HYPH", "NFP", "PU"}


@dataclass
class Token:
    word: str
    tag: str
    sentence: int
    after_blank_line: bool = False
    head: int = -1
    role: str = ""
    """Its dependency on `head`."""
    opens: str = ""
    """The largest phrase that starts here, and the phrase above that."""
    closes: str = ""

    @property
    def is_punctuation(self) -> bool:
        return self.tag in PUNCTUATION_TAGS


NO_TOKEN = Token("", "", -1)


@dataclass(frozen=True)
class Relation:
    """It is explicit when it has a connective."""

    arg1: list[int]
    arg2: list[int]
    connective: list[int]
    senses: list[str] = field(default_factory=list)


@dataclass
class Document:
    tokens: list[Token] = field(default_factory=list)
    sentences: list[range] = field(default_factory=list)
    phrases: dict[tuple[int, int], str] = field(default_factory=dict)
    """Each phrase's label, by its first and last token that is not punctuation."""
    relations: list[Relation] = field(default_factory=list)

    def __getitem__(self, index: int) -> Token:
        return self.tokens[index] if 0 <= index < len(self.tokens) else NO_TOKEN

    def solid(self, span: Iterable[int]) -> list[int]:
        """The span in order, without punctuation."""
        return sorted(i for i in span if not self.tokens[i].is_punctuation)

    def sentence_at(self, index: int) -> range:
        return self.sentences[self.tokens[index].sentence]

    def text(self, span: Iterable[int]) -> str:
        return " ".join(self[i].word for i in span)

    def roots(self, span: list[int]) -> list[int]:
        """The tokens whose head is outside the span."""
        inside = set(span)
        return [i for i in span if self[i].head not in inside] or span[:1]


def read_documents(folder: Path) -> dict[str, Document]:
    with (folder / "parses.json").open(encoding="utf-8") as file:
        # Each document shrinks as soon as it is read: the PDTB's parses are large as plain JSON.
        documents: dict[str, Document] = {}
        parses = json.load(file, object_hook=lambda o: _document(o) if _is_parse(o) else o)
    for name, (document, offsets) in sorted(parses.items()):
        raw = folder / "raw" / name
        text = raw.read_bytes().decode(errors="replace") if raw.is_file() else ""
        for token, offset in zip(document.tokens, offsets):
            token.after_blank_line = text[max(offset - 4, 0) : offset].count("\n") > 1
        documents[name] = document
    return documents


def read_relations(path: Path) -> Iterator[tuple[dict[str, Any], Relation]]:
    with path.open(encoding="utf-8") as file:
        for record in map(json.loads, filter(str.strip, file)):
            # Of a given token's five numbers, the third is its index in the document.
            arg1, arg2, connective = (
                sorted(token[2] for token in record[part].get("TokenList", []))
                for part in ("Arg1", "Arg2", "Connective")
            )
            # A run's input has no Type, and shows only the explicit connectives.
            explicit = record["Type"] in ("Explicit", "")
            yield record, Relation(arg1, arg2, connective if explicit else [], record["Sense"])


def _is_parse(record: dict[str, Any]) -> bool:
    return isinstance(record.get("sentences"), list)


def _document(parse: dict[str, Any]) -> tuple[Document, list[int]]:
    document, offsets = Document(), []
    for number, sentence in enumerate(parse["sentences"]):
        start = len(document.tokens)
        for word, facts in sentence["words"]:
            document.tokens.append(
                Token(intern(word.lower()), intern(facts["PartOfSpeech"]), number)
            )
            offsets.append(facts["CharacterOffsetBegin"])
        span = range(start, len(document.tokens))
        document.sentences.append(span)
        for role, *ends in sentence["dependencies"]:
            head, dependent = (start + int(end.split("-")[-1].rstrip("'")) - 1 for end in ends)
            if dependent in span:
                document[dependent].role = intern(role)
                document[dependent].head = head if head in span else -1
        _add_phrases(document, sentence["parsetree"], span)
    return document, offsets


def _add_phrases(document: Document, tree: str, span: range) -> None:
    """A placeholder such as "(())" adds nothing."""
    position, stack = span.start, [("", span.start)]
    for piece in re.findall(r"\([^\s()]*|\)|[^\s()]+", tree):
        if piece.startswith("("):
            stack.append((piece[1:], position))
        elif piece != ")":
            position += 1
        elif len(stack) > 1:
            label, start = stack.pop()
            solid = document.solid(range(start, min(position, span.stop)))
            if label and solid:
                name = intern(f"{label}<{stack[-1][0]}")
                document[solid[0]].opens = document[solid[-1]].closes = name
                if len(solid) > 1:
                    document.phrases[solid[0], solid[-1]] = name
