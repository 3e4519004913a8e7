"""The diagnosis, as the page shows it."""

from collections import Counter

from blindscore.counts import Formula
from blindscore.tasks.conll16.analysis.diagnosis import (
    ERROR_KINDS,
    NONE,
    Case,
    costs_of,
    diagnose_parsing,
    diagnose_senses,
    tally_of,
)
from blindscore.tasks.conll16.analysis.texts import Text, stretches
from blindscore.tasks.conll16.metrics.tallies import UNKNOWN_SENSE
from blindscore.tasks.conll16.relations import Gold, Predictions, Relation
from blindscore.tasks.conll16.senses import INVENTORY, SENSES
from blindscore.tasks.error_page.data import (
    Document,
    Entry,
    PageData,
    Side,
    Terms,
    headline_figures,
    ranges_of,
)

_TERMS = Terms(
    item="relation",
    kinds={
        "missed": ("Missed", "No prediction comes near a gold relation"),
        "spurious": ("Spurious", "No gold relation is left for a prediction"),
        "arg1": ("Arg1 boundary", "Arg1 has other words than the gold’s"),
        "arg2": ("Arg2 boundary", "Arg2 has other words than the gold’s"),
        "swapped": ("Swapped arguments", "Arg1 and Arg2 have changed places"),
        "connective": ("Connective", "Wrong words, or explicit on one side only"),
        "sense": ("Sense", "The sense is not one of the gold’s"),
        "correct": ("Correct", "It counts towards the score"),
        "unscored": ("Not scored", "The gold’s sense is not one of the task’s"),
    },
    parts={"connective": "Conn", "arg1": "Arg1", "arg2": "Arg2"},
    sense="sense",
    wording="connective",
    rebuilt="There was no parses.json, so the text was rebuilt from the gold’s RawText; "
    "[…] stands for what no relation quotes.",
)
_NO_TEXT = Text({})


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
        terms=_TERMS,
        task=task_name,
        language=gold.language,
        senses=list(SENSES[gold.language]),
        measure="accuracy" if senses_only else "F1",
        figures=headline_figures(tally_of(cases), formula),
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
        arg1=ranges_of(relation.arg1),
        arg2=ranges_of(relation.arg2),
        connective=ranges_of(connective),
        wording=(relation.connective_text or words) if relation.explicit else "",
    )
