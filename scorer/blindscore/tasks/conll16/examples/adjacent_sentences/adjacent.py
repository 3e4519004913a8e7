"""A baseline for the main task: an implicit conjunction between each sentence and the next.

Usage: python3 adjacent.py LANGUAGE INPUT_FOLDER OUTPUT_FOLDER
"""

from __future__ import annotations

import json
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any

SENSES = {"en": "Expansion.Conjunction", "zh": "Conjunction"}
FINAL_MARKS = {".", "!", "?", "。", "！", "？"}


def sentence_spans(document: dict[str, Any]) -> Iterator[list[int]]:
    """Each sentence's tokens, which are numbered through the whole document."""
    # The PDTB and CDTB leave the final mark out of an argument. GUM keeps it, and can be told by
    # the function tags in its trees.
    keeps_mark = any("-SBJ" in sentence["parsetree"] for sentence in document["sentences"])
    start = 0
    for sentence in document["sentences"]:
        words = [word for word, _ in sentence["words"]]
        length = len(words)
        if words and words[-1] in FINAL_MARKS and not keeps_mark:
            length -= 1
        if length:
            yield list(range(start, start + length))
        start += len(words)


def main(language: str, input_folder: str, output_folder: str) -> None:
    parses = json.loads(Path(input_folder, "parses.json").read_bytes())
    with Path(output_folder, "output.json").open("w", encoding="utf-8") as output:
        for name, document in parses.items():
            spans = list(sentence_spans(document))
            for first, second in zip(spans, spans[1:]):
                relation = {
                    "DocID": name,
                    "Type": "Implicit",
                    "Sense": [SENSES[language]],
                    "Arg1": {"TokenList": first},
                    "Arg2": {"TokenList": second},
                    "Connective": {"TokenList": []},
                }
                print(json.dumps(relation), file=output)


if __name__ == "__main__":
    main(*sys.argv[1:])
