"""Reading the compact notation that the sample corpus is kept in."""

import re
from collections.abc import Iterator

from msgspec import Struct

PUNCTUATION_TAGS = frozenset({",", ".", ":", "PU"})


class Word(Struct, frozen=True):
    text: str
    tag: str
    index: int


class Phrase(Struct, frozen=True):
    label: str
    name: str
    children: tuple["Phrase | Word", ...]


class Relation(Struct, frozen=True, kw_only=True):
    """Spans are indices of words in the document. An implicit connective has only `wording`."""

    type: str
    senses: list[str]
    arg1: list[int]
    arg2: list[int]
    connective: list[int]
    wording: str


class Document(Struct, frozen=True):
    name: str
    sentences: list[Phrase]
    words: list[Word]
    relations: list[Relation]


def read_documents(text: str, language: str) -> list[Document]:
    return [_document(block.splitlines(), language) for block in text.split("== ")[1:]]


def words_of(node: Phrase | Word) -> list[Word]:
    if isinstance(node, Word):
        return [node]
    return [word for child in node.children for word in words_of(child)]


def _document(lines: list[str], language: str) -> Document:
    words: list[Word] = []
    sentences = [_sentence(line, words) for line in lines[1:] if line.startswith("(")]
    named = {str(number): sentence for number, sentence in enumerate(sentences, 1)}
    named |= {phrase.name: phrase for tree in sentences for phrase in _phrases(tree) if phrase.name}
    relations = [_relation(line, named, words, language) for line in lines if " | " in line]
    return Document(lines[0], sentences, words, relations)


def _sentence(line: str, words: list[Word]) -> Phrase:
    """Parse one tree, adding its words to those of the document."""
    headings: list[str] = []
    open_phrases: list[list[Phrase | Word]] = [[]]
    for piece in re.findall(r"\)|[^\s)]+", line):
        if piece.startswith("("):
            headings.append(piece[1:])
            open_phrases.append([])
        elif piece == ")":
            label, _, name = headings.pop().partition("=")
            children = tuple(open_phrases.pop())
            open_phrases[-1].append(Phrase(label, name, children))
        else:
            text, tag = piece.split("/")
            words.append(Word(text, tag, len(words)))
            open_phrases[-1].append(words[-1])
    match open_phrases:
        case [[Phrase() as tree]]:
            return tree
    raise ValueError(f"the brackets do not make one tree: {line}")


def _phrases(phrase: Phrase) -> Iterator[Phrase]:
    yield phrase
    for child in phrase.children:
        if isinstance(child, Phrase):
            yield from _phrases(child)


def _relation(line: str, named: dict[str, Phrase], words: list[Word], language: str) -> Relation:
    kind, senses, first, second, *rest = line.split(" | ")
    wording = "".join(rest)
    arg1, arg2 = (
        {word.index for name in names.split("+") for word in words_of(named[name])}
        for names in (first, second)
    )
    connective = []
    if kind in ("Explicit", "AltLex"):
        connective = [_nearest(text, min(arg2), words) for text in wording.split()]
    # The PDTB keeps an AltLex expression inside Arg2; the CDTB leaves it out.
    left_out = set(connective) if kind == "Explicit" or language == "zh" else set()
    return Relation(
        type=kind,
        senses=senses.split(","),
        arg1=_trimmed(arg1 - arg2 - left_out, words),
        arg2=_trimmed(arg2 - left_out, words),
        connective=connective,
        wording=wording,
    )


def _nearest(text: str, start: int, words: list[Word]) -> int:
    places = [word.index for word in words if word.text.lower() == text]
    return min(places, key=lambda index: abs(index - start))


def _trimmed(span: set[int], words: list[Word]) -> list[int]:
    solid = [index for index in span if words[index].tag not in PUNCTUATION_TAGS]
    return [index for index in sorted(span) if min(solid) <= index <= max(solid)]
