"""Reading gold relations."""

from collections.abc import Iterator
from functools import lru_cache, partial
from itertools import chain
from operator import attrgetter
from sys import intern
from typing import Annotated, Any, Literal

import msgspec
from msgspec import Meta, Struct

from blindscore.problems import InputError, Place, Reading
from blindscore.reading.json_records import (
    DECODING_ERRORS,
    shown,
    source_name,
)
from blindscore.task import Source
from blindscore.tasks.conll16.io.fields import MISSING, Fields, spelled
from blindscore.tasks.conll16.io.language import settled_language
from blindscore.tasks.conll16.io.lines import read_lines
from blindscore.tasks.conll16.relations import Documents, Gold, Relation, new_relation
from blindscore.tasks.conll16.senses import checked_language

_MOST_TOKENS = 2**31
_SAMPLE = 1_000  # Relations, whose text shows the language.
SPANS = ("Arg1", "Arg2", "Connective")
_SWAPPED = "If this is a system's output, the files are in the wrong order: the gold comes first."
_TOKEN_FORM = "A gold token is [char begin, char end, index in document, sentence, index in it]."

_Number = Annotated[int, Meta(ge=0, lt=_MOST_TOKENS)]


class _Token(Struct, array_like=True, forbid_unknown_fields=True, gc=False):
    begin: int
    end: int
    index: _Number
    sentence: int
    position: int


class _Argument(Struct, gc=False):
    TokenList: list[_Token]
    RawText: Any = ""


class _Connective(Struct, gc=False):
    TokenList: list[_Token]
    RawText: str


class _Line(Struct, gc=False):
    DocID: str
    ID: int
    Type: Literal["Explicit", "Implicit", "AltLex", "EntRel"]
    Sense: Annotated[tuple[Annotated[str, Meta(min_length=1)], ...], Meta(min_length=1)]
    Arg1: _Argument
    Arg2: _Argument
    Connective: _Connective


decode_gold_line = msgspec.json.Decoder(_Line).decode
_index = attrgetter("index")


def read_gold(source: Source, language: str | None, reading: Reading) -> Gold:
    """Gold from a file or from records."""
    documents: Documents = {}
    sample: list[str] = []

    def tolerant(fields: Fields) -> Relation | None:
        clean = _clean(fields)
        return None if clean is None else relation_of(clean, fields.line, sample)

    for relation in read_lines(source, reading, tolerant, partial(_read_exact, sample)):
        documents.setdefault(relation.doc, []).append(relation)
    return checked_gold(documents, sample, source_name(source), language, reading)


def read_clean_records(source: Source, reading: Reading) -> Iterator[tuple[int, dict[str, Any]]]:
    """Each line in the published form, with the known keys only, in a fixed order."""
    for fields in read_lines(source, reading, lambda fields: fields):
        if clean := _clean(fields):
            yield fields.line, clean


def relation_of(clean: dict[str, Any], line: int, sample: list[str]) -> Relation:
    """Also adds the relation's text to `sample`, until that is full."""
    if len(sample) < _SAMPLE:
        sample.append("".join(clean[key]["RawText"] for key in SPANS))
    arg1, arg2, connective = ([token[2] for token in clean[key]["TokenList"]] for key in SPANS)
    doc, senses, text = clean["DocID"], tuple(clean["Sense"]), clean["Connective"]["RawText"]
    return new_relation(
        doc, line, clean.get("ID"), clean["Type"], senses, arg1, arg2, connective, text
    )


def checked_gold(
    documents: Documents, sample: list[str], file: str, language: str | None, reading: Reading
) -> Gold:
    """Settle the language, once every line is known to be sound."""
    language = checked_language(language)
    reading.check()
    if not documents:
        raise InputError(f"{file}: holds no relations, so it cannot be the gold. {_SWAPPED}")
    senses = [r.senses[0] for group in documents.values() for r in group]
    return Gold(settled_language(language, senses, "".join(sample), file, reading), documents)


def check_ids(gold: Gold, file: str, reading: Reading) -> None:
    """The supplementary task pairs by ID, so each gold relation needs its own."""
    remedy = "For conll16-sense, give each gold relation a whole number of its own as ID."
    lines: dict[int, int] = {}
    for relation in sorted(chain(*gold.documents.values()), key=attrgetter("line")):
        if relation.id is None:
            place = Place("is missing or is not a whole number", file, relation.line, "ID")
            reading.error("missing ID", place, remedy)
        elif relation.id in lines:
            message = f"{relation.id} is also on line {lines[relation.id]}"
            reading.error("repeated ID", Place(message, file, relation.line, "ID"), remedy)
        else:
            lines[relation.id] = relation.line


def _read_exact(sample: list[str], record: bytes, line: int) -> Relation | None:
    try:
        read = decode_gold_line(record)
    except DECODING_ERRORS:
        return None
    senses = _if_well_spelled(read.Sense)
    if senses is None:
        return None
    if len(sample) < _SAMPLE:
        texts = (read.Arg1.RawText, read.Arg2.RawText, read.Connective.RawText)
        sample.append("".join(text for text in texts if isinstance(text, str)))
    return new_relation(
        intern(read.DocID),
        line,
        read.ID,
        read.Type,
        senses,
        [*map(_index, read.Arg1.TokenList)],
        [*map(_index, read.Arg2.TokenList)],
        [*map(_index, read.Connective.TokenList)],
        read.Connective.RawText,
    )


@lru_cache(maxsize=1024)
def _if_well_spelled(senses: tuple[str, ...]) -> tuple[str, ...] | None:
    return senses if senses[0].strip() and senses == tuple(map(spelled, senses)) else None


def _clean(fields: Fields) -> dict[str, Any] | None:
    record = fields.record
    if record.get("Sense") == [] and record.get("Type") != "NoRel":
        remedy = "This looks like relations-no-senses.json; the gold is relations.json."
        if record.get("Type"):  # The sense task's input of 2015 kept the Type.
            remedy = (
                "Gold needs a sense on every line. This may be a system's input, which has none."
            )
        fields.error("no labels", "Sense", "names no sense", remedy)
        return None
    if fields.get("Arg1") is MISSING and fields.get("Arg2") is MISSING:
        fields.error("no arguments", "Arg1", "is missing, and so is Arg2", _SWAPPED)
        return None
    kind = fields.kind()
    if kind == "NoRel":
        return None
    clean: dict[str, Any] = {"DocID": fields.doc()}
    if (number := fields.id(required=False)) is not None:
        clean["ID"] = number
    clean |= {"Type": kind, "Sense": list(fields.senses())}
    for key in ("Arg1", "Arg2"):
        clean[key] = _clean_span(fields, key, fields.require(key))
    given = record.get("Connective")
    if kind != "Explicit" and isinstance(given, dict) and "tokenlist" not in map(str.lower, given):
        record["Connective"] = given | {"TokenList": []}  # As released in 2015.
    clean["Connective"] = connective = _clean_span(fields, "Connective", fields.connective(kind))
    if kind == "Explicit" and connective["TokenList"] and not connective["RawText"]:
        remedy = "Add the connective's text, by which its head is looked up."
        fields.warn("no connective text", "Connective.RawText", "is missing", remedy)
    punctuation = fields.get("Punctuation")
    if isinstance(punctuation, dict) and "TokenList" in punctuation:
        clean["Punctuation"] = _clean_span(fields, "Punctuation", punctuation)
    return clean if fields.sound else None


def _clean_span(fields: Fields, key: str, span: object) -> dict[str, Any]:
    tokens, field = fields.token_list(key, span), f"{key}.TokenList"
    if tokens and not any(isinstance(token, list) for token in tokens):
        remedy = f"{_SWAPPED} {_TOKEN_FORM}"
        fields.error("output as gold", field, "has plain indices, not gold tokens", remedy)
        tokens = []
    for position, token in enumerate(tokens):
        if isinstance(token, list) and len(token) == 5:
            if set(map(type, token)) != {int}:
                token = tokens[position] = fields.numbers(field, token)
            if not token or 0 <= token[2] < _MOST_TOKENS:
                continue
        fields.error("bad gold token", field, f"{shown(token)} is not a token", _TOKEN_FORM)
        break
    inside = span if isinstance(span, dict) else {}
    text = fields.get("RawText", inside, f"{key}.")
    try:
        offsets = fields.get("CharacterSpanList", inside, f"{key}.")
        pairs = msgspec.convert(offsets, list[tuple[int, int]], strict=False)
    except msgspec.ValidationError:
        pairs = []
    return {
        "CharacterSpanList": pairs,
        "RawText": text if isinstance(text, str) else "",
        "TokenList": tokens,
    }
