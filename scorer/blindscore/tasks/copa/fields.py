"""Ids and labels, read in the same way from gold and from outputs."""

import re
from collections import Counter
from decimal import Decimal
from typing import Any
from unicodedata import normalize

from blindscore.problems import Place, Reading
from blindscore.reading.json_records import shown
from blindscore.tasks.copa.formats import Records

_NUMBER = re.compile(r"[0-9]{1,15}(\.[0-9]{1,20})?(e[+-]?[0-9]{1,2})?", re.IGNORECASE)
_THOUSANDS = re.compile(r"[1-9][0-9]{0,2}([ ,][0-9]{3})+")
_LABELS = "A label is 0 for the first alternative and 1 for the second."
FEWEST_TO_DOUBT = 10
_UNDECIDED: dict[object, str] = {
    (1, 1): "chooses both alternatives",
    (0, 0): "chooses neither alternative",
}


def whole_number(value: object) -> int | None:
    """However a program or a spreadsheet wrote it: 3, "03", 3.0, "3,0", "3e+00" or "1,000"."""
    if type(value) not in (int, float, str):
        return None
    text = normalize("NFKC", str(value)).strip()
    text = re.sub("[ ,]", "", text) if _THOUSANDS.fullmatch(text) else text.replace(",", ".")
    number = Decimal(text) if _NUMBER.fullmatch(text) else None
    return int(number) if number is not None and number == int(number) else None


def is_blank(value: object) -> bool:
    return value is None or (isinstance(value, str) and not value.strip())


class Fields:
    """Reads one file's ids and labels. What they show together is checked by `finish`."""

    def __init__(self, records: Records, reading: Reading, *, gold: bool) -> None:
        self._file = records.file
        self._typed = records.format == "json"
        self.reading = reading
        self._gold = gold
        self.lines: dict[str, int] = {}
        self._labels: Counter[int] = Counter()
        self._twos: list[Place] = []

    def place(self, message: str, line: int | None = None, field: str = "") -> Place:
        return Place(message, self._file, line, field)

    def new_id(self, line: int, fields: dict[str, Any]) -> str | None:
        """The record's id, or None if it has none or repeats one."""
        value = fields.get("idx")
        number = whole_number(value)
        if is_blank(value) or (number is None and type(value) not in (int, str)):
            message = "is missing" if is_blank(value) else f"{shown(value)} is not an id"
            place = self.place(message, line, "idx")
            self.reading.error("no id", place, "Give each item's id as idx.")
            return None
        item_id = str(value).strip() if number is None else str(number)
        if item_id in self.lines:
            message = f"the id {named(item_id)} is repeated from line {self.lines[item_id]}"
            self.reading.error(
                "repeated id",
                self.place(message, line, "idx"),
                "Give each item once. Splits and variants share ids, so each needs its own file.",
            )
            return None
        self.lines[item_id] = line
        return item_id

    def label(self, line: int, fields: dict[str, Any], key: str, first: int = 0) -> int | None:
        """The chosen alternative as 0 or 1, in any format. Written labels start at `first`."""
        if "marks" in fields:
            marks = fields["marks"]
            return self._marked(line, list(map(str, marks)) if isinstance(marks, list) else [])
        if "alternative" in fields and fields.keys().isdisjoint((key, "answer")):
            return self._numbered(line, fields["alternative"])
        if key not in fields and "answer" in fields:
            key = "answer"
        value = fields.get(key)
        label = whole_number(value)
        if label is not None:
            label -= first
        # Either key may be the gold's, copied into the output, which would then score 1.
        other = whole_number(fields.get("answer"))
        if key == "label" and not self._gold and other not in (None, label):
            place = self.place("has a label, and an answer or choice that differs", line)
            remedy = 'Name the system\'s own "prediction", or leave the other out.'
            self.reading.error("label and answer", place, remedy)
            return None
        if label in (0, 1, 2):
            self._labels[label] += 1
        if label == 2:
            self._twos.append(self.place("is 2", line, key))
        elif label in (0, 1):
            if self._typed and not self._gold and isinstance(value, str):
                place = self.place(f"{shown(value)} is text, and is read as {label}", line, key)
                self.reading.warn("label as text", place, "Write the label as a number.")
            return label
        elif self._gold and (is_blank(value) or str(value).strip() == "-1"):
            self.reading.error(
                "no label",
                self.place("is missing", line, key),
                "Gold needs every item's answer. Is this an unlabelled split, or a system's input?",
            )
        else:
            message = "is missing" if is_blank(value) else f"{shown(value)} is not 0 or 1"
            self.no_choice("bad label", self.place(message, line, key), _LABELS)
        return None

    def no_choice(self, kind: str, place: Place, remedy: str) -> None:
        """An answer that chooses neither alternative."""
        if self._gold:
            self.reading.error(kind, place, remedy)
        elif self.reading.lenient:
            self.reading.warn(kind, place, "It counts as wrong.")
        else:
            self.reading.error(kind, place, f"{remedy} With --lenient, it counts as wrong.")

    def finish(self) -> None:
        zeros, ones, twos = (self._labels[label] for label in range(3))
        # One stray 0 must not pass a whole 1-based file off as a few wrong answers.
        if twos > zeros:
            message = f"the labels look 1-based: {twos:,} are 2, and {zeros or 'none'} are 0"
            place = self.place(message, self._twos[0].line, self._twos[0].field)
            self.reading.error("1-based labels", place, f"{_LABELS} Subtract 1 from each.")
            return
        for place in self._twos:
            self.no_choice("bad label", place, _LABELS)
        if not zeros and ones >= FEWEST_TO_DOUBT:
            place = self.place("every label is 1, the second alternative; are they 1-based?")
            self.reading.warn("only ones", place, _LABELS)
        if self._gold and not ones and zeros >= FEWEST_TO_DOUBT:
            place = self.place("every label is 0; are they placeholders in an unlabelled split?")
            self.reading.warn("only zeros", place)

    def _marked(self, line: int, marks: list[str]) -> int | None:
        numbers = list(map(whole_number, marks))
        if numbers in ([1, 0], [0, 1]):
            return numbers[1]
        kind = _UNDECIDED.get(tuple(numbers), "is not a choice")
        self.no_choice(
            kind,
            self.place(f"{shown(' '.join(marks))} {kind}", line),
            'Write "ID 1 0" for the first alternative and "ID 0 1" for the second.',
        )
        return None

    def _numbered(self, line: int, value: object) -> int | None:
        number = whole_number(value)
        if number in (1, 2):
            return number - 1
        place = self.place(f"{shown(value)} is not 1 or 2", line, "most-plausible-alternative")
        self.no_choice("bad alternative", place, "COPA's XML counts alternatives from 1.")
        return None


def named(item_id: str) -> str:
    """An id for a message."""
    return item_id if item_id.isdigit() and len(item_id) < 20 else shown(item_id)
