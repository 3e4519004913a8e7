"""JSON records from a file (one a line, one array, or pretty-printed) or from memory."""

from collections.abc import Iterable, Iterator, Mapping
from os import PathLike
from pathlib import Path
from typing import Any

import msgspec

from blindscore.problems import InputError, Place, Reading
from blindscore.reading.json_splitting import UNCLOSED_ARRAY, check_record, split_records
from blindscore.reading.limits import ReadLimits
from blindscore.reading.text import decode_text, over_limit, read_chunks
from blindscore.task import Source
from blindscore.units import MB

DECODING_ERRORS = (msgspec.DecodeError, ValueError, RecursionError)
"""All that a msgspec decoder raises on bad bytes."""

_MOST_KEPT = 16 * MB
_RECORD_OVERHEAD = 128
_IN_MEMORY = "<records>"
_BROKEN_JSON = "Write each record as one JSON object on its own line, as json.dumps does."


def path_of(source: Source) -> Path | None:
    """The source's path, or None for records in memory."""
    return Path(source) if isinstance(source, str | PathLike) else None


def source_name(source: Source) -> str:
    """What messages call the source."""
    return str(path_of(source) or _IN_MEMORY)


def read_objects(source: Source, reading: Reading) -> Iterator[tuple[int, dict[str, Any]]]:
    """Each record with its line number. A broken one is noted in `reading` and skipped."""
    file = source_name(source)
    for line, record in read_records(source, reading):
        value = decode_object(record, file, line, reading)
        if value is not None:
            yield line, value


def read_records(source: Source, reading: Reading) -> Iterator[tuple[int, bytes]]:
    """Each record's line number and undecoded JSON. Input past a limit raises InputError."""
    limits, file = reading.limits, source_name(source)
    if not isinstance(source, str | PathLike):
        return within_limits(_encoded(source, reading), file, limits)

    def records() -> Iterator[tuple[int, bytes]]:
        return split_records(read_chunks(Path(source), limits), file, limits)

    checked = within_limits(records(), file, limits)
    if not Path(source).is_file():
        return checked
    _check_line_count(Path(source), limits)
    # Every limit is checked before any record costs time and memory, which a pipe does not allow.
    # A small file's records are kept from that pass; a large one is read again.
    kept, size = [], 0
    for item in checked:
        size += len(item[1]) + _RECORD_OVERHEAD
        if size <= _MOST_KEPT:
            kept.append(item)
    return iter(kept) if size <= _MOST_KEPT else records()


def decode_object(record: bytes, file: str, line: int, reading: Reading) -> dict[str, Any] | None:
    """One record as a dict, or None once its fault is noted in `reading`."""
    if record is UNCLOSED_ARRAY:
        place = Place("the array has no closing ]", file, line)
        reading.error("unclosed array", place, "The file may be cut short; write it again.")
        return None
    try:
        value = decode_json(record, file, line, reading)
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


def decode_json(data: bytes, file: str, line: int, reading: Reading) -> Any:
    """Any JSON value that starts on `line`. Raises BrokenJson, which says where and why."""
    try:
        return msgspec.json.decode(data)
    except DECODING_ERRORS:
        pass
    # The standard library also reads the NaN that it writes, and says more about a fault.
    import json

    text = decode_text(data, file, line, reading).rstrip()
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
    """Refuse too many records, one a line, at a fraction of the cost of splitting them."""
    joints, tail = 0, b""
    for chunk in read_chunks(path, limits):
        if b"\n" not in chunk:
            return
        joints += chunk.count(b"}\n{") + (b"}\n{" in tail + chunk[:2])
        tail = chunk[-2:]
        if joints >= limits.records:
            raise too_many_records(str(path), limits)


def too_many_records(file: str, limits: ReadLimits) -> InputError:
    return over_limit(Place(f"holds more than {limits.records:,} records", file), "records")


def within_limits(
    records: Iterable[tuple[int, bytes]], file: str, limits: ReadLimits
) -> Iterator[tuple[int, bytes]]:
    for count, (line, record) in enumerate(records):
        if count == limits.records:
            raise too_many_records(file, limits)
        check_record(record, file, line, limits)
        yield line, record


def _encoded(records: object, reading: Reading) -> Iterator[tuple[int, bytes]]:
    if isinstance(records, Mapping | bytes) or not isinstance(records, Iterable):
        raise InputError(f"give a path or a list of dicts, not {type(records).__name__}")
    encode = msgspec.json.Encoder(enc_hook=_plain).encode
    for number, record in enumerate(records, 1):
        try:
            yield number, encode(record)
        except (TypeError, ValueError, OverflowError, RecursionError) as error:
            reading.error("not JSON", Place(f"has no JSON form: {error}", _IN_MEMORY, number))


def _plain(value: Any) -> object:
    """What a training loop holds in place of lists and numbers: arrays, tensors and ranges."""
    if hasattr(value, "tolist"):
        return value.tolist()
    if isinstance(value, Mapping):
        return dict(value)
    if isinstance(value, range):
        return list(value)
    raise TypeError(f"it holds a {type(value).__name__}")
