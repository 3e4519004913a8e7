"""What a system is given: each item's text under an id, and nothing else."""

import hmac
from pathlib import Path

import msgspec

from blindscore.task import Blinding, IdKey
from blindscore.tasks.copa.items import Item, id_as_json

QUESTIONS_FILE = "questions.jsonl"


def write_questions(items: tuple[Item, ...], target: Path, blinding: Blinding) -> IdKey:
    """A hidden set's order comes from the secret and the text alone, so it shows nothing else."""

    def place(item: Item) -> bytes:
        return hmac.digest(blinding.secret, msgspec.json.encode(item.text), "sha256")

    if blinding.hidden:
        shown = {str(number): item for number, item in enumerate(sorted(items, key=place))}
    else:
        shown = {item.id: item for item in items}
    lines = (
        {"idx": id_as_json(shown_id), **msgspec.structs.asdict(item.text)}
        for shown_id, item in shown.items()
    )
    (target / QUESTIONS_FILE).write_bytes(msgspec.json.Encoder().encode_lines(lines))
    return {shown_id: item.id for shown_id, item in shown.items()} if blinding.hidden else {}
