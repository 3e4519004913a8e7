"""All that the page shows, in the shape that page.js reads."""

from collections import Counter
from collections.abc import Sequence

from msgspec import Struct

from blindscore.counts import Formula, Tally, figures, rounded
from blindscore.tasks.conll16.analysis.diagnosis import (
    ERROR_KINDS,
    NONE,
    Case,
    Cost,
    costs_of,
    diagnose_parsing,
    diagnose_senses,
    tally_of,
)
from blindscore.tasks.conll16.analysis.texts import Text, stretches
from blindscore.tasks.conll16.metrics.tallies import UNKNOWN_SENSE
from blindscore.tasks.conll16.relations import Gold, Predictions, Relation
from blindscore.tasks.conll16.senses import INVENTORY, SENSES

Ranges = list[tuple[int, int]]

_NO_TEXT = Text({})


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


class PageData(Struct, frozen=True, kw_only=True):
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


def build_report(
    gold: Gold, predictions: Predictions, texts: dict[str, Text], task_name: str
) -> PageData:
    senses_only = task_name == "conll16-sense"
    formula: Formula = "accuracy" if senses_only else "f1"
    by_document = (diagnose_senses if senses_only else diagnose_parsing)(gold, predictions)
    cases = [case for found in by_document.values() for case in found]
    shown = {name: texts.get(name, _NO_TEXT) for name in sorted(by_document)}
    cells = Counter(cell for case in cases for cell in _cells(case, gold.language))
    return PageData(
        task=task_name,
        language=gold.language,
        senses=list(SENSES[gold.language]),
        measure="accuracy" if senses_only else "F1",
        figures=_figures(tally_of(cases), formula),
        costs=costs_of(cases, ("sense",) if senses_only else ERROR_KINDS, formula),
        confusion=[(*cell, count) for cell, count in sorted(cells.items())],
        documents=[Document(name, stretches(text)) for name, text in shown.items()],
        cases=[
            _entry(case, number, text, gold.language)
            for number, (name, text) in enumerate(shown.items())
            for case in sorted(by_document[name], key=_position)
        ],
        rebuilt=any(text.rebuilt for text in shown.values()),
    )


def _figures(tally: Tally, formula: Formula) -> list[tuple[str, str]]:
    values = figures(tally, formula)
    ratios = {"f1": "F1", "value": "Accuracy", "precision": "Precision", "recall": "Recall"}
    return [
        *((name, f"{rounded(values[key]):.2%}") for key, name in ratios.items() if key in values),
        *((key.title(), f"{values[key]:,}") for key in Tally._fields if key in values),
    ]


def _position(case: Case) -> list[int]:
    """Where the later argument starts, which is where a reader meets the relation."""
    sides = [side for side in (case.gold, case.predicted) if side is not None]
    return [max((span[0] for span in (side.arg1, side.arg2) if span), default=0) for side in sides]


def _cells(case: Case, language: str) -> tuple[tuple[str, str], ...]:
    """The unknown senses of a lenient reading share one column, as they do in the score."""
    if case.predicted is None or case.predicted.senses[0] in INVENTORY[language]:
        return case.cells
    return tuple(
        (row, UNKNOWN_SENSE if column == case.predicted.senses[0] else NONE)
        for row, column in case.cells
    )


def _entry(case: Case, document: int, text: Text, language: str) -> Entry:
    return Entry(
        document=document,
        kinds=case.kinds,
        cells=_cells(case, language),
        gold=_side(case.gold, text),
        predicted=_side(case.predicted, text),
    )


def _side(relation: Relation | None, text: Text) -> Side | None:
    if relation is None:
        return None
    connective = sorted(set(relation.connective))
    words = " ".join(text.tokens[i].text if i in text.tokens else "…" for i in connective)
    return Side(
        id=None if relation.id is None else str(relation.id),
        type=relation.type,
        senses=relation.senses,
        arg1=_ranges(relation.arg1),
        arg2=_ranges(relation.arg2),
        connective=_ranges(connective),
        wording=(relation.connective_text or words) if relation.explicit else "",
    )


def _ranges(tokens: Sequence[int]) -> Ranges:
    ranges: Ranges = []
    for token in tokens:
        if ranges and ranges[-1][1] == token - 1:
            ranges[-1] = (ranges[-1][0], token)
        else:
            ranges.append((token, token))
    return ranges
