"""A table as JSON, CSV and Markdown."""

import csv
import io
import re
import unicodedata

import msgspec

from blindscore.table import Cell, Table, one_line

_MARKUP = re.compile(r"[\\`*_\[\]|~$#!]")
_ENTITIES = str.maketrans({"&": "&amp;", "<": "&lt;", ">": "&gt;"})


def table_document(table: Table) -> dict[str, object]:
    return {"name": table.name, "title": table.title, "rows": table.records(), "notes": table.notes}


def to_json(table: Table) -> str:
    return msgspec.json.format(msgspec.json.encode(table_document(table))).decode() + "\n"


def to_csv(table: Table) -> str:
    buffer = io.StringIO()
    keys = [one_line(column.key) for column in table.columns if column.data]
    rows = [list(record.values()) for record in table.records()]
    if table.notes and rows:
        # CSV has no comments, and a row of their own would be read as a result.
        keys.append("notes")
        rows = [[*row, None if at else " ".join(table.notes)] for at, row in enumerate(rows)]
    # Quoted, so that where a spreadsheet splits at semicolons, a name cannot start a new cell.
    writer = csv.writer(buffer, quoting=csv.QUOTE_NONNUMERIC)
    (writer if ";" in "".join(keys) else csv.writer(buffer)).writerow(keys)
    writer.writerows(map(_inert, row) for row in rows)
    text = buffer.getvalue()
    # Excel takes a file for UTF-8 only if it starts with a byte order mark.
    return text if text.isascii() else "\ufeff" + text


def to_markdown(table: Table) -> str:
    headings = [
        f"{column.heading} ({column.group})" if column.group else column.heading
        for column in table.shown
    ]
    rule = "|".join("---:" if column.numeric else "---" for column in table.shown)
    head, *body = (
        f"| {' | '.join(map(_literal, cells))} |" for cells in (headings, *table.texts())
    )
    grid = "\n".join([head, f"|{rule}|", *body])
    return "\n\n".join([grid, *map(_literal, table.shown_notes)]) + "\n"


def _inert(cell: Cell) -> Cell:
    """A leading apostrophe stops a spreadsheet from taking text for a formula."""
    if isinstance(cell, bool):
        return str(cell).lower()
    if not isinstance(cell, str):
        return cell
    text = one_line(cell)
    return f"'{text}" if unicodedata.normalize("NFKC", text).startswith(tuple("=+-@")) else text


def _literal(text: str) -> str:
    return _MARKUP.sub(r"\\\g<0>", one_line(text)).translate(_ENTITIES)
