"""The JSON Schemas of the settings files, for editors. `make schemas` writes them out."""

import json
import sys
from pathlib import Path
from typing import Any

from blindrun.competition.config.json_schema import schema_of
from blindrun.competition.config.settings import FORMAT_VERSION, Config
from blindrun.jobs.system_file import SYSTEM_FILE, SystemFile

_DIALECT = "https://json-schema.org/draft/2020-12/schema"


def config_schema() -> dict[str, Any]:
    schema = schema_of(Config)
    schema["properties"]["format"]["maximum"] = FORMAT_VERSION
    del schema["properties"]["boards"]["additionalProperties"]["properties"]["name"]
    return {"$schema": _DIALECT, "title": "competition.toml", **schema}


def system_schema() -> dict[str, Any]:
    return {"$schema": _DIALECT, "title": SYSTEM_FILE, **schema_of(SystemFile)}


if __name__ == "__main__":
    for name, schema in (("competition", config_schema()), ("blindrun", system_schema())):
        Path(sys.argv[1], f"{name}.schema.json").write_text(json.dumps(schema, indent=2) + "\n")
