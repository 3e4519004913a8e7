"""Names that a reader could take for one another."""

import re
import unicodedata
from functools import lru_cache

# Accents, variation selectors, and Hangul's blank letters.
_OVERLOOKED = re.compile(
    r"[\u0300-\u036f\u115f\u1160\u180b-\u180f\ufe00-\ufe0f\U000e0100-\U000e01ef]"
)


@lru_cache(maxsize=4096)
def looks(name: str) -> frozenset[str]:
    """Two names look alike if they share one of these. One with no letter or digit has none.

    They are its skeletons, after Unicode's report 39, as written and in lower case.
    """
    skeletons = (_skeleton(_skeleton(one).casefold()) for one in (name, name.casefold()))
    return frozenset(filter(None, skeletons))


def _skeleton(text: str) -> str:
    kept = _OVERLOOKED.sub("", unicodedata.normalize("NFKD", text))
    written = (one for one in kept if unicodedata.category(one)[0] in "LMN")
    return "".join(map(_prototype, written))


def _prototype(character: str) -> str:
    """The table lists each pair both ways, so a prototype is known by having several."""
    from confusable_homoglyphs.confusables import confusables_data as table

    if len(table.get(character, ())) != 1:
        return character
    other: str = table[character][0]["c"]
    alike = other.strip("\u200e")
    return alike if len(table.get(other, ())) > 1 else min(character, alike)
