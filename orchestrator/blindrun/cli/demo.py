"""`demo`."""

import os
import tempfile
from pathlib import Path

import click

from blindrun.cli.connection import LocalConnection
from blindrun.cli.demo_setup import set_up_demo
from blindrun.cli.options import PATH, format_option
from blindrun.cli.output import show, show_json, tell
from blindrun.cli.progress import interruptible, wait_for
from blindrun.cli.rank import show_standings
from blindrun.cli.try_system import sandbox_if_possible
from blindrun.competition.access import local_organizer
from blindrun.competition.data.datasets import all_datasets
from blindrun.competition.runs.requests import RunRequest
from blindscore.problems import InputError


@click.command()
@click.argument("folder", metavar="[DIR]", type=PATH, required=False)
@click.option("--preset", default="conll16", show_default=True, help="The task to set up.")
@format_option
def demo(folder: Path | None, preset: str, as_json: bool) -> None:
    """Run a whole small competition, and write its report.

    It goes in DIR or a temporary folder. Its texts are made up and model-labelled, so its scores
    mean nothing beyond the demo.
    """
    from blindrun.report.site import write_report

    folder = folder or Path(tempfile.mkdtemp(prefix="blindrun-demo-"))
    backend, actor = sandbox_if_possible(), local_organizer()
    tell(f"Importing made-up, model-labelled data and submitting the examples, in {folder}")
    connection = LocalConnection(set_up_demo(folder, preset, backend, actor), actor)
    with interruptible():
        for dataset in sorted(all_datasets(connection.comp), key=lambda dataset: dataset.hidden):
            _run_all(
                connection, RunRequest(dataset=dataset.name, allow_unisolated=backend == "process")
            )
    tell(f"Every system ran with the {backend} backend. Look further: blindrun -C {folder} runs")
    standings = connection.rank((), None)
    if as_json:
        show_json(standings)
    else:
        show()
        show_standings(standings, {})
        show()
    reported = write_report(connection.comp, actor, folder / "report")
    (tell if as_json else show)(f"Report: {reported.index}")


def _run_all(connection: LocalConnection, request: RunRequest) -> None:
    plan = connection.request_runs(request)
    if refused := next((planned.refused for planned in plan if planned.refused), None):
        raise InputError(refused)
    run_ids = {planned.id for planned in plan if planned.id}
    for view in wait_for(
        connection, request.dataset, run_ids, min(4, os.cpu_count() or 1), each=False
    ):
        if view.blocked or view.verdict == "infrastructure_error":
            raise InputError(
                f"run {view.id} failed; see blindrun -C {connection.comp.folder} show {view.id}"
            )
