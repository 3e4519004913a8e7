"""A scoring program as a Task. Reading an output is running the program on it."""

from collections.abc import Callable
from math import isclose
from os import PathLike
from pathlib import Path
from statistics import fmean
from typing import NamedTuple

import msgspec
from msgspec.structs import replace

from blindrun.programs import datasets
from blindrun.programs.datasets import INPUT, REFERENCE
from blindrun.programs.declaration import ProgramDeclaration
from blindrun.programs.disclosure import PROGRAM_MESSAGE
from blindrun.programs.result import UNITS_FILE, ProgramResult, shown_figures
from blindrun.storage.folders import copy_tree
from blindscore.checked_counts import TaskError
from blindscore.counts import Counts
from blindscore.limits import ReadLimits
from blindscore.metrics import mean_counts, stated_counts
from blindscore.problems import InputError, Place, Reading, did_you_mean
from blindscore.task import Blinding, DatasetSummary, IdKey, Source, Task
from blindscore.units import counted

RunProgram = Callable[[Path, Path], ProgramResult]
"""From a folder of references and a system's output folder."""

_NO_LIMITS = ReadLimits(archive_size=2**62, archive_files=2**62)


class Prepared(NamedTuple):
    folder: Path
    language: str


class _Contents(NamedTuple):
    inputs: dict[str, str]
    references: dict[str, str]


class ProgramTask(Task[Prepared, Prepared, ProgramResult]):
    """Without `run`, it does all but read outputs. `revision` names the program that runs.

    With `new_key`, the program has so far been ranked by another key, and may not know this one.
    """

    output_names = ()
    about_input = "The files that the organizers prepared, laid out as in a dev set's `input_data`."
    about_output = "The files that the organizers' scoring program expects."

    def __init__(
        self,
        name: str,
        declared: ProgramDeclaration,
        run: RunProgram | None = None,
        revision: str = "",
        *,
        new_key: bool = False,
    ) -> None:
        self.name, self.metrics, self.revision = name, (declared.score,), revision
        self._declared, self._run, self._new_key = declared, run, new_key
        better = "Higher" if declared.higher_is_better else "Lower"
        about = f"A figure of the organizers' scoring program. {better} is better."
        self.about_metrics = {declared.score: about}

    def import_dataset(
        self, source: Path, target: Path, language: str | None, reading: Reading
    ) -> DatasetSummary:
        datasets.copy_dataset(source, target, reading.limits)
        datasets.warn_of_references(target, source, reading)
        inputs, references = (len(datasets.files_in(target / part)) for part in (INPUT, REFERENCE))
        contents = f"{counted(inputs, 'input file')}, {counted(references, 'reference file')}"
        return DatasetSummary(language=language or "und", contents=contents)

    def load_gold(self, source: Source, language: str | None, reading: Reading) -> Prepared:
        return Prepared(datasets.find_dataset(_path(source)), language or "und")

    def language_of(self, gold: Prepared) -> str:
        return gold.language

    def write_input(self, dataset: Path, target: Path, blinding: Blinding) -> IdKey:
        copy_tree(dataset / INPUT, target, _NO_LIMITS)
        return {}

    def outline(self, gold: Prepared, key: IdKey) -> Prepared:
        return gold

    def read_output(
        self, source: Source, language: str | None, outline: Prepared | None, reading: Reading
    ) -> ProgramResult:
        assert self._run, "only a task that was given its program reads outputs"
        if outline is None:
            raise InputError(
                f"only its scoring program can check an output for {self.name}; "
                "give the dataset with --data"
            )
        result, key = self._run(outline.folder / REFERENCE, _path(source)), self._declared.score
        score, failure = result.figures.get(key), result.failure
        if failure is None and key not in result.figures:
            if self._new_key:
                raise TaskError(
                    f"the frozen scoring program of {self.name} gives no {key!r}, which is now "
                    "the task's `score`; correct that, or adopt an edited program with `rescore`"
                )
            others = f", only {', '.join(list(result.figures)[:10])}" if result.figures else ""
            failure = f"it gave no score {key!r}{did_you_mean(key, result.figures) or others}"
        elif failure is None and score is None:
            failure = f"its score {key!r} is not one finite number"
        if failure is not None or score is None:
            said = "\n  ".join(f"| {line}" for line in result.log.splitlines())
            reading.error(PROGRAM_MESSAGE, Place(f"the scoring program failed: {failure}"), said)
        elif result.units is not None and not _is_mean(score, result.units):
            message = f"the scoring program's {key!r} is not the mean of its {UNITS_FILE}"
            reading.warn("units", Place(f"{message}, so this score has no interval"))
            result = replace(result, units=None)
        reading.check()
        return result

    def write_answers(self, predictions: ProgramResult, target: Path) -> None:
        """An output's ids need no mapping back, so only what the program made of it is kept."""
        target.write_bytes(msgspec.json.encode(predictions.figures))

    def count(
        self, gold: Prepared, predictions: ProgramResult, metric: str, cutoff: float | None
    ) -> Counts:
        score, higher = predictions.figures[metric], self._declared.higher_is_better
        assert score is not None, "`read_output` has checked it"
        figures = shown_figures(predictions, self._declared)
        if not predictions.units:
            return stated_counts(metric, score, higher_is_better=higher, figures=figures)
        units = {unit: value for unit, value in predictions.units.items() if value is not None}
        counts = mean_counts(metric, units, higher_is_better=higher, figures=figures)
        assert counts.measurement
        # A program may round its score, and that is the figure which its author will quote.
        measurement = replace(counts.measurement, value=score)
        if not 0 <= score <= 1:
            measurement = replace(measurement, lowest=None, highest=None)
        return replace(counts, measurement=measurement)

    def higher_is_better(self, metric: str) -> bool:
        return self._declared.higher_is_better

    def fingerprint(self, gold: Prepared) -> _Contents:
        parts = (gold.folder / part for part in (INPUT, REFERENCE))
        return _Contents(*(datasets.contents(part, _NO_LIMITS) for part in parts))

    def overlap(self, hidden: _Contents, dev: _Contents) -> str | None:  # type: ignore[override]
        shown = dev.inputs | dev.references
        shared = [name for content, name in hidden.references.items() if content in shown]
        return f"share the content of {REFERENCE}/{shared[0]}" if shared else None


def _is_mean(score: float, units: dict[str, float | None]) -> bool:
    """But for single precision, or for rounding to four decimals or to two of a percentage."""
    scores = [value for value in units.values() if value is not None]
    if not scores or len(scores) < len(units):
        return False
    rounded_to = (2, 4) if max(scores) == 100 else (4,)
    slack = max((0.5001 / 10**n for n in rounded_to if round(score, n) == score), default=1e-12)
    return isclose(fmean(scores), score, rel_tol=1e-4, abs_tol=slack)


def _path(source: Source) -> Path:
    if not isinstance(source, str | PathLike):
        raise InputError("a scoring program takes files, not records")
    return Path(source)
