"""Reading gold from a file, a folder or records, and storing it in one clean form."""

from pathlib import Path
from typing import Any

import msgspec

from blindscore.problems import InputError, Reading, did_you_mean
from blindscore.reading.csv_tables import plain_heading
from blindscore.reading.json_records import shown
from blindscore.task import Source
from blindscore.tasks.copa.fields import FEWEST_TO_DOUBT, Fields, is_blank, whole_number
from blindscore.tasks.copa.formats import ANSWER_KEYS, known_fields, known_keys, open_records
from blindscore.tasks.copa.items import QUESTIONS, Item, Text, id_as_json, id_order
from blindscore.tasks.copa.logs import is_log

_KOBEST_QUESTIONS = {"원인": "cause", "결과": "effect"}
_TRUTHS = {"true": 1, "yes": 1, "false": 0, "no": 0}


def read_items(
    source: Source, categories: tuple[str, ...], reading: Reading, *, whole: bool = False
) -> tuple[tuple[Item, ...], frozenset[str]]:
    """The items in the order of their ids, and the plain headings of other columns.

    `whole` asks for all that a system needs as well.
    """
    records = open_records(source, reading)
    if whole and records.format == "choices":
        raise InputError(
            f"{records.file}: a choice file has no text for systems to read; "
            "give the XML, JSON Lines or CSV file"
        )
    fields = Fields(records, reading, gold=True)
    rows, keys = [], set[str]()
    for line, written in records.records:
        record = known_fields(written)
        if is_log(written) or record.keys() & ANSWER_KEYS == {"prediction"}:
            raise InputError(
                f"{records.file}: holds a system's answers, not gold. Give the gold first."
            )
        if record.keys() != {"protocol"}:
            rows.append((line, record))
            keys.update(written.keys() - known_keys(tuple(written)).values())
    if rows and all("idx" not in record and "choice1" in record for _, record in rows):
        reading.warn("no ids", fields.place("has no ids, so its items are numbered from 0"))
        rows = [(line, {**record, "idx": number}) for number, (line, record) in enumerate(rows)]
    labels = {whole_number(record.get("label", record.get("answer"))) for _, record in rows}
    first = int(2 in labels and labels <= {1, 2})
    if first:
        place = fields.place("has labels 1 and 2, which are read as choice1 and choice2")
        reading.warn("1-based gold", place, "An output's labels are still 0 and 1.")
    items, unasked = [], []
    for line, record in rows:
        item_id = fields.new_id(line, record)
        label = fields.label(line, record, "label", first)
        text = _text(line, record, fields, whole)
        flagged = tuple(name for name in categories if _flag(line, record, name, fields))
        if item_id is not None and label is not None:
            items.append(Item(id=item_id, label=label, text=text, categories=flagged))
        if is_blank(record.get("question")):
            unasked.append(line)
    fields.finish()
    if not whole and len(unasked) < len(items):
        for line in unasked:
            place = fields.place("is missing", line, "question")
            reading.warn("no question", place, "The item counts under neither cause nor effect.")
    questions = {item.text.question for item in items}
    if len(items) >= FEWEST_TO_DOUBT and len(questions) == 1 and "" not in questions:
        place = fields.place(f"all {len(items):,} items ask for the {min(questions)}")
        reading.warn("one question", place, "Check the column question: COPA has half of each.")
    reading.check()
    if not items:
        raise InputError(f"{records.file}: holds no items")
    columns = frozenset(map(plain_heading, keys))
    return tuple(sorted(items, key=lambda item: id_order(item.id))), columns


def write_items(items: tuple[Item, ...], target: Path) -> None:
    """As JSON Lines that `read_items` reads back."""
    lines = (
        {
            "idx": id_as_json(item.id),
            **msgspec.structs.asdict(item.text),
            "label": item.label,
            **dict.fromkeys(item.categories, 1),
        }
        for item in items
    )
    target.write_bytes(msgspec.json.Encoder().encode_lines(lines))


def _text(line: int, record: dict[str, Any], fields: Fields, whole: bool) -> Text:
    texts = {}
    for name in Text.__struct_fields__:
        value = record.get(name)
        if is_blank(value):
            if whole:
                place = fields.place("is missing", line, name)
                fields.reading.error("no text", place, "Systems need all of each item's text.")
        elif isinstance(value, str):
            texts[name] = value
        else:
            fields.reading.error(
                "not text", fields.place(f"{shown(value)} is not text", line, name)
            )
    if question := texts.get("question"):
        texts["question"] = _KOBEST_QUESTIONS.get(question.strip(), question.strip().lower())
        if texts["question"] not in QUESTIONS:
            message = f"{shown(question)} is not cause or effect{did_you_mean(question, QUESTIONS)}"
            fields.reading.error("unknown question", fields.place(message, line, "question"))
    return Text(**texts)


def _flag(line: int, record: dict[str, Any], name: str, fields: Fields) -> bool:
    value = record.get(name, 0)
    flag = _TRUTHS.get(str(value).strip().lower(), whole_number(value))
    if is_blank(value):
        fields.reading.warn("no flag", fields.place("is empty, and is read as 0", line, name))
    elif flag not in (0, 1):
        fields.reading.error("bad flag", fields.place(f"{shown(value)} is not 0 or 1", line, name))
    return flag == 1
