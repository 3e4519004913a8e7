"""The least that a DISRPT system does: copy its input, and fill in the last column.

Usage: python3 trivial.py seg|conn|rel INPUT_FOLDER OUTPUT_FOLDER
"""

from __future__ import annotations

import sys
from pathlib import Path

PUNCTUATION = set(".,;:!?。，；！？،؟")
CONJUNCTIONS = {"and", "because", "but", "if", "so", "when", "ama", "ve", "çünkü", "aber", "weil"}


def tag_words(lines: list[str], task: str) -> list[str]:
    tagged, previous = [], ""
    for line in lines:
        columns = line.split("\t")
        if columns[0].isdigit():
            if task == "seg":
                starts = columns[0] == "1" or previous in PUNCTUATION
                columns[-1] = "Seg=B-seg" if starts else "Seg=O"
            else:
                columns[-1] = "Conn=B-conn" if columns[1].lower() in CONJUNCTIONS else "Conn=O"
            previous = columns[1]
        tagged.append("\t".join(columns))
    return tagged


def label_rows(lines: list[str]) -> list[str]:
    return lines[:1] + [line.rpartition("\t")[0] + "\telaboration" for line in lines[1:] if line]


def main(task: str, given: str, target: str) -> None:
    # The input of relations has the text beside the .rels file; the other inputs are one file.
    [source] = Path(given).glob("*/*_test.rels" if task == "rel" else "*/*_test.*")
    lines = source.read_bytes().decode().split("\n")
    answers = label_rows(lines) if task == "rel" else tag_words(lines, task)
    (Path(target) / f"output{source.suffix}").write_bytes("\n".join([*answers, ""]).encode())


if __name__ == "__main__":
    main(*sys.argv[1:])
