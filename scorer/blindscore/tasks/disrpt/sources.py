"""The text of a file, or of records that stand for one."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from os import PathLike, fsdecode
from pathlib import Path
from typing import Any

from blindscore.problems import InputError, Reading
from blindscore.reading.text import read_text
from blindscore.task import Source

Records = Sequence[Mapping[str, Any]]


def path_of(source: Source) -> Path | None:
    return Path(fsdecode(source)) if isinstance(source, str | PathLike) else None


def text_of(source: Source, as_text: Callable[[Records], str], reading: Reading) -> tuple[str, str]:
    """The text, and what messages call it."""
    if isinstance(source, str | PathLike):
        path = Path(fsdecode(source))
        return read_text(path, reading), str(path)
    records = list(source) if isinstance(source, Iterable) else None
    if records is None or not all(isinstance(record, Mapping) for record in records):
        raise InputError("give a file, or a list with a dict for each word or row")
    return as_text(records), "records"


def words_as_text(records: Records) -> str:
    lines, document = [], None
    for number, record in enumerate(records, 1):
        if record.get("doc") != document:
            document = record.get("doc")
            lines.append(f"# newdoc id = {_cell(record, 'doc', number)}")
        keys = ("form", *(key for key in record if key not in ("doc", "form", "tag")), "tag")
        lines.append("\t".join((str(number), *(_cell(record, key, number) for key in keys))))
    return "\n".join(lines)


def rows_as_text(records: Records) -> str:
    columns = [*(str(key) for first in records[:1] for key in first if key != "label"), "label"]
    rows = ([_cell(row, key, number) for key in columns] for number, row in enumerate(records, 1))
    return "\n".join(map("\t".join, (columns, *rows)))


def quoted(text: str) -> str:
    return repr(text if len(text) <= 60 else text[:57] + "...")


def _cell(record: Mapping[str, Any], key: str, number: int) -> str:
    if key not in record:
        raise InputError(f"record {number} has no {key!r}")
    return " ".join(str(record[key]).split()) or "_"
