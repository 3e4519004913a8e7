"""The tags of every edition, as they stand in a word's last column."""

import re

from msgspec import Struct

BEGIN, INSIDE, OUTSIDE, CONFLICT = "B", "I", "O", "!"


class Scheme(Struct, frozen=True):
    """One task's tags, each with what it means. Those of 2025 come first."""

    task: str
    component: str
    meanings: dict[str, str]

    def spelling(self, meaning: str) -> str:
        return next(tag for tag, its in self.meanings.items() if its == meaning)


SEGMENTS = Scheme(
    "disrpt-seg", "segments", {"Seg=B-seg": BEGIN, "Seg=O": OUTSIDE, "BeginSeg=Yes": BEGIN}
)
CONNECTIVES = Scheme(
    "disrpt-conn",
    "connectives",
    {
        "Conn=B-conn": BEGIN,
        "Conn=I-conn": INSIDE,
        "Conn=O": OUTSIDE,
        "Seg=B-Conn": BEGIN,
        "Seg=I-Conn": INSIDE,
    },
)
SCHEMES = (SEGMENTS, CONNECTIVES)
EARLIER_TAGS = ("BeginSeg=Yes", "Seg=B-Conn")

# The boundaries keep out other keys, such as GUM's MSeg=O-ver.
TAG = re.compile(
    rf"(?<![A-Za-z])(?:{'|'.join(tag for s in SCHEMES for tag in s.meanings)})(?![\w-])"
)
_TAG_START = r"(?i:(?:seg|conn|beginseg)\s*=|\w+=[bi]-(?:seg|conn)\b)"
_OTHER_ITEM = re.compile(rf"\|(?!{_TAG_START})[A-Za-z]+=[^=|]*(?![^|])")
_LIKE_A_TAG = re.compile(rf"(?i)(?:^|\|)\s*((?:{_TAG_START}|[bi]-|[bi]$)[^|]*)")


class Meanings(dict[str, str]):
    """From a last column to what it says. Each distinct one is read once."""

    def __init__(self, scheme: Scheme) -> None:
        self.scheme = scheme
        self.has_tags = False
        self.unread: dict[str, str] = {}
        """From a last column to what looks like a tag in it, but is none of this task's."""

    def __missing__(self, column: str) -> str:
        # GUM's other items make nearly every column distinct. What is left without them is not.
        rest = _OTHER_ITEM.sub("", f"|{column}")[1:]
        meaning = self[column] = self._read(column) if rest == column else self[rest]
        if rest in self.unread:
            self.unread[column] = self.unread[rest]
        return meaning

    def _read(self, column: str) -> str:
        known = self.scheme.meanings
        tags = TAG.findall(column)
        said = {known[tag] for tag in tags if tag in known}
        self.has_tags |= bool(said)
        if not said and (foreign := [tag for tag in tags if not tag.endswith("=O")]):
            self.unread[column] = foreign[0]
        elif column not in known and (odd := _LIKE_A_TAG.search(TAG.sub("_", column))):
            self.unread[column] = odd[1]
        return CONFLICT if len(said) > 1 else next(iter(said), OUTSIDE)
