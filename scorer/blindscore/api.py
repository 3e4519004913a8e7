"""Scoring, validating and comparing, on paths or lists of dicts. Only comparing loads numpy."""

import warnings
from collections.abc import Iterable, Mapping
from os import PathLike, fsdecode
from pathlib import Path
from typing import Any

from msgspec import Struct
from msgspec.structs import replace

from blindscore.comparison import SEED, SHUFFLES, Comparison, Gap
from blindscore.corpora import FolderScores
from blindscore.counts import Counts, Scores
from blindscore.limits import ReadLimits
from blindscore.metrics import Metric
from blindscore.problems import CopiedLabels, InputError, Place, Problem, Reading
from blindscore.registry import get_task
from blindscore.task import AnyTask, Source, TaskOrName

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
    _scorer: AnyTask | None = None

    def __repr__(self) -> str:
        return f"LoadedGold(task={self.task!r}, language={self.language!r})"


def load_gold(
    gold: Source,
    *,
    task: TaskOrName = DEFAULT_TASK,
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
    task: TaskOrName | None = None,
    language: str | None = None,
    metric: str | None = None,
    lenient: bool = False,
    partial: bool = False,
    cutoff: float | None = None,
    subset: bool = False,
    filter: str | None = None,
    limits: ReadLimits | None = None,
) -> Scores:
    """Score an output. Raises InputError for errors, and issues InputWarning for warnings.

    The task is that of a LoadedGold, or else conll16. A cutoff implies `partial`.
    For COPA, `subset` scores only the items that are answered, and `filter` chooses among a log's
    sets of answers.
    """
    reading = Reading(lenient=lenient, subset=subset, filter=filter, limits=limits)
    scorer, truth, predictions = read_pair(gold, output, task, language, reading)
    scores = scorer.score(
        truth, predictions, metric, cutoff=cutoff_for(partial, cutoff), lenient=lenient
    )
    pass_on_warnings(reading)
    return scores


def score_folders(
    gold: str | PathLike[str],
    output: str | PathLike[str],
    *,
    task: TaskOrName,
    language: str | None = None,
    metric: str | None = None,
    lenient: bool = False,
    limits: ReadLimits | None = None,
) -> FolderScores:
    """Score a folder of outputs on every corpus in a folder of gold, and give their mean.

    Raises InputError if any output is missing or refused, so that no mean covers only a part.
    """
    reading = Reading(lenient=lenient, limits=limits)
    scores = score_corpora(Path(gold), Path(output), task, language, metric, None, reading)
    if scores is None:
        faults = [f"{path} is not a folder" for path in (gold, output) if not Path(path).is_dir()]
        fault = faults[0] if faults else f"{get_task(task).name} has none"
        raise InputError(f"give two folders, and a task that has corpora; {fault}")
    reading.check()
    pass_on_warnings(reading)
    return scores


def score_corpora(
    gold: Path,
    output: Path,
    task: TaskOrName,
    language: str | None,
    metric: str | None,
    cutoff: float | None,
    reading: Reading,
) -> FolderScores | None:
    """None unless these are folders of corpora. Every corpus's problems end up in `reading`."""
    scorer = get_task(task)
    metric = scorer.metric_named(metric)
    pairs = (
        scorer.pair_corpora(gold, output, reading) if gold.is_dir() and output.is_dir() else None
    )
    if pairs is None:
        return None
    if cutoff is not None and not scorer.has_partial_match:
        raise InputError(f"the task {scorer.name} has no partial match")
    corpora, unscored = {}, {}
    for corpus, files in pairs.items():
        own = reading.fresh()
        try:
            if files.output is None:
                raise InputError(files.fault)
            _, truth, predictions = read_pair(files.gold, files.output, task, language, own)
            corpora[corpus] = scorer.score(
                truth, predictions, metric, cutoff=cutoff, lenient=reading.lenient
            )
        except InputError as error:
            unscored[corpus] = str(error)
            if not error.problems:
                own.error("unreadable", Place(str(error)))
        reading.include(own, corpus)
    return FolderScores(task=scorer.name, metric=metric, corpora=corpora, unscored=unscored)


def validate(
    output: Source,
    *,
    gold: Source | LoadedGold | None = None,
    task: TaskOrName | None = None,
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
        task, language, outline = task_of(loaded), loaded.language, loaded._outline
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
    task: TaskOrName | None,
    language: str | None,
    reading: Reading,
) -> tuple[AnyTask, Any, Any]:
    """The task, its gold and its predictions."""
    loaded = ensure_loaded(gold, task, language, reading)
    scorer = task_of(loaded)
    if (reading.subset or reading.filter) and not scorer.reads_logs:
        raise InputError(f"the task {scorer.name} takes neither --subset nor --filter")
    return (
        scorer,
        loaded._gold,
        scorer.read_output(output, loaded.language, loaded._outline, reading),
    )


def cutoff_for(partial: bool, cutoff: float | None) -> float | None:
    return DEFAULT_CUTOFF if partial and cutoff is None else cutoff


def ensure_loaded(
    gold: Source | LoadedGold, task: TaskOrName | None, language: str | None, reading: Reading
) -> LoadedGold:
    if isinstance(gold, LoadedGold):
        name = task if isinstance(task, str | None) else task.name
        if name not in (None, gold.task) or language not in (None, gold.language):
            raise InputError(f"the gold was loaded for {gold.task} in the language {gold.language}")
        return gold
    scorer = get_task(task or DEFAULT_TASK)
    truth = scorer.load_gold(gold, language, reading)
    outline = scorer.outline(truth, {})
    return LoadedGold(scorer.name, scorer.language_of(truth), truth, outline, scorer)


def task_of(gold: LoadedGold) -> AnyTask:
    return get_task(gold._scorer or gold.task)


def pass_on_warnings(reading: Reading) -> None:
    for problem in reading.problems:
        warnings.warn(str(problem), InputWarning, stacklevel=3)


def compare(
    gold: Source | LoadedGold,
    outputs: Mapping[str, Source] | Iterable[Source],
    *,
    task: TaskOrName | None = None,
    language: str | None = None,
    metric: str | None = None,
    lenient: bool = False,
    shuffles: int = SHUFFLES,
    seed: int = SEED,
    limits: ReadLimits | None = None,
) -> Comparison:
    """Score each output with a 95% interval, and test every pair.

    `outputs` is a list, or a dict by name. The task, errors and warnings are as for `score`.
    """
    reading = Reading(lenient=lenient, limits=limits)
    loaded = ensure_loaded(gold, task, language, reading)
    scores = score_each(loaded, outputs, task, language, metric, reading)
    comparison = compare_scores(scores, task_of(loaded), shuffles=shuffles, seed=seed)
    pass_on_warnings(reading)
    return comparison


def score_each(
    gold: Source | LoadedGold,
    outputs: Mapping[str, Source] | Iterable[Source],
    task: TaskOrName | None,
    language: str | None,
    metric: str | None,
    reading: Reading,
) -> dict[str, Scores]:
    """By name. The gold is read once, and an output is dropped once it is counted."""
    named = outputs if isinstance(outputs, Mapping) else _by_name(outputs)
    loaded = ensure_loaded(gold, task, language, reading)

    def scored(name: str, output: Source) -> Scores:
        scorer, truth, predictions = read_pair(loaded, output, None, None, reading)
        try:
            return scorer.score(truth, predictions, metric, lenient=reading.lenient)
        except CopiedLabels as error:
            raise CopiedLabels(f"{name}: {error}") from None

    return {name: scored(name, output) for name, output in named.items()}


def compare_scores(
    scores: Mapping[str, Scores], task: TaskOrName, *, shuffles: int, seed: int
) -> Comparison:
    from blindscore.significance import compare_counts

    if len(scores) < 2:
        raise InputError("a comparison needs at least two outputs")
    first = next(iter(scores.values()))
    counts = {name: result.counts for name, result in scores.items()}
    scorer = get_task(task)
    metric = scorer.open_metrics.get(first.metric)
    tested = compare_counts(counts, unit=scorer.unit, shuffles=shuffles, seed=seed, metric=metric)
    return replace(tested, signature=first.signature, note=_note(tested, scores.values()))


def _note(tested: Comparison, scores: Iterable[Scores]) -> str | None:
    protocols = {str(result.counts.facts.get("protocol")): None for result in scores}
    mixed = f"the results mix protocols: {', '.join(protocols)}" if len(protocols) > 1 else None
    return "; ".join(filter(None, (tested.note, mixed))) or None


def measure_gap(
    a: Scores,
    b: Scores,
    *,
    unit: str = "item",
    shuffles: int = SHUFFLES,
    seed: int = SEED,
    metric: Metric | None = None,
) -> Gap:
    """Test a system's scores on two variants of one dataset, pairing units by name.

    `metric` is the task's own, if the scores are under one of its `open_metrics`.
    """
    from blindscore.significance import compare_counts

    if (a.task, a.metric) != (b.task, b.metric):
        raise InputError("a gap needs two scores of one task under one metric")
    in_a, in_b = _gold_units(a.counts), _gold_units(b.counts)
    if in_a != in_b:
        raise InputError(
            f"the two datasets are not variants of the same {unit}s: they have {len(in_a):,} "
            f"and {len(in_b):,}, of which {len(in_a & in_b):,} have the same id"
        )
    tested = compare_counts(
        {"a": a.counts, "b": b.counts}, unit=unit, shuffles=shuffles, seed=seed, metric=metric
    )
    (pair,) = tested.pairs
    first, second = (
        replace(estimate, name=str(scores.counts.facts.get("variant", estimate.name)))
        for estimate, scores in zip(tested.systems, (a, b), strict=True)
    )
    return Gap(
        a=first,
        b=second,
        difference=pair.difference,
        p=pair.p,
        significant=pair.significant,
        higher_is_better=tested.higher_is_better,
        unit=unit,
        units=tested.units,
        shuffles=shuffles,
        seed=seed,
        note=_note(tested, (a, b)),
    )


def _gold_units(counts: Counts) -> set[str]:
    if counts.measurement:
        return set(counts.measurement.units)
    return {name for name, tally in counts.units.items() if tally.gold}


def _by_name(outputs: Iterable[Source]) -> dict[str, Source]:
    """A file goes by its path, and records by their place in the list."""
    if isinstance(outputs, str | PathLike):
        raise InputError("give the outputs as a list, or as a dict by name")
    named: dict[str, Source] = {}
    for number, output in enumerate(outputs, 1):
        name = fsdecode(output) if isinstance(output, str | PathLike) else f"output {number}"
        # A name that is not valid Unicode could not be written as JSON.
        name = name.encode(errors="backslashreplace").decode()
        while name in named:
            name += f" ({number})"
        named[name] = output
    return named
