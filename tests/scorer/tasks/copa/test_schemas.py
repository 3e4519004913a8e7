import json

import pytest
from jsonschema import Draft202012Validator

from blindscore import InputError, Reading
from blindscore.registry import get_task
from support.machine import PROJECT
from support.two_choice import written

VALUES = [0, 1, 1.0, 2, -1, 0.5, True, None, "", " ", "text", "cause", "generated", [], {}]


def read_output(path, reading):
    get_task("copa").read_output(path, None, None, reading)


def import_gold(path, reading):
    get_task("copal-id").import_dataset(path, path.parent, None, reading)


def changes(schema):
    """The schema's example, with each key in turn left out or given another value."""
    example = schema["examples"][0]
    for key in [*schema["properties"], "other"]:
        yield {name: value for name, value in example.items() if name != key}
        yield from ({**example, key: value} for value in VALUES)


@pytest.mark.parametrize(("name", "read"), [("output", read_output), ("gold", import_gold)])
def test_the_schema_passes_the_lines_that_the_reader_takes_silently(tmp_path, name, read):
    schema = json.loads((PROJECT / f"schemas/copa-{name}.schema.json").read_text())
    Draft202012Validator.check_schema(schema)
    validator = Draft202012Validator(schema)
    disagreements = []
    for line in [*schema["examples"], *changes(schema)]:
        try:
            read(written(tmp_path / "line", [line]), Reading(strict=True))
            silent = True
        except InputError:
            silent = False
        # An empty cell of a CSV file states no protocol, and the reader treats JSON alike.
        if silent != validator.is_valid(line) and line.get("protocol") not in ("", " "):
            disagreements.append(line)
    assert disagreements == []
