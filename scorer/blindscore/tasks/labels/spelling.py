"""Ids and labels as text, whichever program wrote them."""

import re
from collections import defaultdict
from collections.abc import Iterable
from decimal import Decimal
from math import isfinite
from unicodedata import normalize

_WHOLE = re.compile(r"(0|-?[1-9][0-9]*)\.0+")
_NUMBER = re.compile(r"\+?(-?)0*([0-9]+)(?:[.,]([0-9]*?)0*)?")
_SCIENTIFIC = re.compile(r"-?[0-9](\.[0-9]+[eE][+-]?|[eE][+-])[0-9]{1,2}")
_THOUSANDS = re.compile(r"[1-9][0-9]{0,2}(,[0-9]{3})+")
_TRUTHS = {"true": "1", "false": "0"}
_EXACT_DOUBLES = 2**53


def as_text(value: object) -> str | None:
    """The same for 1, 1.0 and " 1 ". Empty for a missing value, and None for a list or object."""
    if isinstance(value, str):
        text = value.strip() if value.isascii() else normalize("NFC", value).strip()
        return whole[1] if text.endswith("0") and (whole := _WHOLE.fullmatch(text)) else text
    if value is None or (isinstance(value, float) and not isfinite(value)):
        return ""
    if isinstance(value, float) and value.is_integer() and abs(value) < _EXACT_DOUBLES:
        return str(int(value))
    return str(value).lower() if isinstance(value, int | float) else None


def loosely(text: str) -> str:
    """What is left once pandas, numpy or a spreadsheet has had it: "007" is 7, and "TRUE" is 1."""
    text = normalize("NFKC", text)
    if _SCIENTIFIC.fullmatch(text):
        text = f"{Decimal(text):f}"
    if _THOUSANDS.fullmatch(text):
        return text.replace(",", "")
    if len(text) < 100 and (number := _NUMBER.fullmatch(text)):
        return f"{number[1]}{number[2]}.{number[3] or ''}".rstrip(".")
    return _TRUTHS.get(text.lower(), text)


class Spellings:
    """Finds the one of some names that a text stands for. "01" and "1" may well be two names."""

    def __init__(self, names: Iterable[str]) -> None:
        self._names = set(names)
        self._alike: dict[str, list[str]] = defaultdict(list)

    def find(self, text: str) -> str | None:
        if text in self._names:
            return text
        if not self._alike:
            for name in self._names:
                self._alike[loosely(name)].append(name)
        alike = self._alike.get(loosely(text), [])
        return alike[0] if len(alike) == 1 else None
