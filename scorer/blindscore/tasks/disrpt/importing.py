"""Checking a released split and storing it, with its labels and its layout."""

from pathlib import Path

from blindscore.problems import Place, Reading
from blindscore.reading.text import read_text
from blindscore.task import DatasetSummary
from blindscore.tasks.disrpt.files import WORD_KINDS, find_split
from blindscore.tasks.disrpt.gold import files_of_kinds, groups_of, language_of, read_gold_words
from blindscore.tasks.disrpt.rows import LABELS, RowFile, read_gold_rows
from blindscore.tasks.disrpt.sources import quoted
from blindscore.tasks.disrpt.tags import BEGIN, EARLIER_TAGS, Scheme
from blindscore.tasks.disrpt.words import WordFile, is_underscored, read_words, warn_of_strays
from blindscore.units import counted


def import_split(
    source: Path, target: Path, scheme: Scheme | None, language: str | None, reading: Reading
) -> DatasetSummary:
    """`scheme` is None for relations. Every task stores all of the split's files."""
    split = find_split(source)
    files_of_kinds(split.files, WORD_KINDS if scheme else ("rels",), source)
    texts = {kind: read_text(file, reading) for kind, file in split.files.items()}
    words = [
        read_gold_words(texts[kind], str(split.files[kind]), scheme, reading)
        if scheme
        else read_words(texts[kind], str(split.files[kind]), None, reading)
        for kind in WORD_KINDS
        if kind in texts
    ]
    rows = None
    if "rels" in texts:
        rows = read_gold_rows(texts["rels"], str(split.files["rels"]), reading)
        _warn_of_rows(rows, words, reading)
    _warn_of_words(words, reading)
    has_earlier_tags = any(tag in text for text in texts.values() for tag in EARLIER_TAGS)
    if split.part == "test" and (has_earlier_tags or (rows and not rows.is_of_2025)):
        message = "is in the format of 2021 or 2023, and the test gold of those editions is public"
        remedy = "If it is one of theirs, a system can have seen its labels."
        reading.warn("earlier edition", Place(message, str(source)), remedy)
    reading.check()
    for kind, text in texts.items():
        (target / f"{split.name}.{kind}").write_bytes(text.encode())
    language = language or language_of(split.corpus)
    return DatasetSummary(
        language=language,
        contents=_contents(words, rows, scheme),
        corpus=split.corpus,
        groups={**groups_of(split.corpus), "language": language},
        lacks=() if "conllu" in texts else ("treebanked",),
    )


def _contents(words: list[WordFile], rows: RowFile | None, scheme: Scheme | None) -> str:
    documents = words[0].documents if words else ()
    sizes = {
        "document": len(documents) or len(set(rows.column("doc") if rows else ())),
        "word": sum(len(document.forms) for document in documents),
    }
    if scheme:
        sizes[scheme.component.removesuffix("s")] = sum(d.tags.count(BEGIN) for d in documents)
    sizes["relation"] = len(rows.rows) if rows else 0
    return ", ".join(counted(size, noun) for noun, size in sizes.items() if size)


def _warn_of_words(words: list[WordFile], reading: Reading) -> None:
    for file in words[:1]:
        for document in file.documents:
            warn_of_strays(document, file.name, reading)
            if 2 * sum(map(is_underscored, document.forms)) > len(document.forms):
                message = f"the text of {quoted(document.name)} is underscored"
                remedy = "No system can read it until a licence holder restores the text."
                reading.warn("underscored", Place(message, file.name, document.line_of(0)), remedy)
    if len(words) == 2:
        plain, treebanked = ({d.name: (len(d.forms), d.tags) for d in f.documents} for f in words)
        for name in {**plain, **treebanked}:
            if plain.get(name) != treebanked.get(name):
                message = f"{quoted(name)} has other tags or more or fewer words than in the .tok"
                remedy = "Plain input is scored against the .tok, and treebanked against this."
                reading.warn("files differ", Place(message, words[1].name), remedy)


def _warn_of_rows(rows: RowFile, words: list[WordFile], reading: Reading) -> None:
    for row, label in enumerate(rows.labels):
        if rows.is_of_2025 and label not in LABELS:
            place = rows.place(row, f"{quoted(label)} is not a label of 2025")
            reading.warn("unknown label", place, "Only that very label is right for this row.")
    if words:
        known = {document.name for document in words[-1].documents}
        for name in dict.fromkeys(rows.column("doc")):
            if name not in known:
                place = Place(f"the document {quoted(name)} is not in {words[-1].name}", rows.name)
                reading.warn("no text", place, "A system gets its rows, but not its text.")
    elif all(is_underscored(text.replace(" ", "")) for text in rows.column("unit1_txt")):
        remedy = "No system can read it until a licence holder restores the text."
        reading.warn("underscored", Place("the text is underscored", rows.name), remedy)
