"""Reading a TOML file into a Struct, with every fault named and a suggestion for each typo."""

import re
import tomllib
from datetime import date, time
from pathlib import Path
from typing import Any, TypeVar

import msgspec
from msgspec import inspect

from blindrun.competition.config.datetimes import parse_datetime
from blindscore.problems import InputError, Place, Reading, did_you_mean
from blindscore.reading.text import read_text
from blindscore.units import parse_seconds, parse_size

Settings = TypeVar("Settings")

_KINDS = {
    "`str`": "text in quotes",
    "`int`": "a whole number",
    "`float`": "a number",
    "`bool`": "true or false",
    "`array`": "a list in [ ]",
    "`object`": "a table",
}


def read_toml(path: Path) -> dict[str, Any]:
    reading = Reading()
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
    converter = _Converter(path)
    prepared = converter.prepare(table, inspect.type_info(kind), "")
    converter.reading.check()
    try:
        return msgspec.convert(prepared, kind, dec_hook=lambda _kind, value: value)
    except msgspec.ValidationError as error:
        raise InputError(f"{path}: {_plainly(str(error))}") from error


def _plainly(message: str) -> str:
    for term, words in _KINDS.items():
        message = message.replace(term, words)
    return message.replace("`$.", "`").replace(" | null", "")


class _Converter:
    def __init__(self, path: Path) -> None:
        self.path = path
        self.reading = Reading()

    def prepare(self, value: Any, kind: inspect.Type, key: str) -> Any:
        try:
            return self._prepare(value, kind, key)
        except ValueError as error:
            self.reading.error("bad-value", Place(str(error), str(self.path), field=key))
            return value

    def _prepare(self, value: Any, kind: inspect.Type, key: str) -> Any:
        match kind:
            case inspect.Metadata():
                unit = (kind.extra or {}).get("unit")
                return self._prepare(_with_unit(value, unit), kind.type, key)
            case inspect.UnionType():
                choices = [one for one in kind.types if not isinstance(one, inspect.NoneType)]
                return self._prepare(value, choices[0], key) if len(choices) == 1 else value
            case inspect.StructType():
                return self._table(_expect(value, dict, "a table"), kind, key)
            case inspect.DictType():
                items = _expect(value, dict, "a table").items()
                return {k: self.prepare(v, kind.value_type, f"{key}.{k}") for k, v in items}
            case inspect.CollectionType():
                items = _expect(value, list, "a list in [ ]")
                return [self.prepare(item, kind.item_type, key) for item in items]
            case inspect.CustomType() if issubclass(kind.cls, Path):
                written = Path(_expect(value, str, "a path in quotes")).expanduser()
                return (self.path.parent / written).absolute()
            case inspect.LiteralType() if value not in kind.values:
                names = [str(choice) for choice in kind.values]
                hint = did_you_mean(str(value), names)
                raise ValueError(f"{value!r} is not one of {', '.join(names)}{hint}")
            case inspect.BoolType():
                return _expect(value, bool, "true or false")
            case inspect.StrType():
                return _expect(value, str, "text in quotes")
            case inspect.IntType():
                if kind.ge is not None and _expect(value, int, "a whole number") < kind.ge:
                    raise ValueError(f"it must be at least {kind.ge}, not {value}")
                return _expect(value, int, "a whole number")
        return value

    def _table(self, table: dict[str, Any], kind: inspect.StructType, key: str) -> dict[str, Any]:
        fields = {field.encode_name: field for field in kind.fields}
        prefix = f"{key}." if key else ""
        for name in table.keys() - fields.keys():
            hint = did_you_mean(name, fields) or f"; the keys here are {', '.join(fields)}"
            place = Place(f"unknown key{hint}", str(self.path), field=prefix + name)
            self.reading.error("unknown-key", place)
        for name, field in fields.items():
            if field.required and name not in table:
                place = Place("this key is missing", str(self.path), field=prefix + name)
                self.reading.error("missing-key", place)
        return {
            name: self.prepare(value, fields[name].type, prefix + name)
            for name, value in table.items()
            if name in fields
        }


def _with_unit(value: Any, unit: str | None) -> Any:
    if unit in ("start", "end"):
        text = value.isoformat() if isinstance(value, date | time) else str(value)
        return parse_datetime(text, end=unit == "end")
    if unit and isinstance(value, str):
        return parse_size(value) if unit == "bytes" else parse_seconds(value)
    return value


def _expect(value: Any, kind: type, words: str) -> Any:
    if type(value) is not kind:
        raise ValueError(f"this must be {words}, not {str(value)[:60]!r}")
    return value
