"""Cutting JSON into records without parsing it, so that one fault spoils one record."""

import re
from array import array
from collections.abc import Iterator
from itertools import accumulate

from blindscore.problems import Place
from blindscore.reading.limits import ReadLimits
from blindscore.reading.text import over_limit
from blindscore.units import format_size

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

UNCLOSED_ARRAY = b"["
"""Stands for a last record when an array never ends."""


def split_records(buffer: bytes, limits: ReadLimits) -> Iterator[tuple[int, bytes]]:
    """Each record with its first line's number: one a line, pretty-printed, or in an array."""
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
            yield line, buffer[start:end]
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
        yield line, buffer[start:end]
        start, line = end, line + buffer.count(b"\n", start, end)
        if buffer.startswith(b"\n{", start):
            start, line = start + 1, line + 1
    if in_array:
        yield line, UNCLOSED_ARRAY


def check_record(record: bytes, file: str, line: int, limits: ReadLimits) -> None:
    """Refuse a record that is too long or too deep."""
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
