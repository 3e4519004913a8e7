"""Reading and writing a system's output for the main task."""

from collections.abc import Iterable, Sequence
from functools import partial
from pathlib import Path
from sys import intern
from typing import Annotated, Literal

import msgspec
from msgspec import Meta, Struct

from blindscore.problems import EXAMPLES_PER_KIND, Place, Reading
from blindscore.reading.json_records import DECODING_ERRORS, shown, source_name
from blindscore.task import Source
from blindscore.tasks.conll16.io.fields import Fields, suggestion
from blindscore.tasks.conll16.io.lines import read_lines
from blindscore.tasks.conll16.io.warnings import DocumentSizes, OutputWarnings
from blindscore.tasks.conll16.relations import Documents, Predictions, Relation, new_relation
from blindscore.tasks.conll16.senses import (
    ANY_SENSE,
    INVENTORY,
    LANGUAGE_NAMES,
    SENSES,
    likely_language,
)

_ALONE = {sense: (sense,) for sense in ANY_SENSE}

SenseAt = tuple[int, str]
"""A line number and the sense given there."""


class _Span(Struct, gc=False):
    TokenList: list[Annotated[int, Meta(ge=0)]]


class _Line(Struct, gc=False):
    DocID: str
    Type: Literal["Explicit", "Implicit", "AltLex", "EntRel"]
    Sense: tuple[str]
    Arg1: _Span
    Arg2: _Span
    Connective: _Span
    ID: int | None = None


decode_output_line = msgspec.json.Decoder(_Line).decode


def read_relations(
    source: Source, language: str | None, sizes: DocumentSizes | None, reading: Reading
) -> Predictions:
    file = source_name(source)
    documents: Documents = {}
    senses: list[SenseAt] = []
    tolerant, exact = partial(_read_tolerantly, senses), partial(_read_exact, senses)
    for relation in read_lines(source, reading, tolerant, exact):
        documents.setdefault(relation.doc, []).append(relation)
    check_senses(senses, language, file, reading)
    warnings, hedged = OutputWarnings(sizes, file, reading), 0
    for doc, relations in documents.items():
        warnings.check_relations(doc, relations)
        hedged += warnings.count_hedged(relations)
    reading.check()
    return Predictions(documents, hedged)


def write_relations(relations: Iterable[Relation], target: Path) -> None:
    with target.open("wb") as file:
        for relation in relations:
            record = {
                "DocID": relation.doc,
                **({} if relation.id is None else {"ID": relation.id}),
                "Type": relation.type,
                "Sense": relation.senses,
                "Arg1": {"TokenList": list(relation.written1)},
                "Arg2": {"TokenList": list(relation.written2)},
                "Connective": {"TokenList": relation.connective},
            }
            file.write(msgspec.json.encode(record) + b"\n")


def one_sense(fields: Fields) -> str:
    """The line's sense, or "" if it has none."""
    senses = fields.senses()
    if len(senses) > 1:
        message = f"has {len(senses)} senses"
        if fields.reading.lenient:
            fields.warn("several senses", "Sense", f"{message}; the first is used")
        else:
            remedy = "Give one sense, or pass --lenient to use the first."
            fields.error("several senses", "Sense", message, remedy)
    if key := _key_of_another_sense(fields.record, senses):
        remedy = "If that is the system's answer, write it as Sense."
        fields.warn("other sense", "Sense", f"is scored, not the sense under {shown(key)}", remedy)
    return senses[0]


def _key_of_another_sense(record: dict[str, object], senses: tuple[str, ...]) -> str | None:
    """People add their model's answer to the gold's lines, whose senses would score 100%."""
    for key, value in record.items():
        name = value[0] if isinstance(value, list) and value else value
        is_another = isinstance(name, str) and name in ANY_SENSE and name not in senses
        if is_another and key.strip().lower() not in ("sense", "type"):
            return key
    return None


def check_senses(
    senses: Sequence[SenseAt], language: str | None, file: str, reading: Reading
) -> None:
    """Note each sense that is not the language's. By default the senses decide the language."""
    language = language or likely_language(sense for _, sense in senses)
    known = INVENTORY[language] if language else ANY_SENSE
    choices = SENSES[language] if language else tuple(sorted(ANY_SENSE))
    name = f"the {LANGUAGE_NAMES[language]} task" if language else "the task"
    unknown = [(line, sense) for line, sense in senses if sense and sense not in known]
    for count, (line, sense) in enumerate(unknown):
        hint = _nearest_sense(sense, choices) if count < EXAMPLES_PER_KIND else ""
        place = Place(f"{shown(sense)} is not a sense of {name}{hint}", file, line, "Sense")
        if reading.lenient:
            reading.warn("unknown sense", place, "It counts as wrong.")
        else:
            remedy = "Use one of the task's senses, or pass --lenient to count this one as wrong."
            reading.error("unknown sense", place, remedy)


def _nearest_sense(sense: str, choices: tuple[str, ...]) -> str:
    """A sense that is cut to its last level, as "Reason" is, looks like no whole one."""
    whole = [name for name in choices if name.lower().endswith("." + sense.lower())]
    return suggestion(whole[0] if whole else sense, choices)


def _read_exact(senses: list[SenseAt], record: bytes, line: int) -> Relation | None:
    try:
        read = decode_output_line(record)
    except DECODING_ERRORS:
        return None
    alone = _ALONE.get(read.Sense[0])
    if alone is None:
        return None
    senses.append((line, alone[0]))
    arg1, arg2, connective = read.Arg1.TokenList, read.Arg2.TokenList, read.Connective.TokenList
    return new_relation(intern(read.DocID), line, read.ID, read.Type, alone, arg1, arg2, connective)


def _read_tolerantly(senses: list[SenseAt], fields: Fields) -> Relation | None:
    kind = fields.kind()
    if kind == "NoRel":
        return None
    doc, number, sense = fields.doc(), fields.id(required=False), one_sense(fields)
    senses.append((fields.line, sense))
    arg1, arg2 = (fields.indices(key, fields.require(key)) for key in ("Arg1", "Arg2"))
    connective = fields.indices("Connective", fields.connective(kind))
    if not fields.sound:
        return None
    return new_relation(doc, fields.line, number, kind, (sense,), arg1, arg2, connective)
