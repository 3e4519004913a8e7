"""The append-only log of who did what, and when."""

from blindrun.competition.access import Actor, require_organizer
from blindrun.competition.folder import Competition
from blindrun.competition.records.events import Event, find_events, insert_event


def record(comp: Competition, actor: Actor, action: str, detail: str) -> None:
    """If the change is to the database, call this inside its transaction."""
    insert_event(comp.db, str(actor), action, detail)


def list_events(comp: Competition, actor: Actor) -> list[Event]:
    require_organizer(actor, "read the audit log")
    return find_events(comp.db)
