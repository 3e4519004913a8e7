"""The data and third-party tools that a team says its system used."""

import re
from collections.abc import Iterable

from blindrun.competition.names import required_text, tidy
from blindrun.competition.records.systems import Declaration, Used
from blindscore.problems import InputError

_MOST = 100
_LONGEST = 500
# No two parts can match the same characters, so a near miss is not tried in many ways.
_ADDRESS = re.compile(r"(?:https?|ftp)://[^\s/][^\s/.]*\.[^\s/]\S*|doi:\S+", re.IGNORECASE)


def parse_declaration(data: Iterable[str], tools: Iterable[str]) -> Declaration:
    """Each item is "NAME", "NAME=URL" or a bare URL."""
    return Declaration(_items(data), _items(tools))


def _items(texts: Iterable[str]) -> tuple[Used, ...]:
    given = dict.fromkeys(text for text in texts if text.strip())
    if len(given) > _MOST:
        raise InputError(f"declare at most {_MOST} data sets and {_MOST} tools")
    return tuple(dict.fromkeys(_item(tidy(text, "a declaration", _LONGEST)) for text in given))


def _item(text: str) -> Used:
    if _ADDRESS.fullmatch(required_text(text, "a declaration", _LONGEST)):
        return Used(text, text)
    name, _, url = (part.strip() for part in text.partition("="))
    if not name or (url and not _ADDRESS.fullmatch(url)):
        raise InputError(f"write a declaration as NAME or NAME=https://…, not {text!r}")
    return Used(name, url or None)
