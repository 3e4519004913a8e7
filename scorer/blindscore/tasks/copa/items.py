"""The records of a two-choice task."""

from unicodedata import normalize

from msgspec import Struct

QUESTIONS = ("cause", "effect")
CATEGORIES = ("terminology", "culture", "language")
PROTOCOLS = ("log-likelihood", "generated")
NOT_STATED = "not stated"


class Text(Struct, frozen=True):
    """All that a system may see of an item. A choice file's items have none of it."""

    premise: str = ""
    question: str = ""
    choice1: str = ""
    choice2: str = ""

    @property
    def alternatives(self) -> tuple[str, str]:
        return letters_of(self.choice1), letters_of(self.choice2)

    @property
    def wording(self) -> str:
        return "|".join(map(letters_of, (self.premise, self.choice1, self.choice2)))


class Item(Struct, frozen=True, kw_only=True):
    """`label` is 0 for the first alternative and 1 for the second."""

    id: str
    label: int
    text: Text = Text()
    categories: tuple[str, ...] = ()


class Gold(Struct, frozen=True, kw_only=True):
    """Items are in the order of their ids. `columns` are the unread ones, by plain heading."""

    language: str
    items: tuple[Item, ...]
    columns: frozenset[str] = frozenset()


class Asked(Struct, frozen=True):
    """An item as reading an output may know it: the gold's id, and what a system was shown."""

    id: str
    text: Text
    hidden: bool = False


Outline = dict[str, Asked]
"""By the id that a system was shown."""


class Answers(Struct, frozen=True, kw_only=True):
    """Labels by the gold's id. None, which only a lenient reading gives, is always wrong.

    `rivals` head the columns that may hold the real answers, if the labels are the gold's.
    """

    labels: dict[str, int | None]
    protocol: str = NOT_STATED
    subset: bool = False
    filter: str | None = None
    rivals: tuple[str, ...] = ()


def is_number(item_id: str) -> bool:
    return item_id.isascii() and item_id.isdigit() and len(item_id) <= 15


def id_order(item_id: str) -> tuple[bool, int, str]:
    """A sort key that puts 9 before 10."""
    return not is_number(item_id), len(item_id), item_id


def id_as_json(item_id: str) -> int | str:
    return int(item_id) if is_number(item_id) else item_id


def letters_of(text: str) -> str:
    """What stays of a text whatever editors do to its case, spaces and punctuation."""
    return "".join(filter(str.isalnum, normalize("NFKC", text).casefold()))
