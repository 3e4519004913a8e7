"""Reading gold, and storing it in one clean form.

That form keeps the declared columns under their own names, and no others. So after an edit, a
declaration either finds just the columns that it names, or fails.
"""

from collections import defaultdict
from pathlib import Path
from typing import Any

import msgspec
from msgspec import Struct
from msgspec.structs import replace

from blindscore.declarations import LabelsDeclaration
from blindscore.problems import Place, Reading, did_you_mean
from blindscore.reading.json_records import shown
from blindscore.task import Source
from blindscore.tasks.labels.records import Records, read_records
from blindscore.tasks.labels.spelling import Spellings, as_text, loosely

STORED_SUFFIX = "-gold.jsonl"

_IMPORT_AGAIN = (
    " An import keeps only the columns that were declared then. After a change of `id`, `label` or"
    " `show`, import the original file again with `dataset update`."
)
_FEWEST_TO_DOUBT = 10


class Item(Struct, frozen=True):
    """`shown` has the values of the columns in `show`."""

    id: str
    label: str
    shown: dict[str, Any]


class Gold(Struct, frozen=True):
    language: str
    items: list[Item]
    columns: list[str]


def declared_labels(declaration: LabelsDeclaration) -> list[str]:
    return list(dict.fromkeys(str(as_text(label)) for label in declaration.labels))


def read_gold(
    source: Source, declaration: LabelsDeclaration, language: str, reading: Reading, *, whole: bool
) -> Gold:
    """`whole` asks for all that a system needs as well."""
    expected = [name for name in (declaration.id, declaration.label, *declaration.show) if name]
    records = read_records(source, expected, reading)
    columns = _columns(records, declaration, whole)
    id_column, label_column = columns.get(declaration.id), columns[declaration.label]
    show = {name: columns[name] for name in declaration.show if name in columns}
    listed = declared_labels(declaration)
    known = Spellings(listed)
    items, lines = [], dict[str, int]()
    for number, (line, row) in enumerate(records.rows, 1):
        item_id = (
            new_id(row, id_column, line, lines, records.file, reading) if id_column else number
        )
        label = as_text(row.get(label_column))
        if not label:
            fault = "is missing" if label == "" else f"{shown(row[label_column])} is not one label"
            remedy = "Gold needs one label for every item. Is this an unlabelled split?"
            reading.error("no label", Place(fault, records.file, line, label_column), remedy)
        elif listed and not known.find(label):
            fault = f"{shown(label)} is not in the task's `labels`{did_you_mean(label, listed)}"
            reading.error("unknown label", Place(fault, records.file, line, label_column))
        else:
            values = {name: row.get(column) for name, column in show.items()}
            items.append(Item(str(item_id), (listed and known.find(label)) or label, values))
            if whole and all(value in (None, "") for value in values.values()):
                place = Place("has nothing in any column of `show`", records.file, line)
                reading.warn("nothing to show", place)
    reading.check()
    items = _with_one_spelling_of_truths(items)
    _doubt_labels(items, Place("", records.file, field=label_column), reading)
    if whole:
        _doubt_quotes(records, label_column, list(show.values()), reading)
    return Gold(language, items, records.columns)


def new_id(
    row: dict[str, Any], column: str, line: int, lines: dict[str, int], file: str, reading: Reading
) -> str | None:
    """The row's id, which is added to `lines`, or None if it has none or repeats one."""
    item_id = as_text(row.get(column))
    if not item_id:
        fault = "is missing" if item_id == "" else f"{shown(row[column])} is not an id"
        reading.error("no id", Place(fault, file, line, column))
    elif item_id in lines:
        fault = f"the id {shown(item_id)} is repeated from line {lines[item_id]}"
        reading.error("repeated id", Place(fault, file, line, column), "Give each item once.")
    else:
        lines[item_id] = line
        return item_id
    return None


def write_gold(items: list[Item], declaration: LabelsDeclaration, target: Path) -> None:
    lines = (
        ({declaration.id: item.id} if declaration.id else {})
        | item.shown
        | {declaration.label: item.label}
        for item in items
    )
    target.write_bytes(msgspec.json.Encoder().encode_lines(lines))


def _columns(records: Records, declaration: LabelsDeclaration, whole: bool) -> dict[str, str]:
    """From the declared names to the file's. No column serves twice, so none shows the label."""
    names = [name for name in (declaration.label, declaration.id, *declaration.show) if name]
    found = {name: name for name in names if name in records.columns}
    for name in names:
        if name in found:
            continue
        if column := records.column(name, but=found.values()):
            found[name] = column
        elif records.file.endswith(STORED_SUFFIX) and (whole or name not in declaration.show):
            raise records.lacks(name, _IMPORT_AGAIN)
        elif name == declaration.id:
            raise records.lacks(name, ' To number the rows, declare id = "".')
        elif whole or name == declaration.label:
            raise records.lacks(name)
    return found


def _with_one_spelling_of_truths(items: list[Item]) -> list[Item]:
    """JSON's true, Python's True and a spreadsheet's TRUE, in files that were joined."""
    labels = sorted({item.label for item in items})
    first = {label.lower(): label for label in reversed(labels)}
    others = {one: first[one.lower()] for one in labels if one.lower() in ("true", "false")}
    return [replace(one, label=others[one.label]) if one.label in others else one for one in items]


def _doubt_labels(items: list[Item], place: Place, reading: Reading) -> None:
    labels = sorted({item.label for item in items})
    alike = defaultdict(list)
    for label in labels:
        alike[loosely(" ".join(label.casefold().split()))].append(label)
    for spellings in alike.values():
        if len(spellings) > 1:
            message = f"{' and '.join(map(shown, spellings[:4]))} count as different labels"
            remedy = "If they are one, spell it in one way."
            reading.warn("labels alike", replace(place, message=message), remedy)
    if len(items) >= _FEWEST_TO_DOUBT and len(labels) == 1:
        message = f"every label is {shown(labels[0])}; is it a placeholder in an unlabelled split?"
        reading.warn("one label", replace(place, message=message))
    if len(items) >= _FEWEST_TO_DOUBT and len(labels) > 0.9 * len(items):
        message = f"{len(items):,} items have {len(labels):,} labels; is this the right column?"
        reading.warn("all labels differ", replace(place, message=message))


def _doubt_quotes(records: Records, label: str, show: list[str], reading: Reading) -> None:
    """Between two stray quotation marks, whole rows become one text, which shows their labels."""
    labels, at = {as_text(row.get(label)) for _, row in records.rows}, records.columns.index(label)
    for line, row in records.rows if records.separator else ():
        for column in show:
            inside = [one.split(records.separator) for one in row.get(column, "").split("\n")]
            if at > records.columns.index(column):
                found = [one[at - len(records.columns) :][0] for one in inside[:-1] if one[1:]]
            else:
                found = [one[at] for one in inside[1:] if one[at + 1 :]]
            if labels.intersection(found):
                message = "seems to hold further rows, whose labels systems would see"
                place = Place(message, records.file, line, column)
                reading.warn("rows in a cell", place, "Check its quotation marks.")
