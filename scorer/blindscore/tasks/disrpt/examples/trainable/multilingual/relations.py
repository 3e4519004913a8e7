"""Labels pairs of units."""

from __future__ import annotations

import re
from collections.abc import Iterator
from pathlib import Path

from .files import read_lines, read_rows, training_files
from .guesses import meaning, shape
from .learning import Learner, shared_and_own

MOST_ROWS = 80_000
COMMONEST = "elaboration"


class RelationClassifier:
    def __init__(self, folder: Path) -> None:
        self.inventories: dict[str, set[str]] = {}
        self.learner = Learner(self._examples(training_files(folder, "rels")), c=0.05)
        if not self.learner.is_trained:
            print("No corpus has a training set with two labels, so all rows get the same one.")

    def _examples(self, files: dict[str, Path]) -> Iterator[tuple[list[str], str]]:
        for corpus, path in files.items():
            for row in read_rows(read_lines(path))[: MOST_ROWS // len(files)]:
                label = row["label"].strip().lower()
                for group in _groups(corpus, row):
                    self.inventories.setdefault(group, set()).add(label)
                yield _features(corpus, row), label

    def answer(self, corpus: str, source: Path) -> list[str]:
        lines = read_lines(source)
        rows = read_rows(lines)
        labels = self._labels(corpus, rows)
        return lines[:1] + ["\t".join({**r, "label": x}.values()) for r, x in zip(rows, labels)]

    def _labels(self, corpus: str, rows: list[dict[str, str]]) -> list[str]:
        if not rows or not self.learner.is_trained:
            return (self.learner.labels or [COMMONEST]) * len(rows)
        group = next(group for group in _groups(corpus, rows[0]) if group in self.inventories)
        inventory = sorted(self.inventories[group])
        chances = self.learner.probabilities(_features(corpus, row) for row in rows)
        return [max(inventory, key=chance.__getitem__) for chance in chances]


def _framework(corpus: str) -> str:
    # A corpus is named LANGUAGE.FRAMEWORK.NAME.
    return corpus.partition(".")[2].partition(".")[0]


def _groups(corpus: str, row: dict[str, str]) -> list[str]:
    """Whose labels a corpus may have, nearest first. Only from 2025 do all share one set."""
    return [corpus, "2025" if "rel_type" in row else f"earlier {_framework(corpus)}", "any"]


def _features(corpus: str, row: dict[str, str]) -> list[str]:
    one, two = (row[f"unit{n}_txt"].lower().split() or [""] for n in (1, 2))
    ends1, ends2 = (re.findall("[0-9]+", row[f"unit{n}_toks"]) or ["0"] for n in (1, 2))
    distance = abs(int(ends2[0]) - int(ends1[-1])).bit_length()
    direction = row["dir"]
    place = f"{direction} {row['s1_toks'] == row['s2_toks']}"
    features = [
        f"direction {direction}",
        f"place {place}",
        f"distance {place} {distance}",
        f"shared {min(len({w for w in one if len(w) > 3} & set(two)), 3)}",
        f"same start {one[0] == two[0]}",
        f"starts {one[0]} {two[0]}",
    ]
    for side, words in ((1, one), (2, two)):
        cue = next(filter(None, (meaning(corpus, word) for word in words[:3])), "")
        features += [f"{side} cue {cue}"] * (4 if cue else 0)
        features += [
            f"{side} whole {direction} {row[f'unit{side}_toks'] == row[f's{side}_toks']}",
            f"{side} size {place} {len(words).bit_length()}",
            f"{side} shapes {place} {shape(words[0])} {shape(words[-1])}",
            f"{side} first {words[0]}",
            f"{side} first directed {direction} {words[0]}",
            f"{side} first two {words[:2]}",
            f"{side} last {direction} {words[-1]}",
            *sorted({f"{side} word {word}" for word in words}),
            *sorted({f"{side} ending {word[-2:]}" for word in words if len(word) > 4}),
        ]
    return shared_and_own(features, corpus)
