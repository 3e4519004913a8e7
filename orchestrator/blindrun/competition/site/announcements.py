"""The organizer's announcements, which the site shows and teams get by mail."""

import time
from datetime import datetime

from msgspec import Struct

from blindrun.competition import audit
from blindrun.competition.access import Actor, NotFound, require_organizer
from blindrun.competition.folder import Competition
from blindrun.competition.mail.letters import mail_announcement, recall_announcement
from blindrun.competition.names import required_text, shown_text
from blindrun.competition.pages import require_site

LONGEST_TEXT = 20_000


class NewAnnouncement(Struct, frozen=True, kw_only=True):
    """`text` is Markdown."""

    title: str
    text: str = ""


class Announcement(NewAnnouncement, frozen=True, kw_only=True):
    id: int
    posted: datetime


def announce(comp: Competition, actor: Actor, new: NewAnnouncement) -> Announcement:
    require_organizer(actor, "make announcements")
    title = required_text(shown_text(new.title, "the title", 200), "the title")
    text = new.text.strip() and required_text(new.text, "the text", LONGEST_TEXT)
    with comp.db.transaction():
        number = comp.db.insert("announcements", title=title, text=text, posted=time.time())
        audit.record(comp, actor, "announced", f"{number}: {title}")
        mail_announcement(comp, number, title, text)
        return _find(comp, number)


def list_announcements(comp: Competition, actor: Actor) -> list[Announcement]:
    """Oldest first."""
    require_site(comp, actor)
    return comp.db.select(Announcement, "announcements", "id")


def latest_announcements(comp: Competition, actor: Actor) -> list[Announcement]:
    """The few for a first page, newest first."""
    return list_announcements(comp, actor)[::-1][:3]


def remove_announcement(comp: Competition, actor: Actor, number: int) -> Announcement:
    """Its mail that still waits is not sent."""
    require_organizer(actor, "remove announcements")
    with comp.db.transaction():
        found = _find(comp, number)
        comp.db.change("DELETE FROM announcements WHERE id = ?", number)
        recall_announcement(comp, number)
        audit.record(comp, actor, "removed announcement", f"{number}: {found.title}")
    return found


def _find(comp: Competition, number: int) -> Announcement:
    for found in comp.db.select(Announcement, "announcements", "id", id=number):
        return found
    raise NotFound(f"there is no announcement {number}")
