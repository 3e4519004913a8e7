"""`validate`, `score` and `tira-eval`, for any task."""

import gc
from contextlib import nullcontext
from pathlib import Path
from typing import Any

import click

from blindscore import api
from blindscore.cli.options import (
    PATH,
    format_option,
    language_option,
    read_limit_options,
    task_option,
)
from blindscore.cli.output import show, show_json, show_problems, show_table
from blindscore.cli.prototext import prototext
from blindscore.cli.task_hint import hint_at_output, hinting_at_files
from blindscore.corpora import FolderScores
from blindscore.counts import Counts, Scores, figures, rounded
from blindscore.limits import ReadLimits
from blindscore.problems import InputError, Reading
from blindscore.reading.folders import find_file
from blindscore.registry import get_task
from blindscore.table import Cell, Column, Table
from blindscore.task import AnyTask, TaskOrName
from blindscore.units import counted
from blindscore.version import __version__

_lenient_option = click.option(
    "--lenient",
    is_flag=True,
    help="Count an unknown label as wrong, not as an error. For CoNLL, use a line's first sense.",
)


@click.command()
@click.argument("output", type=PATH)
@task_option
@language_option
@click.option("--data", type=PATH, metavar="DATASET", help="Also check against this gold.")
@click.option("--strict", is_flag=True, help="Treat warnings as errors.")
@_lenient_option
@format_option
@read_limit_options
def validate(
    output: Path,
    task: TaskOrName,
    language: str | None,
    data: Path | None,
    strict: bool,
    lenient: bool,
    as_json: bool,
    limits: ReadLimits,
) -> None:
    """Check that an output can be scored."""
    if strict and lenient:
        raise click.UsageError("give --strict or --lenient, not both")
    reading = Reading(lenient=lenient, limits=limits)
    with hinting_at_files(data, [], task, language, reading) if data else nullcontext():
        problems = api.validate(
            output,
            gold=data,
            task=task,
            language=language,
            strict=strict,
            lenient=lenient,
            limits=limits,
        )
    errors = sum(problem.count for problem in problems if problem.severity == "error")
    warnings = sum(problem.count for problem in problems) - errors
    if errors:
        hint_at_output(data, output, task, language, reading)
    show_problems(problems)
    if as_json:
        show_json({"valid": not errors, "problems": problems})
    else:
        found = [counted(n, what) for n, what in ((errors, "error"), (warnings, "warning")) if n]
        verdict = "is not valid" if errors else "is valid"
        show(f"{output} {verdict}{': ' if found else ''}{', '.join(found)}")
    if errors:
        raise click.exceptions.Exit(1)


@click.command()
@click.argument("gold", type=PATH)
@click.argument("output", type=PATH)
@task_option
@language_option
@click.option(
    "--metric",
    help="By default the task's first. CoNLL also has scorer2016, and DISRPT scorer2025.",
)
@_lenient_option
@click.option("--partial", is_flag=True, help="For CoNLL, accept arguments that overlap enough.")
@click.option(
    "--cutoff", type=float, help="The token F1 that is enough; implies --partial.  [default: 0.7]"
)
@click.option("--subset", is_flag=True, help="For COPA, score only the items that are answered.")
@click.option(
    "--filter", metavar="NAME", help="For COPA, which of a log's sets of answers to score."
)
@click.option(
    "--format",
    "layout",
    type=click.Choice(["table", "json", "prototext"]),
    default="table",
    help="How to print the result.",
)
@read_limit_options
def score(
    gold: Path,
    output: Path,
    task: TaskOrName,
    language: str | None,
    metric: str | None,
    lenient: bool,
    partial: bool,
    cutoff: float | None,
    subset: bool,
    filter: str | None,
    layout: str,
    limits: ReadLimits,
) -> None:
    """Score an output against GOLD, a file or a dataset folder.

    For DISRPT, both may be folders of corpora. That gives each corpus's score and their mean.
    """
    metric, cutoff = get_task(task).metric_named(metric), api.cutoff_for(partial, cutoff)
    if subset and layout == "prototext":
        raise click.UsageError("prototext cannot mark a subset; give another --format")
    reading = Reading(lenient=lenient, subset=subset, filter=filter, limits=limits)
    _stop_collecting_garbage()
    if folder := api.score_corpora(gold, output, task, language, metric, cutoff, reading):
        _show_folder(folder, layout, reading)
        return
    scorer, truth, predictions = _read(gold, output, task, language, reading)
    if layout == "prototext":
        click.echo(_as_prototext(scorer, truth, predictions, metric, cutoff), nl=False)
        return
    scores = scorer.score(truth, predictions, metric, cutoff=cutoff, lenient=lenient)
    if layout == "json":
        show_json(scores.to_dict())
        return
    show_scores(scores)
    if notes := scorer.differences(truth, predictions, scores):
        for line in ("", *notes):
            show(line)


@click.command("tira-eval")
@click.argument("dataset", type=PATH)
@click.argument("run", type=PATH)
@click.argument("result", type=PATH)
@task_option
@language_option
@_lenient_option
@read_limit_options
def tira_eval(
    dataset: Path,
    run: Path,
    result: Path,
    task: TaskOrName,
    language: str | None,
    lenient: bool,
    limits: ReadLimits,
) -> None:
    """Stand in for TIRA's evaluator of 2016.

    Scores RUN/output.json against DATASET, with scorer2016 if the task has that metric, and
    writes RESULT/evaluation.prototext.
    """
    names = get_task(task).output_names
    output = run if run.is_file() else find_file(run, names)
    if output is None:
        raise InputError(f"{run}: holds no {' or '.join(names)}")
    reading = Reading(lenient=lenient, limits=limits)
    _stop_collecting_garbage()
    scorer, truth, predictions = _read(dataset, output, task, language, reading)
    metric = "scorer2016" if "scorer2016" in scorer.metrics else None
    text = _as_prototext(scorer, truth, predictions, metric, None)
    result.mkdir(parents=True, exist_ok=True)
    (result / "evaluation.prototext").write_bytes(text.encode())
    show(f"Wrote {result / 'evaluation.prototext'}")


def show_scores(scores: Scores) -> None:
    """Every scope and component, the classes of the scope "all", the facts and the signature."""
    counts = scores.counts
    rows: list[dict[str, Cell]] = [
        {"scope": scope, "component": component, **figures(tally, counts.formula)}
        for scope, row in counts.totals.items()
        for component, tally in row.items()
    ]
    labels: list[dict[str, Cell]] = [
        {"label": name, **figures(tally, "f1")}
        for name, tally in counts.labels.get("all", {}).items()
    ]
    for table in (one for one in (rows, labels) if one):
        _show_figures(table)
        show()
    name = counts.name
    if counts.formula in ("f1", "f1-2016"):
        name = f"{counts.main.capitalize()} F1"
    show(f"{name}: {rounded(scores.value)}" + " (lower is better)" * (not counts.higher_is_better))
    for name, figure in counts.figures.items():
        show(f"{name} (does not rank): {rounded(figure)}")
    for fact, value in counts.facts.items():
        if value != 0:
            show(f"{fact.replace('_', ' ').capitalize()}: {value}")
    show(f"Signature: {scores.signature}")


def _show_folder(folder: FolderScores, layout: str, reading: Reading) -> None:
    if layout == "prototext":
        raise click.UsageError("prototext cannot hold several corpora; give another --format")
    show_problems(reading.problems)
    if layout == "json":
        show_json(folder.to_dict())
    elif folder.corpora:
        counts = {name: scores.counts for name, scores in folder.corpora.items()}
        _show_figures([{"corpus": name, **_main_figures(own)} for name, own in counts.items()])
        if folder.mean is not None:
            show()
            show(f"Mean of {len(counts):,}, unweighted: {rounded(folder.mean)}")
            show(f"Task {folder.task}, metric {folder.metric}, version {__version__}")
    if folder.unscored:
        raise InputError(f"there is no mean without a score for {', '.join(folder.unscored)}")


def _main_figures(counts: Counts) -> dict[str, float]:
    if counts.measurement:
        return {counts.name: counts.value} | counts.figures
    return figures(counts.totals["all"][counts.main], counts.formula) | counts.figures


def _stop_collecting_garbage() -> None:
    # What is read has no cycles, so looking for garbage in it only costs time.
    gc.disable()
    context = click.get_current_context()
    context.call_on_close(gc.enable)
    context.call_on_close(gc.freeze)


def _read(
    gold: Path, output: Path, task: TaskOrName, language: str | None, reading: Reading
) -> tuple[AnyTask, Any, Any]:
    with hinting_at_files(gold, [output], task, language, reading):
        read = api.read_pair(gold, output, task, language, reading)
    show_problems(reading.problems)
    return read


def _as_prototext(
    scorer: AnyTask, gold: Any, predictions: Any, metric: str | None, cutoff: float | None
) -> str:
    """The exact measures and, as in 2016, the partial ones of a task that has them."""
    cutoff = api.cutoff_for(scorer.has_partial_match, cutoff)
    partial = None if cutoff is None else scorer.score(gold, predictions, metric, cutoff=cutoff)
    return prototext(scorer, scorer.score(gold, predictions, metric), partial)


def _show_figures(rows: list[dict[str, Cell]]) -> None:
    columns = [
        Column(
            key,
            "Accuracy" if key == "value" else key[:1].upper() + key[1:],
            "verbatim" if isinstance(cell, str) else "number",
        )
        for key, cell in rows[0].items()
    ]
    show_table(Table(columns=columns, rows=rows))
