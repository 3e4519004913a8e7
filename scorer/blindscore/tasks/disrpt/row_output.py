"""Pairing the rows of an output with the gold's."""

from collections.abc import Iterable
from pathlib import Path

from msgspec import Struct

from blindscore.problems import CopiedLabels, Place, Reading
from blindscore.reading.csv_tables import counts_rows
from blindscore.task import IdKey, Source
from blindscore.tasks.disrpt.gold import RowGold, Shown
from blindscore.tasks.disrpt.rows import (
    LABELS,
    NO_LABEL,
    PAIR_COLUMNS,
    Pair,
    RowFile,
    read_rows,
    span_order,
)
from blindscore.tasks.disrpt.sources import quoted, rows_as_text, text_of
from blindscore.units import counted

_NOT_ANSWERS = (*PAIR_COLUMNS, "rel_type", "orig_label")
_KEEP_ROWS = "Write every row of the input once, in its order, and change only the last column."


class RowOutline(Struct, frozen=True):
    pairs: list[Pair]
    shown: Shown | None
    is_of_2025: bool
    header: list[str]


class RowAnswers(Struct, frozen=True):
    """In the gold's order.

    `rivals` head the columns that may hold the real answers, if the labels are the gold's.
    """

    pairs: list[Pair]
    labels: list[str]
    rivals: tuple[str, ...] = ()


def outline_rows(gold: RowGold, key: IdKey) -> RowOutline:
    shown = Shown.from_key(key) if key else None
    return RowOutline(gold.file.pairs(), shown, gold.file.is_of_2025, gold.file.header)


def read_row_answers(source: Source, outline: RowOutline | None, reading: Reading) -> RowAnswers:
    file = read_rows(*text_of(source, rows_as_text, reading), reading)
    _check_last_column(file, reading)
    _warn_of_labels(file, outline.is_of_2025 if outline else file.is_of_2025, reading)
    if outline is None:
        reading.check()
        return RowAnswers(file.pairs(), file.labels)
    places = _places_in_gold(file, outline, reading)
    reading.check()
    labels = [file.labels[places[row]] for row in range(len(places))]
    # A run's input has no labels to copy.
    return RowAnswers(outline.pairs, labels, () if outline.shown else _rivals(file, outline.header))


def refuse_copied_labels(gold: RowGold, answers: RowAnswers) -> None:
    if answers.rivals and answers.labels == gold.file.labels:
        raise CopiedLabels(
            "the output's last column is the gold's label on every row, so it looks copied, and "
            f"the system's answers may be in {' or '.join(map(quoted, answers.rivals[:8]))}. "
            "Put them last, as label, and leave the other out."
        )


def write_row_answers(answers: RowAnswers, target: Path) -> None:
    rows = ((*pair, label) for pair, label in zip(answers.pairs, answers.labels, strict=True))
    lines = ("\t".join(row) + "\n" for row in ((*PAIR_COLUMNS, "label"), *rows))
    target.write_bytes("".join(lines).encode())


def sorted_rows(pairs: list[Pair]) -> list[int]:
    """The order of an input that is not hidden, where twins stay as the gold has them."""
    groups = _by_document(pairs, range(len(pairs))).values()
    return [row for rows in groups for row in sorted(rows, key=lambda r: span_order(pairs[r]))]


def _check_last_column(file: RowFile, reading: Reading) -> None:
    """It is read as the label, whatever its heading."""
    last, remedy = file.header[-1], "Put the system's answers in the last column, headed label."
    if last == "label":
        return
    earlier = {cell.casefold() for cell in file.column("label")}.difference(NO_LABEL)
    if last in _NOT_ANSWERS or (earlier and earlier.union(LABELS).isdisjoint(file.labels)):
        place = Place(f"the last column is {quoted(last)}, not the label", file.name)
        reading.error("label not last", place, remedy)
        reading.check()
    elif earlier:
        place = Place(f"the last column, {quoted(last)}, is scored, not 'label'", file.name)
        reading.warn("label not last", place, remedy)


def _rivals(file: RowFile, of_gold: list[str]) -> tuple[str, ...]:
    """The columns that the gold lacks, unless they are blank, repeat the last or count rows."""
    rivals = []
    for index, name in enumerate(file.header[:-1]):
        if name not in of_gold[:-1]:
            cells = [row[index].strip().casefold() for row in file.rows]
            if not (counts_rows(cells) or cells == file.labels or set(cells) <= set(NO_LABEL)):
                rivals.append(name)
    return tuple(rivals)


def _places_in_gold(file: RowFile, outline: RowOutline, reading: Reading) -> dict[int, int]:
    """From each row of the gold to the output's."""
    found, wanted = file.pairs(), outline.pairs
    order = outline.shown.rows if outline.shown else list(range(len(wanted)))
    if outline.shown:
        names = {gold: shown for shown, gold in outline.shown.documents.items()}
        wanted = [(names[pair[0]], *pair[1:]) for pair in wanted]
    elif found == wanted:
        return dict(enumerate(order))
    given = [any(pair[n] not in NO_LABEL for pair in found) for n in range(len(PAIR_COLUMNS))]
    wanted = [
        tuple(cell if kept else "_" for cell, kept in zip(pair, given, strict=True))
        for pair in wanted
    ]
    found = [
        tuple(cell if kept else "_" for cell, kept in zip(pair, given, strict=True))
        for pair in found
    ]
    expected, written = _by_document(wanted, order), _by_document(found, range(len(found)))
    # Someone may score, against the released gold, the answers to an input that was saved.
    as_input = expected if outline.shown else _by_document(wanted, sorted_rows(outline.pairs))
    has_units = given[1] and given[2]
    if as_input != expected and not has_units:
        message = "names no units, so its rows are taken to be in the gold's order"
        remedy = "An input has another order. To have it checked, keep the first three columns."
        reading.warn("order unchecked", Place(message, file.name), remedy)
    elif as_input != expected and not given[3]:
        as_input = _where_told_apart(as_input, expected, wanted, file, reading)
    places: dict[int, int] = {}
    for name, rows in written.items():
        if name not in expected:
            place = file.place(rows[0], "the rows are of no document of the input")
            reading.error("unknown document", place, "Copy the column doc as it is.")
            continue
        pairs, gold_rows = [found[row] for row in rows], expected[name]
        if has_units and pairs == [wanted[row] for row in as_input[name]]:
            gold_rows = as_input[name]
        _compare(file, rows, pairs, [wanted[row] for row in gold_rows], reading)
        places.update(zip(gold_rows, rows, strict=False))
    for name in expected:
        if name not in written:
            place = Place(f"the rows of the document {quoted(name)} are missing", file.name)
            reading.error("missing document", place, _KEEP_ROWS)
    return places


def _where_told_apart(
    as_input: dict[str, list[int]],
    as_gold: dict[str, list[int]],
    pairs: list[Pair],
    file: RowFile,
    reading: Reading,
) -> dict[str, list[int]]:
    """An input's order of each document, but the gold's where only `dir` tells the two apart."""
    alike = {
        name: rows
        for name, rows in as_gold.items()
        if rows != as_input[name] and [pairs[r] for r in rows] == [pairs[r] for r in as_input[name]]
    }
    if alike:
        message = "has no dir, so rows with the same units are taken to be in the gold's order"
        remedy = "An input has another order. To have it checked, keep the column dir."
        reading.warn("order unchecked", Place(message, file.name), remedy)
    return as_input | alike


def _by_document(pairs: list[Pair], order: Iterable[int]) -> dict[str, list[int]]:
    groups: dict[str, list[int]] = {}
    for row in order:
        groups.setdefault(pairs[row][0], []).append(row)
    return groups


def _compare(
    file: RowFile, rows: list[int], found: list[Pair], wanted: list[Pair], reading: Reading
) -> None:
    if found == wanted:
        return
    odd = (n for n, (a, b) in enumerate(zip(found, wanted, strict=False)) if a != b)
    index = next(odd, min(len(found), len(wanted)))
    if index >= len(wanted):
        fault = "a row comes after the last one"
    else:
        written = quoted(" ".join(found[index][1:])) if index < len(found) else "missing"
        fault = f"row {index + 1} is {written}"
        if set(wanted[index][1:]) != {"_"}:
            fault += f", where the input has {quoted(' '.join(wanted[index][1:]))}"
    is_counted = len(found) != len(wanted)
    fault += f" ({counted(len(found), 'row')} for {len(wanted):,})" * is_counted
    place = file.place(rows[min(index, len(rows) - 1)], fault)
    reading.error("row count" if is_counted else "other rows", place, _KEEP_ROWS)


def _warn_of_labels(file: RowFile, is_of_2025: bool, reading: Reading) -> None:
    """The earlier editions have no one inventory, and the outline may not tell a corpus's."""
    for row, label in enumerate(file.labels):
        if label in NO_LABEL:
            place = file.place(row, "a row has no label, so it is wrong")
            reading.warn("no label", place, "Put the label in the last column.")
        elif is_of_2025 and label not in LABELS:
            place = file.place(row, f"{quoted(label)} is not a label of 2025")
            reading.warn("unknown label", place, f"The labels are {', '.join(LABELS)}.")
