"""Whether a shown column, or an open set, gives labels away."""

import re
from collections import Counter, defaultdict
from itertools import groupby
from unicodedata import normalize

import msgspec

from blindscore.problems import Place, Reading
from blindscore.tasks.labels.gold import Item
from blindscore.tasks.labels.spelling import as_text, loosely
from blindscore.units import counted

_WORD = re.compile(r"[^\W_]+")
_REMEDY = "Systems would see it. Take it out of `show`."

# Each threshold makes a coincidence unlikely.
_FEWEST_ITEMS = 6
_FEWEST_ERRORS_AVOIDED = 5
_NEARLY_ALL = 0.95


def check_shown(items: list[Item], file: str, reading: Reading) -> None:
    """A copy of the label is an error. A column from which the label follows is a warning."""
    labels = [item.label for item in items]
    if len(set(labels)) < 2:
        return
    for name in items[0].shown:
        cells = [_text(item.shown[name]) for item in items]
        if all(loosely(c) == loosely(_text(one)) for c, one in zip(cells, labels, strict=True)):
            place = Place("is the label on every item", file, field=name)
            reading.error("shows the label", place, _REMEDY)
        elif len(items) >= _FEWEST_ITEMS and (how := _gives_away(cells, labels)):
            reading.warn("gives the label away", Place(how, file, field=name), _REMEDY)


def fingerprints(items: list[Item]) -> Counter[tuple[str, ...]]:
    """What each item shows, without the differences that saving and tokenizing make."""
    texts = (tuple("".join(_text(one).split()) for one in item.shown.values()) for item in items)
    return Counter(filter(any, texts))


def describe_overlap(hidden: list[Item], dev: list[Item]) -> str | None:
    seen = fingerprints(dev)
    shared = sum(count for text, count in fingerprints(hidden).items() if text in seen)
    return f"share the text of {counted(shared, 'item')}" if shared else None


def _text(value: object) -> str:
    text = as_text(value)
    return normalize(
        "NFKC", msgspec.json.encode(value).decode() if text is None else text
    ).casefold()


def _gives_away(cells: list[str], labels: list[str]) -> str | None:
    if _predicts(cells, labels):
        return "gives the label away: items with the same value in it have the same label"
    if _spells_out(cells, labels):
        return "gives the label away: it holds the item's own label, and no other"
    if _separates(cells, labels):
        return "gives the label away: each label has its own range of these numbers"
    return None


def _predicts(cells: list[str], labels: list[str]) -> bool:
    groups: dict[str, Counter[str]] = defaultdict(Counter)
    for cell, label in zip(cells, labels, strict=True):
        groups[cell][label] += 1
    # Only an item that repeats a value is evidence, and a few repeated texts are none.
    repeats = len(cells) - len(groups)
    errors = sum(group.total() - max(group.values()) for group in groups.values())
    if repeats < len(groups):
        return False
    sizes = Counter(labels)
    by_guessing = repeats * (1 - max(sizes.values()) / len(labels))
    if not errors and len(groups) == len(sizes):
        return True
    return by_guessing >= _FEWEST_ERRORS_AVOIDED and errors <= (1 - _NEARLY_ALL) * by_guessing


def _spells_out(cells: list[str], labels: list[str]) -> bool:
    """As the path "pos/17.txt" or a hashtag does. Counted by label, since one may be most items."""
    words = {label: frozenset(_WORD.findall(_text(label))) for label in set(labels)}
    allowed = {label: (1 - _NEARLY_ALL) * size for label, size in Counter(labels).items()}
    for cell, label in zip(cells, labels, strict=True):
        found, own = set(_WORD.findall(cell)), words[label]
        if not own <= found or any(other <= found and not other <= own for other in words.values()):
            allowed[label] -= 1
            if allowed[label] < 0:
                return False
    return True


def _separates(cells: list[str], labels: list[str]) -> bool:
    """As a score from which the labels were cut does, or the row numbers of sorted gold."""
    try:
        numbers = [float(cell) for cell in cells]
    except ValueError:
        return False
    pairs, sizes = sorted(set(zip(numbers, labels, strict=True))), Counter(labels)
    if len(pairs) > len(set(numbers)) or len(labels) - max(sizes.values()) < _FEWEST_ERRORS_AVOIDED:
        return False
    runs = sum(1 for _ in groupby(label for _, label in pairs))
    return runs == len(sizes) <= len(pairs) / 2
