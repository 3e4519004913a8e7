"""Which entry stands for a team on a board. Nothing here ever looks at a hidden result."""

from typing import Literal

from msgspec import Struct

from blindrun.competition import audit
from blindrun.competition.access import Actor, NotFound, Refused, require_organizer
from blindrun.competition.folder import Competition
from blindrun.competition.names import required_text
from blindrun.competition.submissions.entries import Entry, Slot, entries_by_slot, find_system
from blindrun.competition.submissions.rules import check_open
from blindrun.competition.teams.teams import Team, find_team

Reason = Literal["fixed", "named", "latest with an ok dev run", "latest"]


class Final(Struct, frozen=True):
    entry: Entry
    reason: Reason


def finals_by_slot(
    comp: Competition, team_id: int | None = None, board: str | None = None
) -> dict[Slot, Final]:
    chosen = {(r["team_id"], r["board"], r["slot"]): r for r in comp.db.all("SELECT * FROM finals")}
    passed = {
        row[0]
        for row in comp.db.all(
            "SELECT entry_id FROM runs JOIN datasets ON datasets.id = dataset_id"
            " WHERE role = 'dev' AND verdict = 'ok'"
        )
    }
    finals = {}
    for slot, entries in entries_by_slot(comp, team_id, board).items():
        row = chosen.get(slot)
        reason: Reason
        if row and row["entry_id"]:
            candidates = [entry for entry in entries if entry.id == row["entry_id"]]
            reason = "fixed" if row["state"] == "fixed" else "named"
        elif candidates := [entry for entry in entries if entry.id in passed]:
            reason = "latest with an ok dev run"
        else:
            candidates, reason = entries, "latest"
        finals[slot] = Final(candidates[-1], reason)
    return finals


def name_final(
    comp: Competition, actor: Actor, system: str, boards: tuple[str, ...]
) -> list[Entry]:
    with comp.db.transaction():
        found = find_system(comp, actor, system)
        team = find_team(comp, actor, found["team"])
        named = []
        for board in comp.config.boards_named(boards):
            entries = [
                entry
                for slot in entries_by_slot(comp, team.id, board.name).values()
                for entry in slot
                if entry.system_id == found["id"]
            ]
            if entries:
                named.append(max(entries, key=lambda entry: entry.id))
            elif boards:
                raise NotFound(f"{system} is not on {board.name}; `enter` puts it there")
        if not named:
            raise NotFound(f"{system} is on no board of competition.toml; `enter` puts it on one")
        for entry in named:
            check_may_change(comp, team, entry.slot)
            if is_fixed(comp, entry.slot):
                raise Refused(
                    f"the final of {team.name} on {entry.board} is fixed; "
                    "only the organizer can `reopen` it"
                )
            state = "reopened" if is_reopened(comp, entry.slot) else "named"
            _set(comp, entry.slot, entry.id, state)
            audit.record(comp, actor, "named final", f"{entry.label} on {entry.board}")
    return named


def check_may_change(comp: Competition, team: Team, slot: Slot, at: float | None = None) -> None:
    """May a slot get a new entry or final? A baseline's and a reopened one have no deadline."""
    if slot[2] or (is_reopened(comp, slot) and not team.disqualified):
        return
    check_open(comp, team, at)
    if is_closed(comp, slot[1]):
        raise Refused(f"{slot[1]} is closed, since scores on its hidden data have been released")


def is_closed(comp: Competition, board: str) -> bool:
    return bool(comp.db.one("SELECT 1 FROM closed_boards WHERE board = ?", board))


def is_fixed(comp: Competition, slot: Slot) -> bool:
    return _state(comp, slot) == "fixed"


def is_reopened(comp: Competition, slot: Slot) -> bool:
    return _state(comp, slot) == "reopened"


def fix_final(comp: Competition, actor: Actor, entry: Entry) -> None:
    if not is_fixed(comp, entry.slot):
        _set(comp, entry.slot, entry.id, "fixed")
        audit.record(comp, actor, "fixed final", f"{entry.label} on {entry.board}")


def reopen_final(comp: Competition, actor: Actor, name: str, board: str, reason: str) -> None:
    """Let a team change its final, even after the deadline, until its next hidden run.

    Until the team enters or names another, the final stays the one that it was.
    """
    require_organizer(actor, "reopen a final")
    reason = required_text(reason, "the reason")
    with comp.db.transaction():
        team = find_team(comp, actor, name)
        finals = finals_by_slot(comp, team.id, comp.config.board(board).name)
        for slot in finals or [(team.id, board, "")]:
            _set(comp, slot, finals[slot].entry.id if finals else None, "reopened")
        audit.record(comp, actor, "reopened final", f"{team.name} on {board}: {reason}")


def note_new_entry(comp: Competition, slot: Slot, entry_id: int) -> None:
    """In a reopened slot a new entry is the final: the old one, which passed dev, must not win."""
    if is_reopened(comp, slot):
        _set(comp, slot, entry_id, "reopened")


def _state(comp: Competition, slot: Slot) -> str | None:
    query = "SELECT state FROM finals WHERE team_id = ? AND board = ? AND slot = ?"
    state: str | None = comp.db.value(query, *slot)
    return state


def _set(comp: Competition, slot: Slot, entry_id: int | None, state: str) -> None:
    comp.db.change("INSERT OR REPLACE INTO finals VALUES (?, ?, ?, ?, ?)", *slot, entry_id, state)
