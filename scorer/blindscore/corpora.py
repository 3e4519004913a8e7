"""The scores of a folder of outputs, one for each corpus."""

from math import fsum
from typing import Any

from msgspec import Struct

from blindscore.counts import Scores


class FolderScores(Struct, frozen=True, kw_only=True):
    """`unscored` says, for each corpus whose output is missing or was refused, why."""

    task: str
    metric: str
    corpora: dict[str, Scores]
    unscored: dict[str, str] = {}

    @property
    def mean(self) -> float | None:
        """The unweighted mean of the corpora's main figures. None unless all have one."""
        if self.unscored or not self.corpora:
            return None
        return fsum(scores.value for scores in self.corpora.values()) / len(self.corpora)

    def to_dict(self) -> dict[str, Any]:
        """What `blindscore score --format json` prints for folders."""
        return {
            "task": self.task,
            "metric": self.metric,
            "mean": self.mean,
            "by_dataset": {name: scores.value for name, scores in self.corpora.items()},
            "corpora": {name: scores.to_dict() for name, scores in self.corpora.items()},
            "unscored": self.unscored,
        }
