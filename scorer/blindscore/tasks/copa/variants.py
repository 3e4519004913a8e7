"""Recognising COPAL-ID's two variants, and the published data itself."""

import re
from hashlib import sha256

from msgspec import Struct

from blindscore.tasks.copa.items import Item

VARIANTS = ("standard", "colloquial")


class Published(Struct, frozen=True):
    variant: str
    human: float


# Version 1 of COPAL-ID, by `_fingerprint`, with the human accuracy that Wibowo et al. report.
_PUBLISHED = {
    "87113a7933ccc06d": Published("standard", 0.95),
    "15341f0b1eb12c77": Published("colloquial", 0.9562),
}
# Jakartan words and spellings. One occurs in 61% of the published colloquial items, and in 2%
# of the standard ones.
_COLLOQUIAL = re.compile(
    r"\b(gue|gw|gua|lo|lu|elo|gak|nggak|ga|kagak|enggak|ngga|udah|udh|abis|aja|banget|bgt|lagi|pas"
    r"|bokap|nyokap|cowok|cewek|cowo|cewe|bikin|pake|kalo|biar|dapet|liat|doi|temen|gitu|sih|deh"
    r"|dong|kok|nih|tuh|emang|ama|sampe|bakal|pengen|buat)\b",
    re.IGNORECASE,
)
_COLLOQUIAL_SHARE = 0.25


def published(items: tuple[Item, ...]) -> Published | None:
    """Which published variant these items are: all of it, in any order and under any ids."""
    return _PUBLISHED.get(_fingerprint(items))


def variant_of(items: tuple[Item, ...], file_name: str) -> str:
    """From the published data's fingerprint, else the file's name, else its words."""
    if known := published(items):
        return known.variant
    named = [variant for variant in VARIANTS if variant in file_name.lower()]
    if len(named) == 1:
        return named[0]
    texts = (f"{item.text.premise} {item.text.choice1} {item.text.choice2}" for item in items)
    share = sum(bool(_COLLOQUIAL.search(text)) for text in texts) / len(items)
    return "colloquial" if share > _COLLOQUIAL_SHARE else "standard"


def _fingerprint(items: tuple[Item, ...]) -> str:
    lines = sorted(f"{item.text.wording}|{item.label}" for item in items)
    return sha256("\n".join(lines).encode()).hexdigest()[:16]
