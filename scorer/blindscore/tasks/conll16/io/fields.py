"""The tolerant, slow reading of a line that is not in the exact form of its schema."""

import re
from collections.abc import Iterable
from functools import lru_cache
from typing import Any

from blindscore.problems import Place, Reading, did_you_mean
from blindscore.reading.json_records import shown
from blindscore.tasks.conll16.relations import TYPES
from blindscore.tasks.conll16.senses import ANY_SENSE

_WHOLE_NUMBER = re.compile(r"\s*([+-]?[0-9]{1,18})(?:\.0*)?\s*")
_SPELLING = {name.lower(): name for name in (*ANY_SENSE, *TYPES, "NoRel")}
_SPAN_FORM = 'A span is written {"TokenList": [4, 5, 6]}.'
FROM_ZERO = "Tokens are numbered from 0 through the whole document, not by sentence or character."
MISSING: Any = object()


def spelled(name: str) -> str:
    """A sense or type in its proper letter case and spacing, if it is one."""
    return _SPELLING.get(" ".join(name.lower().split()), name)


def whole_number(value: object) -> int | None:
    """3, 3.0 or "3" as 3."""
    if type(value) is int:
        return value
    if isinstance(value, float) and value.is_integer():
        return int(value)
    match = _WHOLE_NUMBER.fullmatch(value) if isinstance(value, str) else None
    return int(match[1]) if match else None


@lru_cache(maxsize=1024)
def suggestion(word: str, choices: tuple[str, ...]) -> str:
    return did_you_mean(word, choices)


class Fields:
    """One record's fields. A fault is noted, clears `sound`, and yields a stand-in value."""

    def __init__(self, record: dict[str, Any], file: str, line: int, reading: Reading) -> None:
        self.record, self.file, self.line, self.reading = record, file, line, reading
        self.sound = True

    def warn(self, kind: str, field: str, message: str, remedy: str = "") -> None:
        self.reading.warn(kind, Place(message, self.file, self.line, field), remedy)

    def error(self, kind: str, field: str, message: str, remedy: str = "") -> None:
        self.sound = False
        self.reading.error(kind, Place(message, self.file, self.line, field), remedy)

    def get(self, key: str, inside: dict[str, Any] | None = None, path: str = "") -> Any:
        """The value of a key in any letter case, or MISSING. A null counts as missing."""
        record = self.record if inside is None else inside
        if key in record:
            return MISSING if record[key] is None else record[key]
        spellings = [name for name in record if name.strip().lower() == key.lower()]
        if not spellings:
            return MISSING
        value = record[spellings[0]]
        if any(record[name] != value for name in spellings[1:]):
            message = f"is given twice, as {shown(spellings[0])} and {shown(spellings[1])}"
            self.error("repeated key", path + key, message, "Keep one of them.")
        message = f"is spelled {shown(spellings[0])}"
        self.warn("key spelling", path + key, message, "Spell keys exactly as in the format.")
        return MISSING if value is None else value

    def require(self, key: str, inside: dict[str, Any] | None = None, path: str = "") -> Any:
        value = self.get(key, inside, path)
        if value is MISSING:
            others = tuple(k for k in (self.record if inside is None else inside) if k != key)
            strange = [k for k in others[:20] if k not in ("Arg1", "Arg2", "DocID", "ID")]
            close = next((k for k in strange if suggestion(k, (key,))), None)
            hint = f"; did you mean {key!r} by {shown(close)}?" if close else ""
            self.error(f"missing {key}", path + key, f"is missing{hint}", f"Add {key} to the line.")
        return value

    def doc(self) -> str:
        value = self.require("DocID")
        if isinstance(value, str):
            return value
        if (number := whole_number(value)) is not None:
            self.warn("numeric DocID", "DocID", f"{shown(value)} is a number", "Write a string.")
            return str(number)
        if value is not MISSING:
            self.error("bad DocID", "DocID", f"{shown(value)} is not a string", "Write a string.")
        return ""

    def id(self, *, required: bool) -> int | None:
        value = self.require("ID") if required else self.get("ID")
        number = whole_number(value)
        if number is not None and type(value) is not int:
            self.warn("ID form", "ID", f"{shown(value)} is read as {number}", "Write an integer.")
        elif number is None and required and value is not MISSING:
            message = f"{shown(value)} is not a whole number"
            self.error("bad ID", "ID", message, "Copy each ID from relations-no-senses.json.")
        return number

    def kind(self) -> str:
        """The Type. A NoRel line is to be skipped."""
        value = self.require("Type")
        kind = self._name("Type", value) if isinstance(value, str) else ""
        if kind == "NoRel":
            self.warn("NoRel", "Type", "the NoRel line is skipped", "Leave such lines out.")
        elif kind not in TYPES and value is not MISSING:
            message = f"{shown(value)} is not a type{suggestion(kind, TYPES)}"
            self.error("unknown type", "Type", message, f"The types are {', '.join(TYPES)}.")
        return kind

    def senses(self) -> tuple[str, ...]:
        """At least one name, which need not be in an inventory."""
        value = self.require("Sense")
        remedy = 'Write a list with one sense, such as ["EntRel"].'
        if isinstance(value, str):
            self.warn("bare sense", "Sense", "is a string, not a list", remedy)
            value = [value]
        if isinstance(value, list) and all(isinstance(name, str) for name in value):
            if value and value[0].strip():
                return tuple(self._name("Sense", name) for name in value)
            self.error("no sense", "Sense", "names no sense", remedy)
        elif value is not MISSING:
            self.error("bad sense", "Sense", f"{shown(value)} is not a list of names", remedy)
        return ("",)

    def token_list(self, key: str, span: object) -> list[Any]:
        """The unchecked TokenList of `span`, which is the value of `key`."""
        if not isinstance(span, dict):
            if span is not MISSING:
                self.error("bad span", key, f"{shown(span)} is not an object", _SPAN_FORM)
            return []
        tokens = self.require("TokenList", span, f"{key}.")
        if isinstance(tokens, list):
            return tokens
        if tokens is not MISSING:
            self.error("bad span", f"{key}.TokenList", f"{shown(tokens)} is not a list", _SPAN_FORM)
        return []

    def connective(self, kind: str) -> object:
        """The Connective's value, which only an explicit relation must have."""
        if kind == "Explicit":
            return self.require("Connective")
        span = self.get("Connective")
        if span in (MISSING, "", []) or (
            isinstance(span, dict) and self.get("TokenList", span, "Connective.") is MISSING
        ):
            if kind in TYPES:
                remedy = 'Write "Connective": {"TokenList": []} on a non-explicit relation.'
                self.warn("no connective", "Connective", "is missing or has no TokenList", remedy)
            return {**span, "TokenList": []} if isinstance(span, dict) else MISSING
        return span

    def indices(self, key: str, span: object) -> list[int]:
        """A span of an output, as token indices."""
        tokens = self.token_list(key, span)
        if set(map(type, tokens)) <= {int}:
            return self._noting_negatives(key, tokens)
        field = f"{key}.TokenList"
        if all(isinstance(token, list) and len(token) == 5 for token in tokens):
            remedy = "Write each token as its index in the document, the third of the five numbers."
            self.warn("gold-style tokens", field, "has tokens in the gold's form", remedy)
            tokens = [token[2] for token in tokens]
        return self._noting_negatives(key, self.numbers(field, tokens))

    def numbers(self, field: str, values: Iterable[object]) -> list[int]:
        numbers, odd = [], None
        for value in values:
            number = whole_number(value)
            if number is None:
                message = f"{shown(value)} is not a token index"
                self.error("bad token", field, message, "An index is a whole number, from 0.")
                return []
            if type(value) is not int and odd is None:
                odd = f"{shown(value)} is read as {number}"
            numbers.append(number)
        if odd:
            self.warn("index form", field, odd, "Write indices as integers.")
        return numbers

    def _noting_negatives(self, key: str, tokens: list[int]) -> list[int]:
        if min(tokens, default=0) < 0:
            message = f"{shown(min(tokens))} is outside the document"
            self.warn("negative index", key, message, FROM_ZERO)
        return tokens

    def _name(self, field: str, name: str) -> str:
        proper = spelled(name)
        if proper != name:
            message = f"{shown(name)} is read as {proper!r}"
            self.warn(f"{field.lower()} spelling", field, message, "Spell it exactly.")
        return proper
