"""Reading a system's answers. Nothing here knows a label of the gold."""

from pathlib import Path
from typing import Any

import msgspec
from msgspec import Struct

from blindscore.declarations import LabelsDeclaration
from blindscore.problems import Place, Reading, did_you_mean
from blindscore.reading.csv_tables import counts_rows, plain_heading
from blindscore.reading.json_records import shown
from blindscore.task import Source
from blindscore.tasks.labels.gold import declared_labels, new_id
from blindscore.tasks.labels.records import Records, read_records
from blindscore.tasks.labels.spelling import Spellings, as_text, loosely

_PREDICTION = (
    *("prediction", "pred", "predicted", "predicted label", "pred label", "y pred"),
    *("predictions", "preds"),
)
NAME_IT = 'Name the system\'s own column "prediction", or leave the others out.'
_SCHEMA = "https://json-schema.org/draft/2020-12/schema"


class Answers(Struct, frozen=True):
    """`labels` go by the gold's ids. An item with no answer has the empty one.

    `rivals` head the columns that may hold the real answers, if the labels are the gold's.
    """

    labels: dict[str, str]
    rivals: tuple[str, ...] = ()


class Outline(Struct, frozen=True):
    """`ids` go from those that a system was shown to the gold's. `columns` are the gold's.

    `shown` has each item's values in the columns of `show`, by the gold's id.
    """

    ids: dict[str, str]
    columns: list[str]
    shown: dict[str, dict[str, Any]]
    hidden: bool = False


def output_schema(task: str, declaration: LabelsDeclaration) -> dict[str, Any]:
    """What `read_answers` asks of each line. It also takes other spellings and column names."""
    label: dict[str, Any] = {"type": ["string", "number", "boolean"], "pattern": r"\S"}
    if listed := declared_labels(declaration):
        label = {"enum": [one for text in listed for one in (text, *_as_json(text))]}
    return {
        "$schema": _SCHEMA,
        "title": f"One line of output.jsonl for the task {task}",
        "type": "object",
        "required": ["id", "label"],
        "properties": {
            "id": {
                "description": "As in input.jsonl. Each item there needs exactly one line.",
                "type": ["string", "integer"],
                "pattern": r"\S",
            },
            "label": label,
        },
    }


def read_answers(
    source: Source, declaration: LabelsDeclaration, outline: Outline | None, reading: Reading
) -> Answers:
    id_names = ["id", *filter(None, [declaration.id])]
    records = read_records(
        source, ["id", "label", *id_names, declaration.label, *_PREDICTION], reading
    )
    # Where the gold has a column "id" besides the declared one, an output's may be a copy of it.
    has_other_id = outline is not None and "id" in map(plain_heading, outline.columns)
    id_column = records.column(*(id_names[::-1] if has_other_id else id_names))
    if id_column is None:
        raise records.lacks("id")
    column, rivals = _answer_column(records, id_column, declaration, outline, reading)
    listed = declared_labels(declaration)
    labels, ids = Spellings(listed), Spellings(outline.ids if outline else ())
    answers, lines, file = dict[str, str](), dict[str, int](), records.file
    for line, row in records.rows:
        if outline and (spelled := ids.find(as_text(row.get(id_column)) or "")):
            row[id_column] = spelled
        item_id = new_id(row, id_column, line, lines, file, reading)
        label = as_text(row.get(column))
        if not label:
            fault = "is missing" if label == "" else f"{shown(row[column])} is not one label"
            _count_as_wrong("no label", Place(fault, file, line, column), reading)
        elif listed and (known := labels.find(label)):
            label = known
        elif listed:
            choices = ", ".join(map(shown, listed[:8])) + ", ..." * (len(listed) > 8)
            place = Place(f"{shown(label)} is not one of {choices}", file, line, column)
            _count_as_wrong("unknown label", place, reading, listed, label)
        if item_id and outline and item_id not in outline.ids:
            place = Place(f"the input has no item {shown(item_id)}", file, line, id_column)
            reading.error("unknown id", place, "Copy each id from input.jsonl.")
        elif item_id:
            answers[outline.ids[item_id] if outline else item_id] = label or ""
    for shown_id, gold_id in outline.ids.items() if outline else ():
        if gold_id not in answers:
            _count_as_wrong("no answer", Place(f"lacks the item {shown(shown_id)}", file), reading)
            answers[gold_id] = ""
    if outline:
        _check_repeated_input(records, id_column, column, outline, reading)
    reading.check()
    return Answers(answers, rivals)


def write_answers(answers: Answers, target: Path) -> None:
    labels = answers.labels
    lines = ({"id": item_id, "label": labels[item_id] or None} for item_id in sorted(labels))
    target.write_bytes(msgspec.json.Encoder().encode_lines(lines))


def _as_json(label: str) -> list[object]:
    if label.lower() in ("true", "false"):
        return [label.lower() == "true"]
    return [int(label)] if label.isascii() and label.removeprefix("-").isdigit() else []


def _count_as_wrong(
    kind: str, place: Place, reading: Reading, listed: list[str] | None = None, label: str = ""
) -> None:
    if listed and not any(problem.kind == kind for problem in reading.problems):
        place = msgspec.structs.replace(place, message=place.message + did_you_mean(label, listed))
    if reading.lenient:
        reading.warn(kind, place, "It counts as wrong.")
    else:
        reading.error(kind, place, "With --lenient, it counts as wrong.")


def _answer_column(
    records: Records,
    id_column: str,
    declaration: LabelsDeclaration,
    outline: Outline | None,
    reading: Reading,
) -> tuple[str, tuple[str, ...]]:
    """The column to score, and its rivals.

    People often add their model's column to the gold table, whose labels would score 100%.
    """
    echoed = [records.column(name) for name in declaration.show]
    taken = [id_column, *echoed]
    gold_like = records.column(declaration.label, but=taken)
    column = (
        records.column(*_PREDICTION, "label", but=[*taken, gold_like])
        or gold_like
        or records.column("label", but=[id_column])
    )
    if column is None:
        raise records.lacks("label")
    others = [
        name
        for name in records.columns
        if name not in (column, *taken) and any(as_text(r.get(name)) != "" for _, r in records.rows)
    ]
    of_gold = outline.columns if outline else []
    unknown = [name for name in others if name not in of_gold]
    # Nobody can have copied a hidden set's labels.
    may_be_copied = not (outline and outline.hidden) and column != records.column(*_PREDICTION)
    suspects = [name for name in others if may_be_copied and name in (*unknown, gold_like)]
    rivals = tuple(name for name in suspects if _may_be_answers(records, name, column))
    labelled = [name for name in rivals if _holds_labels(records, name, column)]
    if labelled and column == gold_like and all(echoed):
        message = f"looks like the gold table, with the system's answers in {shown(labelled[0])}"
        reading.error("gold and answers", Place(message, records.file), NAME_IT)
    elif ignored := [name for name in others if name != declaration.id]:
        names = ", ".join(map(shown, ignored[:8]))
        place = Place(f"the answers are read from {shown(column)}, not from {names}", records.file)
        reading.warn("other columns", place, NAME_IT if column == gold_like else "")
    return column, rivals


def _may_be_answers(records: Records, name: str, answers: str) -> bool:
    """Not if the column is a copy of the answers, or counts the rows."""
    own = _cells(records, name)
    return not counts_rows(own) and own != _cells(records, answers)


def _holds_labels(records: Records, name: str, answers: str) -> bool:
    """Whether the column mostly has values that the answers have."""
    own, labels = _cells(records, name), set(_cells(records, answers))
    return sum(one in labels for one in own) > len(own) / 2


def _cells(records: Records, column: str) -> list[str]:
    return [loosely(as_text(row.get(column)) or "") for _, row in records.rows]


def _check_repeated_input(
    records: Records, id_column: str, answers: str, outline: Outline, reading: Reading
) -> None:
    """Rows that were shuffled and numbered again have valid ids, so only their text shows it."""
    names = next(iter(outline.shown.values()))
    columns = {name: own for name in names if (own := records.column(name, but=[answers]))}
    if not columns:
        return
    texts = {
        shown_id: tuple(as_text(outline.shown[gold_id][name]) for name in columns)
        for shown_id, gold_id in outline.ids.items()
    }
    owners = {text: shown_id for shown_id, text in texts.items() if any(text)}
    for line, row in records.rows:
        item_id = as_text(row.get(id_column)) or ""
        text = tuple(as_text(row.get(column)) for column in columns.values())
        if text in owners and texts.get(item_id, text) != text:
            message = f"has the id {shown(item_id)}, but the text of the item {shown(owners[text])}"
            remedy = "Answers pair with the gold by id. Were the rows numbered again?"
            reading.warn("other item", Place(message, records.file, line), remedy)
