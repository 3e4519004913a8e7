"""All that the page shows, in the shape that page.js reads."""

from collections.abc import Sequence

from msgspec import Struct

from blindscore.counts import Formula, Tally, figures, rounded

Ranges = list[tuple[int, int]]


class Terms(Struct, frozen=True, kw_only=True):
    """A task's own words. An empty `sense` or `wording` hides what is about it.

    `kinds` gives each kind of case a name and a meaning, and `parts` names the spans of a Side.
    `rebuilt` explains a text that was put together from the gold. With no `parts`, each
    document is one item.
    """

    item: str
    kinds: dict[str, tuple[str, str]]
    parts: dict[str, str]
    sense: str = ""
    wording: str = ""
    rebuilt: str = ""
    first_token: int = 0


class Cost(Struct, frozen=True):
    """`gain` comes of mending this error alone; `most`, of mending the cases that have it."""

    kind: str
    count: int
    gain: float
    most: float


class Side(Struct, frozen=True, kw_only=True):
    """A span is its runs of tokens, each as first and last. `wording` is the connective's."""

    id: str | None
    type: str
    senses: tuple[str, ...]
    arg1: Ranges
    arg2: Ranges
    connective: Ranges
    wording: str


class Entry(Struct, frozen=True, kw_only=True):
    document: int
    kinds: tuple[str, ...]
    cells: tuple[tuple[str, str], ...]
    gold: Side | None
    predicted: Side | None


class Document(Struct, frozen=True):
    name: str
    stretches: list[tuple[int, list[str]]]
    right_to_left: bool = False


class PageData(Struct, frozen=True, kw_only=True):
    terms: Terms
    task: str
    language: str
    senses: list[str]
    measure: str
    figures: list[tuple[str, str]]
    costs: list[Cost]
    confusion: list[tuple[str, str, int]]
    documents: list[Document]
    cases: list[Entry]
    rebuilt: bool


def headline_figures(tally: Tally, formula: Formula) -> list[tuple[str, str]]:
    values = figures(tally, formula)
    ratios = {"f1": "F1", "value": "Accuracy", "precision": "Precision", "recall": "Recall"}
    return [
        *((name, f"{rounded(values[key]):.2%}") for key, name in ratios.items() if key in values),
        *((key.title(), f"{values[key]:,}") for key in Tally._fields if key in values),
    ]


def ranges_of(tokens: Sequence[int]) -> Ranges:
    ranges: Ranges = []
    for token in tokens:
        if ranges and ranges[-1][1] == token - 1:
            ranges[-1] = (ranges[-1][0], token)
        else:
            ranges.append((token, token))
    return ranges
