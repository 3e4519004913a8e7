"""Choose the alternative whose words are most associated with the premise's.

Association is pointwise mutual information (PMI) within a passage. The passages are the lines of
any corpus/*.txt beside this file, and the input's other items. With no corpus there is little to
learn from, and the score stays near chance.

Usage: associate.py INPUT_DIR OUTPUT_DIR
"""

from __future__ import annotations

import json
import re
import sys
from collections import defaultdict
from collections.abc import Iterator
from itertools import chain
from math import log
from pathlib import Path

# Chinese and Thai have no spaces between words, so each character stands for one.
WORD = re.compile(r"[\u0e00-\u0e7f\u3400-\u9fff]|[^\W\d_]+")
STEM_LENGTH = 5


def stems(text: str) -> set[str]:
    return {word[:STEM_LENGTH] for word in WORD.findall(text.casefold())}


def corpus_lines() -> Iterator[str]:
    for path in sorted(Path(__file__).with_name("corpus").glob("*.txt")):
        with path.open(encoding="utf-8", errors="replace") as lines:
            yield from filter(str.strip, lines)


class Associations:
    """Which passages hold each stem of the items. Item n is passage n."""

    def __init__(self, items: list[str]) -> None:
        wanted = stems(" ".join(items))
        self.holding: dict[str, set[int]] = defaultdict(set)
        self.passages = 0
        for passage in chain(items, corpus_lines()):
            for stem in stems(passage) & wanted:
                self.holding[stem].add(self.passages)
            self.passages += 1

    def between(self, premise: str, alternative: str, item: int) -> float:
        """Mean positive PMI over the pairs of words."""
        pairs = [(a, b) for a in sorted(stems(premise)) for b in sorted(stems(alternative))]
        return sum(self._pmi(a, b, item) for a, b in pairs) / len(pairs) if pairs else 0.0

    def _pmi(self, a: str, b: str, item: int) -> float:
        together = self.holding[a] & self.holding[b]
        if a != b:
            # The item holds both alternatives, so it is no evidence for either.
            together.discard(item)
        if not together:
            return 0.0
        expected = len(self.holding[a]) * len(self.holding[b]) / self.passages
        return max(0.0, log(len(together) / expected))


def main(input_dir: str, output_dir: str) -> None:
    with Path(input_dir, "questions.jsonl").open(encoding="utf-8") as questions:
        items = [json.loads(line) for line in questions]
    associations = Associations([f"{i['premise']} {i['choice1']} {i['choice2']}" for i in items])
    with Path(output_dir, "output.json").open("w", encoding="utf-8") as output:
        for number, item in enumerate(items):
            first, second = (
                associations.between(item["premise"], item[choice], number)
                for choice in ("choice1", "choice2")
            )
            print(json.dumps({"idx": item["idx"], "label": int(second > first)}), file=output)


if __name__ == "__main__":
    main(*sys.argv[1:])
