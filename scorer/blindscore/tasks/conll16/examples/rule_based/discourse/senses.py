"""A relation's sense: its connective's usual one, else a guess from cue words."""

from __future__ import annotations

from .connectives import SENSES
from .documents import Document, Link

DEFAULT = {"en": "Expansion.Conjunction", "zh": "Conjunction"}

# The first words of Arg2, most specific first.
OPENINGS = {
    "en": {
        "Contingency.Cause.Result": ("that is why", "this is why", "this means", "this led"),
        "Contingency.Cause.Reason": ("the reason", "this is because", "that is because"),
        "EntRel": ("it", "its"),
    },
    "zh": {
        "Causation": ("使", "使得", "这 使", "导致", "造成"),
        "EntRel": ("该", "这 座", "这 家", "它"),
        "Expansion": ("这", "即", "包括", "是"),
    },
}


def sense_of(link: Link, document: Document, language: str) -> str:
    return listed_sense(link.connective, document, language) or implicit_sense(
        link, document, language
    )


def listed_sense(tokens: list[int], document: Document, language: str) -> str | None:
    """Look up the longest listed part, so that "two weeks after" counts as "after"."""
    words = [document.words[token] for token in tokens]
    for length in range(len(words), 0, -1):
        for start in range(len(words) - length + 1):
            if sense := SENSES[language].get(" ".join(words[start : start + length])):
                return sense
    return None


def implicit_sense(link: Link, document: Document, language: str) -> str:
    opening = " ".join(document.words[token] for token in link.arg2[:3]) + " "
    for sense, cues in OPENINGS[language].items():
        if any(opening.startswith(cue + " ") for cue in cues):
            return sense
    first, second = ({document.tags[token] for token in span} for span in (link.arg1, link.arg2))
    if language == "zh":
        # Some corpora leave connectives unmarked, inside the arguments.
        marked = listed_sense(link.arg2[:1] + link.arg1[:1], document, language)
        return marked or ("Temporal" if "NT" in first & second else DEFAULT[language])
    if "VBD" in first & second and any(is_year(document.words[token]) for token in link.arg2):
        return "Temporal.Asynchronous.Precedence"
    if "CD" in second - first:
        return "Expansion.Restatement"  # Figures spell out a general statement.
    return DEFAULT[language]


def is_year(word: str) -> bool:
    return len(word) == 4 and word.isdigit()
