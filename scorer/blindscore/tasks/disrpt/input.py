"""What a system is given. Every line is built afresh from what is allowed."""

import hmac
import re
import sys
from collections import Counter
from collections.abc import Iterator, Sequence
from pathlib import Path

from blindscore.limits import ReadLimits
from blindscore.problems import InputError, Reading
from blindscore.reading.text import read_text
from blindscore.task import Blinding, IdKey
from blindscore.tasks.disrpt.files import WORD_KINDS, Split, find_split
from blindscore.tasks.disrpt.gold import Shown, files_of_kinds
from blindscore.tasks.disrpt.row_output import sorted_rows
from blindscore.tasks.disrpt.rows import PAIR_COLUMNS, RowFile, read_gold_rows, span_order
from blindscore.tasks.disrpt.tags import TAG
from blindscore.tasks.disrpt.words import Document, read_words

_ROW_COLUMNS = (
    *PAIR_COLUMNS,
    *("unit1_txt", "unit2_txt", "u1_raw", "u2_raw"),
    *("s1_toks", "s2_toks", "unit1_sent", "unit2_sent"),
)
_LINE = re.compile(r"([0-9]++)(?:([-.])([0-9]+)(?=\t))?[\t ]?(.*)")
_SPEAKER = re.compile(r"# *speaker *= *(.*)")
_NO_SPACE = "SpaceAfter=No"
# The import has checked the files, under limits that may have been raised.
_NO_LIMITS = ReadLimits(file_size=sys.maxsize, line_length=sys.maxsize)


def write_word_input(dataset: Path, target: Path, blinding: Blinding) -> IdKey:
    split = find_split(dataset)
    treebanked = blinding.options.get("treebanked", False)
    if treebanked and "conllu" not in split.files:
        raise InputError(f"treebanked input needs {split.name}.conllu, which the dataset lacks")
    kind = "conllu" if treebanked else next(iter(files_of_kinds(split.files, WORD_KINDS, dataset)))
    documents = _documents(split.files[kind])
    names = _names([], documents, blinding, treebanked)
    _write_words(split, target, documents, names, treebanked)
    return Shown(kind, names).as_key()


def write_row_input(dataset: Path, target: Path, blinding: Blinding) -> IdKey:
    split, reading = find_split(dataset), Reading(limits=_NO_LIMITS)
    path = files_of_kinds(split.files, ("rels",), dataset)["rels"]
    gold = read_gold_rows(read_text(path, reading), str(path), reading)
    treebanked = "conllu" in split.files
    words = split.files.get("conllu") or split.files.get("tok")
    documents = _documents(words) if words else {}
    names = _names(gold.column("doc"), documents, blinding, treebanked)
    if documents:
        _write_words(split, target, documents, names, treebanked)

    allowed = {*_ROW_COLUMNS, *["rel_type"] * blinding.options.get("rel_type", False)}
    blank = ["_"] * len(gold.rows)
    columns = [gold.column(name) if name in allowed else blank for name in gold.header]
    shown = {name: new for new, name in names.items()}
    columns[gold.header.index("doc")] = [shown[name] for name in gold.column("doc")]
    lines = list(map("\t".join, zip(*columns, strict=True)))
    order = _row_order(gold, lines, list(shown), blinding)
    _write(split, target, "rels", ["\t".join(gold.header), *(lines[row] for row in order)])
    return Shown("rels", names, order).as_key()


def _documents(path: Path) -> dict[str, Document]:
    reading = Reading(limits=_NO_LIMITS)
    file = read_words(read_text(path, reading), str(path), None, reading)
    return {document.name: document for document in file.documents}


def _names(
    in_rows: list[str], documents: dict[str, Document], blinding: Blinding, treebanked: bool
) -> dict[str, str]:
    """From the names shown to the gold's. A hidden set's order is by the secret and the text."""

    def place(name: str) -> tuple[bytes, bytes]:
        lines = _lines(documents[name], "", treebanked) if name in documents else [name]
        return _signed(blinding, *lines), _signed(blinding, name)

    names = list(dict.fromkeys([*in_rows, *documents]))
    if blinding.hidden:
        names.sort(key=place)
    if not blinding.hidden or blinding.options.get("document_names"):
        return {name: name for name in names}
    return {f"doc{number:04}": name for number, name in enumerate(names, 1)}


def _row_order(gold: RowFile, lines: list[str], names: list[str], blinding: Blinding) -> list[int]:
    pairs = gold.pairs()
    if not blinding.hidden:
        return sorted_rows(pairs)
    rank = {name: number for number, name in enumerate(names)}
    seen: Counter[str] = Counter()
    places = []
    for pair, line in zip(pairs, lines, strict=True):
        seen[line] += 1
        among_twins = _signed(blinding, line, str(seen[line]))
        places.append((rank[pair[0]], span_order(pair), line, among_twins))
    return sorted(range(len(pairs)), key=places.__getitem__)


def _signed(blinding: Blinding, *lines: str) -> bytes:
    return hmac.digest(blinding.secret, "\n".join(lines).encode(), "sha256")


def _write_words(
    split: Split,
    target: Path,
    documents: dict[str, Document],
    names: dict[str, str],
    treebanked: bool,
) -> None:
    lines = []
    for shown, name in names.items():
        if name in documents:
            lines += [f"# newdoc id = {shown}", *_lines(documents[name], shown, treebanked)]
    _write(split, target, "conllu" if treebanked else "tok", lines)


def _write(split: Split, target: Path, kind: str, lines: Sequence[str]) -> None:
    folder = target / split.corpus
    folder.mkdir(exist_ok=True)
    (folder / f"{split.corpus}_test.{kind}").write_bytes("\n".join([*lines, ""]).encode())


def _lines(document: Document, name: str, treebanked: bool) -> Iterator[str]:
    return _treebanked(document, name) if treebanked else _plain(document)


def _plain(document: Document) -> Iterator[str]:
    """IDs are counted anew, since those that restart show where sentences do."""
    words = 0
    for line in filter(None, map(_LINE.match, document.text.split("\n"))):
        first, mark, last, rest = line.groups()
        if mark != ".":
            words += mark is None
            number = f"{words + 1}-{words + 1 + int(last) - int(first)}" if mark else str(words)
            yield "\t".join((number, rest.partition("\t")[0], *"_" * 8))
    yield ""


def _treebanked(document: Document, name: str) -> Iterator[str]:
    number = 0
    for sentence in document.text.split("\n\n"):
        speakers, rows, text, covered = [], [], "", 0
        for written in sentence.split("\n"):
            if speaker := _SPEAKER.fullmatch(written):
                speakers.append(f"# speaker = {speaker[1]}")
            elif line := _LINE.match(written):
                first, mark, last, rest = line.groups()
                form, *columns = rest.split("\t")
                misc = columns.pop().split("|") if columns else []
                joined = mark != "." and _NO_SPACE in misc
                # A line that is short of a column could have its tag in another.
                syntax = ["_" if TAG.search(c) else c for c in (*columns, *"_" * 7)[:7]]
                ident = first + mark + last if mark else first
                rows.append("\t".join((ident, form, *syntax, _NO_SPACE if joined else "_")))
                if mark == "-" or (mark is None and not covered):
                    text += form if joined else f"{form} "
                if mark != ".":
                    covered = int(last) - int(first) + 1 if mark else max(covered - 1, 0)
        if rows:
            number += 1
            yield from (f"# sent_id = {name}-{number}", *speakers, f"# text = {text.rstrip()}")
            yield from (*rows, "")
