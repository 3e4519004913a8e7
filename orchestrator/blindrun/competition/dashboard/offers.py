"""What a team may do now on each board, so that no page offers what would be refused."""

from msgspec import Struct

from blindrun.competition.access import Actor
from blindrun.competition.dashboard.overview import team_overview
from blindrun.competition.folder import Competition
from blindrun.competition.records.systems import Slot
from blindrun.competition.runs.selection import is_reopened_for
from blindrun.competition.submissions.entries import entries_by_slot
from blindrun.competition.submissions.finals import is_closed
from blindrun.competition.submissions.late import is_late, is_paid, late_quota, why_not_scored

_NONE_LEFT = "you have no dev runs left for now"


class Offers(Struct, frozen=True, kw_only=True):
    """The boards on which it may enter a system or choose its final, and start each kind of run.

    `barred` says why it may start no dev run, if so. `late` has the boards on which an entry would
    be late, each with how many more it scores. `unscored` has, by system, those that would now.
    """

    entries: list[str]
    dev_runs: list[str]
    hidden_runs: list[str]
    barred: str | None = None
    late: dict[str, int] = {}
    unscored: dict[str, list[str]] = {}


def offers_for(comp: Competition, actor: Actor, team: str | None = None) -> Offers:
    """An organizer starts a team's runs at any time, and with no quota."""
    overview, boards = team_overview(comp, actor, team), list(comp.config.boards)
    reopened = [board for board in boards if is_reopened_for(comp, overview.team, board)]
    in_time = [] if overview.barred else boards
    still_open = [board for board in in_time if not is_closed(comp, board)]
    entries = [board for board in boards if board in still_open or board in reopened]
    if actor.is_organizer:
        runs = [] if overview.team.disqualified else boards
        return Offers(entries=entries, dev_runs=runs, hidden_runs=runs)
    late = {
        board: late_quota(comp, overview.team.id, board).left
        for board in boards
        if is_late(comp, Slot(overview.team.id, board)) and not overview.team.disqualified
    }
    dev_runs = [board for board in boards if board in (in_time or reopened) and board not in late]
    dev_runs = dev_runs if overview.dev_runs.left else []
    may_run = dev_runs or (late and overview.dev_runs.left)
    return Offers(
        entries=entries,
        dev_runs=dev_runs,
        hidden_runs=[board for board in still_open if overview.hidden_attempts[board]],
        barred=None if may_run else (not late and overview.barred) or _NONE_LEFT,
        late=late,
        unscored=_unscored(comp, overview.team.id, list(late)),
    )


def _unscored(comp: Competition, team_id: int, boards: list[str]) -> dict[str, list[str]]:
    unscored: dict[str, list[str]] = {}
    for slot, entries in entries_by_slot(comp, team_id, late=True).items():
        for label, entry in {entry.label: entry for entry in entries}.items():
            if slot.board in boards and not (is_paid(comp, entry) or why_not_scored(comp, entry)):
                unscored.setdefault(label, []).append(slot.board)
    return unscored
