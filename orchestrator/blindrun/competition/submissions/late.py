"""The rules for late entries: when a board takes them, and what a team has left."""

from collections import Counter, defaultdict

from blindrun.competition.config.settings import Board
from blindrun.competition.data.datasets import all_datasets
from blindrun.competition.folder import Competition
from blindrun.competition.records.boards import closed_boards
from blindrun.competition.records.datasets import Dataset
from blindrun.competition.records.runs import Payer, Run, find_runs
from blindrun.competition.records.systems import Entry, Slot
from blindrun.competition.submissions.finals import is_closed, is_reopened, scores_released
from blindrun.competition.submissions.rules import Quota, quota_of


def takes_late_entries(comp: Competition, board: str) -> bool:
    return comp.config.rules.afterwards and scores_released(comp, board)


def is_late(comp: Competition, slot: Slot) -> bool:
    """Whether a new entry there would be. One in a reopened place is a final."""
    return takes_late_entries(comp, slot.board) and not is_reopened(comp, slot)


def was_released_on(comp: Competition, board: str, dataset: Dataset) -> bool:
    closed = closed_boards(comp.db).get(board)
    return closed is not None and closed.pins(dataset.id)


def late_quota(comp: Competition, team_id: int, board: str) -> Quota:
    """A granted hidden attempt that is unused pays for one more entry."""
    paid = Counter(_paid_entries(comp, team_id, board).values())
    return Quota(
        max(0, comp.config.rules.late_entries - paid["quota"]),
        max(0, quota_of(comp, team_id, board).granted - paid["grant"]),
        None,
    )


def is_paid(comp: Competition, entry: Entry) -> bool:
    """One payment covers all of an entry's hidden runs: on each set of a mean, and repeated."""
    return entry.id in _paid_entries(comp, entry.team_id, entry.board)


def late_payer(comp: Competition, entry: Entry) -> Payer | None:
    """What pays for its next hidden run, in the transaction that queues it. A baseline is free."""
    if entry.baseline or is_paid(comp, entry):
        return None
    return "quota" if late_quota(comp, entry.team_id, entry.board).regular else "grant"


def reaches_data(run: Run) -> bool:
    """Not if it was cancelled in the queue, or its training failed: then it gave nothing away."""
    return run.unfinished or run.attempt_id is not None


def why_not_scored(comp: Competition, entry: Entry) -> str | None:
    """Why this late entry may not run on its board's blind data now, whoever asks."""
    if entry.baseline or is_paid(comp, entry):
        return None
    for other in _boards_sharing_data(comp, entry.board):
        if not is_closed(comp, other.name) or is_reopened(comp, Slot(entry.team_id, other.name)):
            return (
                f"a late score could inform the choice of a final on {other.name}, which has the "
                "same hidden data and is still open; it can run once that board is released"
            )
    if not late_quota(comp, entry.team_id, entry.board).left:
        return (
            f"the team has no late entry left on {entry.board}, where each may have "
            f"{comp.config.rules.late_entries} scored; the organizer can grant hidden attempts"
        )
    return None


def _boards_sharing_data(comp: Competition, board: str) -> list[Board]:
    released = [one for one in all_datasets(comp) if was_released_on(comp, board, one)]
    return [one for one in comp.config.boards.values() if any(d.fits(one) for d in released)]


def _paid_entries(comp: Competition, team_id: int, board: str) -> dict[int, Payer]:
    """A failure counts, even ours: a system that could bring one about would get free tries."""
    runs = defaultdict(list)
    for run in find_runs(comp.db, team_id=team_id, board=board, late=True):
        if run.hidden:
            runs[run.entry_id].append(run)
    return {
        entry_id: run.charged_to
        for entry_id, own in runs.items()
        if any(map(reaches_data, own))
        for run in own
        if run.charged_to
    }
