"""The JSON Schema of competition.toml, for editors. `make schemas` writes it out."""

import json
from pathlib import Path
from typing import Any

from msgspec import inspect

from blindrun.competition.config.settings import FORMAT_VERSION, Config


def config_schema() -> dict[str, Any]:
    schema = _schema(inspect.type_info(Config))
    schema["properties"]["format"]["maximum"] = FORMAT_VERSION
    del schema["properties"]["boards"]["additionalProperties"]["properties"]["name"]
    dialect = "https://json-schema.org/draft/2020-12/schema"
    return {"$schema": dialect, "title": "competition.toml", **schema}


def _schema(kind: inspect.Type) -> dict[str, Any]:
    match kind:
        case inspect.Metadata(extra={"unit": "start" | "end"}):
            return {"type": "string", "examples": ["2027-04-24 23:59 AoE"]}
        case inspect.Metadata(extra={"unit": unit}):
            plain = _schema(kind.type)
            return {
                **plain,
                "type": [plain["type"], "string"],
                "description": f"{unit}, or a number and a unit",
            }
        case inspect.Metadata():
            return _schema(kind.type)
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
            return {"type": "string"}
    raise TypeError(f"a setting of the type {kind} has no schema")


if __name__ == "__main__":
    print(json.dumps(config_schema(), indent=2))
