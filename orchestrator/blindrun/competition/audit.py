"""The append-only log of who did what, and when."""

import time
from datetime import datetime

from msgspec import Struct

from blindrun.competition.access import Actor, require_organizer
from blindrun.competition.folder import Competition


class Event(Struct, frozen=True):
    at: datetime
    actor: str
    action: str
    detail: str


def record(comp: Competition, actor: Actor, action: str, detail: str) -> None:
    """If the change is to the database, call this inside its transaction."""
    comp.db.insert("audit", at=time.time(), actor=str(actor), action=action, detail=detail)


def list_events(comp: Competition, actor: Actor) -> list[Event]:
    require_organizer(actor, "read the audit log")
    return comp.db.select(Event, "audit", "id")
