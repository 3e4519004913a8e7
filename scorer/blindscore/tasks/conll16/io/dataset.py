"""A dataset folder as published: finding its files, checking them, and writing a clean copy."""

import json
from collections.abc import Iterable, Mapping
from itertools import filterfalse
from pathlib import Path
from typing import Any

from msgspec import Struct

from blindscore.problems import InputError, Place, Reading, did_you_mean
from blindscore.reading.folders import find_file, find_folder
from blindscore.reading.json_records import path_of, shown
from blindscore.reading.text import decode, read_bytes
from blindscore.task import Source
from blindscore.tasks.conll16.io.gold import (
    checked_gold,
    read_clean_records,
    read_gold,
    relation_of,
)
from blindscore.tasks.conll16.io.parses import Document, parses_bytes, read_parses, read_sizes
from blindscore.tasks.conll16.relations import Documents, Gold
from blindscore.tasks.conll16.senses import INVENTORY, LANGUAGE_NAMES, likely_language

# The name of 2016, then that of 2015.
RELATIONS = ("relations.json", "pdtb-data.json")
PARSES = ("parses.json", "pdtb-parses.json")

_SAME_DATASET = "Take the relations and the parses from the same dataset and split."
_LONGEST_NAME = 240


class Dataset(Struct, frozen=True):
    """A checked dataset. `records` are the gold lines in their clean form."""

    gold: Gold
    file: str
    records: list[dict[str, Any]]
    parses: dict[str, Document]
    raw: dict[str, bytes]


def find_relations(top: Path) -> Path:
    """The gold's file. The dataset's other files lie beside it."""
    if relations := find_file(find_folder(top, RELATIONS) or top, RELATIONS):
        return relations
    swapped = "; the gold comes first, then the output" if find_file(top, ["output.json"]) else ""
    raise InputError(f"{top}: holds no {RELATIONS[0]} (or {RELATIONS[1]}){swapped}")


def load_gold(source: Source, language: str | None, reading: Reading) -> Gold:
    """From a folder, the gold also knows each document's size, and those with no relation."""
    path = path_of(source)
    if path is None or not path.is_dir():
        return read_gold(source, language, reading)
    relations = find_relations(path)
    gold, parses = read_gold(relations, language, reading), find_file(relations.parent, PARSES)
    sizes = read_sizes(parses, reading) if parses else {}
    return Gold(gold.language, {doc: [] for doc in sizes} | gold.documents, sizes)


def read_dataset(source: Path, language: str | None, reading: Reading) -> Dataset:
    if not source.is_dir():
        fault = "is a file" if source.exists() else "does not exist"
        raise InputError(f"{source}: {fault}; give the folder with {RELATIONS[0]} and {PARSES[0]}")
    relations = find_relations(source)
    if (parses_file := find_file(relations.parent, PARSES)) is None:
        raise InputError(f"{relations.parent}: holds no {PARSES[0]} (or {PARSES[1]})")
    parses = read_parses(parses_file, reading)
    for doc in filterfalse(is_file_name, parses):
        place = Place(f"the DocID {shown(doc)} cannot be a file's name", str(parses_file))
        reading.error("bad DocID", place, "Rename the document, with no slash in its name.")
    file = str(relations)
    lines = list(read_clean_records(relations, reading))
    _check_against_parses(lines, parses, file, reading)
    documents: Documents = {}
    for line, record in lines:
        documents.setdefault(record["DocID"], []).append(relation_of(record, line))
    likely = likely_language(record["Sense"][0] for _, record in lines)
    gold = checked_gold(documents, file, language, reading)
    if likely not in (None, gold.language):
        raise InputError(
            f"{file}: the senses are {LANGUAGE_NAMES[likely]}; give --language {likely}"
        )
    if not any(record["Sense"][0] in INVENTORY[gold.language] for _, record in lines):
        raise InputError(f"{file}: no relation has one of the task's senses, so none can be scored")
    raw = _read_texts(relations.parent, parses, reading)
    return Dataset(gold, file, [record for _, record in lines], parses, raw)


def write_dataset(dataset: Dataset, target: Path) -> None:
    (target / "raw").mkdir(parents=True, exist_ok=True)
    (target / PARSES[0]).write_bytes(parses_bytes(dataset.parses))
    write_lines(dataset.records, target / RELATIONS[0])
    for doc, text in dataset.raw.items():
        (target / "raw" / doc).write_bytes(text)


def write_lines(records: Iterable[Mapping[str, Any]], target: Path) -> None:
    with target.open("wb") as file:
        file.writelines(json.dumps(record).encode() + b"\n" for record in records)


def is_file_name(doc: str) -> bool:
    """Whether a DocID can name a file in raw/, and nothing outside it."""
    return (
        doc.strip(". ") != ""
        and doc.isprintable()
        and not {"/", "\\"} & set(doc)
        and len(doc.encode()) <= _LONGEST_NAME
    )


def _read_raw(path: Path, document: Document, reading: Reading) -> tuple[int, bytes]:
    """A text in the form that its tokens' offsets refer to, after how many words are at theirs."""

    def words_found(text: str) -> int:
        return sum(text[word.begin : word.end] == form for form, word in document.words())

    data = read_bytes(path, reading.limits)
    match = decode(data)
    if match is None:
        return 0, data
    # Offsets may count the file as it is, or as it was before an editor saved it again.
    plain = str(match).replace("\r\n", "\n").replace("\r", "\n")
    text = max(plain, "\ufeff" * match.bom + str(match), key=words_found)
    # Systems may count offsets in bytes, so one byte a character stays so.
    return words_found(text), text.encode("cp1252" if match.encoding == "cp1252" else "utf-8")


def _read_texts(folder: Path, parses: dict[str, Document], reading: Reading) -> dict[str, bytes]:
    texts = {}
    for doc, document in parses.items():
        path = find_file(folder / "raw", [doc, f"{doc}.txt"])
        if path is None:
            place = Place(f"has no file for {shown(doc)}", str(folder / "raw"))
            reading.warn("no raw text", place, "Systems will get only the parses of these.")
            continue
        found, texts[doc] = _read_raw(path, document, reading)
        if 2 * found < len(document.words()):
            message = f"the text of {shown(doc)} does not have the parses' words at their offsets"
            remedy = "Systems see this file: check that it holds the text and nothing else."
            reading.warn("raw text differs", Place(message, str(folder / "raw")), remedy)
    return texts


def _check_against_parses(
    lines: list[tuple[int, dict[str, Any]]],
    parses: dict[str, Document],
    file: str,
    reading: Reading,
) -> None:
    addresses: dict[str, list[list[int]]] = {}
    hints: dict[str, str] = {}
    for line, record in lines:
        doc = record["DocID"]
        if doc not in parses:
            if doc not in hints and len(hints) < 5:
                hints[doc] = did_you_mean(doc, parses)
            message = f"{shown(doc)} is not in the parses{hints.get(doc, '')}"
            reading.error("no parse", Place(message, file, line, "DocID"), _SAME_DATASET)
            continue
        if doc not in addresses:
            addresses = {doc: _addresses(parses[doc])}
        known = addresses[doc]
        for key in ("Arg1", "Arg2", "Connective"):
            tokens = record[key]["TokenList"]
            if outside := [token for token in tokens if token[2] >= len(known)]:
                message = f"token {outside[0][2]} is outside the {len(known):,} of {shown(doc)}"
                reading.error("token outside", Place(message, file, line, key), _SAME_DATASET)
            elif odd := [token for token in tokens if token != known[token[2]]]:
                message = f"the token {shown(odd[0])} is {shown(known[odd[0][2]])} in the parses"
                # Offsets alone may differ harmlessly. Another word means another tokenization.
                moved = any(token[3:] != known[token[2]][3:] for token in odd)
                note = reading.error if moved else reading.warn
                note("token differs", Place(message, file, line, key), _SAME_DATASET)


def _addresses(document: Document) -> list[list[int]]:
    """Each token as the gold writes it."""
    places = (
        (word, number, position)
        for number, sentence in enumerate(document.sentences)
        for position, (_, word) in enumerate(sentence.words)
    )
    return [[w.begin, w.end, index, n, p] for index, (w, n, p) in enumerate(places)]
