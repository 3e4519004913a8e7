"""Reading a TOML file into a Struct, with every fault named and a suggestion for each typo."""

import re
import tomllib
from pathlib import Path
from typing import Any, TypeVar

import msgspec

from blindrun.competition.config.json_schema import FORMATS, branch_for, faults, schema_of
from blindscore.limits import ReadLimits
from blindscore.problems import InputError, Place, Reading
from blindscore.reading.text import read_text
from blindscore.units import MB

Settings = TypeVar("Settings")


def read_toml(path: Path, largest: int = 16 * MB) -> dict[str, Any]:
    reading = Reading(limits=ReadLimits(file_size=largest))
    text = read_text(path, reading)
    # Nobody would see a warning here, and Windows-1252 is only a guess.
    if reading.problems:
        line = reading.problems[0].places[0].line
        raise InputError(f"{path}, line {line}: this is not UTF-8; save it as UTF-8")
    try:
        return tomllib.loads(text)
    except RecursionError as error:
        raise InputError(f"{path}: its values are nested too deeply") from error
    except ValueError as error:
        raise InputError(f"{path}: {error}{_typing_hint(text, str(error))}") from error


def _typing_hint(text: str, message: str) -> str:
    match = re.search(r"line (\d+)", message)
    line = text.split("\n")[int(match[1]) - 1] if match else ""
    if re.search("[“”‘’]", line):
        return '; use straight quotes (")'
    if re.search("[\u00a0\u200b\u3000]", line):
        return "; the line has a no-break or invisible space, so type it again"
    if re.search(r"=\s*(True|False|TRUE|FALSE|yes|no)\b", line):
        return "; write true or false"
    return "; text, sizes and times go in quotes" if re.search(r"=\s*\w", line) else ""


def convert(table: dict[str, Any], kind: type[Settings], path: Path) -> Settings:
    """Paths in the table are taken relative to the file's folder."""
    schema = schema_of(kind)
    try:
        parsed = _parsed(table, schema, path.parent)
        return msgspec.convert(parsed, kind, dec_hook=lambda _kind, value: value)
    except (ValueError, msgspec.ValidationError) as error:
        # msgspec is quick and stops at the first fault. jsonschema is slow to import and finds all.
        reading = Reading()
        for fault, key, message in dict.fromkeys(faults(table, schema)):
            reading.error(fault, Place(message, str(path), field=key))
        reading.check()
        raise InputError(f"{path}: {error}") from error


def _parsed(value: Any, schema: dict[str, Any], folder: Path) -> Any:
    """The value with its sizes, durations, datetimes and paths read, which msgspec cannot do."""
    if read := FORMATS.get(schema.get("format", "")):
        return read(value)
    if isinstance(value, str) and schema.get("format") == "path":
        return (folder / Path(value).expanduser()).absolute()
    if isinstance(value, list) and "items" in schema:
        return [_parsed(item, schema["items"], folder) for item in value]
    schema = branch_for(value, schema) if isinstance(value, dict) else schema
    if isinstance(value, dict) and "additionalProperties" in schema:
        known, other = schema.get("properties", {}), schema["additionalProperties"]
        if other is False and value.keys() - known:
            raise ValueError("unknown key")
        return {key: _parsed(item, known.get(key, other), folder) for key, item in value.items()}
    return value
