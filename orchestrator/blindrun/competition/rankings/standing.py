"""The records of a ranking."""

from datetime import datetime

from msgspec import Struct

from blindrun.competition.records.systems import Declaration
from blindscore.comparison import Comparison
from blindscore.counts import Scores


class RankingRow(Struct, frozen=True, kw_only=True):
    """A row. A baseline has no rank.

    `like_leader` and `like_above` say that the paired test cannot tell it from the leader, or from
    the ranked row above; where those are tied, from one of them. `other_datasets` and
    `other_metrics` do not rank. `run` and `facts` are for the organizer, and `marks` are caveats.

    For a mean, `by_dataset` has its parts, and `by_group` their means by language and the like.
    `parameters` is set on a board with a limit, and is the team's word unless it was counted.
    """

    rank: int | None
    team: str
    system: str
    version: int
    label: str
    score: float
    low: float | None = None
    high: float | None = None
    like_leader: bool | None = None
    like_above: bool | None = None
    baseline: bool
    by_dataset: dict[str, float] = {}
    by_group: dict[str, dict[str, float]] = {}
    other_datasets: dict[str, float] = {}
    other_metrics: dict[str, float] = {}
    marks: tuple[str, ...] = ()
    declaration: Declaration
    affiliation: str = ""
    description: str = ""
    paper: str = ""
    trained: bool = False
    packages: tuple[str, ...] = ()
    models: tuple[str, ...] = ()
    parameters: int | None = None
    parameters_counted: bool = False
    run: int | None = None
    facts: dict[str, str | int | float] = {}


class Unranked(Struct, frozen=True, kw_only=True):
    """`status` is a Result's, "not run" or "disqualified". `lacking` is by a mean's dataset."""

    team: str
    system: str
    version: int
    status: str
    reason: str | None = None
    lacking: dict[str, str] = {}


class LateRow(Struct, frozen=True, kw_only=True):
    """An entry made after the release. It has no `score` while it is "stale" or "outdated"."""

    team: str
    system: str
    version: int
    label: str
    submitted: datetime
    score: float | None
    status: str
    baseline: bool
    by_dataset: dict[str, float] = {}
    marks: tuple[str, ...] = ()
    declaration: Declaration
    trained: bool = False
    affiliation: str = ""
    description: str = ""
    paper: str = ""


class MeanPart(Struct, frozen=True, kw_only=True):
    """A dataset of a mean. `groups` has its language, and whatever else its task groups by."""

    name: str
    corpus: str | None
    groups: dict[str, str]
    gold_version: int


class Standing(Struct, frozen=True, kw_only=True):
    """`ranks` is False on a dev or test set. `comparison` names systems by their labels.

    A mean lists its `datasets`, and its `dataset` is a phrase, such as "39 blind sets".

    Rows are best first. With statistics, `figure` names their score for people, and `lowest` and
    `highest` are its bounds, where it has them. A scorer that gives no score for each unit leaves
    a board without `comparison`, and its rows without intervals. `other_fractions` names those of
    the rows' `other_metrics` that run from 0 to 1.
    """

    board: str
    task: str
    language: str
    track: str | None
    variant: str | None
    metric: str
    higher_is_better: bool = True
    figure: str = ""
    lowest: float | None = None
    highest: float | None = None
    other_fractions: tuple[str, ...] = ()
    dataset: str | None = None
    datasets: list[MeanPart] = []
    gold_version: int | None = None
    ranks: bool = True
    signature: str | None = None
    rows: list[RankingRow] = []
    unranked: list[Unranked] = []
    late: list[LateRow] = []
    notes: list[str] = []
    comparison: Comparison | None = None

    @property
    def is_fraction(self) -> bool:
        return (self.lowest, self.highest) == (0, 1)


class Detailed(Struct, frozen=True):
    """A standing with each row's counts, which describe the gold and so are not for teams.

    A mean has them in `parts`, by dataset, and none in `scores`: counts must not be pooled.
    """

    standing: Standing
    scores: list[Scores] = []
    parts: list[dict[str, Scores]] = []
