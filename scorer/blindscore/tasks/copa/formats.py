"""Telling a file's format from its content, and giving its records under one set of names."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from functools import lru_cache
from itertools import islice
from typing import Any, Literal

from msgspec import Struct
from msgspec.structs import replace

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
    "alternative": ("most-plausible-alternative",),
    "prediction": (
        "pred",
        "predicted",
        "predicted label",
        "pred label",
        "y pred",
        "predictions",
        "preds",
    ),
    "protocol": (),
    # The other names are those of COPA's XML, KoBEST, AlGhafa and e-CARE.
    "premise": ("p", "query"),
    "question": ("asks-for", "ask-for"),
    "choice1": ("a1", "alternative 1", "sol1", "hypothesis1"),
    "choice2": ("a2", "alternative 2", "sol2", "hypothesis2"),
    **dict.fromkeys(CATEGORIES, ()),
}
ANSWER_KEYS = ("prediction", "label", "answer", "alternative")
"""The first of these that an output has is its answer."""
_CHOICE_LINE = re.compile(r"\s*\d+\s+\d\s+\d\s*")
_NUMBERS = re.compile(r'[\s"]*\d[\d.e+]*(?:[\s,;"]+\d[\d.e+]*){1,2}[\s,;"]*')
_CELL = re.compile(r'[^\s,;"\x1a\ufeff]+')
_PROTOCOL_COMMENT = re.compile(r"\s*#\s*protocol\s*[:=](.*)", re.IGNORECASE)

Numbered = tuple[int, dict[str, Any]]


class Records(Struct, frozen=True):
    """A file's records with their lines. Only in JSON can a value be anything but text.

    Keys are as written, except for "marks", a choice file's two digits.
    """

    file: str
    format: Literal["json", "xml", "table", "choices"]
    records: Iterable[Numbered]


def open_records(source: Source, reading: Reading) -> Records:
    path, file = path_of(source), source_name(source)
    if path is None:
        return Records(file, "json", read_objects(source, reading))
    if path.suffix == ".eval" and path.is_file():
        from blindscore.tasks.copa.eval_archive import read_eval

        return Records(file, "json", read_eval(path, reading.limits))
    utf8 = read_utf8(path, reading)
    if utf8.lstrip().startswith((b"{", b"[")):
        objects = decode_objects(records_in(utf8, file, reading.limits), file, reading)
        return Records(file, "json", objects)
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
    header = csv_tables.find_header(text, COLUMNS)
    has_text = header is not None and "choice1" in header.positions
    header = csv_tables.require_header(text, file, COLUMNS, [] if has_text else ["idx"])
    if header.positions.keys().isdisjoint(ANSWER_KEYS):
        csv_tables.require_header(text, file, COLUMNS, ["label"])
    every = csv_tables.every_column(header)
    rows = csv_tables.rows_under(replace(header, positions=every), text, file, reading)
    return Records(file, "table", ((row.line, row.cells) for row in rows))


def known_fields(record: Mapping[str, Any]) -> dict[str, Any]:
    """The values that COLUMNS knows, under its names."""
    return {name: record[key] for name, key in known_keys(tuple(record)).items()}


@lru_cache(maxsize=16)
def known_keys(keys: tuple[str, ...]) -> dict[str, str]:
    """Which key stands for each name of COLUMNS."""
    positions = csv_tables.match_headings(keys, COLUMNS)
    known = {name: keys[at] for name, at in positions.items()}
    if keys == ("idx", "marks"):
        known["marks"] = "marks"
    if "choice1" not in known and known.get("premise", "").strip().lower() in ("p", "query"):
        del known["premise"]  # Alone, these are a probability and a prompt.
    return known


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
