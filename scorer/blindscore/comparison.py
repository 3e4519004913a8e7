"""Comparing systems, or one system on two variants. numpy is loaded only when that is done."""

from collections.abc import Iterable, Mapping
from fractions import Fraction
from os import PathLike, fsdecode
from typing import Any

from msgspec import Struct, to_builtins
from msgspec.structs import replace

from blindscore.api import LoadedGold, ensure_loaded, pass_on_warnings, read_pair
from blindscore.counts import Scores
from blindscore.problems import InputError, Reading
from blindscore.reading.limits import ReadLimits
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
    """`note` is a caveat: too few units or shuffles to reach significance, or mixed protocols."""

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
    gold: Source | LoadedGold,
    outputs: Mapping[str, Source] | Iterable[Source],
    *,
    task: str | None = None,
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
    scores = score_each(gold, outputs, task, language, metric, reading)
    comparison = compare_scores(scores, shuffles=shuffles, seed=seed)
    pass_on_warnings(reading)
    return comparison


def score_each(
    gold: Source | LoadedGold,
    outputs: Mapping[str, Source] | Iterable[Source],
    task: str | None,
    language: str | None,
    metric: str | None,
    reading: Reading,
) -> dict[str, Scores]:
    """By name. The gold is read once, and an output is dropped once it is counted."""
    named = outputs if isinstance(outputs, Mapping) else _by_name(outputs)
    loaded = ensure_loaded(gold, task, language, reading)

    def scored(output: Source) -> Scores:
        scorer, truth, predictions = read_pair(loaded, output, None, None, reading)
        return scorer.score(truth, predictions, metric, lenient=reading.lenient)

    return {name: scored(output) for name, output in named.items()}


def compare_scores(scores: Mapping[str, Scores], *, shuffles: int, seed: int) -> Comparison:
    from blindscore.significance import compare_counts

    if len(scores) < 2:
        raise InputError("a comparison needs at least two outputs")
    first = next(iter(scores.values()))
    counts = {name: result.counts for name, result in scores.items()}
    tested = compare_counts(counts, unit=get_task(first.task).unit, shuffles=shuffles, seed=seed)
    return replace(tested, signature=first.signature, note=_note(tested, scores.values()))


def _note(tested: Comparison, scores: Iterable[Scores]) -> str | None:
    protocols = {str(result.counts.facts.get("protocol")): None for result in scores}
    mixed = f"the results mix protocols: {', '.join(protocols)}" if len(protocols) > 1 else None
    return "; ".join(filter(None, (tested.note, mixed))) or None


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
        note=_note(tested, (a, b)),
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
