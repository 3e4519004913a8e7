"""A dataset folder as published: finding its files, checking them, and writing a clean copy."""

import json
from collections.abc import Iterable
from itertools import filterfalse, islice
from pathlib import Path
from typing import Any

import msgspec
from msgspec import Struct

from blindscore.problems import EXAMPLES_PER_KIND, InputError, Place, Reading, did_you_mean
from blindscore.reading.folders import find_file, find_folder
from blindscore.reading.json_records import path_of, shown
from blindscore.reading.text import decode, read_bytes
from blindscore.task import Source
from blindscore.tasks.conll16.io.gold import (
    SPANS,
    checked_gold,
    read_clean_records,
    read_gold,
    relation_of,
)
from blindscore.tasks.conll16.io.language import language_shown
from blindscore.tasks.conll16.io.parses import Document, Parses, write_parses
from blindscore.tasks.conll16.relations import Documents, Gold
from blindscore.tasks.conll16.senses import INVENTORY, LANGUAGE_NAMES

# The name of 2016, that of 2015, and that of 2015's trial data.
RELATIONS = ("relations.json", "pdtb-data.json", "pdtb_trial_data.json")
PARSES = ("parses.json", "pdtb-parses.json", "pdtb_trial_parses.json")

_SAME_DATASET = "Take the relations and the parses from the same dataset and split."
_LONGEST_NAME = 240


class Dataset(Struct, frozen=True):
    """A checked dataset. `records` are the clean gold lines, as JSON to save memory."""

    gold: Gold
    file: str
    records: list[bytes]
    parses: Parses
    raw: dict[str, bytes | None]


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
    sizes = Parses(parses, reading).sizes() if parses else {}
    return Gold(gold.language, {doc: [] for doc in sizes} | gold.documents, sizes)


def read_dataset(source: Path, language: str | None, reading: Reading) -> Dataset:
    if not source.is_dir():
        fault = "is a file" if source.exists() else "does not exist"
        raise InputError(f"{source}: {fault}; give the folder with {RELATIONS[0]} and {PARSES[0]}")
    relations = find_relations(source)
    if (parses_file := find_file(relations.parent, PARSES)) is None:
        raise InputError(f"{relations.parent}: holds no {PARSES[0]} (or {PARSES[1]})")
    parses = Parses(parses_file, reading)
    for doc in filterfalse(is_file_name, parses):
        place = Place(f"the DocID {shown(doc)} cannot be a file's name", str(parses_file))
        reading.error("bad DocID", place, "Rename the document, with no slash in its name.")
    file = str(relations)
    documents: Documents = {}
    records: list[bytes] = []
    lines: dict[str, list[tuple[int, bytes]]] = {}
    sample = [form for document in islice(parses.values(), 1) for form, _ in document.words()[:99]]
    for line, record in read_clean_records(relations, reading):
        documents.setdefault(record["DocID"], []).append(relation_of(record, line, sample))
        records.append(as_line(record))
        lines.setdefault(record["DocID"], []).append((line, records[-1]))
    _check_documents(documents, parses, file, reading)
    raw = {}
    for doc, document in parses.items():
        _check_tokens(lines.get(doc, []), doc, document, file, reading)
        if is_file_name(doc):
            raw[doc] = _read_text(relations.parent / "raw", doc, document, reading)
    gold = checked_gold(documents, sample, file, language, reading)
    senses = [relation.senses[0] for group in documents.values() for relation in group]
    if (likely := language_shown(senses)) not in (None, gold.language):
        raise InputError(
            f"{file}: the senses are {LANGUAGE_NAMES[likely]}; give --language {likely}"
        )
    if INVENTORY[gold.language].isdisjoint(senses):
        raise InputError(f"{file}: no relation has one of the task's senses, so none can be scored")
    return Dataset(gold, file, records, parses, raw)


def write_dataset(dataset: Dataset, target: Path) -> None:
    (target / "raw").mkdir(parents=True, exist_ok=True)
    write_parses(((doc, dataset.parses[doc]) for doc in sorted(dataset.parses)), target / PARSES[0])
    write_lines(dataset.records, target / RELATIONS[0])
    for doc, text in dataset.raw.items():
        if text is not None:
            (target / "raw" / doc).write_bytes(text)


def as_line(record: dict[str, Any]) -> bytes:
    return json.dumps(record).encode() + b"\n"


def write_lines(lines: Iterable[bytes], target: Path) -> None:
    with target.open("wb") as file:
        file.writelines(lines)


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


def _read_text(folder: Path, doc: str, document: Document, reading: Reading) -> bytes | None:
    path = find_file(folder, [doc, f"{doc}.txt"])
    if path is None:
        place = Place(f"has no file for {shown(doc)}", str(folder))
        reading.warn("no raw text", place, "Systems will get only the parses of these.")
        return None
    found, text = _read_raw(path, document, reading)
    if 2 * found < len(document.words()):
        message = f"the text of {shown(doc)} does not have the parses' words at their offsets"
        remedy = "Systems see this file: check that it holds the text and nothing else."
        reading.warn("raw text differs", Place(message, str(folder)), remedy)
    return text


def _check_documents(documents: Documents, parses: Parses, file: str, reading: Reading) -> None:
    for count, doc in enumerate(doc for doc in documents if doc not in parses):
        hint = did_you_mean(doc, parses) if count < EXAMPLES_PER_KIND else ""
        for relation in documents[doc]:
            place = Place(f"{shown(doc)} is not in the parses{hint}", file, relation.line, "DocID")
            reading.error("no parse", place, _SAME_DATASET)


def _check_tokens(
    lines: list[tuple[int, bytes]], doc: str, document: Document, file: str, reading: Reading
) -> None:
    known = _addresses(document)
    for line, encoded in lines:
        record = msgspec.json.decode(encoded)
        for key in SPANS:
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
