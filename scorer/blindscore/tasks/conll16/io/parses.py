"""parses.json. Reading it into these records drops every key that they do not name."""

import json
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import TypeVar

import msgspec
from msgspec import Raw, Struct, field

from blindscore.problems import InputError, Reading
from blindscore.reading.json_records import DECODING_ERRORS, decode_json, shown
from blindscore.reading.text import read_utf8

_Form = TypeVar("_Form")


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


class Parses(Mapping[str, Document]):
    """Decodes a document each time it is asked for: decoded, all take several times the file."""

    def __init__(self, path: Path, reading: Reading) -> None:
        self._path = path
        self._documents = self._decoded(read_utf8(path, reading), dict[str, Raw])

    def __getitem__(self, doc: str) -> Document:
        return self._decoded(self._documents[doc], Document, doc)

    def __contains__(self, doc: object) -> bool:
        return doc in self._documents

    def __iter__(self) -> Iterator[str]:
        return iter(self._documents)

    def __len__(self) -> int:
        return len(self._documents)

    def sizes(self) -> dict[str, int]:
        """Each document's number of tokens, at a fraction of the cost of reading them."""
        return {
            doc: sum(len(s.words) for s in self._decoded(data, _UnreadDocument, doc).sentences)
            for doc, data in self._documents.items()
        }

    def _decoded(self, data: bytes | Raw, form: type[_Form], doc: str | None = None) -> _Form:
        try:
            return msgspec.json.decode(data, type=form, strict=False)
        except DECODING_ERRORS:
            value = decode_json(bytes(data), str(self._path), 1)
        try:
            return msgspec.json.decode(msgspec.json.encode(value), type=form, strict=False)
        except DECODING_ERRORS as error:
            expected = 'one object from each DocID to {"sentences": [...]}'
            where = "" if doc is None else f"in {shown(doc)}, "
            raise InputError(f"{self._path}: is not {expected}: {where}{error}") from None


def write_parses(documents: Iterable[tuple[str, Document]], target: Path) -> None:
    """ASCII, like the published files, so that a system reads it whatever its default encoding."""
    with target.open("w", encoding="ascii", newline="") as file:
        file.write("{")
        for number, (doc, document) in enumerate(documents):
            comma = ", " if number else ""
            file.write(f"{comma}{json.dumps(doc)}: {json.dumps(msgspec.to_builtins(document))}")
        file.write("}\n")
