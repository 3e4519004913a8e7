"""What has changed under a ranking: its gold, or anything since its release."""

from itertools import pairwise

from blindrun.competition.config.datetimes import utc
from blindrun.competition.config.settings import Board
from blindrun.competition.folder import Competition
from blindrun.competition.rankings.results import Overall
from blindrun.competition.records.boards import closed_boards
from blindrun.competition.records.datasets import Dataset, find_versions
from blindrun.competition.records.runs import Run
from blindrun.competition.records.scores import find_scores
from blindrun.competition.records.systems import Entry

AFTER_RELEASE = "after the release"


def gold_behind(comp: Competition, dataset: Dataset, runs: list[Run]) -> Dataset:
    """The version of the dataset that these runs were scored against."""
    digest = runs[0].gold_digest if runs else dataset.digest
    return find_versions(comp.db, id=dataset.id, digest=digest)[-1]


def correction_notes(comp: Competition, board: Board, gold: Dataset, runs: list[Run]) -> list[str]:
    """That the gold was corrected, and all that has changed the scores since their release."""
    closed = closed_boards(comp.db).get(board.name)
    released = closed.released_at if closed and gold.hidden else None
    notes = []
    if gold.version > 1:
        when = f"{utc(gold.created):%Y-%m-%d}" + f", {AFTER_RELEASE}" * bool(
            released and gold.created > released
        )
        notes.append(
            f"The gold of {gold.name} was corrected on {when}: this is version {gold.version}."
        )
    if released and not (notes and gold.created > released):
        histories = [find_scores(comp.db, run_id=run.id) for run in runs]
        changed = [
            new.created
            for history in histories
            for old, new in pairwise(history)
            if new.value != old.value and new.created >= utc(released)
        ]
        if changed:
            notes.append(f"Scores were corrected on {max(changed):%Y-%m-%d}, {AFTER_RELEASE}.")
    if closed and closed.dataset_id == gold.id and board.dataset not in (None, gold.name):
        notes.append(
            f"The release fixed {gold.name} as the blind set, so {board.dataset} does not rank."
        )
    return notes


def change_notes(
    comp: Competition, board: Board, entries: list[Entry], placed: dict[int, Overall]
) -> list[str]:
    """Whatever the cause, if a released result has changed, or a team has gained a rank.

    A disqualification is listed with the ranking already, as was a result that was still to come.
    """
    closed = closed_boards(comp.db).get(board.name)
    if not (closed and closed.released_at) or closed.merits is None:
        return []
    merits = dict(closed.merits)
    gained = any(one.id in placed and one.id not in merits and not one.baseline for one in entries)
    disqualified = {entry.id for entry in entries if entry.disqualified}
    changed = gained or any(
        entry_id not in placed or placed[entry_id].merit != merit
        for entry_id, merit in merits.items()
        if merit is not None and entry_id not in disqualified
    )
    day = f"{utc(closed.released_at):%Y-%m-%d}"
    return [f"This ranking changed {AFTER_RELEASE} of {day}."] if changed else []
