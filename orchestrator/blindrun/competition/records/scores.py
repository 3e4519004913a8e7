"""The table of scores, `judgements`: an output, read and scored against one version of the gold."""

import time
from datetime import datetime

from msgspec import Struct
from msgspec.structs import asdict

from blindrun.storage.database import Database
from blindscore.counts import Scores
from blindscore.limits import ReadLimits
from blindscore.problems import Problem


class Terms(Struct, frozen=True, kw_only=True):
    """What a score depends on, besides the output. The input names its version of the gold."""

    input_id: int
    metric: str
    lenient: bool
    read_limits: ReadLimits


class ScoreRecord(Terms, frozen=True, kw_only=True):
    """`value` is None for an invalid output. The counts are large, and are read apart."""

    id: int
    run_id: int
    gold_digest: str
    scorer_version: str
    value: float | None
    answers_digest: str | None
    created: datetime
    problems: list[Problem]

    @property
    def terms(self) -> Terms:
        return Terms(**{name: getattr(self, name) for name in Terms.__struct_fields__})


class _Counted(Struct, frozen=True):
    scores: dict[str, Scores]


def find_scores(db: Database, **equal: object) -> list[ScoreRecord]:
    source = f"(SELECT {', '.join(ScoreRecord.__struct_fields__)} FROM judgements)"
    return db.select(ScoreRecord, source, "id", **equal)


def stored_scores(db: Database, score_id: int | None) -> dict[str, Scores]:
    """By metric."""
    found = db.records(_Counted, "SELECT scores FROM judgements WHERE id = ?", score_id)
    return found[0].scores if found else {}


def insert_score(db: Database, terms: Terms, **columns: object) -> None:
    db.insert("judgements", **asdict(terms), created=time.time(), **columns)
