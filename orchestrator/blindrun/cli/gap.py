"""`gap`: how much a system loses between two variants of a dataset."""

from collections.abc import Sequence
from pathlib import Path

import click
from click.core import ParameterSource
from msgspec.structs import replace

from blindscore import api
from blindscore.cli.compare import describe_test, show_estimates, show_note, significance_options
from blindscore.cli.options import PATH, installed_or_found
from blindscore.cli.output import show, show_json, show_problems
from blindscore.comparison import Gap
from blindscore.counts import rounded
from blindscore.limits import ReadLimits
from blindscore.problems import Reading
from blindscore.registry import get_task, task_names
from blindscore.table import written
from blindscore.task import TaskOrName


@click.command()
@click.argument("files", metavar="[GOLD_A OUTPUT_A GOLD_B OUTPUT_B]", type=PATH, nargs=-1)
@click.option(
    "--task", callback=installed_or_found, help="By default the one task that has variants."
)
@significance_options
@click.pass_context
def gap(
    ctx: click.Context,
    files: tuple[Path, ...],
    task: TaskOrName | None,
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
        api.score_each(gold, [output], task, None, metric, reading).values()
        for gold, output in (files[:2], files[2:])
    )
    scorer = get_task(task)
    own = scorer.open_metrics.get(a.metric)
    result = api.measure_gap(a, b, unit=scorer.unit, shuffles=shuffles, seed=seed, metric=own)
    show_problems(reading.problems)
    if as_json:
        show_json(result.to_dict())
    else:
        _show_gap(result, files[::2])
    show_note(result.note, as_json)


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


def _show_gap(result: Gap, golds: Sequence[Path]) -> None:
    estimates = zip((result.a, result.b), golds, strict=True)
    show_estimates("Variant", [replace(e, name=f"{e.name} ({gold.name})") for e, gold in estimates])
    verdict = "significant" if result.significant else "not significant"
    show()
    show(f"Gap {rounded(result.difference):+}, p = {written(result.p, 'p')}: {verdict}")
    show(describe_test(result))
