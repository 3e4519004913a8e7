"""Reading a system's answers, and storing them under the gold's ids."""

from math import isnan, nan
from pathlib import Path
from typing import Any

import msgspec

from blindscore.problems import InputError, Reading, did_you_mean
from blindscore.reading.json_records import shown
from blindscore.task import Source
from blindscore.tasks.copa.fields import Fields, is_blank, named
from blindscore.tasks.copa.formats import open_records
from blindscore.tasks.copa.items import (
    NOT_STATED,
    PROTOCOLS,
    Answers,
    Outline,
    id_as_json,
    id_order,
    is_number,
    letters_of,
)

_PROTOCOLS = {letters_of(name): name for name in (*PROTOCOLS, NOT_STATED)}
_UNSTATED = f"The result's protocol is {NOT_STATED!r}."


def read_answers(source: Source, outline: Outline | None, reading: Reading) -> Answers:
    records = open_records(source, reading)
    if records.format == "xml" and not reading.lenient:
        raise InputError(
            f"{records.file}: is XML, as gold is. Give the gold first, then the output; "
            "--lenient reads this file as an output."
        )
    fields = Fields(records, reading, gold=False)
    labels: dict[str, int | None] = {}
    protocols: dict[str, int] = {}
    for line, record in records.records:
        if protocol := _protocol(line, record, fields):
            protocols.setdefault(protocol, line)
        if record.keys() == {"protocol"}:
            continue
        item_id = fields.new_id(line, record)
        label = _choice(line, record, fields)
        if item_id is not None:
            labels[item_id] = label
            if outline and item_id in outline:
                _check_premise(line, record, outline[item_id].premise, fields)
    fields.finish()
    if outline is not None:
        _check_ids(outline, fields)
    if len(protocols) > 1:
        message = f"mixes {' and '.join(protocols)}"
        place = fields.place(message, max(protocols.values()), "protocol")
        reading.warn("mixed protocols", place, _UNSTATED)
    reading.check()
    if not labels:
        raise InputError(f"{records.file}: holds no answers")
    if outline is not None:
        labels = {outline[item_id].id: label for item_id, label in labels.items()}
    return Answers(labels=labels, protocol=min(protocols) if len(protocols) == 1 else NOT_STATED)


def write_answers(answers: Answers, target: Path) -> None:
    stated = {} if answers.protocol == NOT_STATED else {"protocol": answers.protocol}
    lines = (
        {"idx": id_as_json(item_id), "label": answers.labels[item_id], **stated}
        for item_id in sorted(answers.labels, key=id_order)
    )
    target.write_bytes(msgspec.json.Encoder().encode_lines(lines))


def _choice(line: int, record: dict[str, Any], fields: Fields) -> int | None:
    if "responses" in record:
        return _logged_choice(line, record, fields)
    if "prediction" in record and "label" in record:
        place = fields.place(
            "has both a label and a prediction, and the prediction is scored", line
        )
        fields.reading.warn("label and prediction", place, "Leave the label out.")
    return fields.label(line, record, "prediction" if "prediction" in record else "label")


def _generated_text(record: dict[str, Any]) -> str | None:
    match record["responses"]:
        case [str(text)] | [[str(text)]]:
            return text
    return None


def _logged_choice(line: int, record: dict[str, Any], fields: Fields) -> int | None:
    """The choice in a record of lm-evaluation-harness, which states none itself."""
    responses = record["responses"]
    if (text := _generated_text(record)) is not None:
        alternatives = [letters_of(str(record[key] or "")) for key in ("choice1", "choice2")]
        if letters_of(text) and alternatives.count(letters_of(text)) == 1:
            return alternatives.index(letters_of(text))
        message = f"the generated text {shown(text)} is neither alternative"
        remedy = 'Only you know what your prompt\'s answers mean: write {"idx": 7, "label": 0}.'
    else:
        scores = list(map(_log_likelihood, responses)) if isinstance(responses, list) else []
        if len(scores) == 2 and not any(map(isnan, scores)):
            return int(scores[1] > scores[0])
        message = f"{shown(responses)} is not two log-likelihoods"
        remedy = "Give the --log_samples file of a multiple-choice task."
    fields.no_choice("bad response", fields.place(message, line, "filtered_resps"), remedy)
    return None


def _log_likelihood(response: object) -> float:
    """The first of [log-likelihood, whether it is greedy], both usually written as text."""
    value = response[0] if isinstance(response, list) and response else response
    try:
        return float(str(value))
    except ValueError:
        return nan


def _protocol(line: int, record: dict[str, Any], fields: Fields) -> str | None:
    if "responses" in record:
        return "log-likelihood" if _generated_text(record) is None else "generated"
    value = record.get("protocol")
    if is_blank(value):
        return None
    protocol = _PROTOCOLS.get(letters_of(str(value)))
    if protocol is None:
        message = f"{shown(value)} is not {' or '.join(PROTOCOLS)}"
        place = fields.place(message + did_you_mean(str(value), PROTOCOLS), line, "protocol")
        fields.reading.warn("unknown protocol", place, _UNSTATED)
    return protocol or NOT_STATED


def _check_premise(line: int, record: dict[str, Any], expected: str, fields: Fields) -> None:
    """Splits, variants and translations share ids, so only their text tells them apart."""
    premise = record.get("premise")
    if expected and isinstance(premise, str) and letters_of(premise) != letters_of(expected):
        fields.reading.warn(
            "other premise",
            fields.place(f"{shown(premise)} is not this item's premise", line, "premise"),
            "Are these the answers to another split, variant or language?",
        )


def _check_ids(outline: Outline, fields: Fields) -> None:
    lines, reading = fields.lines, fields.reading
    unknown = [item_id for item_id in lines if item_id not in outline]
    cause = _why_ids_differ(list(lines), list(outline)) if unknown else ""
    for item_id in unknown:
        place = fields.place(f"the id {named(item_id)} is unknown", lines[item_id], "idx")
        reading.error("unknown id", place, cause or "Use the ids of the data that is scored.")
    for item_id in sorted(outline.keys() - lines.keys(), key=id_order):
        place = fields.place(f"the answer to the id {named(item_id)} is missing")
        reading.error("missing id", place, "Every item needs an answer.")


def _why_ids_differ(given: list[str], expected: list[str]) -> str:
    if len(given) != len(expected) or not all(map(is_number, given + expected)):
        return ""
    ours, theirs = sorted(map(int, expected)), sorted(map(int, given))
    offsets = {a - b for a, b in zip(ours, theirs, strict=True)}
    if len(offsets) == 1:
        return (
            f"These ids run from {theirs[0]} to {theirs[-1]}, and the data's from {ours[0]} to "
            f"{ours[-1]}: they may be row numbers, or those of another split or dataset."
        )
    if theirs[0] <= 1 and theirs[-1] - theirs[0] == len(theirs) - 1:
        return "These look like row numbers, but the data's ids have gaps. Use each item's idx."
    return ""
