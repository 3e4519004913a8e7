"""Whether items can be in the language that is assumed for them."""

import re

from blindscore.tasks.copa.items import Item

_WORD = re.compile(r"[^\W\d_]+")
# Another language has one or two of these at most, so they occur in few of its items.
_ENGLISH = re.compile(
    r"\b(the|he|she|it|they|we|you|his|her|my|their|was|were|had|is|of|and|with)\b", re.IGNORECASE
)
_FEWEST_WORDS = 15


def is_english(items: tuple[Item, ...]) -> bool | None:
    """None if there is too little text to tell."""
    texts = [
        f"{item.text.premise} {item.text.choice1} {item.text.choice2}" for item in items[:1000]
    ]
    words = _WORD.findall(" ".join(texts).casefold())
    if 2 * sum(map(str.isascii, words)) < len(words):
        return False
    if len(set(words)) < _FEWEST_WORDS:
        return None
    return 2 * sum(bool(_ENGLISH.search(text)) for text in texts) >= len(texts)
