"""Comparing the text that an output repeats with the item's own."""

from collections import defaultdict
from typing import Any

from blindscore.reading.json_records import shown
from blindscore.tasks.copa.fields import Fields
from blindscore.tasks.copa.formats import Numbered
from blindscore.tasks.copa.items import Outline, Text, letters_of

_OTHER_DATA = "Are these the answers to another split, variant or language?"


def identify(records: list[Numbered], outline: Outline, fields: Fields) -> None:
    """Give a log's records the ids of the items whose text they have.

    Some datasets have no ids, each edition has its own, and Inspect numbers samples from 1.
    """
    premises = {item_id: letters_of(asked.text.premise) for item_id, asked in outline.items()}
    by_alternatives = defaultdict(list)
    for item_id, asked in outline.items():
        by_alternatives[frozenset(asked.text.alternatives)].append(item_id)
    for line, record in records:
        pair = _alternatives(record)
        # Without alternatives every item is tried, which only a log of a sound size is worth.
        everything = list(outline) if not all(pair) and len(records) <= len(outline) else []
        premise, prompt = _letters(record, "premise"), _letters(record, "prompt")
        found = [
            item_id
            for item_id in everything or by_alternatives.get(frozenset(pair), [])
            if premises[item_id] and _has_premise(premise, prompt, premises[item_id])
        ]
        if len(found) == 1:
            record["idx"] = found[0]
        elif record.get("idx") is None:
            record["idx"] = record.get("row")
            if outline:
                place = fields.place("has no id, so its row number is used", line, "doc")
                fields.reading.warn("row number", place, "Check that the gold is in this order.")


def is_exchanged(line: int, record: dict[str, Any], text: Text, fields: Fields) -> bool:
    """Whether the record has the alternatives in the other order. Other text gets a warning.

    Splits, variants and translations share ids, so only their text tells them apart.
    """
    premise, prompt = _letters(record, "premise"), _letters(record, "prompt")
    given, (first, second) = _alternatives(record), text.alternatives
    exchanged = _agreeing(given, (second, first)) > _agreeing(given, (first, second))
    if record.get("in_prompt_order") and all(one and one in prompt for one in (first, second)):
        exchanged = _place_in(prompt, second, first) < _place_in(prompt, first, second)
    if exchanged:
        place = fields.place("has the alternatives in the other order", line)
        fields.reading.warn("exchanged", place, "The answer is matched by their text.")
    if (
        text.premise
        and (premise or prompt)
        and not _has_premise(premise, prompt, letters_of(text.premise))
    ):
        message = f"{shown(record['premise' if premise else 'prompt'])} is not this item's premise"
        fields.reading.warn("other premise", fields.place(message, line, "premise"), _OTHER_DATA)
    elif first and second and not set(given) <= {first, second, ""}:
        place = fields.place("has alternatives that are not this item's", line)
        fields.reading.warn("other alternatives", place, _OTHER_DATA)
    return exchanged


def _has_premise(premise: str, prompt: str, expected: str) -> bool:
    return premise == expected if premise else expected in prompt


def _place_in(prompt: str, alternative: str, other: str) -> int:
    """The last, since examples come first. One alternative can be a part of the other."""
    if alternative in other and alternative != other:
        before, _, after = prompt.rpartition(other)
        prompt = before + " " * len(other) + after
    return prompt.rfind(alternative)


def _agreeing(given: tuple[str, str], expected: tuple[str, str]) -> int:
    return sum(a == b != "" for a, b in zip(given, expected, strict=True))


def _alternatives(record: dict[str, Any]) -> tuple[str, str]:
    return _letters(record, "choice1"), _letters(record, "choice2")


def _letters(record: dict[str, Any], key: str) -> str:
    return letters_of(value) if isinstance(value := record.get(key), str) else ""
