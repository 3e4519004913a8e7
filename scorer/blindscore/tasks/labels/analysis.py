"""The error analysis: which labels are taken for which, and on which items."""

from collections import Counter
from unicodedata import bidirectional

import msgspec

from blindscore.counts import Tally, rounded
from blindscore.metrics import label_tallies, macro_f1
from blindscore.tasks.error_page.data import (
    Cost,
    Document,
    Entry,
    PageData,
    Side,
    Terms,
    headline_figures,
)
from blindscore.tasks.error_page.render import render_page
from blindscore.tasks.labels.gold import Gold, Item

_OTHER = "(not in the gold)"
_TERMS = Terms(
    item="item",
    kinds={
        "sense": ("Label", "The label is not the gold’s"),
        "correct": ("Correct", "It counts towards the score"),
    },
    parts={},
    sense="label",
)


def error_page(task: str, gold: Gold, pairs: dict[str, tuple[str, str]]) -> str:
    """`pairs` has each item's gold label and answer."""
    known, cases = {item.label for item in gold.items}, []
    for number, item in enumerate(gold.items):
        label, said = pairs[item.id]
        cases.append(
            Entry(
                document=number,
                kinds=("correct" if said == label else "sense",),
                cells=((label, said if said in known else _OTHER),),
                gold=_side(label),
                predicted=_side(said) if said else None,
            )
        )
    wrong = sum(label != said for label, said in pairs.values())
    macro = macro_f1(label_tallies(pairs.values()).values())
    accuracy, *counts = headline_figures(Tally(len(cases) - wrong, 0, len(cases)), "accuracy")
    cells = Counter(case.cells[0] for case in cases)
    report = PageData(
        terms=_TERMS,
        task=task,
        language=gold.language,
        senses=[],
        measure="accuracy",
        figures=[accuracy, ("Macro-F1", f"{rounded(macro):.2%}"), *counts],
        costs=[Cost(kind="sense", count=wrong, gain=wrong / len(cases), most=wrong / len(cases))],
        confusion=[(*cell, count) for cell, count in sorted(cells.items())],
        documents=list(map(_document, gold.items)),
        cases=cases,
        rebuilt=False,
    )
    return render_page(report)


def _side(label: str) -> Side:
    return Side(id=None, type="", senses=(label,), arg1=[], arg2=[], connective=[], wording="")


def _document(item: Item) -> Document:
    texts = {
        name: value if isinstance(value, str) else msgspec.json.encode(value).decode()
        for name, value in item.shown.items()
    }
    text = "\n".join(f"{name}: " * (len(texts) > 1) + value for name, value in texts.items())
    sides = Counter(map(bidirectional, text[:200]))
    stretches = [(0, [text])] if text else []
    return Document(f"item {item.id}", stretches, sides["R"] + sides["AL"] > sides["L"])
