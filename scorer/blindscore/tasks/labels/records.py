"""The records of a CSV, TSV or JSON Lines file, and the columns that a declaration names."""

import csv
import re
from collections.abc import Iterable, Sequence
from itertools import islice
from typing import Any

from msgspec import Struct
from msgspec.structs import replace

from blindscore.problems import InputError, Place, Reading, did_you_mean
from blindscore.reading import csv_tables
from blindscore.reading.csv_tables import Header, plain_heading
from blindscore.reading.json_records import (
    decode_objects,
    path_of,
    read_objects,
    records_in,
    shown,
    source_name,
)
from blindscore.reading.text import checked_lines, read_utf8
from blindscore.task import Source

Numbered = tuple[int, dict[str, Any]]

# Under a comment too, so that the error names that line.
_JSON = re.compile(rb'\s*(\{|\[\s*[]{]|(#|//|```).*\n\s*\{")')
_QUOTED_CELL = re.compile(r'"(?>[^"]++|"")*+"')


class Records(Struct, frozen=True):
    """`columns` are a table's headings, or the keys of any JSON record. JSON has no `separator`."""

    file: str
    columns: list[str]
    rows: list[Numbered]
    separator: str | None = None

    def column(self, *names: str, but: Iterable[str | None] = ()) -> str | None:
        """The first of these names as it is written here, whatever its case and punctuation."""
        free = [column for column in self.columns if column not in but]
        for name in names:
            plain = plain_heading(name)
            alike = [one for one in free if plain and plain_heading(one) == plain]
            if name in free:
                return name
            if len(alike) > 1:
                both = " and ".join(map(shown, alike[:2]))
                raise InputError(f"{self.file}: either of {both} could be the column {name!r}")
            if alike:
                return alike[0]
        return None

    def lacks(self, name: str, remedy: str = "") -> InputError:
        has = ", ".join(map(shown, self.columns[:12]))
        close = did_you_mean(name, self.columns)
        return InputError(f"{self.file}: has no column {name!r}, only {has}{close or '.'}{remedy}")


def read_records(source: Source, expected: Sequence[str], reading: Reading) -> Records:
    """A table's header is the early line that has the most of the `expected` columns."""
    path, file, separator = path_of(source), source_name(source), None
    if path is None:
        rows = list(read_objects(source, reading))
    elif _JSON.match(utf8 := read_utf8(path, reading)):
        rows = list(decode_objects(records_in(utf8, file, reading.limits), file, reading))
    else:
        text = checked_lines(utf8, file, reading.limits)
        rows, separator = _table(text, file, expected, reading)
    if not rows:
        reading.check()
        raise InputError(f"{file}: holds no items")
    columns = list(dict.fromkeys(key for _, row in rows for key in row))
    return Records(file, columns, rows, separator)


def _table(
    text: str, file: str, expected: Sequence[str], reading: Reading
) -> tuple[list[Numbered], str | None]:
    """Its rows and its separator."""
    if not text.strip():
        return [], None
    header = csv_tables.find_header(text, dict.fromkeys(expected, ()))
    if header is None:
        raise InputError(
            f"{file}: is neither JSON Lines nor a table whose first row names its columns, "
            f"such as {' and '.join(map(repr, expected[:2]))}"
        )
    headings = [heading.strip() for heading in header.headings]
    for heading in headings:
        if heading and headings.count(heading) > 1:
            message = f"two columns are headed {shown(heading)}; remove or rename one"
            raise InputError(str(Place(message, file, header.line)))
    # A cell may hold a whole document. The limits on files and lines still apply.
    csv.field_size_limit(2**31 - 1)
    every = csv_tables.every_column(header)
    header = replace(header, positions=every, quoted=not _has_bare_quotes(header, text))
    rows = [
        (row.line, {name: cell.strip() for name, cell in row.cells.items()})
        for row in csv_tables.rows_under(header, text, file, reading)
    ]
    return rows, header.separator


def _has_bare_quotes(header: Header, text: str) -> bool:
    """Most TSV corpora quote nothing. Read as CSV, a text that opens a quotation eats rows."""
    if header.separator != "\t" or '"' not in text:
        return False
    bare = False
    for _, line in islice(csv_tables.numbered_lines(text), header.line, None):
        cells = line.rstrip("\n").split("\t")
        if line.strip() and len(cells) < len(header.headings):
            return False
        bare = bare or any(c.startswith('"') and not _QUOTED_CELL.fullmatch(c) for c in cells)
    return bare
