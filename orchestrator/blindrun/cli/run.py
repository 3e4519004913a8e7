"""`run` and `cancel`."""

import time
from typing import Any

import click

from blindrun.backends.registry import BACKEND_NAMES
from blindrun.cli.connection import Connection
from blindrun.cli.context import connect
from blindrun.cli.options import ROLE, boards_option, memory_limit_option, time_limit_option
from blindrun.cli.progress import UNFINISHED, interruptible, show_grids, views_of, wait_for
from blindrun.cli.run_requests import checked_requests, request_all
from blindrun.cli.runs import hints_on, show_runs
from blindrun.competition.records.systems import system_label
from blindrun.competition.runs.requests import Planned
from blindrun.competition.runs.selection import RunRequest
from blindrun.competition.runs.views import RunView
from blindscore.cli.options import format_option
from blindscore.cli.output import show_done, show_list, tell, warn
from blindscore.problems import InputError
from blindscore.units import counted

_CANCEL_WAIT = 20.0


@click.command()
@click.option("--dataset", "datasets", multiple=True, help="A dataset to run on. Repeatable.")
@click.option("--role", type=ROLE, help="Every dataset of this role, in place of --dataset.")
@boards_option
@click.option("--team", help="Only this team's entries.")
@click.option("--system", help="Only this system.")
@click.option("--backend", type=click.Choice(BACKEND_NAMES), help="Where folder systems run.")
@click.option("--jobs", type=click.IntRange(1), default=1, help="Runs at once on this machine.")
@time_limit_option
@memory_limit_option
@click.option("--again", is_flag=True, help="Also entries that have a result.")
@click.option("--dry-run", is_flag=True, help="List what would run.")
@click.option("--no-wait", is_flag=True, help="Only queue them, for a server to run.")
@click.option("--allow-unisolated", is_flag=True, help="Accept a backend that isolates nothing.")
@format_option
def run(
    datasets: tuple[str, ...],
    role: str | None,
    jobs: int,
    no_wait: bool,
    as_json: bool,
    **options: Any,
) -> None:
    """Run the entries that have no result on a dataset yet.

    On dev data that is each team's latest entry; on hidden data its final, which this fixes.
    After an interruption, the same command resumes.
    """
    if bool(datasets) == bool(role):
        raise click.UsageError("give either --dataset or --role")
    connection, request = connect(), RunRequest(dataset="", **options)
    plan, faults = request_all(connection, checked_requests(connection, request, datasets, role))
    faults += _refusals(plan)
    if early := len({(planned.team, planned.board) for planned in plan if planned.early}):
        does = "would fix" if request.dry_run else "fixes"
        warn(
            f"the deadline is still ahead, and this {does} {counted(early, 'final')}; see `reopen`"
        )
    if request.dry_run:
        due = [planned for planned in plan if not planned.refused]
        rows = [(system_label(p.team, p.system, p.version), p.board, p.dataset) for p in due]
        if due or as_json:
            show_list(as_json, plan, ["system", "board", "dataset"], rows)
    elif no_wait or not any(planned.id for planned in plan):
        show_runs(views_of(connection, plan), as_json)
    else:
        views = _wait(connection, plan, jobs)
        if as_json or not show_grids(views):
            show_runs(views, as_json)
        for job in map(
            connection.show, sorted({one.trained_by for one in views if one.trained_by})
        ):
            if job.state == "finished" and job.verdict != "ok":
                warn(f"the training ended with {job.verdict}; `logs {job.id}` shows why")
                views.append(job)
        for view in views:
            for hint in hints_on(connection, view):
                tell(f"hint for run {view.id}: {hint}")
        faults += _faults(connection, [view for view in views if not view.training])
    if not plan:
        tell(
            "Nothing to run: no latest entry (on dev data) or final (on hidden data) lacks a "
            "result. `systems` shows which those are, and --again repeats a run."
        )
    if faults:
        raise InputError("\n".join(faults))


@click.command()
@click.argument("run_id", metavar="RUN", type=int)
@format_option
def cancel(run_id: int, as_json: bool) -> None:
    """Stop a queued or running run."""
    connection = connect()
    connection.cancel(run_id)
    give_up = time.monotonic() + _CANCEL_WAIT
    while (view := connection.show(run_id)).state in UNFINISHED and time.monotonic() < give_up:
        time.sleep(0.2)
    state = "being stopped" if view.state in UNFINISHED else view.state
    show_done(as_json, view, f"Run {run_id} is {state}.")


def _wait(connection: Connection, plan: list[Planned], jobs: int) -> list[RunView]:
    try:
        with interruptible():
            return wait_for(connection, plan, jobs)
    except KeyboardInterrupt:
        rest = (
            "the same command resumes" if connection.runs_here() else "the runs go on; see `cancel`"
        )
        raise InputError(f"interrupted; finished results are kept, and {rest}") from None


def _refusals(plan: list[Planned]) -> list[str]:
    by_reason: dict[str, list[str]] = {}
    for one in plan:
        if one.refused:
            label = system_label(one.team, one.system, one.version)
            by_reason.setdefault(one.refused, []).append(f"{label} on {one.board}")
    return [
        f"{first}{f' and {len(rest)} more' if rest else ''} cannot run: {reason}"
        for reason, (first, *rest) in by_reason.items()
    ]


def _faults(connection: Connection, views: list[RunView]) -> list[str]:
    faults = [f"run {view.id} stays queued: {view.waiting}" for view in views if view.blocked]
    for view in views:
        if view.verdict == "infrastructure_error":
            attempts = connection.show(view.id).attempts
            if not attempts and view.trained_by:
                attempts = connection.show(view.trained_by).attempts
            outcome = attempts[-1].outcome if attempts else None
            cause = outcome.detail if outcome else "unknown"
            faults.append(f"run {view.id} failed through no fault of the system: {cause}")
    return faults
