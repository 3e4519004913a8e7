"""`try`."""

from functools import partial
from importlib import import_module
from pathlib import Path
from typing import Any

import click
from click.core import ParameterSource
from msgspec.structs import replace

from blindrun.backends.interface import BackendError, Limits
from blindrun.backends.registry import open_backend
from blindrun.backends.settings import BackendSettings
from blindrun.cli.context import local
from blindrun.cli.options import memory_limit_option, time_limit_option
from blindrun.cli.progress import interruptible
from blindrun.cli.runs import describe_outcome
from blindrun.competition.folder import Competition
from blindrun.competition.records.resources import resources_digest
from blindrun.jobs.log_text import LogText
from blindrun.jobs.try_system import Rehearsal, check_dataset, rehearse
from blindscore.cli.options import (
    PATH,
    format_option,
    language_option,
    task_option,
)
from blindscore.cli.output import show, show_json, show_problems, show_warnings, warn
from blindscore.cli.score import show_scores
from blindscore.cli.task_hint import hinting_at_task


@click.command("try")
@click.argument("dataset", type=PATH)
@click.option("--folder", type=PATH, metavar="DIR", help="A folder, or a zip or tar.gz of one.")
@click.option("--image", metavar="REF", help="A Docker image, or a `docker save` file.")
@click.option("--command", required=True, help="Run by sh; put it in single quotes.")
@task_option
@language_option
@click.option("--board", help="With -C: take this board's task, metric and limits.")
@click.option("--metric", help="By default the task's first.")
@click.option("--lenient", is_flag=True, help="Count a stray label as wrong, not as an error.")
@click.option("--resources", type=PATH, metavar="DIR", help="A folder to give as $resources.")
@click.option(
    "--backend",
    type=click.Choice(["sandbox", "docker", "vm", "process"]),
    help="For a folder; by default the sandbox, where one can start.",
)
@time_limit_option
@memory_limit_option
@click.option("--save-output", type=PATH, metavar="FILE", help="Keep the system's output.")
@format_option
@click.pass_obj
def try_system(
    competition: Path | None,
    /,
    board: str | None,
    backend: str | None,
    time_limit: float | None,
    memory_limit: int | None,
    as_json: bool,
    **options: Any,
) -> None:
    """Rehearse a run on dev data, with no competition.

    The log and messages go to stderr. The exit status is 1 unless the verdict is ok.
    With -C, the competition's settings and resources apply, unless an option says otherwise.
    """
    if bool(options["folder"]) == bool(options["image"]):
        raise click.UsageError("give exactly one of --folder and --image")
    if board and not competition:
        raise click.UsageError("--board needs the competition: blindrun -C DIR try ...")
    import_module("resource")  # On Windows, fail before any work, with Program's message.
    terms = {"limits": Limits(), "backend": None, **options}
    if competition:
        terms |= _terms_of(local()[0], board, options)
    limits = terms["limits"]
    terms["limits"] = replace(
        limits, time=time_limit or limits.time, memory=memory_limit or limits.memory
    )
    terms["backend"] = (
        "docker" if options["image"] else backend or terms["backend"] or sandbox_if_possible()
    )
    # The margin keeps a line of the log from passing for one of ours.
    plan, log = Rehearsal(**terms), LogText(margin="| ")
    try:
        with (
            interruptible(),
            hinting_at_task(plan.dataset, plan.task, partial(check_dataset, plan)),
        ):
            result = rehearse(plan, lambda data: click.echo(log.feed(data), nl=False, err=True))
    finally:
        click.echo(log.end(), nl=False, err=True)
    show_warnings(result.warnings)
    show_problems(result.problems)
    if as_json:
        facts = {"verdict": result.verdict, "backend": plan.backend, "outcome": result.outcome}
        scores = result.scores.to_dict() if result.scores else {"scores": None}
        show_json({**facts, "log": log.raw, "problems": result.problems, **scores})
    else:
        show(f"{result.verdict} ({plan.backend}, {describe_outcome(result.outcome)})")
        if result.scores:
            show_scores(result.scores)
    if result.verdict != "ok":
        raise click.exceptions.Exit(1)


def _terms_of(comp: Competition, name: str | None, options: dict[str, Any]) -> dict[str, Any]:
    """The fields of a Rehearsal that a real run takes from the competition and its board."""
    config, task, language = comp.config, options["task"], options["language"]
    boards = config.boards_named((name,) if name else ())
    defaulted = click.get_current_context().get_parameter_source("task") is ParameterSource.DEFAULT
    if defaulted and boards and all(board.task != task for board in boards):
        task = boards[0].task
    if name and boards[0].task != task:
        raise click.UsageError(f"the board {name} is for the task {boards[0].task}, not {task}")
    language = language.strip().lower() if language else boards[0].language if name else None
    boards = [one for one in boards if one.task == task and language in (None, one.language)]
    rules = {(one.metric, one.lenient, one.limits) for one in boards}
    if len(rules) > 1:
        warn("the boards differ in metric, leniency or limits, so none applies; add --board NAME")
    metric, lenient, limits = rules.pop() if len(rules) == 1 else (None, False, config.limits)
    digests = {b.language: resources_digest(comp.db, b.language) for b in config.boards.values()}
    return {
        "task": task,
        "language": language,
        "metric": options["metric"] or metric,
        "lenient": options["lenient"] or lenient,
        "limits": limits,
        "backend": config.backend,
        "settings": config.backends,
        "reading": config.reading,
        "inputs": config.inputs.get(task, {}),
        "provided": {code: comp.store.path(digest) for code, digest in digests.items() if digest},
    }


def sandbox_if_possible() -> str:
    try:
        open_backend("sandbox", BackendSettings(), Path()).guarantees()
    except BackendError as error:
        warn(
            f"using the `process` backend, which isolates nothing, as no sandbox can start: {error}"
        )
        return "process"
    return "sandbox"
