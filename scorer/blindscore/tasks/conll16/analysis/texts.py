"""The words of each document: from its parses or, failing that, from the gold's RawText."""

from collections import defaultdict
from collections.abc import Collection, Iterator
from itertools import pairwise
from pathlib import Path
from typing import Any

from msgspec import Struct

from blindscore.problems import Reading
from blindscore.reading.folders import find_file
from blindscore.tasks.conll16.io.dataset import PARSES, find_relations
from blindscore.tasks.conll16.io.gold import read_clean_records
from blindscore.tasks.conll16.io.parses import Parses

# How the Penn Treebank's tokenizer spells what brackets and quotes stand in the text.
_UNESCAPED = {
    "-LRB-": "(",
    "-RRB-": ")",
    "-LSB-": "[",
    "-RSB-": "]",
    "-LCB-": "{",
    "-RCB-": "}",
    "``": "“",
    "''": "”",
}


class Token(Struct, frozen=True):
    text: str
    begin: int
    end: int
    sentence: int


class Text(Struct, frozen=True):
    """A document's known tokens, by index. A rebuilt text has gaps."""

    tokens: dict[int, Token]
    rebuilt: bool = False


def read_texts(source: Path | None, names: Collection[str], reading: Reading) -> dict[str, Text]:
    """`source` is a dataset folder or a gold file. A document with no text at all is left out."""
    if source is None:
        return {}
    relations = find_relations(source) if source.is_dir() else source
    if not relations.is_file():
        return {}
    parses = find_file(relations.parent, PARSES)
    texts = _parsed(parses, reading) if parses else {}
    if any(name not in texts for name in names):
        texts = _rebuilt(relations, reading) | texts
    return texts


def stretches(text: Text) -> list[tuple[int, list[str]]]:
    """Runs of known words, each with its first index. A word ends with the space that follows."""
    found: list[tuple[int, list[str]]] = []
    for index, token in sorted(text.tokens.items()):
        if index - 1 not in text.tokens:
            found.append((index, []))
        following = text.tokens.get(index + 1)
        if following and following.sentence != token.sentence:
            space = "\n"
        else:
            space = "" if following and following.begin == token.end else " "
        found[-1][1].append(token.text + space)
    return found


def _parsed(path: Path, reading: Reading) -> dict[str, Text]:
    texts = {}
    for name, document in Parses(path, reading).items():
        tokens = (
            Token(_UNESCAPED.get(text, text), word.begin, word.end, number)
            for number, sentence in enumerate(document.sentences)
            for text, word in sentence.words
        )
        texts[name] = Text(dict(enumerate(tokens)))
    return texts


def _rebuilt(path: Path, reading: Reading) -> dict[str, Text]:
    texts: defaultdict[str, Text] = defaultdict(lambda: Text({}, rebuilt=True))
    for _, record in read_clean_records(path, reading):
        for span in record.values():
            if isinstance(span, dict):
                texts[record["DocID"]].tokens.update(_quoted(span))
    return dict(texts)


def _quoted(span: dict[str, Any]) -> Iterator[tuple[int, Token]]:
    """The tokens of an argument or a connective, if its RawText can be laid over them."""
    raw, tokens = span["RawText"], span["TokenList"]
    words = _cut_at_offsets(raw, span["CharacterSpanList"], tokens) or raw.split()
    if len(words) == len(tokens):
        for word, (begin, end, index, sentence, _) in zip(words, tokens, strict=True):
            yield index, Token(word, begin, end, sentence)


def _cut_at_offsets(raw: str, spans: list[tuple[int, int]], tokens: list[list[int]]) -> list[str]:
    """RawText is the character spans' text, joined by one space each."""
    starts = [0]
    for begin, end in spans:
        starts.append(starts[-1] + end - begin + 1)
    if starts[-1] != len(raw) + 1:
        return []
    pieces = [raw[start : stop - 1] for start, stop in pairwise(starts)]
    return [
        next(
            (
                piece[max(begin - first, 0) : end - first]
                for (first, last), piece in zip(spans, pieces, strict=True)
                if begin < last and first < end
            ),
            "…",
        )
        for begin, end, *_ in tokens
    ]
