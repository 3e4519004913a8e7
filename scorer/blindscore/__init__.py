"""Scores for shared tasks. The names in `__all__` are the public API."""

from blindscore.api import (
    InputWarning,
    LoadedGold,
    compare,
    load_gold,
    score,
    score_folders,
    validate,
)
from blindscore.comparison import Comparison
from blindscore.corpora import FolderScores
from blindscore.counts import Counts, Measurement, Scores, Tally
from blindscore.declarations import LabelsDeclaration
from blindscore.limits import ReadLimits
from blindscore.metrics import Metric, macro_f1_counts, mean_counts, stated_counts
from blindscore.problems import InputError, Place, Problem, Reading
from blindscore.registry import labels_task
from blindscore.task import (
    Blinding,
    BoardPlan,
    CorpusFiles,
    DatasetSummary,
    Example,
    Preset,
    SampleDataset,
    Task,
)
from blindscore.tasks.conll16.senses import SENSES
from blindscore.version import __version__

__all__ = [
    "SENSES",
    "Blinding",
    "BoardPlan",
    "Comparison",
    "CorpusFiles",
    "Counts",
    "DatasetSummary",
    "Example",
    "FolderScores",
    "InputError",
    "InputWarning",
    "LabelsDeclaration",
    "LoadedGold",
    "Measurement",
    "Metric",
    "Place",
    "Preset",
    "Problem",
    "ReadLimits",
    "Reading",
    "SampleDataset",
    "Scores",
    "Tally",
    "Task",
    "__version__",
    "compare",
    "labels_task",
    "load_gold",
    "macro_f1_counts",
    "mean_counts",
    "score",
    "score_folders",
    "stated_counts",
    "validate",
]
