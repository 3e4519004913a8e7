"""Looking up systems and their entries."""

import re
from collections import defaultdict

from blindrun.competition.access import Actor, NotFound, require_member
from blindrun.competition.folder import Competition
from blindrun.competition.names import LONGEST_LINE, folded, required_text
from blindrun.competition.records.systems import (
    Entry,
    Slot,
    System,
    find_entries,
    find_systems,
)
from blindscore.problems import InputError, did_you_mean


def entries_by_slot(
    comp: Competition, team_id: int | None = None, board: str | None = None, *, late: bool = False
) -> dict[Slot, list[Entry]]:
    """Those that came in time, or else the late ones. Oldest first in each slot."""
    slots: dict[Slot, list[Entry]] = defaultdict(list)
    for entry in find_entries(comp.db, team_id=team_id, board=board, late=late):
        slots[entry.slot].append(entry)
    return dict(slots)


def find_system(comp: Competition, actor: Actor, label: str, team: str | None = None) -> System:
    """`team/name@version`. The team may be left out where that is clear, and the latest version."""
    owner, _, rest = required_text(label, "the system's name", LONGEST_LINE).rpartition("/")
    match = re.fullmatch(r"(.*?)(?:@v?([0-9]{1,9}))?", rest, re.DOTALL)
    assert match
    require_member(actor)
    name, teams = folded(match[1]), {folded(wanted) for wanted in (owner, team) if wanted}
    systems = find_systems(comp.db, team_id=actor.team_id)
    found = [
        system
        for system in systems
        if folded(system.name) == name
        and teams <= {folded(system.team)}
        and (not match[2] or system.version == int(match[2]))
    ]
    if not found:
        labels = [system.label for system in systems]
        hint = did_you_mean(label, labels) or "; `systems` lists them"
        raise NotFound(f"there is no system {label!r}{hint}")
    if len({system.team_id for system in found}) > 1:
        raise InputError(f"several teams have a system {label!r}; write TEAM/{rest}")
    return found[-1]
