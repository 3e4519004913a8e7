"""Each language's senses, and telling the language from them."""

from collections import Counter
from collections.abc import Iterable

from blindscore.problems import InputError

SENSES = {
    "en": (
        "Temporal.Asynchronous.Precedence",
        "Temporal.Asynchronous.Succession",
        "Temporal.Synchrony",
        "Contingency.Cause.Reason",
        "Contingency.Cause.Result",
        "Contingency.Condition",
        "Comparison.Contrast",
        "Comparison.Concession",
        "Expansion.Conjunction",
        "Expansion.Instantiation",
        "Expansion.Restatement",
        "Expansion.Alternative",
        "Expansion.Alternative.Chosen alternative",
        "Expansion.Exception",
        "EntRel",
    ),
    "zh": (
        "Alternative",
        "Causation",
        "Conditional",
        "Conjunction",
        "Contrast",
        "EntRel",
        "Expansion",
        "Progression",
        "Purpose",
        "Temporal",
    ),
}
"""The senses of CoNLL-2016, by language. Public, as `blindscore.SENSES`."""
INVENTORY = {language: frozenset(senses) for language, senses in SENSES.items()}
ANY_SENSE = INVENTORY["en"] | INVENTORY["zh"]
LANGUAGE_NAMES = {"en": "English", "zh": "Chinese"}


def checked_language(language: str | None) -> str | None:
    if language is None:
        return None
    if language.lower() not in SENSES:
        raise InputError(f"the language must be en (English) or zh (Chinese), not {language!r}")
    return language.lower()


def likely_language(senses: Iterable[str]) -> str | None:
    """The language whose inventory holds more of these senses, or None for a tie."""
    counts = Counter(senses)
    english, chinese = (sum(counts[sense] for sense in SENSES[code]) for code in ("en", "zh"))
    return None if english == chinese else "en" if english > chinese else "zh"
