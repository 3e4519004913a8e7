"""`try`."""

from functools import partial
from importlib import import_module
from pathlib import Path
from typing import Any

import click
from msgspec.structs import replace

from blindrun.backends.interface import BackendError, Limits
from blindrun.backends.registry import open_backend
from blindrun.backends.settings import BackendSettings
from blindrun.cli.options import SECONDS, memory_limit_option, system_options, time_limit_option
from blindrun.cli.progress import interruptible, show_build_line
from blindrun.cli.runs import describe_outcome
from blindrun.competition.config.settings import TRAINING_LIMITS
from blindrun.competition.config.system_file import describe_system
from blindrun.jobs.board_terms import TrainingTerms
from blindrun.jobs.hints import hints_for
from blindrun.jobs.log_text import LogText
from blindrun.jobs.system_file import SystemFile
from blindrun.jobs.try_system import Rehearsal, check_dataset, rehearse
from blindscore.cli.options import (
    PATH,
    format_option,
    language_option,
)
from blindscore.cli.output import show, show_json, show_problems, show_warnings, tell, warn
from blindscore.cli.score import show_scores
from blindscore.cli.task_hint import hinting_at_task
from blindscore.registry import is_installed


@click.command("try")
@click.argument("dataset", type=PATH)
@click.option("--folder", type=PATH, metavar="DIR", help="A folder, or a zip or tar.gz of one.")
@click.option("--image", metavar="REF", help="A Docker image, or a `docker save` file.")
@system_options
@click.option(
    "--train-data",
    type=PATH,
    multiple=True,
    metavar="DATASET",
    help="Train on this first. Repeatable.",
)
@click.option("--task", default="conll16", show_default=True, help="The task.")
@language_option
@click.option("--board", help="Take this board's terms, from -C or the server.")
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
@click.option("--train-time-limit", type=SECONDS, help="The training job's own.")
@click.option("--save-model", type=PATH, metavar="DIR", help="Keep the trained model.")
@click.option("--save-input", type=PATH, metavar="DIR", help="Keep the input that it was given.")
@click.option("--save-output", type=PATH, metavar="FILE", help="Keep the system's output.")
@format_option
@click.pass_obj
def try_system(
    competition: Path | None,
    /,
    board: str | None,
    described: SystemFile,
    time_limit: float | None,
    memory_limit: int | None,
    train_time_limit: float | None,
    as_json: bool,
    **options: Any,
) -> None:
    """Rehearse a run on dev data, with no competition.

    An option wins over its key in the folder's blindrun.toml.
    The log and messages go to stderr. The exit status is 1 unless the verdict is ok.
    With -C, the competition's settings and resources apply, unless an option says otherwise.
    """
    if bool(options["folder"]) == bool(options["image"]):
        raise click.UsageError("give exactly one of --folder and --image")
    if options["image"] and (described.needs_build or described.train or described.ignore):
        raise click.UsageError("--env, --python, --model, --train and --ignore are for a folder")
    if options["image"] and described.command is None:
        raise click.UsageError("an image needs --command")
    if options["save_model"] and not options["train_data"]:
        raise click.UsageError("--save-model needs --train-data")
    import_module("resource")  # On Windows, fail before any work, with Program's message.
    training = TrainingTerms(limits=replace(Limits(), **TRAINING_LIMITS))
    terms = {"limits": Limits(), "training": training, **options}
    if competition or board or not is_installed(options["task"]):
        from blindrun.cli.try_terms import terms_of

        terms |= terms_of(board, options)
    terms["limits"] = _within(terms["limits"], time_limit, memory_limit)
    limits = _within(terms["training"].limits, train_time_limit, memory_limit)
    terms["training"] = replace(terms["training"], limits=limits)
    terms["backend"] = "docker" if options["image"] else terms["backend"] or sandbox_if_possible()
    # The margin keeps a line of the log from passing for one of ours.
    plan, log = Rehearsal(options=described, **terms), LogText(margin="| ")
    try:
        with (
            interruptible(),
            hinting_at_task(plan.dataset, plan.task, partial(check_dataset, plan)),
        ):
            result = rehearse(
                plan,
                describe_system,
                lambda data: click.echo(log.feed(data), nl=False, err=True),
                show_build_line,
            )
    finally:
        click.echo(log.end(), nl=False, err=True)
    hints = hints_for(result.verdict, log.raw.encode()) if plan.folder else []
    for change in result.blinding:
        tell(f"blinding: {change}")
    show_warnings(result.warnings)
    show_problems(result.problems)
    for hint in hints:
        tell(f"hint: {hint}")
    if as_json:
        facts = {"verdict": result.verdict, "backend": plan.backend, "outcome": result.outcome}
        facts["training"] = result.training
        scores = result.scores.to_dict() if result.scores else {"scores": None}
        told = {"problems": result.problems, "hints": hints, "blinding": result.blinding}
        show_json({**facts, "log": log.raw, **told, **scores})
    else:
        if trained := result.training:
            show(f"training: {trained.verdict} ({plan.backend}, {describe_outcome(trained)})")
        if not trained or trained.verdict == "ok":
            show(f"{result.verdict} ({plan.backend}, {describe_outcome(result.outcome)})")
        if result.scores:
            show_scores(result.scores)
    if result.verdict != "ok":
        raise click.exceptions.Exit(1)


def _within(limits: Limits, time: float | None, memory: int | None) -> Limits:
    return replace(limits, time=time or limits.time, memory=memory or limits.memory)


def sandbox_if_possible() -> str:
    try:
        open_backend("sandbox", BackendSettings(), Path()).guarantees()
    except BackendError as error:
        warn(
            f"using the `process` backend, which isolates nothing, as no sandbox can start: {error}"
        )
        return "process"
    return "sandbox"
