"""The published schemas accept just what the readers take without a remark on its form."""

import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from jsonschema import Draft202012Validator, validators

import blindscore
from blindscore.reading.json_records import DECODING_ERRORS
from blindscore.tasks.conll16.io.gold import decode_gold_line
from blindscore.tasks.conll16.io.output import decode_output_line
from blindscore.tasks.conll16.senses import ANY_SENSE
from support.conll_records import as_gold, damaged, json_values, line
from support.machine import PROJECT

# JSON Schema calls 3.0 an integer. The readers take it too, on their slow path and with a warning.
Validator = validators.extend(
    Draft202012Validator,
    type_checker=Draft202012Validator.TYPE_CHECKER.redefine("integer", lambda _, v: type(v) is int),
)
LINE = line(connective=[2], ID=4)
VALUES = json_values.filter(lambda value: "\\ud800" not in json.dumps(value))


def schema(name):
    content = json.loads((PROJECT / f"schemas/conll16-{name}.schema.json").read_text())
    Draft202012Validator.check_schema(content)
    return Validator(content)


SCHEMAS = {name: schema(name) for name in ("output", "sense-output", "relations", "parses")}


def decodes(decode, record):
    try:
        decode(json.dumps(record))
    except DECODING_ERRORS:
        return False
    return True


@pytest.mark.slow
@settings(max_examples=250)
@given(st.just(LINE) | damaged(LINE, VALUES))
def test_the_output_schema_and_the_fast_decoder_agree(record):
    fast = decodes(decode_output_line, record) and record["Sense"][0] in ANY_SENSE
    assert SCHEMAS["output"].is_valid(record) == fast


@settings(max_examples=250)
@given(st.just(as_gold([LINE])[0]) | damaged(as_gold([LINE])[0], VALUES))
def test_the_gold_schema_and_the_fast_decoder_agree(record):
    assert SCHEMAS["relations"].is_valid(record) == decodes(decode_gold_line, record)


@settings(max_examples=200)
@given(st.just(LINE) | damaged(LINE, VALUES))
def test_the_supplementary_schema_and_its_reader_agree(record):
    kinds = {problem.kind for problem in blindscore.validate([record], task="conll16-sense")}
    assert SCHEMAS["sense-output"].is_valid(record) == (
        kinds <= {"empty argument", "unordered tokens"}
    )


def test_the_schemas_list_exactly_the_tasks_senses():
    for name in ("output", "sense-output"):
        assert set(SCHEMAS[name].schema["properties"]["Sense"]["items"]["enum"]) == ANY_SENSE


@pytest.mark.parametrize("name", ["trial-en", "trial-zh"])
def test_the_published_files_fit_the_schemas(shared, name):
    folder = shared / "data" / name
    SCHEMAS["parses"].validate(json.loads((folder / "parses.json").read_text()))
    for text in (folder / "relations.json").read_text().splitlines():
        SCHEMAS["relations"].validate(json.loads(text))
    assert not SCHEMAS["parses"].is_valid({"d1": {"sentences": [{"words": [["w", {}]]}]}})
