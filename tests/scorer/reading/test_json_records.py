import gzip
import json
import os
import threading

import pytest
from hypothesis import given
from hypothesis import strategies as st

from blindscore import InputError, Reading, ReadLimits
from blindscore.reading import text
from blindscore.reading.json_records import read_objects
from blindscore.reading.text import read_text

RECORDS = [{"a": '} {"浦东\\', "b": [{"c": [1]}, {"c": [[2], [3]]}]}, {"a": "]\n"}, {}]
LAYOUTS = {
    "lines": lambda values: "".join(json.dumps(v, ensure_ascii=False) + "\n" for v in values),
    "blank lines, no last newline": lambda values: "\n" + "\n \n".join(map(json.dumps, values)),
    "no newlines": lambda values: "".join(map(json.dumps, values)),
    "array": json.dumps,
    "pretty array": lambda values: json.dumps(values, indent=2),
    "flat array": lambda values: json.dumps(values, indent=0),
    "pretty objects": lambda values: "\n".join(json.dumps(v, indent="\t") for v in values),
}
ENCODINGS = {
    **{
        name: lambda s, name=name: s.encode(name)
        for name in ("utf-8", "utf-8-sig", "utf-16", "utf-16-be", "utf-16-le", "utf-32")
    },
    "crlf": lambda s: s.replace("\n", "\r\n").encode(),
    "cr": lambda s: s.replace("\n", "\r").encode(),
    "gzip": lambda s: gzip.compress(s.encode("utf-16")),
}
strings = st.text('{}[]",\\\n é浦', max_size=6)
values = st.recursive(
    st.integers() | strings, lambda v: st.lists(v) | st.dictionaries(strings, v), max_leaves=8
)


def read(path, data, **limits):
    path.write_bytes(data)
    reading = Reading(limits=ReadLimits(**limits))
    return list(read_objects(path, reading)), reading.problems


@pytest.fixture
def path(tmp_path):
    return tmp_path / "file.json"


@pytest.mark.parametrize("layout", LAYOUTS)
def test_every_layout_and_encoding_is_read_silently(path, layout):
    for encode in ENCODINGS.values():
        found, problems = read(path, encode(LAYOUTS[layout](RECORDS)))
        assert ([record for _, record in found], problems) == (RECORDS, [])


@pytest.mark.slow
@given(
    st.lists(st.dictionaries(strings, values, max_size=3), max_size=4),
    st.sampled_from(list(LAYOUTS)),
    st.sampled_from(list(ENCODINGS)),
    st.integers(4, 40),
)
def test_records_and_line_numbers_do_not_depend_on_where_chunks_end(
    path, given, layout, encoding, size
):
    content = LAYOUTS[layout](given)
    whole = read(path, content.encode())
    assert [record for _, record in whole[0]] == given
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(text, "_CHUNK", size)
        assert read(path, ENCODINGS[encoding](content)) == whole


def test_a_broken_line_spoils_only_itself(path):
    lines = [
        '{"a": 1,',
        '{"a": "x',
        '{"n": 3}',
        "{'a': 1}",
        "hello",
        "",
        '{"n": 7, "p": NaN}',
        '{"a"',
    ]
    found, (problem,) = read(path, "\n".join(lines).encode())
    assert [(line, record["n"]) for line, record in found] == [(3, 3), (7, 7)]
    assert [place.line for place in problem.places] == [1, 2, 4, 5, 8]
    assert "json.dumps" in problem.places[2].message


def test_an_array_that_is_cut_short_is_an_error(path):
    assert [p.kind for p in read(path, b'[{"a": 1},\n{"a": 2},')[1]] == ["unclosed array"]


def test_windows_1252_is_read_with_a_warning(path):
    found, (problem,) = read(path, '{"a": "café"}'.encode("cp1252"))
    assert (found, problem.severity) == ([(1, {"a": "café"})], "warning")


@pytest.mark.parametrize(
    ("limit", "at", "past"),
    [
        ({"file_size": 9}, b"{}" + b"\n" * 7, b"{}" + b"\n" * 8),
        ({"file_size": 99}, gzip.compress(b"{}" + b" " * 97), gzip.compress(b"{}" + b" " * 98)),
        ({"file_size": 99}, b"{}", gzip.compress(b" " * 60) * 2),
        ({"line_length": 8}, b'[{"a": 1}, {"a": 2}]', b'{"a": 10}\n{}'),
        ({"records": 2}, b"{}\n\n\n{}\n", b"[{}, {}, {}]"),
        ({"nesting": 8}, b'{"a": [[[[[[["[[", 1]]]]]]]}', b'{"a": [[[["]", [[[[1]]]]]]]]}'),
        ({"nesting": 8}, b'{"a":' * 8 + b"1" + b"}" * 8, b'{"a":' * 9 + b"1" + b"}" * 9),
        ({"nesting": 64}, b"{}", b"[" * 100_000),
    ],
    ids=lambda value: next(iter(value)) if isinstance(value, dict) else "",
)
def test_input_at_a_limit_is_read_and_input_past_it_refused(path, limit, at, past):
    found, problems = read(path, at, **limit)
    assert found
    assert not problems
    path.write_bytes(past)
    with pytest.raises(InputError, match=f"raise the limit {next(iter(limit))}"):
        next(read_objects(path, Reading(limits=ReadLimits(**limit))))


@pytest.mark.parametrize(
    ("data", "message"),
    [
        (b"PK\x03\x04rest", "zip archive"),
        (gzip.compress(b"{}")[:12], "cut short"),
        (b"\xff\xfe{\0\0\xd8", "UTF-16"),
    ],
    ids=["zip", "gzip", "utf-16"],
)
def test_a_file_that_is_not_text_is_named_for_what_it_is(path, data, message):
    with pytest.raises(InputError, match=message):
        read(path, data)


@pytest.mark.parametrize("size", [4, 5, 100])
def test_the_quick_count_of_lines_keeps_to_the_exact_limit(path, monkeypatch, size):
    monkeypatch.setattr(text, "_CHUNK", size)
    assert len(read(path, b"{}\n" * 3, records=3)[0]) == 3
    with pytest.raises(InputError, match="more than 3 records"):
        read(path, b"{}\n" * 4, records=3)


def test_a_pipe_is_read_once(path):
    os.mkfifo(path)
    writer = threading.Thread(target=path.write_bytes, args=[gzip.compress(b"{}\n{}")])
    writer.start()
    assert list(read_objects(path, Reading())) == [(1, {}), (2, {})]
    writer.join()


def test_plain_text_is_read_in_any_encoding_within_the_line_limit(path):
    for encode in ENCODINGS.values():
        path.write_bytes(encode("a,浦\nlonger\n"))
        assert read_text(path, Reading()) == "a,浦\nlonger\n"
        with pytest.raises(InputError, match="line 2: is longer than 5 B"):
            read_text(path, Reading(limits=ReadLimits(line_length=5)))
