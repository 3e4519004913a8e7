"""Reading a system's answers, and storing them under the gold's ids."""

from collections import defaultdict
from contextlib import suppress
from itertools import islice
from pathlib import Path
from typing import Any

import msgspec

from blindscore.problems import InputError, Reading, did_you_mean
from blindscore.reading.folders import data_files
from blindscore.reading.json_records import path_of, shown
from blindscore.task import Source
from blindscore.tasks.copa.fields import Fields, is_blank, named, whole_number
from blindscore.tasks.copa.formats import (
    ANSWER_KEYS,
    Numbered,
    known_fields,
    known_keys,
    open_records,
)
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
from blindscore.tasks.copa.logs import is_log, logged_answers
from blindscore.tasks.copa.matching import identify, is_exchanged

_PROTOCOLS = {letters_of(name): name for name in (*PROTOCOLS, NOT_STATED)}
NAME_IT = 'Name the system\'s own column "prediction", or leave the other out.'
_DATASET_FIELDS = {"changed", "mirrored"}  # Of XCOPA and Balanced COPA.
_UNSTATED = f"The result's protocol is {NOT_STATED!r}."


def read_answers(source: Source, outline: Outline | None, reading: Reading) -> Answers:
    if (folder := path_of(source)) and folder.is_dir():
        source = _find_log(folder, outline, reading)
    records = open_records(source, reading)
    if records.format == "xml" and not reading.lenient:
        raise InputError(
            f"{records.file}: is XML, as gold is. Give the gold first, then the output; "
            "--lenient reads this file as an output."
        )
    fields = Fields(records, reading, gold=False)
    labels: dict[str, int | None] = {}
    protocols: dict[str, int] = {}
    written = list(records.records)
    log = [(line, record) for line, record in written if is_log(record)]
    plain = [(line, record) for line, record in written if not is_log(record)]
    logged = list(logged_answers(log, fields)) if log else []
    identify(logged, outline or {}, fields)
    if reading.filter and not log:
        raise InputError(f"{records.file}: is not a log, so it has no filter to choose")
    # Nobody can have copied a hidden set's labels.
    rivals = () if outline and any(a.hidden for a in outline.values()) else _rivals(plain, fields)
    _warn_of_other_predictions(plain, fields)
    own = [(line, known_fields(record)) for line, record in plain]
    # Where a line has both, the label of one that has no prediction may be the gold's too.
    has_both = any("prediction" in r and len(r.keys() & ANSWER_KEYS) > 1 for _, r in own)
    for line, record in [*logged, *own]:
        if protocol := _protocol(line, record, fields):
            protocols.setdefault(protocol, line)
        if record.keys() == {"protocol"}:
            continue
        item_id = fields.new_id(line, record)
        key = "prediction" if has_both or "prediction" in record else "label"
        label = _choice(line, record, key, fields)
        if item_id is not None:
            asked = (outline or {}).get(item_id)
            exchanged = asked is not None and is_exchanged(line, record, asked.text, fields)
            labels[item_id] = 1 - label if exchanged and label is not None else label
    fields.finish()
    if outline is not None:
        _check_ids(outline, fields, bool(log))
    if len(protocols) > 1:
        message = f"mixes {' and '.join(protocols)}"
        place = fields.place(message, max(protocols.values()), "protocol")
        reading.warn("mixed protocols", place, _UNSTATED)
    reading.check()
    if not labels:
        raise InputError(f"{records.file}: holds no answers")
    if outline is not None:
        labels = {outline[item_id].id: label for item_id, label in labels.items()}
    return Answers(
        labels=labels,
        protocol=min(protocols) if len(protocols) == 1 else NOT_STATED,
        subset=outline is not None and len(labels) < len(outline),
        filter=reading.filter,
        rivals=rivals,
    )


def write_answers(answers: Answers, target: Path) -> None:
    stated = {} if answers.protocol == NOT_STATED else {"protocol": answers.protocol}
    lines = (
        {"idx": id_as_json(item_id), "label": answers.labels[item_id], **stated}
        for item_id in sorted(answers.labels, key=id_order)
    )
    target.write_bytes(msgspec.json.Encoder().encode_lines(lines))


def _find_log(folder: Path, outline: Outline | None, reading: Reading) -> Path:
    """The folder's one log, or the one of several that answers these items.

    No other file is taken for an output, since it could be the gold.
    """
    files = [file for file in data_files(folder) if _holds_log(file, reading)]
    fitting = []
    for file in files if len(files) > 1 and outline else ():
        trial = Reading(lenient=True, subset=True, limits=reading.limits)
        with suppress(InputError):
            read_answers(file, outline, trial)
        if not {"other premise", "other alternatives", "unknown id"} & {
            p.kind for p in trial.problems
        }:
            fitting.append(file)
    found = fitting or files
    if not found:
        raise InputError(f"{folder}: is a folder with no log; give the output file itself")
    if len(found) > 1:
        listed = ", ".join(str(file.relative_to(folder)) for file in found[:12])
        raise InputError(f"{folder}: holds several logs ({listed}); give one of them")
    return found[0]


def _holds_log(file: Path, reading: Reading) -> bool:
    if file.suffix == ".eval" or file.name.startswith("samples_"):
        return True  # Even if it is damaged, which reading it will explain.
    with suppress(InputError):
        records = open_records(file, Reading(limits=reading.limits)).records
        return any(is_log(record) for _, record in islice(records, 1))
    return False


def _rivals(records: list[Numbered], fields: Fields) -> tuple[str, ...]:
    """The other columns of a table that has labels but no prediction, unless they repeat those."""
    columns: dict[str, list[tuple[object, object]]] = defaultdict(list)
    for _, record in records:
        known = known_keys(tuple(record))
        answer = next((name for name in ANSWER_KEYS if name in known), "prediction")
        if answer != "prediction":
            read = {key for name, key in known.items() if name == answer or name not in ANSWER_KEYS}
            for key in record.keys() - read - _DATASET_FIELDS:
                columns[key].append((record[key], record[known[answer]]))
    rivals = []
    for key, pairs in sorted(columns.items()):
        numbers = [whole_number(value) for value, _ in pairs]
        is_index = len(numbers) > 2 and None not in numbers and len(set(numbers)) == len(numbers)
        if (
            is_index
            or all(is_blank(v) for v, _ in pairs)
            or numbers == [whole_number(label) for _, label in pairs]
        ):
            continue
        rivals.append(key)
        if {0, 1} <= set(numbers) <= {0, 1, None}:
            place = fields.place(f"the label is scored, not {shown(key)}, which also has 0s and 1s")
            fields.reading.warn("two answers", place, NAME_IT)
    return tuple(rivals)


def _warn_of_other_predictions(records: list[Numbered], fields: Fields) -> None:
    for line, record in records:
        if scored := known_keys(tuple(record)).get("prediction"):
            other = known_keys(tuple(key for key in record if key != scored)).get("prediction")
            if other and record[other] != record[scored]:
                place = fields.place(f"{shown(scored)} is scored, not {shown(other)}", line)
                fields.reading.warn("two predictions", place, "Leave the other out.")


def _choice(line: int, record: dict[str, Any], key: str, fields: Fields) -> int | None:
    if "chosen" in record:
        chosen: int | None = record["chosen"]
        return chosen
    if "prediction" in record and "label" in record:
        place = fields.place(
            "has both a label and a prediction, and the prediction is scored", line
        )
        fields.reading.warn("label and prediction", place, "Leave the label out.")
    return fields.label(line, record if key == "label" else {key: record.get(key)}, key)


def _protocol(line: int, record: dict[str, Any], fields: Fields) -> str | None:
    value = record.get("protocol")
    if is_blank(value):
        return None
    protocol = _PROTOCOLS.get(letters_of(str(value)))
    if protocol is None:
        message = f"{shown(value)} is not {' or '.join(PROTOCOLS)}"
        place = fields.place(message + did_you_mean(str(value), PROTOCOLS), line, "protocol")
        fields.reading.warn("unknown protocol", place, _UNSTATED)
    return protocol or NOT_STATED


def _check_ids(outline: Outline, fields: Fields, is_logged: bool) -> None:
    lines, reading = fields.lines, fields.reading
    unknown = [item_id for item_id in lines if item_id not in outline]
    cause = _why_ids_differ(list(lines), list(outline)) if unknown else ""
    for item_id in unknown:
        place = fields.place(f"the id {named(item_id)} is unknown", lines[item_id], "idx")
        reading.error("unknown id", place, cause or "Use the ids of the data that is scored.")
    if reading.subset:
        return
    remedy = "Every item needs an answer."
    if lines and all(problem.severity == "warning" for problem in reading.problems):
        cause = ": was --limit used? `score --subset` scores only those" if is_logged else ""
        remedy += f" This answers {len(lines):,} of {len(outline):,} items{cause}."
    for item_id in sorted(outline.keys() - lines.keys(), key=id_order):
        place = fields.place(f"the answer to the id {named(item_id)} is missing")
        reading.error("missing id", place, remedy)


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
