"""The interface that a task implements. Nothing outside a task knows what its data means."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Mapping
from functools import wraps
from os import PathLike
from pathlib import Path
from types import MappingProxyType
from typing import Any, Generic, Literal, TypeVar

from msgspec import Struct
from msgspec.structs import replace

from blindscore.checked_counts import TaskError, checked_counts, checked_figures
from blindscore.counts import Counts, Scores
from blindscore.metrics import Metric
from blindscore.problems import InputError, Reading, did_you_mean
from blindscore.version import __version__

Gold = TypeVar("Gold")
Outline = TypeVar("Outline")
Predictions = TypeVar("Predictions")

Source = str | PathLike[str] | Iterable[Mapping[str, Any]]
"""A file, a dataset folder, or records that are already in memory."""

IdKey = Mapping[str, str]
"""From the ids that a system was shown to the gold's. It may be empty when they are the same."""


class Blinding(Struct, frozen=True, kw_only=True):
    """How to write an input. A hidden one is reordered and renumbered, by `secret` if need be."""

    hidden: bool = False
    secret: bytes = b""
    options: Mapping[str, bool] = {}


class DatasetSummary(Struct, frozen=True, kw_only=True):
    """What an import found. `contents` is for people, such as "17 documents, 767 relations".

    `corpus` is what the splits of one corpus share; a run gets it as $corpus. `groups`, such as
    {"framework": "rst"}, are what a board over many datasets shows means by. `lacks` are the
    `input_options` that it cannot serve, so that a board which sets one does not use it.
    """

    language: str
    contents: str
    variant: str | None = None
    corpus: str | None = None
    groups: Mapping[str, str] = {}
    lacks: tuple[str, ...] = ()


class BoardPlan(Struct, frozen=True, kw_only=True):
    """An empty `language` stands for any. `inputs` sets the task's `input_options`."""

    name: str
    task: str
    language: str
    track: str | None = None
    variant: str | None = None
    inputs: Mapping[str, bool] = {}
    aggregate: Literal["mean"] | None = None
    title: str = ""


class SampleDataset(Struct, frozen=True, kw_only=True):
    """A dataset to import. `public` says that its labels have been published."""

    name: str
    path: Path
    tasks: tuple[str, ...]
    language: str
    role: Literal["train", "dev", "test", "blind"]
    variant: str | None = None
    public: bool = False


class Preset(Struct, frozen=True, kw_only=True):
    """The boards that `init` declares, and a writer of made-up data for `demo`.

    Its `name` is by default its task's. `find_datasets` lists the datasets of a whole release.
    `pages` is a folder of Markdown files, which `init` copies as drafts of the site's pages.
    """

    boards: tuple[BoardPlan, ...]
    write_samples: Callable[[Path], list[SampleDataset]] | None = None
    name: str | None = None
    find_datasets: Callable[[Path], list[SampleDataset]] | None = None
    pages: Path | None = None


class CorpusFiles(Struct, frozen=True):
    """One corpus of a folder. With no `output`, `fault` says why there is none."""

    gold: Path
    output: Path | None
    fault: str = ""


class Example(Struct, frozen=True, kw_only=True):
    """A system to start from. `in_demo` is off for one that needs set-up first."""

    name: str
    folder: Path
    command: str
    about: str
    baseline: bool = False
    in_demo: bool = True


class Task(ABC, Generic[Gold, Outline, Predictions]):
    """Loads gold, writes a system's input, reads an output, and counts per unit.

    A method that takes a Reading records every problem there and ends with `reading.check()`,
    so it either returns something sound or raises InputError.
    """

    name: str
    metrics: tuple[str, ...] = ("accuracy",)
    """The first is the default. Reports show the others beside it, as not ranking."""
    open_metrics: Mapping[str, Metric] = MappingProxyType({})
    """Those of `metrics` that are the task's own: `count` returns their `counts`."""
    output_names: tuple[str, ...] = ("output.json",)
    """Files that a system may write. The first that exists is its output."""
    unit: str = "item"
    """What resampling draws."""
    input_options: tuple[str, ...] = ()
    """Switches that an organizer may set in competition.toml, passed in `Blinding.options`."""
    has_partial_match: bool = False
    reads_logs: bool = False
    """Whether `read_output` heeds a Reading's `subset` and `filter`."""
    family: str | None = None
    """Tasks of one family take each other's gold and fingerprints in `overlap`."""
    about_input: str = ""
    """For the site, in a few sentences of Markdown: what a system finds in `$inputDataset`."""
    about_output: str = ""
    about_metrics: Mapping[str, str] = MappingProxyType({})
    """The same for what it writes, and for each of `metrics`."""
    revision: str = ""
    """Names whatever decides the scores, besides this package's version. It signs them if set."""
    input_revision: str = ""
    """The same for what `write_input` writes."""

    def __init_subclass__(cls, **options: Any) -> None:
        """Counts are checked even if a task has a `score` of its own."""
        super().__init_subclass__(**options)
        if cls.score is not Task.score:
            cls.score = _checking(cls.score)  # type: ignore[method-assign]

    @abstractmethod
    def import_dataset(
        self, source: Path, target: Path, language: str | None, reading: Reading
    ) -> DatasetSummary:
        """Check a released file or folder and write its clean form into the folder `target`.

        Tasks that share a dataset import it in turn into the same folder.
        """

    @abstractmethod
    def load_gold(self, source: Source, language: str | None, reading: Reading) -> Gold:
        """Read gold from a file, a released or imported folder, or records."""

    @abstractmethod
    def language_of(self, gold: Gold) -> str: ...

    @abstractmethod
    def write_input(self, dataset: Path, target: Path, blinding: Blinding) -> IdKey:
        """Write what a system may see of an imported dataset into the empty folder `target`.

        Build it from a list of what is allowed. Equal arguments must give equal bytes.
        """

    @abstractmethod
    def outline(self, gold: Gold, key: IdKey) -> Outline:
        """All that reading an output may know of the gold: its ids and sizes, and no label."""

    @abstractmethod
    def read_output(
        self, source: Source, language: str | None, outline: Outline | None, reading: Reading
    ) -> Predictions:
        """Read an output and map its ids back to the gold's. With no outline, check form only."""

    @abstractmethod
    def write_answers(self, predictions: Predictions, target: Path) -> None:
        """Write predictions as an output file that `read_output` reads back without a key."""

    @abstractmethod
    def count(
        self, gold: Gold, predictions: Predictions, metric: str, cutoff: float | None
    ) -> Counts:
        """Count under one of `metrics`. A cutoff asks for partial match."""

    def higher_is_better(self, metric: str) -> bool:
        """For a board that has no score yet. A score says so itself."""
        return metric not in self.open_metrics or self.open_metrics[metric].higher_is_better

    def figures(self, counts: Counts) -> dict[str, float]:
        """Scores that do not rank. One that is derived here also serves counts stored earlier."""
        return counts.figures

    def output_names_for(self, corpus: str | None) -> tuple[str, ...]:
        """`output_names`, for a run on a dataset of this corpus."""
        return self.output_names

    def output_schema(self) -> dict[str, Any]:
        """The JSON Schema of one record of an output, if the task makes one."""
        raise InputError(
            f"the task {self.name} makes no schema; its page of the docs has the format"
        )

    def fingerprint(self, gold: Gold) -> Any:
        """What `overlap` needs of the gold and takes in its place, to keep for many pairs."""
        return gold

    def overlap(self, hidden: Gold, dev: Gold) -> str | None:
        """How an open set gives a hidden one away, if it does, as in "share 3 documents"."""
        return None

    def pair_corpora(
        self, gold: Path, output: Path, reading: Reading
    ) -> Mapping[str, CorpusFiles] | None:
        """Given two folders, the files of every corpus of the gold. None if the task has none."""
        return None

    def differences(self, gold: Gold, predictions: Predictions, scores: Scores) -> list[str]:
        """Lines that say by how much and why the task's other metrics disagree with `scores`."""
        return []

    def error_page(self, gold: Gold, predictions: Predictions, dataset: Path | None) -> str:
        """An error analysis, as one self-contained HTML page."""
        raise InputError(f"the task {self.name} has no error analysis")

    def measure_name(self, scope: str, component: str, partial: bool) -> str | None:
        """A figure's key in TIRA's evaluation.prototext, or None to leave it out."""
        scope = "All" if scope == "all" else scope
        component = "Accuracy" if component == "accuracy" else component
        return f"{scope}{' (partial match)' * partial} {component}"

    def preset(self) -> Preset | None:
        """What `init --preset NAME` sets up, NAME being the preset's name or else this task's."""
        return None

    def examples(self) -> tuple[Example, ...]:
        return ()

    def metric_named(self, metric: str | None) -> str:
        """The given metric, checked, or the default one."""
        if metric is not None and metric not in self.metrics:
            raise InputError(
                f"the task {self.name} has no metric {metric!r}, only {', '.join(self.metrics)}"
                + did_you_mean(metric, self.metrics)
            )
        return metric or self.metrics[0]

    def score(
        self,
        gold: Gold,
        predictions: Predictions,
        metric: str | None = None,
        *,
        cutoff: float | None = None,
        lenient: bool = False,
    ) -> Scores:
        """Count, and sign the result. `lenient` says how the predictions were read."""
        metric = self.metric_named(metric)
        if cutoff is not None and not self.has_partial_match:
            raise InputError(f"the task {self.name} has no partial match")
        if cutoff is not None and not 0 < cutoff <= 1:
            raise InputError(f"the cutoff must be above 0 and at most 1, not {cutoff}")
        language = self.language_of(gold)
        signature = (
            f"task:{self.name}|lang:{language}|metric:{metric}"
            f"|match:{'exact' if cutoff is None else f'partial-{cutoff}'}"
            f"|lenient:{'yes' if lenient else 'no'}"
            + f"|revision:{self.revision}" * bool(self.revision)
            + f"|version:{__version__}"
        )
        counts = _completed(self, self.count(gold, predictions, metric, cutoff), metric)
        return Scores(
            task=self.name, language=language, metric=metric, signature=signature, counts=counts
        )


AnyTask = Task[Any, Any, Any]

TaskOrName = AnyTask | str
"""A task that no package registers, such as a declared one, is given as itself."""


def with_figures(task: AnyTask, counts: Counts) -> Counts:
    return replace(counts, figures=checked_figures(task.figures(counts)))


def _completed(task: AnyTask, given: object, metric: str) -> Counts:
    counts = checked_counts(given, task.name)
    measured, listed = counts.measurement, task.open_metrics.get(metric)
    if measured and measured.formula == "custom" and (not listed or listed.name != measured.name):
        raise TaskError(
            f"the task {task.name} has a fault: its `open_metrics` must map {metric!r} to the "
            f"Metric {measured.name}"
        )
    return with_figures(task, counts)


def _checking(score: Callable[..., Scores]) -> Callable[..., Scores]:
    @wraps(score)
    def checked(task: AnyTask, /, *arguments: Any, **options: Any) -> Scores:
        scores = score(task, *arguments, **options)
        if not isinstance(scores, Scores):
            raise TaskError(f"the task {task.name} has a fault: its `score` does not give Scores")
        return replace(scores, counts=_completed(task, scores.counts, scores.metric))

    return checked
