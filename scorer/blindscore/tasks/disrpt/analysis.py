"""The error analysis of the three tasks. Words are numbered from 1, as in a .rels file."""

import re
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from unicodedata import bidirectional

from msgspec.structs import replace

from blindscore.counts import Tally, value_of
from blindscore.problems import Reading
from blindscore.reading.text import read_text
from blindscore.tasks.disrpt.files import RELATIONS, corpus_of, find_split
from blindscore.tasks.disrpt.gold import RowGold, WordGold
from blindscore.tasks.disrpt.metrics import Span, count_labels, count_spans, spans_of
from blindscore.tasks.disrpt.row_output import RowAnswers
from blindscore.tasks.disrpt.rows import LABELS, TYPES, RowFile
from blindscore.tasks.disrpt.tags import CONNECTIVES, SEGMENTS, Scheme
from blindscore.tasks.disrpt.word_output import WordAnswers
from blindscore.tasks.disrpt.words import read_words
from blindscore.tasks.error_page.data import (
    Cost,
    Document,
    Entry,
    PageData,
    Ranges,
    Side,
    Terms,
    headline_figures,
)
from blindscore.tasks.error_page.render import render_page

Words = Mapping[int, str]

_NEAR = 2
_UNKNOWN = "(unknown)"
_RANGE = re.compile("([0-9]{1,6})(?:-([0-9]{1,6}))?")
_CORRECT = {"correct": ("Correct", "It counts towards the score")}
# What mending one error adds to the correct and to the predicted.
_MENDING = {"missed": (1, 1), "spurious": (0, -1), "connective": (1, 0)}
_TERMS = {
    SEGMENTS.task: Terms(
        item="unit start",
        kinds={
            "missed": ("Missed", "The gold starts a unit here, and the system none nearby"),
            "spurious": ("Spurious", "The system starts a unit here, and the gold none nearby"),
            "connective": ("Misplaced", f"The start is up to {_NEAR} words from the gold’s"),
            **_CORRECT,
        },
        parts={"connective": "Start"},
        wording="first word",
        first_token=1,
    ),
    CONNECTIVES.task: Terms(
        item="connective",
        kinds={
            "missed": ("Missed", "No prediction is left that overlaps a gold connective"),
            "spurious": ("Spurious", "No gold connective is left that overlaps a prediction"),
            "connective": ("Wrong span", "It overlaps the gold’s, but has other words"),
            **_CORRECT,
        },
        parts={"connective": "Conn"},
        wording="connective",
        first_token=1,
    ),
    RELATIONS: Terms(
        item="relation",
        kinds={"sense": ("Label", "The label is not the gold’s"), **_CORRECT},
        parts={"arg1": "Unit 1", "arg2": "Unit 2"},
        sense="label",
        rebuilt="There was no .conllu or .tok file beside the gold, so the text was rebuilt from "
        "its rows; […] stands for what no row quotes.",
        first_token=1,
    ),
}


def word_page(gold: WordGold, answers: WordAnswers, scheme: Scheme) -> str:
    documents = gold.files[answers.kind].documents
    cases = [
        Entry(
            document=number,
            kinds=(kind,),
            cells=(),
            gold=_span_side(wanted, document.forms, scheme),
            predicted=_span_side(found, document.forms, scheme),
        )
        for number, document in enumerate(documents)
        for kind, wanted, found in sorted(
            _paired(document.tags, answers.tags[document.name], _NEAR * (scheme == SEGMENTS)),
            key=lambda case: case[1] or case[2] or (),
        )
    ]
    tags = {document.name: document.tags for document in documents}
    total = count_spans(tags, answers.tags, scheme.component, "rules").totals["all"]
    tally, seen = total[scheme.component], Counter(case.kinds[0] for case in cases)
    costs = [_cost(kind, seen[kind], tally) for kind in _MENDING]
    report = PageData(
        terms=_TERMS[scheme.task],
        task=scheme.task,
        language=gold.language,
        senses=[],
        measure="F1",
        figures=headline_figures(tally, "f1"),
        costs=sorted(costs, key=lambda cost: -cost.gain),
        confusion=[],
        documents=[_document(one.name, dict(enumerate(one.forms, 1))) for one in documents],
        cases=cases,
        rebuilt=False,
    )
    return render_page(report)


def row_page(gold: RowGold, answers: RowAnswers, dataset: Path | None) -> str:
    file = gold.file
    numbers = {name: number for number, name in enumerate(dict.fromkeys(file.column("doc")))}
    known, cases = {*LABELS, *file.labels}, []
    rows = zip(file.pairs(), file.column("rel_type"), file.labels, answers.labels, strict=True)
    for (name, first, second, direction), rel_type, label, said in rows:
        side = Side(
            id=None,
            type=f"{rel_type} {direction}" if rel_type in TYPES else direction,
            senses=(label,),
            arg1=_ranges(first),
            arg2=_ranges(second),
            connective=[],
            wording="",
        )
        cases.append(
            Entry(
                document=numbers[name],
                kinds=("correct" if said == label else "sense",),
                cells=((label, said if said in known else _UNKNOWN),),
                gold=side,
                predicted=replace(side, senses=(said,)),
            )
        )
    tally = count_labels(file, answers.labels).totals["all"]["accuracy"]
    wrong = tally.gold - tally.correct
    beside = _words_beside(dataset)
    words = {**_quoted_words(file), **beside}
    cells = Counter(case.cells[0] for case in cases)
    report = PageData(
        terms=_TERMS[RELATIONS],
        task=RELATIONS,
        language=gold.language,
        senses=[],
        measure="accuracy",
        figures=headline_figures(tally, "accuracy"),
        costs=[Cost(kind="sense", count=wrong, gain=wrong / tally.gold, most=wrong / tally.gold)],
        confusion=[(*cell, count) for cell, count in sorted(cells.items())],
        documents=[_document(name, words[name]) for name in numbers],
        cases=cases,
        rebuilt=not numbers.keys() <= beside.keys(),
    )
    return render_page(report)


def _paired(gold: str, predicted: str, near: int) -> Iterator[tuple[str, Span | None, Span | None]]:
    """Wrong spans pair one to one, each of the gold with the first that is near enough."""
    wanted, found = spans_of(gold), spans_of(predicted)
    yield from (("correct", span, span) for span in wanted & found)
    left = sorted(found - wanted, reverse=True)
    for span in sorted(wanted - found):
        while left and left[-1][1] + near < span[0]:
            yield "spurious", None, left.pop()
        if left and left[-1][0] - near <= span[1]:
            yield "connective", span, left.pop()
        else:
            yield "missed", span, None
    yield from (("spurious", None, span) for span in left)


def _span_side(span: Span | None, forms: Sequence[str], scheme: Scheme) -> Side | None:
    if span is None:
        return None
    return Side(
        id=None,
        type=_TERMS[scheme.task].item.capitalize(),
        senses=(),
        arg1=[],
        arg2=[],
        connective=[(span[0] + 1, span[1] + 1)],
        wording=" ".join(forms[span[0] : span[1] + 1]),
    )


def _cost(kind: str, count: int, tally: Tally) -> Cost:
    correct, predicted = (count * each for each in _MENDING[kind])
    mended = Tally(tally.correct + correct, tally.predicted + predicted, tally.gold)
    gain = value_of(mended, "f1") - value_of(tally, "f1")
    return Cost(kind=kind, count=count, gain=gain, most=gain)


def _ranges(span: str) -> Ranges:
    return [(int(first), int(last or first)) for first, last in _RANGE.findall(span)]


def _words_beside(dataset: Path | None) -> dict[str, Words]:
    if dataset is None or not (dataset.is_dir() or corpus_of(dataset)):
        return {}
    files, reading = find_split(dataset).files, Reading()
    # The .conllu first, since the .tok of GUM in 2023 counts empty nodes and its rows do not.
    path = files.get("conllu") or files.get("tok")
    if path is None:
        return {}
    documents = read_words(read_text(path, reading), str(path), None, reading).documents
    return {document.name: dict(enumerate(document.forms, 1)) for document in documents}


def _quoted_words(file: RowFile) -> dict[str, Words]:
    words: dict[str, dict[int, str]] = {name: {} for name in file.column("doc")}
    for n in "12":
        for columns in ((f"s{n}_toks", f"unit{n}_sent"), (f"unit{n}_toks", f"unit{n}_txt")):
            for name, span, text in zip(*map(file.column, ("doc", *columns)), strict=True):
                numbers = (n for first, last in _ranges(span) for n in range(first, last + 1))
                forms = (form for form in text.split(" ") if form != "<*>")
                words[name].update(zip(numbers, forms, strict=False))
    return {**words}


def _document(name: str, words: Words) -> Document:
    stretches: list[tuple[int, list[str]]] = []
    for number in sorted(words):
        if number - 1 not in words:
            stretches.append((number, []))
        stretches[-1][1].append(f"{words[number]} ")
    # By most words and not by the first, which may be a name in Latin letters.
    sides = Counter(bidirectional(form[0]) for form in words.values() if form)
    return Document(name, stretches, right_to_left=sides["R"] + sides["AL"] > sides["L"])
