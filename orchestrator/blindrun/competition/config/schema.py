"""The JSON Schema of competition.toml, for editors. `make schemas` writes it out."""

import json
from typing import Any

from blindrun.competition.config.json_schema import schema_of
from blindrun.competition.config.settings import FORMAT_VERSION, Config


def config_schema() -> dict[str, Any]:
    schema = schema_of(Config)
    schema["properties"]["format"]["maximum"] = FORMAT_VERSION
    del schema["properties"]["boards"]["additionalProperties"]["properties"]["name"]
    dialect = "https://json-schema.org/draft/2020-12/schema"
    return {"$schema": dialect, "title": "competition.toml", **schema}


if __name__ == "__main__":
    print(json.dumps(config_schema(), indent=2))
