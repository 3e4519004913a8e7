"""What a scoring program reported on one output."""

import json
from contextlib import suppress
from math import isfinite
from pathlib import Path

from msgspec import Struct

from blindrun.programs.declaration import ProgramDeclaration
from blindscore.limits import ReadLimits
from blindscore.problems import InputError, Reading
from blindscore.reading.text import read_text

SCORE_FILES = ("scores.json", "scores.txt")
UNITS_FILE = "units.json"

_MOST_COLUMNS, _LONGEST_KEY = 40, 64
_LARGEST = 1e150  # Its square is still a double, so its variance is too.


class ProgramResult(Struct, frozen=True, kw_only=True):
    """`figures` has None for a value that is no finite number.

    `failure` says why there are none, and `log` is the end of what the program printed. Both can
    quote the gold.
    """

    figures: dict[str, float | None] = {}
    units: dict[str, float | None] | None = None
    failure: str | None = None
    log: str = ""


def read_result(folder: Path, limits: ReadLimits, log: str) -> ProgramResult:
    """From the program's output folder."""
    path = next((folder / name for name in SCORE_FILES if (folder / name).is_file()), None)
    if path is None:
        return ProgramResult(failure=f"it wrote no {' or '.join(SCORE_FILES)}", log=log)
    try:
        figures = _numbers(path, limits)
    except InputError as error:
        if isinstance(error.__context__, OSError) and error.__context__.errno:
            raise error.__context__ from None
        return ProgramResult(failure=str(error).replace(f"{folder}/", "its "), log=log)
    return ProgramResult(figures=figures, units=_units(folder / UNITS_FILE, limits), log=log)


def shown_figures(result: ProgramResult, declared: ProgramDeclaration) -> dict[str, float]:
    """Those that stand beside the score, and do not rank."""
    finite = {key: value for key, value in result.figures.items() if value is not None}
    finite.pop(declared.score, None)
    keys = declared.columns
    if keys is None:
        keys = tuple(key for key in finite if 0 < len(key) <= _LONGEST_KEY)[:_MOST_COLUMNS]
    return {key: finite[key] for key in keys if key in finite}


def _units(path: Path, limits: ReadLimits) -> dict[str, float | None] | None:
    """Empty if they cannot be read, which leaves the score standing."""
    try:
        return _numbers(path, limits) if path.is_file() else None
    except InputError:
        return {}


def _numbers(path: Path, limits: ReadLimits) -> dict[str, float | None]:
    text = read_text(path, Reading(limits=limits))
    if path.suffix == ".json" or text.lstrip().startswith("{"):
        pairs = _json_pairs(path, text)
    else:
        lines = (line.rpartition(":") for line in text.splitlines())
        pairs = [(key.strip().strip("'\""), value) for key, colon, value in lines if colon]
    numbers: dict[str, float | None] = {}
    for key, value in pairs:
        name, number = key.encode(errors="backslashreplace").decode(), _number(value)
        if isinstance(value, bool) and path.name != UNITS_FILE:
            number = None
        # A key with two values has none that can be trusted.
        numbers[name] = number if numbers.get(name, number) == number else None
    return numbers


def _json_pairs(path: Path, text: str) -> list[tuple[str, object]]:
    try:
        # Unlike msgspec, this reads the NaN that Python programs write, and keeps repeated keys.
        pairs = json.loads(text, object_pairs_hook=tuple)
    except (ValueError, RecursionError) as error:
        raise InputError(f"{path} is not JSON: {error}") from None
    if isinstance(pairs, list) and path.name == UNITS_FILE:
        return [(str(place), value) for place, value in enumerate(pairs, 1)]
    if not isinstance(pairs, tuple):
        raise InputError(f"{path} is not a JSON object")
    return list(pairs)


def _number(value: object) -> float | None:
    if isinstance(value, str | int | float):
        with suppress(ValueError, OverflowError):
            number = float(value.strip().strip("'\"") if isinstance(value, str) else value)
            return number if isfinite(number) and abs(number) < _LARGEST else None
    return None
