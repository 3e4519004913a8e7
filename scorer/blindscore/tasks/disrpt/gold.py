"""Gold, and the key from what a system was shown back to it."""

from pathlib import Path

from msgspec import Struct

from blindscore.problems import InputError, Place, Reading
from blindscore.task import IdKey, Source
from blindscore.tasks.disrpt.files import WORD_KINDS, corpus_of, find_split, kind_of
from blindscore.tasks.disrpt.rows import RowFile, read_gold_rows
from blindscore.tasks.disrpt.sources import path_of, rows_as_text, text_of, words_as_text
from blindscore.tasks.disrpt.tags import SCHEMES, Scheme
from blindscore.tasks.disrpt.words import WordFile, read_words

UNKNOWN_LANGUAGE = "und"


class WordGold(Struct, frozen=True):
    """`files` goes by kind, tok or conllu. The two can differ, so each is the gold of its input."""

    corpus: str | None
    language: str
    files: dict[str, WordFile]


class RowGold(Struct, frozen=True):
    corpus: str | None
    language: str
    file: RowFile


class Shown(Struct, frozen=True):
    """An input's kind, its documents' names with the gold's, and its rows' places in the gold."""

    kind: str
    documents: dict[str, str]
    rows: list[int] = []

    def as_key(self) -> IdKey:
        """Entries are numbered, since a stored key need not keep its order."""
        documents = enumerate(self.documents.items())
        return {
            "kind": self.kind,
            **{f"document {number} {shown}": gold for number, (shown, gold) in documents},
            **{f"row {number}": str(row) for number, row in enumerate(self.rows)},
        }

    @classmethod
    def from_key(cls, key: IdKey) -> "Shown":
        entries = [(*name.split(" ", 2), gold) for name, gold in key.items() if name != "kind"]
        entries.sort(key=lambda entry: int(entry[1]))
        documents = {entry[2]: entry[3] for entry in entries if entry[0] == "document"}
        return cls(key["kind"], documents, [int(e[2]) for e in entries if e[0] == "row"])


def load_words(source: Source, scheme: Scheme, language: str | None, reading: Reading) -> WordGold:
    corpus, sources = _sources(source, WORD_KINDS)
    files = {
        kind: read_gold_words(*text_of(one, words_as_text, reading), scheme, reading)
        for kind, one in sources.items()
    }
    return WordGold(corpus, language or language_of(corpus), files)


def load_rows(source: Source, language: str | None, reading: Reading) -> RowGold:
    corpus, sources = _sources(source, ("rels",))
    file = read_gold_rows(*text_of(sources["rels"], rows_as_text, reading), reading)
    return RowGold(corpus, language or language_of(corpus), file)


def read_gold_words(text: str, file: str, scheme: Scheme, reading: Reading) -> WordFile:
    words = read_words(text, file, scheme, reading)
    if not words.has_tags:
        other = next((s.task for s in SCHEMES if s != scheme and _has_tags(text, s)), None)
        remedy = f"It is gold for {other}." if other else "Give the tagged file, not an input."
        reading.error("no tags", Place(f"holds no tag of {scheme.task}", file), remedy)
    reading.check()
    return words


def language_of(corpus: str | None) -> str:
    return groups_of(corpus).get("language", UNKNOWN_LANGUAGE)


def groups_of(corpus: str | None) -> dict[str, str]:
    """What a name of the form LANGUAGE.FRAMEWORK.CORPUS says."""
    parts = (corpus or "").lower().split(".", 2)
    return {"language": parts[0], "framework": parts[1]} if len(parts) == 3 else {}


def _has_tags(text: str, scheme: Scheme) -> bool:
    return any(tag in text for tag in scheme.meanings)


def _sources(source: Source, kinds: tuple[str, ...]) -> tuple[str | None, dict[str, Source]]:
    path = path_of(source)
    if path is None:
        return None, {kinds[0]: source}
    if not path.is_dir():
        return corpus_of(path), {kind_of(path) if kind_of(path) in kinds else kinds[0]: path}
    split = find_split(path)
    return split.corpus, {**files_of_kinds(split.files, kinds, path)}


def files_of_kinds(files: dict[str, Path], kinds: tuple[str, ...], where: Path) -> dict[str, Path]:
    found = {kind: files[kind] for kind in kinds if kind in files}
    if not found:
        raise InputError(f"{where}: this task needs a .{' or .'.join(kinds)} file; there is none")
    return found
