"""The terms, and a copy of each text of them that somebody has accepted."""

from collections.abc import Iterator
from hashlib import sha256

from msgspec import Struct

from blindrun.competition.access import Actor, require_organizer
from blindrun.competition.folder import Competition
from blindrun.competition.pages import Page


class Terms(Struct, frozen=True):
    """`text` is Markdown, and `digest` its SHA-256."""

    digest: str
    text: str


def terms_of(page: Page) -> Terms:
    return Terms(_digest(page.text), page.text)


def keep_terms(comp: Competition, terms: Terms) -> None:
    comp.db.change("INSERT OR IGNORE INTO terms VALUES (?, ?)", terms.digest, terms.text)


def accepted_terms(comp: Competition, actor: Actor) -> list[Terms]:
    """Oldest first."""
    require_organizer(actor, "see which terms were accepted")
    return comp.db.select(Terms, "terms", "rowid")


def terms_faults(comp: Competition) -> Iterator[str]:
    for terms in comp.db.select(Terms, "terms", "rowid"):
        if _digest(terms.text) != terms.digest:
            yield f"the stored terms {terms.digest[:12]} are not the text that was accepted"


def _digest(text: str) -> str:
    return sha256(text.encode()).hexdigest()
