"""Whether a board's scores are better when higher."""

from collections.abc import Iterable

from msgspec import Struct

from blindrun.competition.records.runs import Run
from blindrun.storage.database import Database


# The parts of stored scores that lead to the direction. Decoding skips the rest, which is large.
class _Measurement(Struct):
    higher_is_better: bool = True


class _Counts(Struct):
    measurement: _Measurement | None = None


class _Scores(Struct):
    counts: _Counts


class _Stored(Struct):
    scores: dict[str, _Scores]


def higher_is_better(db: Database, runs: Iterable[Run]) -> bool:
    """As the newest of these scores says. The task's settings may be ahead of what is shown."""
    newest = max(runs, key=lambda run: run.score_id or 0, default=None)
    if newest is None:
        return True
    [stored] = db.records(_Stored, "SELECT scores FROM judgements WHERE id = ?", newest.score_id)
    measurement = stored.scores[str(newest.metric)].counts.measurement
    return measurement is None or measurement.higher_is_better
