"""`try`."""

import codecs
from pathlib import Path
from typing import Any

import click
from msgspec.structs import replace

from blindrun.backends.interface import BackendError, Limits
from blindrun.backends.registry import open_backend
from blindrun.backends.settings import BackendSettings
from blindrun.cli.context import local
from blindrun.cli.options import memory_limit_option, time_limit_option
from blindrun.cli.progress import interruptible
from blindrun.cli.runs import describe_outcome
from blindrun.jobs.try_system import Rehearsal, rehearse
from blindscore.cli.options import (
    PATH,
    format_option,
    hinting_at_task,
    language_option,
    task_option,
)
from blindscore.cli.output import printable, show, show_json, show_problems, show_warnings, warn
from blindscore.cli.score import show_scores


@click.command("try")
@click.argument("dataset", type=PATH)
@click.option("--folder", type=PATH, metavar="DIR", help="A folder, or a zip or tar.gz of one.")
@click.option("--image", metavar="REF", help="A Docker image, or a `docker save` file.")
@click.option("--command", required=True, help="Run by sh; put it in single quotes.")
@task_option
@language_option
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
    backend: str | None,
    time_limit: float | None,
    memory_limit: int | None,
    as_json: bool,
    **options: Any,
) -> None:
    """Rehearse a run on dev data, with no competition.

    The log and messages go to stderr. The exit status is 1 unless the verdict is ok.
    With -C, the competition's limits and backend settings apply.
    """
    if bool(options["folder"]) == bool(options["image"]):
        raise click.UsageError("give exactly one of --folder and --image")
    config = local()[0].config if competition else None
    limits, settings = (config.limits, config.backends) if config else (Limits(), BackendSettings())
    chosen = "docker" if options["image"] else backend or (config and config.backend)
    plan = Rehearsal(
        limits=replace(
            limits, time=time_limit or limits.time, memory=memory_limit or limits.memory
        ),
        backend=chosen or sandbox_if_possible(),
        settings=settings,
        **options,
    )
    decoder, log = codecs.getincrementaldecoder("utf-8")(errors="replace"), []

    def on_log(data: bytes) -> None:
        log.append(decoder.decode(data))
        click.echo(printable(log[-1]), nl=False, err=True)

    with interruptible(), hinting_at_task(plan.dataset):
        result = rehearse(plan, on_log)
    show_warnings(result.warnings)
    show_problems(result.problems)
    if as_json:
        facts = {"verdict": result.verdict, "backend": plan.backend, "outcome": result.outcome}
        scores = result.scores.to_dict() if result.scores else {"scores": None}
        show_json({**facts, "log": "".join(log), "problems": result.problems, **scores})
    else:
        show(f"{result.verdict} ({plan.backend}, {describe_outcome(result.outcome)})")
        if result.scores:
            show_scores(result.scores)
    if result.verdict != "ok":
        raise click.exceptions.Exit(1)


def sandbox_if_possible() -> str:
    try:
        open_backend("sandbox", BackendSettings(), Path()).guarantees()
    except BackendError as error:
        warn(
            f"using the `process` backend, which isolates nothing, as no sandbox can start: {error}"
        )
        return "process"
    return "sandbox"
