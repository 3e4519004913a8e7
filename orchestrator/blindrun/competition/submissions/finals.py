"""Which entry stands for a team on a board. Nothing here ever looks at a hidden result."""

from typing import Literal

from msgspec import Struct

from blindrun.competition import audit
from blindrun.competition.access import Actor, NotFound, Refused, require_organizer
from blindrun.competition.data.datasets import all_datasets, dataset_by_id
from blindrun.competition.folder import Competition
from blindrun.competition.names import required_text
from blindrun.competition.records.boards import closed_boards, mark_closed
from blindrun.competition.records.datasets import find_versions
from blindrun.competition.records.runs import dev_sets_passed, find_runs
from blindrun.competition.records.systems import Entry, Slot, find_entries
from blindrun.competition.submissions.entries import entries_by_slot, find_system
from blindrun.competition.submissions.rules import check_open
from blindrun.competition.teams.teams import Team, find_team

Reason = Literal["fixed", "named", "latest with an ok dev run", "latest"]


class Final(Struct, frozen=True):
    entry: Entry
    reason: Reason


class _Choice(Struct, frozen=True):
    """A row of `finals`. A place that was reopened for a team with no entry has no `entry_id`."""

    team_id: int
    board: str
    slot: str
    entry_id: int | None
    state: Literal["named", "fixed", "reopened"]


def finals_by_slot(
    comp: Competition, team_id: int | None = None, board: str | None = None
) -> dict[Slot, Final]:
    choices = comp.db.select(_Choice, "finals", "1", team_id=team_id, board=board)
    chosen = {Slot(one.team_id, one.board, one.slot): one for one in choices}
    passed = dev_sets_passed(comp.db)
    means = [one for one in comp.config.boards.values() if one.aggregate]
    dev_sets = [one for one in all_datasets(comp) if one.role == "dev"] if means else []
    added = {one.id: one.created for one in find_versions(comp.db, number=1)} if means else {}
    needed = {
        one.name: {dev.id: added[dev.id] for dev in dev_sets if dev.fits(one)} for one in means
    }
    finals = {}
    for slot, entries in entries_by_slot(comp, team_id, board).items():
        choice = chosen.get(slot)
        reason: Reason
        if choice and choice.entry_id:
            candidates = [entry for entry in entries if entry.id == choice.entry_id]
            reason = "fixed" if choice.state == "fixed" else "named"
        elif candidates := _tried(entries, passed, needed.get(slot.board, {})):
            reason = "latest with an ok dev run"
        else:
            candidates, reason = entries, "latest"
        finals[slot] = Final(candidates[-1], reason)
    return finals


def _tried(
    entries: list[Entry], passed: dict[int, set[int]], added: dict[int, float]
) -> list[Entry]:
    """Those with an ok dev run, and one on each set of `added`, which has when they were added.

    Adding a set must not change a final. So while none has passed all, the newest set is left out,
    if it came after the team last entered.
    """
    ok = [entry for entry in entries if entry.id in passed]
    needed = sorted(added, key=added.__getitem__)
    while not (found := [entry for entry in ok if passed[entry.id].issuperset(needed)]):
        if not needed or added[needed.pop()] <= entries[-1].created.timestamp():
            break
    return found


def name_final(
    comp: Competition, actor: Actor, system: str, boards: tuple[str, ...]
) -> list[Entry]:
    with comp.db.transaction():
        found = find_system(comp, actor, system)
        team = find_team(comp, actor, found.team)
        named = []
        for board in comp.config.boards_named(boards):
            entries = [
                entry
                for slot in entries_by_slot(comp, team.id, board.name).values()
                for entry in slot
                if entry.system_id == found.id
            ]
            if entries:
                named.append(max(entries, key=lambda entry: entry.id))
            elif find_entries(comp.db, system_id=found.id, board=board.name) and boards:
                raise Refused(f"{system} is a late entry on {board.name}, so it cannot be a final")
            elif boards:
                raise NotFound(f"{system} is not on {board.name}; `enter` puts it there")
        if not named and find_entries(comp.db, system_id=found.id, late=True):
            raise Refused(f"{system} is a late entry, so it cannot be a final")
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
    if slot.baseline or (is_reopened(comp, slot) and not team.disqualified):
        return
    check_open(comp, team, at)
    if is_closed(comp, slot.board):
        raise Refused(f"{slot.board} is closed, since scores on its hidden data have been released")


def is_closed(comp: Competition, board: str) -> bool:
    return board in closed_boards(comp.db)


def scores_released(comp: Competition, board: str) -> bool:
    closed = closed_boards(comp.db).get(board)
    return closed is not None and closed.released


def close_board(comp: Competition, actor: Actor, board: str) -> None:
    for final in finals_by_slot(comp, board=board).values():
        fix_final(comp, actor, final.entry)
    # A place that was reopened for a team with no entry closes too.
    comp.db.change("DELETE FROM finals WHERE board = ? AND entry_id IS NULL", board)
    mark_closed(comp.db, board)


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
        for run in find_runs(comp.db, team_id=team.id, role="blind", late=True):
            dataset = dataset_by_id(comp, run.dataset_id)
            if not run.never_started and dataset.fits(comp.config.board(board)):
                raise Refused(
                    f"{team.name} has had a late entry run on {dataset.name}, whose score could "
                    f"inform a new final on {board}"
                )
        for slot in finals or [Slot(team.id, board)]:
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
