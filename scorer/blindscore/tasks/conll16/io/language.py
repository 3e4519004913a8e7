"""The gold's language, from what the user says, from its senses and from its text."""

from collections.abc import Sequence

from blindscore.problems import InputError, Place, Reading
from blindscore.tasks.conll16.senses import ANY_SENSE, INVENTORY, LANGUAGE_NAMES, likely_language
from blindscore.units import counted

# English gold has these too: the PDTB falls back on a bare class where annotators disagreed.
_IN_BOTH = {"EntRel", "Expansion", "Temporal"}
_CHARACTERS_LOOKED_AT = 2_000


def settled_language(
    given: str | None, senses: Sequence[str], text: str, file: str, reading: Reading
) -> str:
    """The given language, or else that of most first senses. Evidence against it is noted."""
    language, shown = given or likely_language(senses), language_shown(senses)
    if language is None or not (given or shown == language or _could_be(text, language)):
        raise InputError(f"{file}: the senses do not show the language; give --language en or zh")
    name = LANGUAGE_NAMES[language]
    foreign = ANY_SENSE - INVENTORY[language] - _IN_BOTH
    if shown not in (None, language):
        source = f"the language given is {given}" if given else f"the gold is read as {name}"
        message = f"most senses are {LANGUAGE_NAMES[shown]}, but {source}"
        reading.warn("other language", Place(message, file), f"Give --language {shown}.")
    elif count := sum(sense in foreign for sense in senses):
        left_out = counted(count, "relation")
        message = f"is read as {name}, which leaves out {left_out} with another language's sense"
        reading.warn("mixed languages", Place(message, file), "Keep each language in its own file.")
    elif not _could_be(text, language):
        message = f"is scored with the {name} senses, but its text does not look {name}"
        reading.warn("other language", Place(message, file), "Check the gold and --language.")
    return language


def language_shown(senses: Sequence[str]) -> str | None:
    """The language of most of the senses that only one language has."""
    return likely_language(sense for sense in senses if sense not in _IN_BOTH)


def _could_be(text: str, language: str) -> bool:
    """Only the script is looked at. A Chinese character stands for about five Latin letters."""
    letters = [c for c in text[:: len(text) // _CHARACTERS_LOOKED_AT + 1] if c.isalpha()]
    han = sum("\u3400" <= letter <= "\u9fff" for letter in letters)
    if language == "zh":
        return 5 * han >= len(letters) - han
    return 2 * sum(map(str.isascii, letters)) >= len(letters) + 4 * han
