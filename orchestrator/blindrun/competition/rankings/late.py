"""A board's late entries, which stand apart from its ranking."""

from blindrun.competition.access import Actor
from blindrun.competition.config.settings import Board
from blindrun.competition.folder import Competition
from blindrun.competition.rankings.notes import marks_on
from blindrun.competition.rankings.results import results_over
from blindrun.competition.rankings.standing import LateRow
from blindrun.competition.records.datasets import Dataset
from blindrun.competition.records.systems import find_entries

_SCORED = ("ok", "stale", "outdated")


def late_rows(
    comp: Competition, actor: Actor, board: Board, datasets: list[Dataset], *, mean: bool
) -> list[LateRow]:
    """Those that have been scored, oldest first. They are scored on the ranking's own basis."""
    entries = find_entries(comp.db, board=board.name, late=True)
    results = results_over(comp, actor, board, datasets, late=True) if entries else {}
    return [
        LateRow(
            team=entry.team,
            system=entry.system,
            version=entry.version,
            label=entry.label,
            submitted=entry.created,
            score=result.score,
            status=result.status,
            baseline=entry.baseline,
            by_dataset={one.name: score for one, score in result.scores.items() if mean},
            marks=marks_on(comp, board, [entry], {entry.id: result})[entry.id],
            declaration=entry.declaration,
            affiliation=entry.affiliation,
            description=entry.description,
            paper=entry.paper,
            trained=any(run.training_id for run in result.runs.values()),
        )
        for entry in entries
        if (result := results.get(entry.id)) and result.status in _SCORED
        if not entry.disqualified
    ]
