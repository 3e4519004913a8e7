"""Scoring and validating from Python, on paths or on lists of dicts."""

import warnings
from typing import Any

from msgspec import Struct

from blindscore.counts import Scores
from blindscore.problems import InputError, Place, Problem, Reading
from blindscore.reading.limits import ReadLimits
from blindscore.registry import get_task
from blindscore.task import AnyTask, Source

DEFAULT_TASK = "conll16"
DEFAULT_CUTOFF = 0.7


class InputWarning(UserWarning):
    """Something in a file that was read all the same."""


class LoadedGold(Struct, frozen=True):
    """Gold that has been read once, to be given to `score` or `validate` many times."""

    task: str
    language: str
    _gold: Any
    _outline: Any

    def __repr__(self) -> str:
        return f"LoadedGold(task={self.task!r}, language={self.language!r})"


def load_gold(
    gold: Source,
    *,
    task: str = DEFAULT_TASK,
    language: str | None = None,
    limits: ReadLimits | None = None,
) -> LoadedGold:
    """Read a gold file, a dataset folder or gold records. Raises InputError if it cannot."""
    reading = Reading(limits=limits)
    loaded = ensure_loaded(gold, task, language, reading)
    pass_on_warnings(reading)
    return loaded


def score(
    gold: Source | LoadedGold,
    output: Source,
    *,
    task: str | None = None,
    language: str | None = None,
    metric: str | None = None,
    lenient: bool = False,
    partial: bool = False,
    cutoff: float | None = None,
    limits: ReadLimits | None = None,
) -> Scores:
    """Score an output. Raises InputError for errors, and issues InputWarning for warnings.

    The task is that of a LoadedGold, or else conll16. A cutoff implies `partial`.
    """
    reading = Reading(lenient=lenient, limits=limits)
    scorer, truth, predictions = read_pair(gold, output, task, language, reading)
    scores = scorer.score(
        truth, predictions, metric, cutoff=cutoff_for(partial, cutoff), lenient=lenient
    )
    pass_on_warnings(reading)
    return scores


def validate(
    output: Source,
    *,
    gold: Source | LoadedGold | None = None,
    task: str | None = None,
    language: str | None = None,
    strict: bool = False,
    lenient: bool = False,
    limits: ReadLimits | None = None,
) -> list[Problem]:
    """The output's problems, errors first. It can be scored if none of them is an error.

    With `gold`, its documents and IDs are checked too. Unusable gold raises InputError.
    """
    outline = None
    if gold is not None:
        loaded = ensure_loaded(gold, task, language, Reading(limits=limits))
        task, language, outline = loaded.task, loaded.language, loaded._outline
    scorer = get_task(task or DEFAULT_TASK)
    reading = Reading(lenient=lenient, strict=strict, limits=limits)
    try:
        scorer.read_output(output, language, outline, reading)
    except InputError as error:
        if not error.problems:
            reading.error("unreadable", Place(str(error)))
    return reading.problems


def read_pair(
    gold: Source | LoadedGold,
    output: Source,
    task: str | None,
    language: str | None,
    reading: Reading,
) -> tuple[AnyTask, Any, Any]:
    """The task, its gold and its predictions."""
    loaded = ensure_loaded(gold, task, language, reading)
    scorer = get_task(loaded.task)
    return (
        scorer,
        loaded._gold,
        scorer.read_output(output, loaded.language, loaded._outline, reading),
    )


def cutoff_for(partial: bool, cutoff: float | None) -> float | None:
    return DEFAULT_CUTOFF if partial and cutoff is None else cutoff


def ensure_loaded(
    gold: Source | LoadedGold, task: str | None, language: str | None, reading: Reading
) -> LoadedGold:
    if isinstance(gold, LoadedGold):
        if task not in (None, gold.task) or language not in (None, gold.language):
            raise InputError(f"the gold was loaded for {gold.task} in the language {gold.language}")
        return gold
    scorer = get_task(task or DEFAULT_TASK)
    truth = scorer.load_gold(gold, language, reading)
    return LoadedGold(scorer.name, scorer.language_of(truth), truth, scorer.outline(truth, {}))


def pass_on_warnings(reading: Reading) -> None:
    for problem in reading.problems:
        warnings.warn(str(problem), InputWarning, stacklevel=3)
