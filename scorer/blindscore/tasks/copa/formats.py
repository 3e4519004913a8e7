"""Telling a file's format from its content, and giving its records under one set of names."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from functools import lru_cache
from itertools import islice
from typing import Any, Literal

from msgspec import Struct

from blindscore.problems import InputError, Place, Reading
from blindscore.reading import csv_tables
from blindscore.reading.json_records import (
    decode_objects,
    path_of,
    read_objects,
    records_in,
    shown,
    source_name,
    too_many_records,
)
from blindscore.reading.text import checked_lines, read_utf8
from blindscore.task import Source
from blindscore.tasks.copa.items import CATEGORIES

COLUMNS: csv_tables.Columns = {
    "idx": ("id", "item id"),
    "label": (),
    "answer": ("choice",),
    "prediction": ("pred", "predicted", "predicted label", "pred label", "y pred"),
    "protocol": (),
    "premise": (),
    "question": ("asks-for",),
    "choice1": (),
    "choice2": (),
    **dict.fromkeys(CATEGORIES, ()),
}
_CHOICE_LINE = re.compile(r"\s*\d+\s+\d\s+\d\s*")
_NUMBERS = re.compile(r'[\s"]*\d[\d.e+]*(?:[\s,;"]+\d[\d.e+]*){1,2}[\s,;"]*')
_CELL = re.compile(r'[^\s,;"\x1a\ufeff]+')
_PROTOCOL_COMMENT = re.compile(r"\s*#\s*protocol\s*[:=](.*)", re.IGNORECASE)

Numbered = tuple[int, dict[str, Any]]


class Records(Struct, frozen=True):
    """A file's records with their lines. Only in JSON can a value be anything but text.

    Keys are those of COLUMNS, and: "alternative" (XML's 1 or 2), "marks" (a choice file's two
    digits), and "responses" (a harness log's).
    """

    file: str
    format: Literal["json", "xml", "table", "choices"]
    records: Iterable[Numbered]


def open_records(source: Source, reading: Reading) -> Records:
    path, file = path_of(source), source_name(source)
    if path is None:
        return Records(file, "json", _renamed(read_objects(source, reading)))
    utf8 = read_utf8(path, reading)
    if utf8.lstrip().startswith((b"{", b"[")):
        objects = decode_objects(records_in(utf8, file, reading.limits), file, reading)
        return Records(file, "json", _renamed(objects))
    text = checked_lines(utf8, file, reading.limits)
    start = text.lstrip()[:1]
    if start == "<":
        from blindscore.tasks.copa.xml_items import read_items

        return Records(file, "xml", read_items(text, file, reading.limits))
    if _is_choice_file(text):
        return Records(file, "choices", _choices(text, file, reading))
    if start and csv_tables.find_header(text, COLUMNS) is None:
        raise InputError(
            f"{file}: is in no known format. Give JSON Lines such as "
            '{"idx": 7, "label": 0}, CSV with the columns idx and label, or lines such as "7 1 0"'
        )
    header = csv_tables.require_header(text, file, COLUMNS, ["idx"])
    if not {"label", "answer", "prediction"} & set(header.positions):
        csv_tables.require_header(text, file, COLUMNS, ["label"])
    rows = csv_tables.rows_under(header, text, file, reading)
    return Records(file, "table", ((row.line, row.cells) for row in rows))


def _renamed(objects: Iterable[Numbered]) -> Iterator[Numbered]:
    for line, value in objects:
        if isinstance(value.get("doc"), dict) and "filtered_resps" in value:
            # A harness log. Its label is the gold's, and its doc_id a row number.
            fields = _known(value["doc"])
            kept = {key: fields.get(key) for key in ("idx", "premise", "choice1", "choice2")}
            yield line, {**kept, "responses": value["filtered_resps"]}
        else:
            yield line, _known(value)


def _known(value: Mapping[str, Any]) -> dict[str, Any]:
    values = list(value.values())
    return {name: values[at] for name, at in _positions(tuple(value)).items()}


@lru_cache(maxsize=16)
def _positions(keys: tuple[str, ...]) -> dict[str, int]:
    return csv_tables.match_headings(keys, COLUMNS)


def _content(text: str) -> Iterator[tuple[int, str]]:
    for line, content in csv_tables.numbered_lines(text):
        if _CELL.search(content) and not content.lstrip().startswith("#"):
            yield line, content


def _is_choice_file(text: str) -> bool:
    """Lines of "ID 1 0", perhaps under a title, or bare numbers from the first line on."""
    early = [content for _, content in islice(_content(text), 20)]
    if early and _NUMBERS.fullmatch(early[0]):
        return not any(csv_tables.find_header(content, COLUMNS) for content in early[1:3])
    header = csv_tables.find_header(text, COLUMNS)
    is_table = header is not None and len(header.positions) > 1
    return not is_table and any(map(_CHOICE_LINE.fullmatch, early))


def _choices(text: str, file: str, reading: Reading) -> Iterator[Numbered]:
    for line, content in islice(csv_tables.numbered_lines(text), 20):
        if stated := _PROTOCOL_COMMENT.match(content):
            yield line, {"protocol": stated[1]}
    widths = Counter(len(_CELL.findall(content)) for _, content in islice(_content(text), 20))
    # Lines of an id and a label are read too, but never among lines of the other kind.
    width = 2 if widths[2] > widths[3] else 3
    started = False
    for count, (line, content) in enumerate(_content(text)):
        if count == reading.limits.records:
            raise too_many_records(file, reading.limits)
        cells = _CELL.findall(content)
        started = started or bool(_NUMBERS.fullmatch(content))
        if started and len(cells) == width:
            answer = {"marks": cells[1:]} if width == 3 else {"label": cells[1]}
            yield line, {"idx": cells[0], **answer}
        elif started or cells[0].isdigit():
            expected = '"ID 1 0" or "ID 0 1"' if width == 3 else "an id and a label"
            message = f"{shown(content.strip())} is not {expected}"
            reading.error("not a choice line", Place(message, file, line))
        else:
            reading.warn("title", Place(f"{shown(content.strip())} is skipped", file, line))
