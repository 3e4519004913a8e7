"""parses.json. Reading it into these records drops every key that they do not name."""

import json
from pathlib import Path
from typing import TypeVar

import msgspec
from msgspec import Raw, Struct, field

from blindscore.problems import InputError, Reading
from blindscore.reading.json_records import DECODING_ERRORS, decode_json
from blindscore.reading.text import read_utf8

_Document = TypeVar("_Document")


class Word(Struct, frozen=True, kw_only=True, gc=False):
    begin: int = field(name="CharacterOffsetBegin")
    end: int = field(name="CharacterOffsetEnd")
    linkers: tuple[str, ...] = field(name="Linkers", default=())
    part_of_speech: str = field(name="PartOfSpeech")


class Sentence(Struct, frozen=True, kw_only=True):
    dependencies: list[tuple[str, str, str]] = []
    parsetree: str = ""
    words: list[tuple[str, Word]]


class Document(Struct, frozen=True):
    sentences: list[Sentence]

    def words(self) -> list[tuple[str, Word]]:
        """The tokens, by their index in the document."""
        return [word for sentence in self.sentences for word in sentence.words]


class _UnreadSentence(Struct):
    words: list[Raw]


class _UnreadDocument(Struct):
    sentences: list[_UnreadSentence]


def read_parses(path: Path, reading: Reading) -> dict[str, Document]:
    return _read(path, dict[str, Document], reading)


def read_sizes(path: Path, reading: Reading) -> dict[str, int]:
    """Each document's number of tokens, at a fraction of the cost of reading them."""
    documents = _read(path, dict[str, _UnreadDocument], reading)
    return {doc: sum(len(s.words) for s in read.sentences) for doc, read in documents.items()}


def parses_bytes(parses: dict[str, Document]) -> bytes:
    """ASCII, like the published files, so that a system reads it whatever its default encoding."""
    entries = (
        f"{json.dumps(doc)}: {json.dumps(msgspec.to_builtins(parses[doc]))}"
        for doc in sorted(parses)
    )
    return f"{{{', '.join(entries)}}}\n".encode()


def _read(path: Path, form: type[dict[str, _Document]], reading: Reading) -> dict[str, _Document]:
    data = read_utf8(path, reading)
    try:
        return msgspec.json.decode(data, type=form, strict=False)
    except DECODING_ERRORS:
        value = decode_json(data, str(path), 1)
    try:
        return msgspec.json.decode(msgspec.json.encode(value), type=form, strict=False)
    except DECODING_ERRORS as error:
        expected = 'one object from each DocID to {"sentences": [...]}'
        raise InputError(f"{path}: is not {expected}: {error}") from None
