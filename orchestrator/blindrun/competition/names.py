"""What names and short texts may look like."""

import re
import unicodedata

from blindrun.competition.config.settings import PLAIN_NAME
from blindscore.problems import InputError

LONGEST_LINE = 1000

_WEB_ADDRESS = re.compile(r'https?://\w[\w.-]*(:[0-9]+)?([/?#][^\s<>"\\]*)?', re.I | re.A)


def display_name(text: str, of: str) -> str:
    """Any printable text, tidied: a name is data wherever it is shown, never markup or a path."""
    name = tidy(text, f"the name of {of}")
    if not name:
        raise InputError(f"{of} needs a name")
    if len(name) > 64 or not name.isprintable():
        raise InputError(f"the name of {of} must be at most 64 printable characters: {name[:80]!a}")
    return name


def plain_name(name: str, of: str) -> str:
    if not PLAIN_NAME.fullmatch(name):
        raise InputError(
            f"{name[:80]!r} cannot name {of}: use up to 64 letters, digits, '.', '_' and '-', "
            "starting with a letter or digit"
        )
    return name


def tidy(text: str, what: str = "the text", longest: int = LONGEST_LINE) -> str:
    """The length is checked first: normalizing a run of accents takes quadratic time."""
    _check_length(text, what, longest)
    return " ".join(unicodedata.normalize("NFC", text).replace("\u200b", "").split())


def shown_text(text: str, what: str, longest: int = LONGEST_LINE) -> str:
    """One paragraph for others to read, with nothing that a terminal would obey."""
    text = tidy(text, what, longest)
    if any(unicodedata.category(character) in ("Cc", "Cs") for character in text):
        raise InputError(f"{what} must be text, with no control character")
    return text


def web_address(text: str, what: str, longest: int = 500) -> str:
    """Safe as the target of a link. It may be empty."""
    text = tidy(text, what, longest)
    if text and not (_WEB_ADDRESS.fullmatch(text) and text.isprintable()):
        raise InputError(f"{what} must be an address that starts with https://, not {text[:80]!a}")
    return text


def folded(name: str) -> str:
    """Names that differ only in case, width or spacing are one name."""
    return unicodedata.normalize("NFKC", tidy(name, "a name")).casefold()


def required_text(text: str, what: str, longest: int = 4000) -> str:
    _check_length(text, what, longest)
    if not text.strip():
        raise InputError(f"{what} is empty")
    if "\0" in text:
        raise InputError(f"{what} must be text, with no NUL character")
    return text.strip()


def _check_length(text: str, what: str, longest: int) -> None:
    if len(text) > longest:
        raise InputError(f"{what} must be text of at most {longest:,} characters")
