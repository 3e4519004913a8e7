"""The paired tests behind a ranking. They take seconds on a large board, so they are remembered."""

import threading
from functools import lru_cache
from math import ceil, comb

from blindrun.competition.folder import Competition
from blindrun.competition.records.scores import stored_scores
from blindscore.comparison import ALPHA, SHUFFLES, Comparison
from blindscore.registry import get_task

Rows = tuple[tuple[str, int | None], ...]
"""Each row's label, and the id of its score."""

_one_at_a_time = threading.Lock()


def compare_rows(comp: Competition, task: str, metric: str, rows: Rows) -> Comparison:
    """A score never changes, and the caller has chosen the rows that its actor may see."""
    with _one_at_a_time:
        return _compare(comp, task, metric, rows)


@lru_cache(maxsize=64)
def _compare(comp: Competition, task: str, metric: str, rows: Rows) -> Comparison:
    from blindscore.significance import compare_counts

    counts = {label: stored_scores(comp.db, score_id)[metric].counts for label, score_id in rows}
    return compare_counts(counts, unit=get_task(task).unit, shuffles=_shuffles_for(len(rows)))


def _shuffles_for(systems: int) -> int:
    """Past 32 systems, Holm's correction would lift the default's smallest p above the level."""
    step = SHUFFLES + 1
    return max(1, ceil(comb(systems, 2) / ALPHA / step)) * step - 1
