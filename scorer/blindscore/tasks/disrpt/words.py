"""Reading .tok and .conllu files, gold and output alike."""

import re
from collections.abc import Iterator
from itertools import islice

from msgspec import Struct

from blindscore.problems import Place, Reading
from blindscore.tasks.disrpt.sources import quoted
from blindscore.tasks.disrpt.tags import BEGIN, CONFLICT, INSIDE, TAG, Meanings, Scheme

_MARKER = re.compile(r"\n#[^\S\n]*newdoc(?:(?:_|[^\S\n]+)id[^\S\n]*=(.*))?(?=\n)")
# The tab after the ID is optional, since two IDs of the earlier editions are fused with their form.
_WORD = re.compile(r"\n[0-9]++(?![-.][0-9]+\t)[\t ]?([^\t\n]*)(?:.*\t)?(.*)")
_OTHER_LINE = re.compile(r"\n(?![0-9][^\t\n]*\t|#|\n)(.+)")
_STRAY = re.compile(f"(?<![{BEGIN}{INSIDE}]){INSIDE}")


class Document(Struct, frozen=True):
    """`tags` has a letter for each word. `text` is what follows the marker, which is on `line`."""

    name: str
    forms: tuple[str, ...]
    tags: str
    text: str
    line: int

    def lines_of_words(self) -> Iterator[int]:
        line, offset = self.line, 0
        for word in _WORD.finditer(self.text):
            line += self.text.count("\n", offset, word.start() + 1)
            offset = word.start() + 1
            yield line

    def line_of(self, word: int) -> int:
        """The line of a word, counted from 0. Past the end, that of the last one."""
        return next(islice(self.lines_of_words(), min(word, len(self.forms) - 1), None))


class WordFile(Struct, frozen=True):
    name: str
    documents: tuple[Document, ...]
    has_tags: bool


def read_words(text: str, file: str, scheme: Scheme | None, reading: Reading) -> WordFile:
    """With no scheme, tags are not read."""
    text = f"\n{text}\n"
    if "\t\n" in text or " \n" in text:
        text = "\n".join([line.rstrip(" \t") for line in text.split("\n")])
    _refuse_other_lines(text, file, reading)
    meanings = None if scheme is None else Meanings(scheme)
    documents: dict[str, Document] = {}
    parts = [None, *_MARKER.split(text)]
    line = 0
    for marked, body in zip(parts[::2], parts[1::2], strict=True):
        pieces = _WORD.split(body or "")
        forms, columns = tuple(pieces[1::3]), pieces[2::3]
        if body and forms:
            name = (marked or "").strip() or f"document {len(documents) + 1}"
            if name in documents:
                name += f" ({len(documents) + 1})"
            tags = "" if meanings is None else "".join(map(meanings.__getitem__, columns))
            documents[name] = document = Document(name, forms, tags, body, line)
            if meanings and (CONFLICT in tags or not meanings.unread.keys().isdisjoint(columns)):
                _report_tags(document, columns, meanings, file, reading)
        line += (body or "").count("\n") + 1
    if not documents:
        remedy = "Give a .tok or .conllu file, which has a line for each word."
        reading.error("no words", Place("holds no words", file), remedy)
    reading.check()
    return WordFile(file, tuple(documents.values()), bool(meanings and meanings.has_tags))


def warn_of_strays(document: Document, file: str, reading: Reading) -> None:
    if INSIDE in document.tags and (strays := list(_STRAY.finditer(document.tags))):
        lines = list(document.lines_of_words())
        for stray in strays:
            message = f"in {quoted(document.name)}, an I tag follows no B tag"
            remedy = "Start each connective with a B tag. The metric rules ignores a stray I."
            reading.warn("stray I", Place(message, file, lines[stray.start()]), remedy)


def refuse_earlier_tags(text: str, file: str, scheme: Scheme, reading: Reading) -> None:
    """With tags in two columns, the last may be the gold's, or be so where the other is empty."""
    # One search for each key, since a pattern that starts with plain text is far faster.
    for key in sorted({tag.partition("=")[0] for tag in scheme.meanings}):
        for found in re.finditer(rf"{key}=[^\t\n]*+\t[\t ]*+\S", text):
            start = text.rfind("\n", 0, found.start()) + 1
            if text[start].isdigit() and (tag := TAG.match(text, found.start())):
                message = f"{quoted(tag[0])} stands before the last column, which is the one scored"
                place = Place(message, file, text.count("\n", 0, start) + 1)
                reading.error("earlier tag", place, "Keep only the system's tag, and put it last.")
                return


def is_underscored(form: str) -> bool:
    return not form.strip("_")


def _refuse_other_lines(text: str, file: str, reading: Reading) -> None:
    line, offset, document = 0, 0, ""
    for other in _OTHER_LINE.finditer(text):
        for marker in _MARKER.finditer(text, offset, other.start() + 1):
            document = f"in {quoted(marker[1].strip())}, " if marker[1] else ""
        line += text.count("\n", offset, other.start() + 1)
        offset = other.start() + 1
        if other[1].strip():
            message = f"{document}{quoted(other[1])} is neither a word nor a comment"
            remedy = "Write a word as its ID, its form and the other columns, with tabs between."
            reading.error("not a word", Place(message, file, line), remedy)
    reading.check()


def _report_tags(
    document: Document, columns: list[str], meanings: Meanings, file: str, reading: Reading
) -> None:
    where, scheme = f"in {quoted(document.name)}", meanings.scheme
    for column, line in zip(columns, document.lines_of_words(), strict=True):
        if meanings[column] == CONFLICT:
            place = Place(f"{where}, {quoted(column)} holds two different tags", file, line)
            reading.error("two tags", place, "Replace the last column; do not append to it.")
        elif tag := meanings.unread.get(column):
            message = f"{where}, {quoted(tag)} is not a tag of {scheme.task}, so it is ignored"
            remedy = f"The tags are {', '.join(scheme.meanings)}."
            reading.warn("unknown tag", Place(message, file, line), remedy)
