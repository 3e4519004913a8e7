"""What a system sees of a dataset, built from a list of what is allowed."""

import hmac
import json
from collections.abc import Iterator
from pathlib import Path
from shutil import copyfile
from typing import Any, NamedTuple

import msgspec
from msgspec.structs import replace

from blindscore.problems import InputError
from blindscore.task import Blinding, IdKey
from blindscore.tasks.conll16.io.dataset import PARSES, as_line, is_file_name, write_lines
from blindscore.tasks.conll16.io.parses import Document, Parses, write_parses

NO_SENSES = "relations-no-senses.json"

_NO_SPAN: dict[str, Any] = {"CharacterSpanList": [], "RawText": "", "TokenList": []}


class _Position(NamedTuple):
    """A sort key. Only between lines that look the same does the ID count, and then by lot."""

    doc: str
    start: int
    arg1: list[int]
    arg2: list[int]
    line: str
    lot: bytes


def write_text_and_parses(parses: Parses, dataset: Path, target: Path) -> None:
    """The main task's input. No relation is read for it."""
    for folder in ("raw", "conll_format"):
        (target / folder).mkdir(parents=True, exist_ok=True)
    for doc, document in parses.items():
        if not is_file_name(doc):
            raise InputError(f"{dataset}: the DocID {doc!r} cannot be a file's name")
        if (dataset / "raw" / doc).is_file():
            copyfile(dataset / "raw" / doc, target / "raw" / doc)
        columns = "".join(_token_columns(document))
        (target / "conll_format" / f"{doc}.conll").write_bytes(columns.encode())
    write_parses(((d, _without_linkers(parses[d])) for d in sorted(parses)), target / PARSES[0])
    copyfile(target / PARSES[0], target / PARSES[1])


def write_relations_without_senses(records: list[bytes], target: Path, blinding: Blinding) -> IdKey:
    """The supplementary task's relations, from the gold's clean lines."""
    decode = msgspec.json.decode
    punctuated = any("Punctuation" in decode(record) for record in records)
    lines = ((_visible(r, blinding, punctuated), r.get("ID")) for r in map(decode, records))
    key = {}
    if blinding.hidden:
        ordered = sorted((_position(v, old, blinding.secret), old) for v, old in lines)
        key = {str(number): str(gold_id) for number, (_, gold_id) in enumerate(ordered)}
        lines = ((decode(position.line), number) for number, (position, _) in enumerate(ordered))
    write_lines((as_line(visible | {"ID": n}) for visible, n in lines), target / NO_SENSES)
    return key


def _shows_connective(record: dict[str, Any], blinding: Blinding) -> bool:
    if record["Type"] == "Explicit" or blinding.options.get("implicit_connectives"):
        return True
    # An AltLex connective with no place in the text is the annotator's wording.
    in_text = record["Connective"]["TokenList"] or record["Connective"]["CharacterSpanList"]
    return bool(
        record["Type"] == "AltLex" and in_text and blinding.options.get("altlex_connectives")
    )


def _visible(record: dict[str, Any], blinding: Blinding, punctuated: bool) -> dict[str, Any]:
    # A clean record's spans have no PunctuationType, which marks the CDTB's Implicit relations.
    return {
        "DocID": record["DocID"],
        "Arg1": record["Arg1"],
        "Arg2": record["Arg2"],
        "Connective": record["Connective"] if _shows_connective(record, blinding) else _NO_SPAN,
        **({"Punctuation": record.get("Punctuation", _NO_SPAN)} if punctuated else {}),
        "Sense": [],
        "Type": "",
    }


def _position(visible: dict[str, Any], gold_id: object, secret: bytes) -> _Position:
    arg1, arg2 = ([token[2] for token in visible[key]["TokenList"]] for key in ("Arg1", "Arg2"))
    lot = hmac.digest(secret, str(gold_id).encode(), "sha256")
    start = min(arg1 + arg2, default=0)
    return _Position(visible["DocID"], start, arg1, arg2, json.dumps(visible), lot)


def _without_linkers(document: Document) -> Document:
    return Document(
        [
            replace(s, words=[(form, replace(word, linkers=())) for form, word in s.words])
            for s in document.sentences
        ]
    )


def _token_columns(document: Document) -> Iterator[str]:
    index = 0
    for number, sentence in enumerate(document.sentences):
        for position, (form, word) in enumerate(sentence.words):
            cells = (index, number, position, form, word.part_of_speech)
            yield "\t".join(str(c).replace("\t", " ").replace("\n", " ") for c in cells) + "\n"
            index += 1
        yield "\n"
