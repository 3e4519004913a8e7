"""Reading and writing a system's output for the main task."""

from collections.abc import Iterable, Sequence
from pathlib import Path
from sys import intern
from typing import Annotated, Literal

import msgspec
from msgspec import Meta, Struct

from blindscore.conll16.fields import FROM_ZERO, Fields, suggestion
from blindscore.conll16.relations import Documents, Predictions, Relation, new_relation
from blindscore.conll16.senses import (
    ANY_SENSE,
    INVENTORY,
    LANGUAGE_NAMES,
    SENSES,
    likely_language,
)
from blindscore.problems import Place, Reading
from blindscore.reading.records import (
    DECODING_ERRORS,
    decode_object,
    read_records,
    shown,
    source_name,
)
from blindscore.task import Source

_MOST_SUGGESTIONS = 20
_ALONE = {sense: (sense,) for sense in ANY_SENSE}

DocumentSizes = dict[str, int | None]
"""The gold's documents, each with its number of tokens if that is known."""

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
    for line, record in read_records(source, reading):
        relation = _read_exact(record, line)
        if relation is not None:
            senses.append((line, relation.senses[0]))
        elif (value := decode_object(record, file, line, reading)) is not None:
            relation = _read_tolerantly(Fields(value, file, line, reading), senses)
        if relation is not None:
            documents.setdefault(relation.doc, []).append(relation)
    check_senses(senses, language, file, reading)
    hedged = 0
    for count, (doc, relations) in enumerate(documents.items()):
        if sizes is not None and doc not in sizes:
            hint = suggestion(doc, tuple(sizes)) if count < _MOST_SUGGESTIONS else ""
            remedy = "Copy each DocID from parses.json. These lines count as wrong."
            for relation in relations:
                place = Place(
                    f"{shown(doc)} is not in the gold{hint}", file, relation.line, "DocID"
                )
                reading.warn("unknown document", place, remedy)
        _check_spans(relations, sizes.get(doc) if sizes else None, file, reading)
        hedged += _check_repeats(relations, file, reading)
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
    return senses[0]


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
        hint = _nearest_sense(sense, choices) if count < _MOST_SUGGESTIONS else ""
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


def _read_exact(record: bytes, line: int) -> Relation | None:
    try:
        read = decode_output_line(record)
    except DECODING_ERRORS:
        return None
    senses = _ALONE.get(read.Sense[0])
    if senses is None:
        return None
    arg1, arg2, connective = read.Arg1.TokenList, read.Arg2.TokenList, read.Connective.TokenList
    return new_relation(
        intern(read.DocID), line, read.ID, read.Type, senses, arg1, arg2, connective
    )


def _read_tolerantly(fields: Fields, senses: list[SenseAt]) -> Relation | None:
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


def _check_spans(relations: list[Relation], size: int | None, file: str, reading: Reading) -> None:
    for r in relations:
        usual = type(r.written1) is range and type(r.written2) is range and len(r.connective) < 2
        if usual and size is None:
            continue
        connective = tuple(sorted(set(r.connective)))
        for field, span, written in (
            ("Arg1", r.arg1, r.written1),
            ("Arg2", r.arg2, r.written2),
            ("Connective", connective, r.connective),
        ):
            if not span and field != "Connective":
                place = Place("is empty", file, r.line, field)
                reading.warn("empty argument", place, "Give each argument at least one token.")
            if span != written:
                place = Place("has unordered or repeated tokens", file, r.line, field)
                remedy = "Sort them and drop repeats: scorer2016 compares arguments as written."
                reading.warn("unordered tokens", place, remedy)
            if span and size is not None and span[-1] >= size:
                message = f"{shown(span[-1])} is outside the document, which has {size:,} tokens"
                reading.warn("index outside", Place(message, file, r.line, field), FROM_ZERO)


def _check_repeats(relations: list[Relation], file: str, reading: Reading) -> int:
    """Warn of repeated and hedged lines, and count the hedged ones."""
    if len({(r.arg1, r.arg2) for r in relations}) == len(relations):
        return 0
    earlier: dict[object, dict[str, int]] = {}
    for r in relations:
        connective = frozenset(r.connective) if r.explicit else None
        lines = earlier.setdefault((r.arg1, r.arg2, connective), {})
        if r.senses[0] in lines:
            place = Place(f"repeats the relation on line {lines[r.senses[0]]}", file, r.line)
            reading.warn("repeated relation", place, "Write it once: each line is a prediction.")
            continue
        if lines:
            message = f"differs only in sense from line {next(iter(lines.values()))}"
            remedy = "Choose one sense. Each line is a prediction, and reports state this count."
            reading.warn("hedged sense", Place(message, file, r.line, "Sense"), remedy)
        lines[r.senses[0]] = r.line
    return sum(len(lines) - 1 for lines in earlier.values())
