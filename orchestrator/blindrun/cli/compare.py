"""`compare` and `gap`: which differences between scores are real."""

import os
from collections.abc import Callable, Sequence
from pathlib import Path

import click
from click.core import ParameterSource
from msgspec.structs import replace

from blindrun.cli.options import PATH, format_option, language_option, task_option
from blindrun.cli.output import show, show_json, show_problems, show_table, warn
from blindrun.cli.score import read_limit_options
from blindrun.report.tables import written
from blindscore import comparison
from blindscore.comparison import Comparison, Estimate, Gap
from blindscore.counts import rounded
from blindscore.problems import Reading
from blindscore.reading.limits import ReadLimits
from blindscore.registry import get_task, task_names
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
        help="For the shuffles and the intervals.",
    ),
    format_option,
)


def _test_options(command: Callable[..., None]) -> Callable[..., None]:
    command = read_limit_options(command)
    for option in reversed(_TEST_OPTIONS):
        command = option(command)
    return command


@click.command()
@click.argument("gold", type=PATH)
@click.argument("outputs", metavar="OUTPUT OUTPUT...", type=PATH, nargs=-1, required=True)
@task_option
@language_option
@_test_options
def compare(
    gold: Path,
    outputs: tuple[Path, ...],
    task: str,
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
    scores = comparison.score_each(gold, outputs, task, language, metric, reading)
    result = comparison.compare_scores(scores, shuffles=shuffles, seed=seed)
    show_problems(reading.problems)
    if as_json:
        show_json(result.to_dict())
    else:
        _show_comparison(result)
    _show_note(result.note, as_json)


@click.command()
@click.argument("files", metavar="[GOLD_A OUTPUT_A GOLD_B OUTPUT_B]", type=PATH, nargs=-1)
@click.option("--task", help="By default the one task that has variants.")
@_test_options
@click.pass_context
def gap(
    ctx: click.Context,
    files: tuple[Path, ...],
    task: str | None,
    metric: str | None,
    lenient: bool,
    shuffles: int,
    seed: int,
    as_json: bool,
    limits: ReadLimits,
) -> None:
    """Test a system's gap between two variants of a dataset.

    Give each variant's gold and the system's output on it. With no files, show the gap of every
    system in the competition.
    """
    if not files:
        from blindrun.cli.rank import show_gaps

        _refuse_options(ctx)
        show_gaps(as_json)
        return
    if len(files) != 4:
        raise click.UsageError("give four files: GOLD_A OUTPUT_A GOLD_B OUTPUT_B")
    task, reading = task or _task_with_variants(), Reading(lenient=lenient, limits=limits)
    (a,), (b,) = (
        comparison.score_each(gold, [output], task, None, metric, reading).values()
        for gold, output in (files[:2], files[2:])
    )
    result = comparison.measure_gap(a, b, unit=get_task(task).unit, shuffles=shuffles, seed=seed)
    show_problems(reading.problems)
    if as_json:
        show_json(result.to_dict())
    else:
        _show_gap(result, files[::2])
    _show_note(result.note, as_json)


def _refuse_options(ctx: click.Context) -> None:
    for name in sorted(ctx.params.keys() - {"files", "as_json"}):
        if ctx.get_parameter_source(name) is ParameterSource.COMMANDLINE:
            option = "--" + name.replace("_", "-")
            raise click.UsageError(f"{option} needs the files GOLD_A OUTPUT_A GOLD_B OUTPUT_B")


def _task_with_variants() -> str:
    presets = (get_task(name).preset() for name in task_names())
    tasks = {board.task for preset in presets if preset for board in preset.boards if board.variant}
    if len(tasks) != 1:
        raise click.UsageError("name the task with --task")
    return tasks.pop()


def _show_comparison(result: Comparison) -> None:
    names = _short_names([system.name for system in result.systems])
    _show_estimates("System", [replace(s, name=names[s.name]) for s in result.systems])
    show()
    show_table(
        ["A", "B", ">A - B", ">p", ">p (Holm)", "Significant"],
        [
            [
                names[pair.a],
                names[pair.b],
                f"{rounded(pair.difference):+}",
                written(pair.p, "p"),
                written(pair.p_adjusted, "p"),
                "yes" if pair.significant else "no",
            ]
            for pair in result.pairs
        ],
    )
    show(f"\n{_method(result)}\n{result.signature}")


def _show_gap(result: Gap, golds: Sequence[Path]) -> None:
    estimates = zip((result.a, result.b), golds, strict=True)
    _show_estimates(
        "Variant", [replace(e, name=f"{e.name} ({gold.name})") for e, gold in estimates]
    )
    verdict = "significant" if result.significant else "not significant"
    show(f"\nGap {rounded(result.difference):+}, p = {written(result.p, 'p')}: {verdict}")
    show(_method(result))


def _show_estimates(heading: str, estimates: Sequence[Estimate]) -> None:
    show_table(
        [heading, ">Score", "95% interval"],
        [[e.name, rounded(e.score), f"{rounded(e.low)} to {rounded(e.high)}"] for e in estimates],
    )


def _show_note(note: str | None, as_json: bool) -> None:
    if note and as_json:
        warn(note)
    elif note:
        show(f"Note: {note}.")


def _method(result: Comparison | Gap) -> str:
    units = counted(result.units, result.unit)
    return (
        f"Approximate randomization over {units}: {result.shuffles:,} shuffles, "
        f"seed {result.seed}, level {float(comparison.ALPHA)}"
    )


def _short_names(paths: Sequence[str]) -> dict[str, str]:
    """Each path without the folders that all of them share."""
    folder = paths[0]
    while not all(path.startswith(folder) for path in paths) or folder[-1:] not in ("", os.sep):
        folder = folder[:-1]
    return {path: path.removeprefix(folder) for path in paths}
