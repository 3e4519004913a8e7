"""What a system is given: an id and the columns of `show` for each item, and nothing else."""

import hmac
from pathlib import Path

import msgspec

from blindscore.task import Blinding, IdKey
from blindscore.tasks.labels.gold import Item

INPUT_FILE = "input.jsonl"


def write_items(items: list[Item], target: Path, blinding: Blinding) -> IdKey:
    """A hidden set's order comes from the secret and what is shown, so it tells nothing else."""

    def place(item: Item) -> tuple[bytes, ...]:
        # Items that look the same may differ in their labels, so the gold's order cannot decide.
        parts = (msgspec.json.encode(item.shown), item.id.encode())
        return tuple(hmac.digest(blinding.secret, part, "sha256") for part in parts)

    if blinding.hidden:
        shown = {str(number): item for number, item in enumerate(sorted(items, key=place), 1)}
    else:
        shown = {item.id: item for item in items}
    lines = ({"id": shown_id, **item.shown} for shown_id, item in shown.items())
    (target / INPUT_FILE).write_bytes(msgspec.json.Encoder().encode_lines(lines))
    return {shown_id: item.id for shown_id, item in shown.items()} if blinding.hidden else {}
