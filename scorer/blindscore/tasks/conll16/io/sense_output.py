"""Reading and writing a system's output for the supplementary task."""

from pathlib import Path
from typing import Any

import msgspec
from msgspec import Struct

from blindscore.problems import Place, Reading
from blindscore.reading.json_records import source_name
from blindscore.task import Source
from blindscore.tasks.conll16.io.fields import MISSING, Fields
from blindscore.tasks.conll16.io.lines import read_lines
from blindscore.tasks.conll16.io.output import SenseAt, check_senses, one_sense
from blindscore.tasks.conll16.io.warnings import DocumentSizes, OutputWarnings
from blindscore.tasks.conll16.relations import Documents, Gold, Predictions, new_relation

_ONCE_EACH = "Write one line for each ID of relations-no-senses.json."


class SenseOutline(Struct, frozen=True):
    """`ids` leads from each ID that a system was shown to the gold's."""

    ids: dict[int, int]
    sizes: DocumentSizes


class Answer(Struct, frozen=True):
    """`doc` and `spans` hold what else the line gave, which only `scorer2016` looks at."""

    line: int
    sense: str
    doc: str | None
    spans: dict[str, list[int]]


Answers = dict[int, Answer]
"""By the gold's ID."""


def read_answers(
    source: Source, language: str | None, outline: SenseOutline | None, reading: Reading
) -> Answers:
    file = source_name(source)
    ids, sizes = (outline.ids, outline.sizes) if outline else (None, None)
    warnings = OutputWarnings(sizes, file, reading)
    answers: Answers = {}
    senses: list[SenseAt] = []
    for fields in read_lines(source, reading, lambda fields: fields):
        line, number, sense = fields.line, fields.id(required=True), one_sense(fields)
        senses.append((line, sense))
        doc = None if fields.get("DocID") is MISSING else fields.doc()
        answer = Answer(line, sense, doc, _given_spans(fields))
        if fields.sound:
            if doc is not None:
                warnings.check_document(doc, line)
            for key, tokens in answer.spans.items():
                warnings.check_span(doc, line, key, tokens)
        if number is None:
            continue
        if number in answers:
            message = f"{number} is also on line {answers[number].line}"
            fields.error("repeated ID", "ID", message, _ONCE_EACH)
        elif ids is not None and number not in ids:
            fields.error("unknown ID", "ID", f"{number} is not in the gold", _ONCE_EACH)
        else:
            answers[number] = answer
    check_senses(senses, language, file, reading)
    if ids is None and not senses:
        reading.error("no answers", Place("holds no answers", file), _ONCE_EACH)
    for number in sorted((ids or {}).keys() - answers.keys()):
        reading.error("unanswered ID", Place(f"{number} has no line", file, None, "ID"), _ONCE_EACH)
    reading.check()
    return answers if ids is None else {ids[number]: answer for number, answer in answers.items()}


def write_answers(answers: Answers, target: Path) -> None:
    with target.open("wb") as file:
        for number, answer in sorted(answers.items()):
            record: dict[str, Any] = {"ID": number, "Sense": [answer.sense]}
            if answer.doc is not None:
                record["DocID"] = answer.doc
            record |= {key: {"TokenList": tokens} for key, tokens in answer.spans.items()}
            file.write(msgspec.json.encode(record) + b"\n")


def as_relations(gold: Gold, answers: Answers, *, own_spans: bool) -> tuple[Gold, Predictions]:
    """Both sides sorted by ID, each answer taking the gold's Type and what else it leaves out."""
    ordered = {doc: sorted(group, key=lambda r: r.id or 0) for doc, group in gold.documents.items()}
    by_id = {relation.id: relation for group in ordered.values() for relation in group}
    documents: Documents = {}
    for number, answer in sorted(answers.items()):
        wanted = by_id[number]
        spans = answer.spans if own_spans else {}
        doc = answer.doc if own_spans and answer.doc is not None else wanted.doc
        relation = new_relation(
            doc,
            answer.line,
            number,
            wanted.type,
            (answer.sense,),
            spans.get("Arg1", list(wanted.written1)),
            spans.get("Arg2", list(wanted.written2)),
            spans.get("Connective", wanted.connective),
        )
        documents.setdefault(doc, []).append(relation)
    return Gold(gold.language, ordered, gold.sizes), Predictions(documents)


def _given_spans(fields: Fields) -> dict[str, list[int]]:
    spans = {}
    for key in ("Arg1", "Arg2", "Connective"):
        span = fields.get(key)
        if isinstance(span, dict) and fields.get("TokenList", span, f"{key}.") is not MISSING:
            spans[key] = fields.indices(key, span)
        elif span is not MISSING:
            remedy = "Leave it out, or give it a TokenList."
            fields.warn("unused span", key, "has no TokenList, so the gold's is used", remedy)
    return spans
