"""Reads the files of any edition."""

from __future__ import annotations

import re
from dataclasses import dataclass
from pathlib import Path

_TAGS = {
    "disrpt-seg": {"B": re.compile("BeginSeg=Yes|Seg=B-seg")},
    "disrpt-conn": {"B": re.compile("=B-[Cc]onn"), "I": re.compile("=I-[Cc]onn")},
}


@dataclass(frozen=True)
class Word:
    """In plain input, only the form says anything."""

    form: str = ""
    line: int = -1
    number: int = 0
    pos: str = ""
    morphology: str = ""
    head: int = -1
    """An index in the document, or -1."""
    role: str = ""
    misc: str = ""

    def tag(self, task: str) -> str:
        return next((tag for tag, text in _TAGS[task].items() if text.search(self.misc)), "O")


def read_lines(path: Path) -> list[str]:
    # Not splitlines(), which also splits at characters that a form may hold.
    return path.read_text(encoding="utf-8-sig").rstrip("\n").split("\n")


def read_documents(lines: list[str]) -> list[list[Word]]:
    documents: list[list[Word]] = [[]]
    for index, line in enumerate(lines):
        columns = line.split("\t")
        if line.startswith("# newdoc"):
            documents.append([])
        elif columns[0].isdecimal():
            _, form, _, pos, _, morphology, head, role = (columns + ["_"] * 7)[:8]
            number, words = int(columns[0]), documents[-1]
            place = len(words) + int(head) - number if head.isdecimal() and int(head) else -1
            role = role.partition(":")[0]
            words.append(Word(form, index, number, pos, morphology, place, role, columns[-1]))
    return [words for words in documents if words]


def read_rows(lines: list[str]) -> list[dict[str, str]]:
    """Quotes mean nothing in a .rels file, so it is not read as CSV."""
    header = lines[0].split("\t")
    return [dict(zip(header, line.split("\t"))) for line in lines[1:] if line.strip()]


def training_files(folder: Path, *extensions: str) -> dict[str, Path]:
    """For each corpus, its training file with the first extension that it has."""
    found: dict[str, Path] = {}
    for extension in extensions:
        for path in folder.glob(f"*/*_train.{extension}"):
            found.setdefault(path.parent.name, path)
    return dict(sorted(found.items()))
