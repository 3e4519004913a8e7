"""Comparing systems, or one system on two variants. numpy is loaded only when that is done."""

from collections.abc import Iterable, Mapping
from fractions import Fraction
from os import PathLike, fsdecode
from typing import Any

from msgspec import Struct, to_builtins
from msgspec.structs import replace

from blindscore.counts import Scores
from blindscore.problems import InputError, Reading
from blindscore.registry import get_task
from blindscore.task import Source

SHUFFLES = 9_999
SEED = 2016
ALPHA = Fraction(1, 20)


class Estimate(Struct, frozen=True, kw_only=True):
    """A system's score, with the ends of its 95% interval."""

    name: str
    score: float
    low: float
    high: float


class Pair(Struct, frozen=True, kw_only=True):
    """`difference` is a's score less b's. `significant` is at 0.05, after Holm's correction."""

    a: str
    b: str
    difference: float
    p: float
    p_adjusted: float
    significant: bool


class Comparison(Struct, frozen=True, kw_only=True):
    """`note` is set when there are too few units or shuffles for any pair to be significant."""

    systems: tuple[Estimate, ...]
    pairs: tuple[Pair, ...]
    unit: str
    units: int
    shuffles: int
    seed: int
    note: str | None = None
    signature: str = ""

    def to_dict(self) -> dict[str, Any]:
        """What `blindrun compare --format json` prints."""
        fields: dict[str, Any] = to_builtins(self)
        return fields | {"systems": list(fields["systems"]), "pairs": list(fields["pairs"])}


class Gap(Struct, frozen=True, kw_only=True):
    """One system on two variants of the same units. `difference` is a's score less b's."""

    a: Estimate
    b: Estimate
    difference: float
    p: float
    significant: bool
    unit: str
    units: int
    shuffles: int
    seed: int
    note: str | None = None

    def to_dict(self) -> dict[str, Any]:
        """What `blindrun gap --format json` prints."""
        fields: dict[str, Any] = to_builtins(self)
        return fields


def compare(
    gold: Source,
    outputs: Mapping[str, Source] | Iterable[Source],
    *,
    task: str = "conll16",
    language: str | None = None,
    metric: str | None = None,
    shuffles: int = SHUFFLES,
    seed: int = SEED,
    reading: Reading | None = None,
) -> Comparison:
    """Score each output with a 95% interval, and test every pair.

    `outputs` is a list, or a dict by name. A `reading` sets how tolerant to be, and keeps the
    warnings. Input that cannot be scored raises InputError.
    """
    from blindscore.significance import compare_counts

    named = dict(outputs) if isinstance(outputs, Mapping) else _by_name(outputs)
    if len(named) < 2:
        raise InputError("a comparison needs at least two outputs")
    scores = score_each(gold, named.values(), task, language, metric, reading or Reading())
    counts = {name: result.counts for name, result in zip(named, scores, strict=True)}
    comparison = compare_counts(counts, unit=get_task(task).unit, shuffles=shuffles, seed=seed)
    return replace(comparison, signature=scores[0].signature)


def score_each(
    gold: Source,
    outputs: Iterable[Source],
    task_name: str,
    language: str | None,
    metric: str | None,
    reading: Reading,
) -> list[Scores]:
    """The gold is read once, and only one output is in memory at a time."""
    task = get_task(task_name)
    metric = task.metric_named(metric)
    loaded = task.load_gold(gold, language, reading)
    language, outline = task.language_of(loaded), task.outline(loaded, {})
    return [
        task.score(
            loaded,
            task.read_output(output, language, outline, reading),
            metric,
            lenient=reading.lenient,
        )
        for output in outputs
    ]


def measure_gap(
    a: Scores, b: Scores, *, unit: str = "item", shuffles: int = SHUFFLES, seed: int = SEED
) -> Gap:
    """Test a system's scores on two variants of one dataset, pairing units by name."""
    from blindscore.significance import compare_counts

    if (a.task, a.metric) != (b.task, b.metric):
        raise InputError("a gap needs two scores of one task under one metric")
    in_a, in_b = ({name for name, t in s.counts.units.items() if t.gold} for s in (a, b))
    if in_a != in_b:
        raise InputError(
            f"the two datasets are not variants of the same {unit}s: they have {len(in_a):,} "
            f"and {len(in_b):,}, of which {len(in_a & in_b):,} have the same id"
        )
    tested = compare_counts({"a": a.counts, "b": b.counts}, unit=unit, shuffles=shuffles, seed=seed)
    (pair,) = tested.pairs
    first, second = (
        replace(estimate, name=str(scores.counts.facts.get("variant", estimate.name)))
        for estimate, scores in zip(tested.systems, (a, b), strict=True)
    )
    protocols = [scores.counts.facts.get("protocol") for scores in (a, b)]
    notes = [tested.note] if tested.note else []
    if protocols[0] != protocols[1]:
        notes.append(f"the two results have different protocols: {protocols[0]}, {protocols[1]}")
    return Gap(
        a=first,
        b=second,
        difference=pair.difference,
        p=pair.p,
        significant=pair.significant,
        unit=unit,
        units=tested.units,
        shuffles=shuffles,
        seed=seed,
        note="; ".join(notes) or None,
    )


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
