"""The relations of a gold or output file: one a line, or one document's on each line."""

from collections.abc import Callable, Iterator
from typing import Any, TypeVar

from blindscore.problems import Reading
from blindscore.reading.json_records import (
    decode_object,
    read_records,
    shown,
    source_name,
    too_many_records,
)
from blindscore.task import Source
from blindscore.tasks.conll16.io.fields import Fields

_Read = TypeVar("_Read")

_RELATION_KEYS = {"arg1", "arg2", "sense"}
_ONE_TO_A_LINE = "Write the relations one to a line, each a JSON object with its own DocID."


def read_lines(
    source: Source,
    reading: Reading,
    tolerant: Callable[[Fields], _Read | None],
    exact: Callable[[bytes, int], _Read | None] | None = None,
) -> Iterator[_Read]:
    """What `exact`, which is fast, makes of each line or, failing that, what `tolerant` does."""
    file, count = source_name(source), 0
    for line, record in read_records(source, reading):
        if exact and (read := exact(record, line)) is not None:
            count += 1
            yield read
        elif (value := decode_object(record, file, line, reading)) is not None:
            relations = _relations_in(Fields(value, file, line, reading))
            count += len(relations)
            if count > reading.limits.records:
                raise too_many_records(file, reading.limits)
            for relation in relations:
                if (read := tolerant(Fields(relation, file, line, reading))) is not None:
                    yield read


def _relations_in(fields: Fields) -> list[dict[str, Any]]:
    """The line itself, unless it is a document with a list of relations, as discopy writes."""
    record = fields.record
    if _is_relation(record):
        return [record]
    keys = {key.lower(): key for key in record}
    listed = record.get(keys.get("relations", "relations"))
    # A second list could be the gold beside the predictions, so neither is read.
    others = [key for key, held in record.items() if held is not listed and _has_relation(held)]
    if not others and isinstance(listed, list) and all(map(_is_relation, listed)):
        doc = keys.get("docid") or keys.get("doc_id")
        return [
            r if doc is None or "docid" in map(str.lower, r) else {"DocID": record[doc], **r}
            for r in listed
        ]
    if others or listed is not None:
        message = f"is not a relation, but holds them under {shown([*others, 'relations'][0])}"
        fields.error("nested relations", "", message, _ONE_TO_A_LINE)
        return []
    return [record]


def _is_relation(value: object) -> bool:
    return isinstance(value, dict) and any(key.strip().lower() in _RELATION_KEYS for key in value)


def _has_relation(value: object) -> bool:
    if isinstance(value, dict):
        return _is_relation(value) or any(map(_has_relation, value.values()))
    return isinstance(value, list) and any(map(_has_relation, value))
