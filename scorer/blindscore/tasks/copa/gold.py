"""Reading gold from a file, a folder or records, and storing it in one clean form."""

import re
from pathlib import Path
from typing import Any

import msgspec

from blindscore.problems import InputError, Reading, did_you_mean
from blindscore.reading.folders import is_litter
from blindscore.reading.json_records import shown
from blindscore.task import Source
from blindscore.tasks.copa.fields import Fields, is_blank, whole_number
from blindscore.tasks.copa.formats import open_records
from blindscore.tasks.copa.items import QUESTIONS, Item, Text, id_as_json, id_order

_DATA_FILE = re.compile(r".*\.(xml|jsonl?|csv|tsv)(\.gz)?", re.IGNORECASE)
_TRUTHS = {"true": 1, "yes": 1, "false": 0, "no": 0}
_ANSWER_KEYS = {"label", "answer", "prediction"}


def find_gold(path: Path, stored_name: str) -> Path:
    """The file itself, or the one data file in the folder."""
    if not path.is_dir():
        return path
    if (path / stored_name).is_file():
        return path / stored_name
    found = sorted(
        str(file.relative_to(path))
        for pattern in ("*", "*/*", "*/*/*")
        for file in path.glob(pattern)
        if _DATA_FILE.fullmatch(file.name)
        and not any(map(is_litter, file.relative_to(path).parts))
        and file.is_file()
    )
    if not found:
        raise InputError(f"{path}: holds no XML, JSON Lines or CSV file; give the gold file itself")
    if len(found) > 1:
        raise InputError(
            f"{path}: holds several datasets ({', '.join(found[:8])}); give one of them. "
            "Splits and variants are never pooled."
        )
    return path / found[0]


def read_items(
    source: Source, categories: tuple[str, ...], reading: Reading, *, whole: bool = False
) -> tuple[Item, ...]:
    """The items in the order of their ids. `whole` asks for all that a system needs as well."""
    records = open_records(source, reading)
    if whole and records.format == "choices":
        raise InputError(
            f"{records.file}: a choice file has no text for systems to read; "
            "give the XML, JSON Lines or CSV file"
        )
    fields = Fields(records, reading, gold=True)
    items, unasked = [], []
    for line, record in records.records:
        if "responses" in record or _ANSWER_KEYS & record.keys() == {"prediction"}:
            raise InputError(
                f"{records.file}: holds a system's answers, not gold. Give the gold first."
            )
        if record.keys() == {"protocol"}:
            continue
        item_id = fields.new_id(line, record)
        label = fields.label(line, record, "label")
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
    reading.check()
    if not items:
        raise InputError(f"{records.file}: holds no items")
    return tuple(sorted(items, key=lambda item: id_order(item.id)))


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
        texts["question"] = question.strip().lower()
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
