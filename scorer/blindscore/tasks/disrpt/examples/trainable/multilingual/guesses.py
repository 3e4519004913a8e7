"""Rules of thumb that need no training set."""

from __future__ import annotations

import unicodedata
from functools import lru_cache

from .files import Word

_MEANINGS = ("and", "but", "because", "so", "if", "when", "then")
_CONNECTIVES = {
    "ces": "a také|ale avšak však|protože|proto tedy|pokud|když|potom",
    "deu": "und auch|aber doch obwohl sondern|weil denn|deshalb|wenn|als|dann",
    "eng": "and also|but however although|because|so|if|when while|then",
    "eus": "eta|baina|zeren|beraz|baldin||gero",
    "fas": "و همچنین|اما ولی|زیرا چون|بنابراین|اگر|وقتی|سپس",
    "fra": "et|mais cependant pourtant|car parce|donc|si|quand lorsque|puis ensuite",
    "ita": "e anche|ma però|perché|quindi|se|quando mentre|poi",
    "nld": "en ook|maar echter|omdat want|dus daarom|als|toen|daarna",
    "por": "e também|mas porém embora|porque|então|se|quando enquanto|depois",
    "rus": "и также|но однако хотя|поскольку потому|поэтому|если|когда|затем",
    "spa": "y además|pero aunque|porque|entonces|si|cuando mientras|luego",
    "tha": "และ|แต่|เพราะ|จึง|ถ้า หาก|เมื่อ|จากนั้น",
    "tur": "ve ayrıca|ama fakat ancak|çünkü için|yani|eğer||sonra",
    "zho": "并 而且 同时|但 但是 虽然 然而|因为 由于|所以 因此|如果|当|然后 随后",
}
_MEANING = {
    (language, word): meaning
    for language, groups in _CONNECTIVES.items()
    for meaning, group in zip(_MEANINGS, groups.split("|"))
    for word in group.split()
}
_MARKS = ("FULL STOP", "QUESTION MARK", "EXCLAMATION MARK", "SEMICOLON", "COLON", "COMMA")
_CLAUSE_HEADS = {"root", "advcl", "parataxis"}


@lru_cache(maxsize=100_000)
def shape(form: str) -> str:
    """A class of words that means the same in any script."""
    if not form:
        return "none"
    name = unicodedata.name(form[0], "")
    # Chinese has this comma for lists only.
    if name == "IDEOGRAPHIC COMMA":
        return name
    return next((mark for mark in _MARKS if mark in name), unicodedata.category(form[0])[0])


def meaning(corpus: str, form: str) -> str:
    """The English for a common connective, which lets languages share a weight; or nothing."""
    return _MEANING.get((corpus.partition(".")[0], form.lower()), "")


def guess(task: str, corpus: str, words: list[Word], index: int, treebanked: bool) -> bool:
    """Whether a unit or a connective starts at this word."""
    word = words[index]
    if task == "disrpt-seg":
        if treebanked:
            return word.number == 1
        return index == 0 or shape(words[index - 1].form) in _MARKS[:4]
    listed = bool(meaning(corpus, word.form))
    if not treebanked or not 0 <= word.head < len(words):
        return listed
    head = words[word.head]
    joins = word.role in ("cc", "mark") and word.pos in ("CCONJ", "SCONJ")
    if listed:
        return head.role in _CLAUSE_HEADS or head.pos == "VERB"
    return joins and head.role in _CLAUSE_HEADS
