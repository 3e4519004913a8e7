"""JSON records from a file (one a line, one array, or pretty-printed) or from memory."""

import re
from array import array
from collections.abc import Iterable, Iterator, Mapping
from itertools import accumulate
from os import PathLike
from pathlib import Path
from typing import Any

import msgspec

from blindscore.limits import ReadLimits
from blindscore.problems import InputError, Place, Reading
from blindscore.reading.text import over_limit, read_chunks, read_utf8
from blindscore.task import Source
from blindscore.units import format_size

DECODING_ERRORS = (msgspec.DecodeError, ValueError, RecursionError)
"""All that a msgspec decoder raises on bad bytes."""

_IN_MEMORY = "<records>"
_BROKEN_JSON = "Write each record as one JSON object on its own line, as json.dumps does."

# Write a repeated group as (?>...)*+, never (?:...)*+. Before Python 3.11.5, and so on Debian 12,
# the latter keeps what a failed repetition consumed (CPython's gh-106052).

# Joined files leave byte order marks between records, and DOS programs a Ctrl-Z at the end.
_GAP = re.compile(rb"(?>[\s,\x1a]++|\xef\xbb\xbf)*+")
_JOINT = re.compile(rb"\}[\s,]*+\{")
_STRING = rb'"(?>[^"\\\n]++|\\.?)*+"?'
# A line that starts like a record ends the one before it, even if that one was cut short.
_FLAT = rb"""[^"{}\n]++|%b|\n(?!\{["'])|(?<=:)\n""" % _STRING
_UP_TO_BRACE = re.compile(rb"(?>%b|\{(?>%b)*+\})*+" % (_FLAT, _FLAT))
_STRINGS = re.compile(_STRING)
_STEPS = bytes.maketrans(b"[{]}", b"\x01\x01\xff\xff")
_NOT_BRACKETS = bytes(set(range(256)) - set(b"[{]}"))
_OPEN, _CLOSE, _OPEN_ARRAY, _CLOSE_ARRAY = b"{}[]"
_USUAL_LINE = 32_768

_UNCLOSED_ARRAY = b""
"""Stands for a last record when an array never ends."""


def path_of(source: Source) -> Path | None:
    """The source's path, or None for records in memory."""
    return Path(source) if isinstance(source, str | PathLike) else None


def source_name(source: Source) -> str:
    """What messages call the source."""
    return str(path_of(source) or _IN_MEMORY)


def read_objects(source: Source, reading: Reading) -> Iterator[tuple[int, dict[str, Any]]]:
    """Each record with its line number. A broken one is noted in `reading` and skipped."""
    return decode_objects(read_records(source, reading), source_name(source), reading)


def read_records(source: Source, reading: Reading) -> Iterable[tuple[int, bytes]]:
    """Each record's line number and undecoded JSON. Input past a limit raises InputError."""
    if not isinstance(source, str | PathLike):
        return _encoded(source, reading)
    path = Path(source)
    if path.is_file():
        _check_line_count(path, reading.limits)
    return records_in(read_utf8(path, reading), str(path), reading.limits)


def records_in(utf8: bytes, file: str, limits: ReadLimits) -> Iterator[tuple[int, bytes]]:
    """Every limit is checked first. Only places are kept from that, not a copy of the file."""
    places = []
    for count, (line, start, end) in enumerate(_split_records(utf8, limits)):
        _check_record(utf8[start:end], count, file, line, limits)
        places.append((line, start, end))
    return ((line, utf8[start:end]) for line, start, end in places)


def decode_objects(
    records: Iterable[tuple[int, bytes]], file: str, reading: Reading
) -> Iterator[tuple[int, dict[str, Any]]]:
    for line, record in records:
        if (value := decode_object(record, file, line, reading)) is not None:
            yield line, value


def decode_object(record: bytes, file: str, line: int, reading: Reading) -> dict[str, Any] | None:
    """One record as a dict, or None once its fault is noted in `reading`."""
    if record == _UNCLOSED_ARRAY:
        place = Place("the array has no closing ]", file, line)
        reading.error("unclosed array", place, "The file may be cut short; write it again.")
        return None
    try:
        value = decode_json(record, file, line)
    except BrokenJson as error:
        reading.error("broken JSON", error.place, _BROKEN_JSON)
        return None
    if not isinstance(value, dict):
        place = Place(f"{shown(value)} is not a JSON object", file, line)
        reading.error("not an object", place, _BROKEN_JSON)
        return None
    return value


class BrokenJson(InputError):
    def __init__(self, place: Place) -> None:
        super().__init__(str(place))
        self.place = place


def decode_json(data: bytes, file: str, line: int) -> Any:
    """Any JSON value that starts on `line`. Raises BrokenJson, which says where and why."""
    try:
        return msgspec.json.decode(data)
    except DECODING_ERRORS:
        pass
    # The standard library also reads the NaN that it writes, and says more about a fault.
    import json

    text = data.decode().rstrip()
    try:
        value = json.loads(text)
        # Half a surrogate pair could be neither stored nor shown.
        return json.loads(json.dumps(value, ensure_ascii=False).encode(errors="replace"))
    except json.JSONDecodeError as error:
        line += error.lineno - 1
        if error.pos >= len(text):
            reason = "it ends too soon"
        elif text.startswith("'", error.pos):
            reason = "strings need double quotes; this looks like Python's str(), not json.dumps()"
        else:
            what = error.msg.removesuffix(" at")
            reason = f"{what[0].lower()}{what[1:]} at {shown(text[error.pos : error.pos + 20])}"
    except ValueError:
        reason = "a number has too many digits"
    except RecursionError:
        reason = "it is nested too deeply"
    raise BrokenJson(Place(f"broken JSON: {reason}", file, line))


def shown(value: object) -> str:
    """A user's value, short enough for a message."""
    text = repr(value) if isinstance(value, str) else msgspec.json.encode(value).decode()
    return text if len(text) <= 60 else f"{text[:57]}..."


def _check_line_count(path: Path, limits: ReadLimits) -> None:
    """Refuse too many records, one a line, before the file is held in memory."""
    joints, tail = 0, b""
    for chunk in read_chunks(path, limits):
        if b"\n" not in chunk:
            return
        chunk = chunk.replace(b"\r", b"")
        joints += chunk.count(b"}\n{") + (b"}\n{" in tail + chunk[:2])
        tail = chunk[-2:]
        if joints >= limits.records:
            raise too_many_records(str(path), limits)


def too_many_records(file: str, limits: ReadLimits) -> InputError:
    return over_limit(Place(f"holds more than {limits.records:,} records", file), "records")


def _split_records(buffer: bytes, limits: ReadLimits) -> Iterator[tuple[int, int, int]]:
    """Each record's first line, start and end: one a line, pretty-printed, or in an array.

    Nothing is parsed here, so that one fault spoils one record.
    """
    start, line, in_array = 0, 1, False
    while True:
        # The usual case. Valid JSON never has "}", a line end and "{" inside one value.
        end = buffer.find(b"\n", start, start + _USUAL_LINE)
        if (
            end > start
            and buffer.startswith(b"}\n{", end - 1)
            and buffer[start] == _OPEN
            and not _JOINT.search(buffer, start, end)
        ):
            yield line, start, end
            start, line = end + 1, line + 1
            continue
        end = _skip(_GAP, buffer, start, len(buffer))
        start, line = end, line + buffer.count(b"\n", start, end)
        if start == len(buffer):
            break
        if buffer[start] == (_CLOSE_ARRAY if in_array else _OPEN_ARRAY):
            start, in_array = start + 1, not in_array
            continue
        end = _record_end(buffer, start, limits)
        yield line, start, end
        start, line = end, line + buffer.count(b"\n", start, end)
        if buffer.startswith(b"\n{", start):
            start, line = start + 1, line + 1
    if in_array:
        yield line, start, start


def _check_record(record: bytes, earlier: int, file: str, line: int, limits: ReadLimits) -> None:
    """Refuse a record that is one too many, too long or too deep."""
    if earlier >= limits.records:
        raise too_many_records(file, limits)
    if len(record) > limits.line_length:
        message = f"the line or record is longer than {format_size(limits.line_length)}"
        raise over_limit(Place(message, file, line), "line_length")
    # An array that follows a sibling adds no depth, so this cheap count is an upper bound.
    most = record.count(b"[") + record.count(b"{")
    if most > limits.nesting:
        most -= record.count(b"], [") or record.count(b"],[")
    if most > limits.nesting:
        steps = array("b", _STRINGS.sub(b"", record).translate(_STEPS, _NOT_BRACKETS))
        if limits.nesting + 1 in accumulate(steps):
            message = f"the JSON is nested more than {limits.nesting} deep"
            raise over_limit(Place(message, file, line), "nesting")


def _record_end(buffer: bytes, start: int, limits: ReadLimits) -> int:
    """Where the record at `start` ends. The search stops once it is too long or too deep."""
    stop = min(len(buffer), start + limits.line_length + 1)
    if buffer[start] != _OPEN:
        end = buffer.find(b"\n", start, stop)
        return stop if end < 0 else end
    depth, end = 1, start + 1
    while 0 < depth <= limits.nesting:
        end = _skip(_UP_TO_BRACE, buffer, end, stop)
        if end == stop or buffer[end] not in (_OPEN, _CLOSE):
            break
        depth += 1 if buffer[end] == _OPEN else -1
        end += 1
    return end


def _skip(pattern: re.Pattern[bytes], buffer: bytes, start: int, stop: int) -> int:
    match = pattern.match(buffer, start, stop)
    return match.end() if match else start


def _encoded(records: object, reading: Reading) -> Iterator[tuple[int, bytes]]:
    if isinstance(records, Mapping | bytes) or not isinstance(records, Iterable):
        raise InputError(f"give a path or a list of dicts, not {type(records).__name__}")
    encode = msgspec.json.Encoder(enc_hook=_plain).encode
    for number, record in enumerate(records, 1):
        try:
            encoded = encode(record)
        except (TypeError, ValueError, OverflowError, RecursionError) as error:
            reading.error("not JSON", Place(f"has no JSON form: {error}", _IN_MEMORY, number))
        else:
            _check_record(encoded, number - 1, _IN_MEMORY, number, reading.limits)
            yield number, encoded


def _plain(value: Any) -> object:
    """What a training loop holds in place of lists and numbers: arrays, tensors and ranges."""
    if hasattr(value, "tolist"):
        return value.tolist()
    if isinstance(value, Mapping):
        return dict(value)
    if isinstance(value, range):
        return list(value)
    raise TypeError(f"it holds a {type(value).__name__}")
