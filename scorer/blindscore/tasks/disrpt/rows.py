"""Reading .rels files, gold and output alike. Quotation marks mean nothing in them."""

import re
from collections import Counter
from operator import itemgetter

from msgspec import Struct

from blindscore.problems import Place, Reading
from blindscore.tasks.disrpt.sources import quoted

LABELS = (
    *("alternation", "attribution", "causal", "comment", "concession", "condition", "conjunction"),
    *("contrast", "elaboration", "explanation", "frame", "mode", "organization", "purpose"),
    *("query", "reformulation", "temporal"),
)
TYPES = ("explicit", "implicit", "altlex", "altlexc", "hypophora")
PAIR_COLUMNS = ("doc", "unit1_toks", "unit2_toks", "dir")
NO_LABEL = ("", "_")

Pair = tuple[str, ...]
"""A row's PAIR_COLUMNS. Twins have the same."""

_NUMBER = re.compile("[0-9]{1,18}")


class RowFile(Struct, frozen=True):
    """`labels` are trimmed and in lower case."""

    name: str
    header: list[str]
    rows: list[list[str]]
    lines: list[int]
    labels: list[str]

    @property
    def is_of_2025(self) -> bool:
        return "rel_type" in self.header

    def column(self, name: str) -> list[str]:
        """Blank, as "_", if the file lacks it."""
        if name not in self.header[:-1]:
            return ["_"] * len(self.rows)
        index = self.header.index(name)
        return list(map(str.strip, map(itemgetter(index), self.rows)))

    def pairs(self) -> list[Pair]:
        return list(zip(*map(self.column, PAIR_COLUMNS), strict=True))

    def place(self, row: int, message: str) -> Place:
        named = "doc" in self.header[:-1]
        document = f"in {quoted(self.rows[row][self.header.index('doc')])}, " if named else ""
        return Place(document + message, self.name, self.lines[row])


def read_rows(text: str, file: str, reading: Reading) -> RowFile:
    every = text.split("\n")
    lines = [number for number, line in enumerate(every, 1) if line and not line.isspace()]
    first, *rows = [every[number - 1].split("\t") for number in lines] or [[]]
    header = [name.strip().lower() for name in "\t".join(first).rstrip().split("\t")]
    if "label" not in header and header[:2] != ["doc", "unit1_toks"]:
        place = Place("does not start with the header of a .rels file", file, next(iter(lines), 1))
        remedy = "Write the columns' names first, with tabs between them and label last."
        reading.error("no header", place, remedy)
    elif not rows:
        reading.error("no rows", Place("holds no rows", file), "Write a row for each relation.")
    reading.check()
    del lines[0]
    if set(map(len, rows)) != {len(header)}:
        header = _fit_to_rows(header, rows, lines, file, reading)
    return RowFile(file, header, rows, lines, [row[-1].strip().casefold() for row in rows])


def read_gold_rows(text: str, file: str, reading: Reading) -> RowFile:
    gold = read_rows(text, file, reading)
    if gold.header[-1] != "label" or not set(PAIR_COLUMNS) <= set(gold.header):
        message = f"needs the columns {', '.join(PAIR_COLUMNS)} and, as the last, label"
        reading.error("not gold", Place(message, file), "Give the gold as it was released.")
    for row, label in enumerate(gold.labels):
        if label in NO_LABEL:
            remedy = "Give the labelled file as the gold, not a system's input."
            reading.error("no label", gold.place(row, "a row has no label"), remedy)
    reading.check()
    return gold


def span_order(pair: Pair) -> tuple[object, ...]:
    """Sorts the rows of one document, all but twins."""
    return (*([*map(int, _NUMBER.findall(span))] for span in pair[1:3]), pair)


def _fit_to_rows(
    header: list[str], rows: list[list[str]], lines: list[int], file: str, reading: Reading
) -> list[str]:
    """A row that lost its last column must not be read by the one before, which is orig_label."""
    for row in rows:
        while len(row) > len(header) and not row[-1].strip():
            row.pop()
    [(width, _)] = Counter(map(len, rows)).most_common(1)
    for row, line in zip(rows, lines, strict=True):
        if len(row) != width:
            message = f"the row of {quoted(row[0])} has {len(row)} columns, and most have {width}"
            remedy = "Give every row the header's columns, with tabs between them."
            reading.error("columns", Place(message, file, line), remedy)
    reading.check()
    if width == len(header):
        return header
    if width > 1:
        place = Place(f"has {width} columns under a header of {len(header)}", file, lines[0])
        reading.warn("columns", place, "The last column is read as the label.")
    return [*(header + [""] * width)[: width - 1], "label"]
