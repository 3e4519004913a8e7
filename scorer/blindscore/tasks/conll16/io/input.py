"""What a system sees of a dataset, built from a list of what is allowed."""

import hmac
import json
from collections.abc import Iterator
from pathlib import Path
from shutil import copyfile
from typing import Any

from msgspec.structs import replace

from blindscore.problems import InputError
from blindscore.task import Blinding, IdKey
from blindscore.tasks.conll16.io.dataset import PARSES, is_file_name, write_lines
from blindscore.tasks.conll16.io.parses import Document, parses_bytes

NO_SENSES = "relations-no-senses.json"
IMPLICIT_CONNECTIVES = "implicit_connectives"

_NO_SPAN: dict[str, Any] = {"CharacterSpanList": [], "RawText": "", "TokenList": []}


def write_text_and_parses(parses: dict[str, Document], dataset: Path, target: Path) -> None:
    """The main task's input. No relation is read for it."""
    unlinked = parses_bytes({doc: _without_linkers(document) for doc, document in parses.items()})
    for folder in ("raw", "conll_format"):
        (target / folder).mkdir(parents=True, exist_ok=True)
    for name in PARSES:
        (target / name).write_bytes(unlinked)
    for doc, document in parses.items():
        if not is_file_name(doc):
            raise InputError(f"{dataset}: the DocID {doc!r} cannot be a file's name")
        if (dataset / "raw" / doc).is_file():
            copyfile(dataset / "raw" / doc, target / "raw" / doc)
        columns = "".join(_token_columns(document))
        (target / "conll_format" / f"{doc}.conll").write_bytes(columns.encode())


def write_relations_without_senses(
    records: list[dict[str, Any]], target: Path, blinding: Blinding
) -> IdKey:
    """The supplementary task's relations, from the gold's clean records."""
    all_connectives = blinding.options.get(IMPLICIT_CONNECTIVES, False)
    punctuated = any("Punctuation" in record for record in records)
    lines = [(_visible(r, all_connectives, punctuated), r.get("ID")) for r in records]
    key = {}
    if blinding.hidden:
        lines.sort(key=lambda line: _position(line[0], line[1], blinding.secret))
        key = {str(number): str(gold_id) for number, (_, gold_id) in enumerate(lines)}
        lines = [(visible, number) for number, (visible, _) in enumerate(lines)]
    write_lines(({**visible, "ID": number} for visible, number in lines), target / NO_SENSES)
    return key


def _visible(record: dict[str, Any], all_connectives: bool, punctuated: bool) -> dict[str, Any]:
    # A clean record's spans have no PunctuationType, which marks the CDTB's Implicit relations.
    shows_connective = all_connectives or record["Type"] == "Explicit"
    return {
        "DocID": record["DocID"],
        "Arg1": record["Arg1"],
        "Arg2": record["Arg2"],
        "Connective": record["Connective"] if shows_connective else _NO_SPAN,
        **({"Punctuation": record.get("Punctuation", _NO_SPAN)} if punctuated else {}),
        "Sense": [],
        "Type": "",
    }


def _position(visible: dict[str, Any], gold_id: object, secret: bytes) -> tuple[object, ...]:
    """A sort key. Only between lines that look the same does the ID count, and then by lot."""
    arg1, arg2 = ([token[2] for token in visible[key]["TokenList"]] for key in ("Arg1", "Arg2"))
    lot = hmac.digest(secret, str(gold_id).encode(), "sha256")
    return visible["DocID"], min(arg1 + arg2, default=0), arg1, arg2, json.dumps(visible), lot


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
