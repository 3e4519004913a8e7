"""What a team may do now on each board, so that no page offers what would be refused."""

from msgspec import Struct

from blindrun.competition.access import Actor
from blindrun.competition.dashboard.overview import team_overview
from blindrun.competition.folder import Competition
from blindrun.competition.runs.requests import is_reopened_for
from blindrun.competition.submissions.finals import is_closed


class Offers(Struct, frozen=True, kw_only=True):
    """The boards on which it may enter a system or choose its final, and start each kind of run.

    `barred` says why it may start no dev run, if so.
    """

    entries: list[str]
    dev_runs: list[str]
    hidden_runs: list[str]
    barred: str | None = None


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
    dev_runs = (in_time or reopened) if overview.dev_runs.left else []
    return Offers(
        entries=entries,
        dev_runs=dev_runs,
        hidden_runs=[board for board in still_open if overview.hidden_attempts[board]],
        barred=None if dev_runs else overview.barred or "you have no dev runs left for now",
    )
