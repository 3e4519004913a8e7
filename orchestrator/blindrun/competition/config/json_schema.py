"""The JSON Schema of a settings file, made from its Struct, and what a file has against it."""

from collections.abc import Callable, Iterator
from datetime import date, time
from functools import partial
from pathlib import Path
from typing import Any

from msgspec import inspect

from blindrun.competition.config.datetimes import parse_datetime, parse_day
from blindscore.problems import did_you_mean
from blindscore.units import parse_seconds, parse_size

_TYPES = {
    "string": "text in quotes",
    "integer": "a whole number",
    "number": "a number",
    "boolean": "true or false",
    "array": "a list in [ ]",
    "object": "a table",
}
_BOUNDS = {"minimum": "at least", "exclusiveMinimum": "more than", "maximum": "at most"}


def _written(value: Any) -> str:
    return value.isoformat() if isinstance(value, date | time) else str(value)


def _datetime(value: Any, end: bool) -> Any:
    return parse_datetime(_written(value), end=end)


def _day(value: Any) -> str:
    """It stays text, since msgspec has no type that is either a day or a point in time."""
    parse_day(_written(value))
    return _written(value)


FORMATS: dict[str, Callable[[Any], Any]] = {
    "bytes": lambda value: parse_size(value) if isinstance(value, str) else value,
    "seconds": lambda value: parse_seconds(value) if isinstance(value, str) else value,
    "start": partial(_datetime, end=False),
    "end": partial(_datetime, end=True),
    "day": _day,
}
"""For each `format` of a schema, what reads a value as people write it, or raises ValueError."""


def schema_of(kind: type) -> dict[str, Any]:
    return _schema(inspect.type_info(kind))


def _schema(kind: inspect.Type) -> dict[str, Any]:
    match kind:
        case inspect.Metadata(extra={"unit": "start" | "end" | "day" as unit}):
            return {"type": "string", "format": unit, "examples": ["2027-04-24 23:59 AoE"]}
        case inspect.Metadata(extra={"unit": unit}):
            plain = _schema(kind.type)
            return {
                **plain,
                "type": [plain["type"], "string"],
                "format": unit,
                "description": f"{unit}, or a number and a unit",
            }
        case inspect.Metadata():
            return _schema(kind.type)
        case inspect.UnionType() if all(getattr(one, "tag", None) for one in kind.types):
            return _tagged([one for one in kind.types if isinstance(one, inspect.StructType)])
        case inspect.UnionType():
            choices = [_schema(t) for t in kind.types if not isinstance(t, inspect.NoneType)]
            return choices[0] if len(choices) == 1 else {"anyOf": choices}
        case inspect.StructType():
            required = [field.encode_name for field in kind.fields if field.required]
            return {
                "type": "object",
                "properties": {field.encode_name: _schema(field.type) for field in kind.fields},
                "additionalProperties": False,
                **({"required": required} if required else {}),
            }
        case inspect.DictType():
            return {"type": "object", "additionalProperties": _schema(kind.value_type)}
        case inspect.CollectionType():
            return {"type": "array", "items": _schema(kind.item_type)}
        case inspect.LiteralType():
            return {"enum": list(kind.values)}
        case inspect.IntType() | inspect.FloatType():
            bounds = {"minimum": kind.ge, "exclusiveMinimum": kind.gt, "maximum": kind.le}
            return {
                "type": "integer" if isinstance(kind, inspect.IntType) else "number",
                **{name: bound for name, bound in bounds.items() if bound is not None},
            }
        case inspect.BoolType():
            return {"type": "boolean"}
        case inspect.StrType():
            return {"type": "string"}
        case inspect.CustomType() if issubclass(kind.cls, Path):
            return {"type": "string", "format": "path"}
    raise TypeError(f"a setting of the type {kind} has no schema")


def _tagged(kinds: list[inspect.StructType]) -> dict[str, Any]:
    """Not "anyOf", which cannot say which key of a table is at fault."""
    key, branches = str(kinds[0].tag_field), []
    for kind in kinds:
        schema, tag = _schema(kind), {key: {"const": kind.tag}}
        schema["properties"] = tag | schema["properties"]
        branches.append({"if": {"properties": tag, "required": [key]}, "then": schema})
    tags = {key: {"enum": [kind.tag for kind in kinds]}}
    return {"type": "object", "properties": tags, "required": [key], "allOf": branches}


def branch_for(table: dict[str, Any], schema: dict[str, Any]) -> dict[str, Any]:
    """Where a table may be of several kinds, the schema of its own."""
    for branch in schema.get("allOf", ()):
        [(key, tag)] = branch["if"]["properties"].items()
        if table.get(key) == tag["const"]:
            return dict(branch["then"])
    return schema


def faults(table: dict[str, Any], schema: dict[str, Any]) -> Iterator[tuple[str, str, str]]:
    """Each fault's kind, key and message, some of them twice."""
    from jsonschema import Draft202012Validator, FormatChecker, validators

    formats = FormatChecker(())
    for name, read in FORMATS.items():
        formats.checks(name, ValueError)(partial(_is_read, read))
    # TOML and msgspec tell 2.0 from 2, which JSON does not.
    types = Draft202012Validator.TYPE_CHECKER.redefine("integer", lambda _, v: type(v) is int)
    validator = validators.extend(Draft202012Validator, type_checker=types)  # type: ignore[no-untyped-call]
    for error in validator(schema, format_checker=formats).iter_errors(table):
        path = [part for part in error.path if isinstance(part, str)]
        value, wanted, message = error.instance, error.validator_value, error.message
        match error.validator:
            case "additionalProperties":
                known = error.schema["properties"]
                for name in (name for name in value if name not in known):
                    hint = did_you_mean(name, known) or f"; the keys here are {', '.join(known)}"
                    yield "unknown-key", ".".join([*path, name]), f"unknown key{hint}"
                continue
            case "required":
                for name in (name for name in wanted if name not in value):
                    yield "missing-key", ".".join([*path, name]), "this key is missing"
                continue
            case "type" if error.schema.get("format") in ("start", "end", "day"):
                continue  # TOML also has datetimes without quotes. The format's check covers all.
            case "type":
                words = _TYPES[wanted if isinstance(wanted, str) else wanted[0]]
                message = f"this must be {words}, not {str(value)[:60]!r}"
            case "enum":
                names = list(map(str, wanted))
                hint = did_you_mean(str(value), names)
                message = f"{value!r} is not one of {', '.join(names)}{hint}"
            case "format":
                message = str(error.cause)
            case bound if bound in _BOUNDS:
                message = f"it must be {_BOUNDS[bound]} {wanted}, not {value}"
        yield "bad-value", ".".join(path), message


def _is_read(read: Callable[[Any], Any], value: object) -> bool:
    return read(value) is not None
