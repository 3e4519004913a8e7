"""`compare`: which differences between scores are real."""

import os
from collections.abc import Callable, Sequence
from pathlib import Path

import click
from msgspec.structs import replace

from blindscore import api, comparison
from blindscore.cli.options import (
    PATH,
    format_option,
    language_option,
    read_limit_options,
    task_option,
)
from blindscore.cli.output import show, show_json, show_problems, show_rows, show_table, warn
from blindscore.cli.task_hint import hinting_at_files
from blindscore.comparison import Comparison, Estimate, Gap
from blindscore.limits import ReadLimits
from blindscore.problems import Reading
from blindscore.table import interval, pairs_table
from blindscore.task import TaskOrName
from blindscore.units import counted

_TEST_OPTIONS = (
    click.option("--metric", help="By default the task's first."),
    click.option("--lenient", is_flag=True, help="Read outputs as `score --lenient` does."),
    click.option(
        "--shuffles",
        type=click.IntRange(min=1),
        default=comparison.SHUFFLES,
        show_default=True,
        help="Random swaps for each test.",
    ),
    click.option(
        "--seed",
        type=click.IntRange(min=0),
        default=comparison.SEED,
        show_default=True,
        help="For the shuffles.",
    ),
    format_option,
)


def significance_options(command: Callable[..., None]) -> Callable[..., None]:
    command = read_limit_options(command)
    for option in reversed(_TEST_OPTIONS):
        command = option(command)
    return command


@click.command()
@click.argument("gold", type=PATH)
@click.argument("outputs", metavar="OUTPUT OUTPUT...", type=PATH, nargs=-1, required=True)
@task_option
@language_option
@significance_options
def compare(
    gold: Path,
    outputs: tuple[Path, ...],
    task: TaskOrName,
    language: str | None,
    metric: str | None,
    lenient: bool,
    shuffles: int,
    seed: int,
    as_json: bool,
    limits: ReadLimits,
) -> None:
    """Score outputs with 95% intervals, and test every pair.

    The test is paired approximate randomization, with Holm's correction over the pairs.
    """
    if len(outputs) < 2:
        raise click.UsageError("give at least two outputs to compare")
    reading = Reading(lenient=lenient, limits=limits)
    with hinting_at_files(gold, outputs, task, language, reading):
        scores = api.score_each(gold, outputs, task, language, metric, reading)
    result = api.compare_scores(scores, task, shuffles=shuffles, seed=seed)
    show_problems(reading.problems)
    if as_json:
        show_json(result.to_dict())
    else:
        _show_comparison(result)
    show_note(result.note, as_json)


def _show_comparison(result: Comparison) -> None:
    names = _short_names([system.name for system in result.systems])
    show_estimates("System", [replace(s, name=names[s.name]) for s in result.systems])
    show()
    pairs = [replace(pair, a=names[pair.a], b=names[pair.b]) for pair in result.pairs]
    show_table(pairs_table(pairs, "verbatim"))
    show()
    show(describe_test(result))
    show(result.signature)


def show_estimates(heading: str, estimates: Sequence[Estimate]) -> None:
    show_rows(
        [heading, "Score", "95% interval"],
        [[e.name, e.score, interval(e.low, e.high)] for e in estimates],
        numeric=["Score"],
    )


def show_note(note: str | None, as_json: bool) -> None:
    if note and as_json:
        warn(note)
    elif note:
        show(f"Note: {note}.")


def describe_test(result: Comparison | Gap) -> str:
    units = counted(result.units, result.unit)
    return (
        f"Approximate randomization over {units}: {result.shuffles:,} shuffles, "
        f"seed {result.seed}, level {float(comparison.ALPHA)}"
    ) + ". Lower scores are better" * (not result.higher_is_better)


def _short_names(paths: Sequence[str]) -> dict[str, str]:
    """Each path without the folders that all of them share."""
    folder = paths[0]
    while not all(path.startswith(folder) for path in paths) or folder[-1:] not in ("", os.sep):
        folder = folder[:-1]
    return {path: path.removeprefix(folder) for path in paths}
