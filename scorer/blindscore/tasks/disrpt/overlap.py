"""Finding the documents of a hidden set in an open one: as they are, or translated."""

import re
from collections.abc import Iterable, Sequence
from zlib import crc32

from msgspec import Struct

from blindscore.tasks.disrpt.gold import RowGold, WordGold
from blindscore.tasks.disrpt.words import is_underscored
from blindscore.units import counted

_PHRASE_LENGTH = 6
_ONE_PHRASE_IN = 8
# Low, because a .rels file shows only some sentences, and none of the phrases across two.
_SHARE_OF_PHRASES = 0.25
_LANGUAGE_SUFFIX = re.compile(r"[_.-][a-z]{2,3}$")


class DocumentPrint(Struct, frozen=True):
    """Checksums of the text and of a sample of its phrases. Underscored text has none."""

    whole: int | None
    phrases: frozenset[int]


class Fingerprint(Struct, frozen=True):
    corpus: str | None
    documents: dict[str, DocumentPrint]
    wholes: frozenset[int | None]
    phrases: frozenset[int]


def fingerprint(gold: WordGold | RowGold | Fingerprint) -> Fingerprint:
    if isinstance(gold, Fingerprint):
        return gold
    if isinstance(gold, WordGold):
        file = next(iter(gold.files.values()))
        documents = {document.name: _print([document.forms]) for document in file.documents}
    else:
        sentences: dict[str, set[str]] = {}
        for name, *both in zip(
            *map(gold.file.column, ("doc", "unit1_sent", "unit2_sent")), strict=True
        ):
            sentences.setdefault(name, set()).update(both)
        documents = {name: _print(map(str.split, sorted(s))) for name, s in sentences.items()}
    return Fingerprint(
        gold.corpus,
        documents,
        frozenset(document.whole for document in documents.values()),
        frozenset().union(*(document.phrases for document in documents.values())),
    )


def describe_overlap(hidden: Fingerprint, other: Fingerprint) -> str | None:
    if shared := sum(_is_in(other, name, one) for name, one in hidden.documents.items()):
        are_sisters = hidden.corpus and other.corpus and hidden.corpus != other.corpus
        sisters = f" ({hidden.corpus} and {other.corpus} annotate the same texts)"
        return f"share {counted(shared, 'document')}{sisters if are_sisters else ''}"
    ours, theirs = ((one.corpus or "").split(".", 2) for one in (hidden, other))
    if ours[2:] and ours[2:] == theirs[2:] and ours[0] != theirs[0]:
        stems = set(map(_stem, other.documents))
        if translated := sum(_stem(name) in stems for name in hidden.documents):
            return f"seem to hold {counted(translated, 'document')} in translation, by their names"
    return None


def _print(passages: Iterable[Sequence[str]]) -> DocumentPrint:
    phrases: set[int] = set()
    whole = words = underscored = 0
    for passage in passages:
        words += len(passage)
        underscored += sum(map(is_underscored, passage))
        forms = [form.lower().encode() for form in passage]
        whole = crc32(b"".join(forms), whole)
        runs = zip(*(forms[start:] for start in range(_PHRASE_LENGTH)), strict=False)
        phrases.update(n for n in map(crc32, map(b"".join, runs)) if n % _ONE_PHRASE_IN == 0)
    if 2 * underscored > words:
        return DocumentPrint(None, frozenset())
    return DocumentPrint(whole, frozenset(phrases))


def _is_in(other: Fingerprint, name: str, document: DocumentPrint) -> bool:
    """A name counts only where there is no text to compare: two corpora may both number theirs."""
    namesake = other.documents.get(name)
    if document.whole is None or (namesake and namesake.whole is None):
        return namesake is not None
    least = max(1 if namesake else 2, _SHARE_OF_PHRASES * len(document.phrases))
    return document.whole in other.wholes or len(document.phrases & other.phrases) >= least


def _stem(name: str) -> tuple[str, ...]:
    """What translations share of a name, such as talk_1927_en and talk_1927_tr."""
    numbers = re.findall("[0-9]+", name)
    name = name.lower()
    return (re.split("[^a-z]", name)[0], *numbers) if numbers else (_LANGUAGE_SUFFIX.sub("", name),)
