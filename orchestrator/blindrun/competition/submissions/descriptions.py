"""What a team tells readers of an entry: a description, and a link to its paper."""

from msgspec import Struct

from blindrun.competition import audit
from blindrun.competition.access import Actor, NotFound, Refused
from blindrun.competition.folder import Competition
from blindrun.competition.names import shown_text, web_address
from blindrun.competition.records.systems import System, change_entry, find_entries
from blindrun.competition.submissions.entries import find_system
from blindscore.problems import InputError


class Describing(Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    """With no boards, all the system's entries. What is left out stays, and "" clears."""

    system: str
    boards: tuple[str, ...] = ()
    description: str | None = None
    paper: str | None = None


def description_columns(description: str | None, paper: str | None) -> dict[str, str]:
    """Those that are given, checked and tidied."""
    columns = {}
    if description is not None:
        columns["description"] = shown_text(description, "the description")
    if paper is not None:
        columns["paper"] = web_address(paper, "the paper's link")
    return columns


def describe_entries(comp: Competition, actor: Actor, request: Describing) -> System:
    """At any time, since papers are written after the release. No score depends on it."""
    columns = description_columns(request.description, request.paper)
    with comp.db.transaction():
        system = find_system(comp, actor, request.system)
        if not columns:
            raise InputError("give a description, a paper's link, or both")
        entries = find_entries(comp.db, system_id=system.id)
        for board in set(request.boards) - {entry.board for entry in entries}:
            raise NotFound(f"{system.label} is not entered on {board!r}")
        if not actor.is_organizer and any(entry.disqualified for entry in entries):
            raise Refused("the team is disqualified, so only the organizer may describe it")
        changed = [
            entry
            for entry in entries
            if entry.board in request.boards or not request.boards
            if any(getattr(entry, name) != value for name, value in columns.items())
        ]
        for entry in changed:
            change_entry(comp.db, entry.id, **columns)
        if changed:
            audit.record(comp, actor, "described", f"{system.label}: {', '.join(columns)}")
    return system
