"""Pairing the words of an output with the gold's."""

import unicodedata
from itertools import accumulate, chain, pairwise
from pathlib import Path

from msgspec import Struct

from blindscore.problems import Place, Reading
from blindscore.task import IdKey, Source
from blindscore.tasks.disrpt.files import kind_of
from blindscore.tasks.disrpt.gold import Shown, WordGold
from blindscore.tasks.disrpt.sources import quoted, text_of, words_as_text
from blindscore.tasks.disrpt.tags import BEGIN, Scheme
from blindscore.tasks.disrpt.words import (
    Document,
    WordFile,
    is_underscored,
    read_words,
    refuse_earlier_tags,
    warn_of_strays,
)
from blindscore.units import counted

Forms = dict[str, tuple[str, ...]]
"""Each document's words, by its name."""

_ANSWERS_FOR = "# answers_for = "
_KEEP_WORDS = "Write every word of the input once, in its order, and change only the last column."


class WordOutline(Struct, frozen=True):
    """`forms` goes by the kind of gold file."""

    forms: dict[str, Forms]
    shown: Shown | None


class WordAnswers(Struct, frozen=True):
    """By the gold's documents, in its file of this `kind`."""

    kind: str
    forms: Forms
    tags: dict[str, str]


def outline_words(gold: WordGold, key: IdKey) -> WordOutline:
    forms = {
        kind: {document.name: document.forms for document in file.documents}
        for kind, file in gold.files.items()
    }
    return WordOutline(forms, Shown.from_key(key) if key else None)


def read_word_answers(
    source: Source, scheme: Scheme, outline: WordOutline | None, reading: Reading
) -> WordAnswers:
    text, name = text_of(source, words_as_text, reading)
    file = read_words(text, name, scheme, reading)
    if outline is None:
        own = {document.name: document.forms for document in file.documents}
        outline = WordOutline({"tok": own}, None)
    if not outline.shown:  # A run's input has no tags to copy.
        refuse_earlier_tags(text, name, scheme, reading)
    kind = outline.shown.kind if outline.shown else _kind_for(text, name, outline)
    forms = outline.forms[kind]
    names = outline.shown.documents if outline.shown else {name: name for name in forms}
    expected = {shown: forms[gold] for shown, gold in names.items()}
    if any(document.name in expected for document in file.documents):
        tags = _by_name(file, expected, reading)
    else:
        tags = _by_position(file, expected, reading)
    for document in file.documents:
        warn_of_strays(document, name, reading)
    if not any(BEGIN in document.tags for document in file.documents):
        remedy = f"Put {scheme.spelling(BEGIN)} in the last column of each first word."
        reading.warn("nothing predicted", Place("marks nothing, so it scores 0", name), remedy)
    reading.check()
    return WordAnswers(kind, forms, {gold: tags[shown] for shown, gold in names.items()})


def write_word_answers(answers: WordAnswers, scheme: Scheme, target: Path) -> None:
    spellings = {meaning: scheme.spelling(meaning) for meaning in scheme.meanings.values()}
    lines = [_ANSWERS_FOR + answers.kind]
    for name, forms in answers.forms.items():
        lines.append(f"# newdoc id = {name}")
        for number, (form, tag) in enumerate(zip(forms, answers.tags[name], strict=True), 1):
            lines.append("\t".join((str(number), form, *"_" * 7, spellings[tag])))
        lines.append("")
    target.write_bytes("\n".join(lines).encode())


def _kind_for(text: str, name: str, outline: WordOutline) -> str:
    """Stored answers state their kind, since their file may have any name."""
    stated = [kind for kind in outline.forms if text.startswith(f"{_ANSWERS_FOR}{kind}\n")]
    return next(k for k in (*stated, kind_of(Path(name)), *outline.forms) if k in outline.forms)


def _by_name(file: WordFile, expected: Forms, reading: Reading) -> dict[str, str]:
    for document in file.documents:
        if document.name in expected:
            _compare([document], {document.name: expected[document.name]}, file.name, reading)
        else:
            message = f"the document {quoted(document.name)} is not in the input, or comes twice"
            place = Place(message, file.name, document.line_of(0))
            reading.error("unknown document", place, "Copy each `# newdoc id` line as it is.")
    tags = {document.name: document.tags for document in file.documents}
    for name in expected:
        if name not in tags:
            place = Place(f"the document {quoted(name)} is missing", file.name)
            reading.error("missing document", place, "Write every document, with its marker.")
    return tags


def _by_position(file: WordFile, expected: Forms, reading: Reading) -> dict[str, str]:
    _compare(list(file.documents), expected, file.name, reading)
    tags = "".join(document.tags for document in file.documents)
    bounds = pairwise(accumulate(map(len, expected.values()), initial=0))
    return {name: tags[start:end] for name, (start, end) in zip(expected, bounds, strict=True)}


def _compare(documents: list[Document], expected: Forms, file: str, reading: Reading) -> None:
    """One word may be spelled otherwise, as between .tok and .conllu. Two in a row have moved."""
    if [document.forms for document in documents] == list(expected.values()):
        return
    found = list(chain.from_iterable(document.forms for document in documents))
    wanted = list(chain.from_iterable(expected.values()))
    if found == wanted:
        return
    pairs = enumerate(zip(found, wanted, strict=False))
    odd = [index for index, (a, b) in pairs if a != b and not _may_be_the_same(a, b)]
    moved = next((a for a, b in pairwise(odd) if b == a + 1), None)
    lines = [line for document in documents for line in document.lines_of_words()]
    places = [(name, word) for name, forms in expected.items() for word in range(len(forms))]

    def place(index: int, more: str = "") -> Place:
        name, word = places[min(index, len(places) - 1)]
        if index >= len(wanted):
            fault = f"{quoted(found[index])} comes after the last word"
        else:
            written = quoted(found[index]) if index < len(found) else "missing"
            fault = f"word {word + 1} is {written}, where the input has {quoted(wanted[index])}"
        return Place(f"in {quoted(name)}, {fault}{more}", file, lines[min(index, len(lines) - 1)])

    if len(found) != len(wanted):
        index = moved if moved is not None else odd[-1] if odd else min(len(found), len(wanted))
        more = f" ({counted(len(found), 'word')} for {len(wanted):,})"
        reading.error("word count", place(index, more), _KEEP_WORDS)
    elif moved is not None:
        reading.error("other words", place(moved), _KEEP_WORDS)
    else:
        for index in odd:
            reading.warn("other form", place(index), "It is paired by its position all the same.")


def _may_be_the_same(a: str, b: str) -> bool:
    return is_underscored(a) or is_underscored(b) or _plain(a) == _plain(b)


def _plain(form: str) -> str:
    return "".join(unicodedata.normalize("NFKC", form).replace("\ufeff", "").split())
