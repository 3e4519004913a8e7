"""Counting, under the metrics `rules` and `scorer2025`. They differ only for connectives."""

import re
from collections import Counter
from collections.abc import Iterable, Mapping

from blindscore.counts import Counts, Tally
from blindscore.tasks.disrpt.rows import LABELS, TYPES, RowFile
from blindscore.tasks.disrpt.tags import BEGIN, INSIDE

Span = tuple[int, int]
"""The first word and the last, counted from 0 in their document."""

_SPAN = re.compile(f"{BEGIN}{INSIDE}*")
_SPAN_OR_STRAYS = re.compile(f"[{BEGIN}{INSIDE}]{INSIDE}*")


def spans_of(tags: str) -> set[Span]:
    """A unit's start is a span of one word."""
    return {(span.start(), span.end() - 1) for span in _SPAN.finditer(tags)}


def count_spans(
    gold: Mapping[str, str], predicted: Mapping[str, str], component: str, metric: str
) -> Counts:
    """Both go by document, to its tags."""
    wanted, found = (
        _spans_of_2025(tags) if metric == "scorer2025" else list(map(spans_of, tags))
        for tags in (list(gold.values()), [predicted[name] for name in gold])
    )
    units = {
        name: Tally(len(a & b), len(b), len(a))
        for name, a, b in zip(gold, wanted, found, strict=True)
    }
    total = Tally(*map(sum, zip(*units.values(), strict=True)))
    return Counts(formula="f1", main=component, totals={"all": {component: total}}, units=units)


def count_labels(gold: RowFile, predicted: list[str]) -> Counts:
    right = [a == b for a, b in zip(gold.labels, predicted, strict=True)]
    by_type = _accuracies(map(str.lower, gold.column("rel_type")), right)
    scopes = {"all": Tally(sum(right), len(right), len(right))}
    scopes |= {name: by_type[name] for name in TYPES if name in by_type}
    by_label, said = _accuracies(gold.labels, right), Counter(predicted)
    # A label that only the output has is left out: a table must not quote a system's own text.
    labels = sorted(by_label.keys() | (said.keys() & set(LABELS)))
    tallies = {label: by_label.get(label, Tally(0, 0, 0)) for label in labels}
    return Counts(
        formula="accuracy",
        main="accuracy",
        totals={scope: {"accuracy": tally} for scope, tally in scopes.items()},
        units=_accuracies(gold.column("doc"), right),
        labels={"all": {name: t._replace(predicted=said[name]) for name, t in tallies.items()}},
    )


def _accuracies(groups: Iterable[str], right: list[bool]) -> dict[str, Tally]:
    seen = Counter(zip(groups, right, strict=True))
    sizes = {group: seen[group, True] + seen[group, False] for group, _ in seen}
    return {group: Tally(seen[group, True], size, size) for group, size in sizes.items()}


def _spans_of_2025(documents: list[str]) -> list[set[Span]]:
    """The file is one run of words, and a stray I becomes the end of a next span of one word."""
    spans: list[set[Span]] = [set() for _ in documents]
    document, offset, stray = 0, 0, None
    for run in _SPAN_OR_STRAYS.finditer("".join(documents)):
        first, last = run.start(), run.end() - 1
        if run[0][0] == INSIDE:
            stray = last
            continue
        while first >= offset + len(documents[document]):
            offset += len(documents[document])
            document += 1
        if first == last and stray is not None:
            last = stray
        spans[document].add((first - offset, last - offset))
        stray = None
    return spans
