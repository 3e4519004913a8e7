"""A CSV file as spreadsheets and people save it: any separator, a title, headings of their own."""

import csv
import re
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from itertools import islice
from pathlib import Path

from msgspec import Struct

from blindscore.problems import InputError, Place, Reading, did_you_mean
from blindscore.reading.json_records import shown
from blindscore.reading.text import over_limit, read_text

Columns = Mapping[str, Sequence[str]]
"""Each column's name, with the other headings that it may have, the likeliest first."""

_SEPARATORS = ",;\t|"
_STATED_SEPARATOR = re.compile(r'\s*"?sep=([^\w"\n])', re.IGNORECASE)
_LINES_ABOVE_HEADER = 50
_LINE = re.compile(r".*\n|.+")
_NO_DATA = re.compile(r"[ \t\xa0\x1a]*|```")  # An empty row, or the end of a Markdown fence.
_NOT_IN_NAMES = re.compile(r"[\W_]+")


class Row(Struct, frozen=True):
    """`cells` has every known column that the file has. `line` is where the row starts."""

    line: int
    cells: dict[str, str]


class Header(Struct, frozen=True):
    """Unless the rows are `quoted`, a quotation mark is a character like any other."""

    line: int
    separator: str
    headings: list[str]
    positions: dict[str, int]
    quoted: bool = True


def read_table(
    path: Path, columns: Columns, required: Collection[str], reading: Reading
) -> list[Row]:
    """The rows that are not empty, with their cells trimmed. Other columns are ignored.

    A row that cannot be read is noted in `reading`, so end with `reading.check()`.
    """
    text = read_text(path, reading)
    header = require_header(text, str(path), columns, required)
    return [
        Row(row.line, {name: cell.strip() for name, cell in row.cells.items()})
        for row in rows_under(header, text, str(path), reading)
    ]


def plain_heading(heading: str) -> str:
    """Without case, spaces and punctuation: "Team Name" and "team_name" are the same."""
    return _NOT_IN_NAMES.sub("", heading).casefold()


def match_headings(headings: Iterable[str], columns: Columns) -> dict[str, int]:
    """Where each known column is among these headings."""
    plain = list(map(plain_heading, headings))
    positions = {}
    for name, others in columns.items():
        found = [known for known in map(plain_heading, (name, *others)) if known in plain]
        if found:
            positions[name] = plain.index(found[0])
    return positions


def numbered_lines(text: str) -> Iterator[tuple[int, str]]:
    """Unlike str.splitlines, this is lazy, and only a line feed ends a line."""
    return enumerate((match[0] for match in _LINE.finditer(text)), 1)


def find_header(text: str, columns: Columns) -> Header | None:
    """The early line that names the most columns, under whichever separator suits it."""
    stated = _STATED_SEPARATOR.match(text)
    candidates = []
    for line, content in islice(numbered_lines(text), _LINES_ABOVE_HEADER):
        for separator in stated[1] if stated else _SEPARATORS:
            with suppress(csv.Error):
                headings = next(csv.reader([content], delimiter=separator, skipinitialspace=True))
                if positions := match_headings(headings, columns):
                    candidates.append(Header(line, separator, headings, positions))
    return max(candidates, key=lambda h: (len(h.positions), -h.line, len(h.headings)), default=None)


def require_header(text: str, file: str, columns: Columns, required: Collection[str]) -> Header:
    if not text.strip():
        raise InputError(f"{file}: is empty")
    header = find_header(text, columns)
    if header is None:
        raise InputError(f"{file}: has no header row; it needs the columns {', '.join(required)}")
    for name in required:
        if name not in header.positions:
            has = ", ".join(shown(heading.strip()) for heading in header.headings[:12])
            message = f"there is no column {name!r}, only {has}"
            close = did_you_mean(name, header.headings) and "; is it misspelled?"
            raise InputError(str(Place(message + close, file, header.line)))
    plain = list(map(plain_heading, header.headings))
    for position in header.positions.values():
        if plain.count(plain[position]) > 1:
            message = f"two columns are headed {shown(header.headings[position])}; remove one"
            raise InputError(str(Place(message, file, header.line)))
    return header


def every_column(header: Header) -> dict[str, int]:
    """One with no heading goes by its number, unless it is the first, which numbers the rows."""
    headings = [heading.strip() for heading in header.headings]
    while not headings[-1]:
        headings.pop()
    return {name or f"column {at + 1}": at for at, name in enumerate(headings) if name or at}


def counts_rows(cells: list[str]) -> bool:
    """Whether a column is an index, such as the one that pandas writes."""
    return all(map(str.isdigit, cells)) and len(set(cells)) == len(cells) > 2


def rows_under(header: Header, text: str, file: str, reading: Reading) -> Iterator[Row]:
    """The rows that are not empty, with their cells as written."""
    lines = (content for _, content in islice(numbered_lines(text), header.line - 1, None))
    header_text = next(lines)
    reader = csv.reader(
        lines,
        delimiter=header.separator,
        skipinitialspace=header.separator + " " in header_text,
        quoting=csv.QUOTE_MINIMAL if header.quoted else csv.QUOTE_NONE,
        strict=True,
    )
    width = max(n for n, heading in enumerate(header.headings, 1) if heading.strip())
    count, following = 0, header.line + 1
    try:
        for cells in reader:
            line, following = following, header.line + reader.line_num + 1
            if _NO_DATA.fullmatch("".join(cells)) or _repeats(header, cells):
                continue
            count += 1
            if count > reading.limits.records:
                place = Place(f"holds more than {reading.limits.records:,} rows", file)
                raise over_limit(place, "records")
            if "".join(cells[width:]).strip():
                reading.error(
                    "too many cells",
                    Place(f"has {len(cells)} cells, but the header has {width}", file, line),
                    f"Put double quotes around text that holds {header.separator!r}. "
                    "Every column needs a heading.",
                )
                continue
            cells += [""] * (width - len(cells))
            yield Row(line, {name: cells[at] for name, at in header.positions.items()})
    except csv.Error as error:
        message = f"the row cannot be read ({error}); check its quotation marks"
        raise InputError(str(Place(message, file, following))) from None


def _repeats(header: Header, cells: list[str]) -> bool:
    """Joined files repeat their header, perhaps after a byte order mark."""
    return len(cells) > 1 and [cells[0].lstrip("\ufeff"), *cells[1:]] == header.headings
