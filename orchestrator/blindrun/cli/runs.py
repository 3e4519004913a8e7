"""`runs`, `show`, `logs`, `note` and `supersede`."""

import time
from pathlib import Path

import click
import msgspec

from blindrun.backends.interface import Limits, Outcome
from blindrun.cli.connection import Connection
from blindrun.cli.context import connect, local
from blindrun.cli.progress import UNFINISHED
from blindrun.competition.access import Forbidden
from blindrun.competition.config.datetimes import format_datetime
from blindrun.competition.records.systems import system_label
from blindrun.competition.runs.actions import send_note, supersede_run
from blindrun.competition.runs.files import output_file
from blindrun.competition.runs.views import RunDetail, RunFilter, RunView
from blindrun.jobs.hints import HINTED, hints_for
from blindrun.jobs.log_text import LogText
from blindrun.storage.folders import save_copy
from blindscore.cli import output
from blindscore.cli.options import PATH, format_option
from blindscore.cli.output import show_done, show_json, show_problems, show_rows
from blindscore.cli.score import show_scores
from blindscore.table import figure
from blindscore.units import format_seconds, format_size

_run_argument = click.argument("run_id", metavar="RUN", type=int)


@click.command()
@click.option("--team")
@click.option("--board")
@click.option("--dataset")
@click.option("--training", is_flag=True, help="List the training jobs instead.")
@format_option
def runs(
    team: str | None, board: str | None, dataset: str | None, training: bool, as_json: bool
) -> None:
    """List the runs."""
    show_runs(
        connect().runs(RunFilter(team=team, board=board, dataset=dataset, training=training)),
        as_json,
    )


@click.command()
@_run_argument
@click.option("--save-output", type=PATH, help="Copy its answers to this file (with -C only).")
@format_option
def show(run_id: int, save_output: Path | None, as_json: bool) -> None:
    """Show a run: its verdict, attempts, messages and scores."""
    if save_output:
        save_copy(output_file(*local(), run_id), save_output)
    connection = connect()
    detail = connection.show(run_id)
    hints = hints_on(connection, detail)
    if as_json:
        scores = detail.scores.to_dict() if detail.scores else None
        show_json({**msgspec.structs.asdict(detail), "scores": scores, "hints": hints})
        return
    for name, value in [*_facts(detail), *(("hint", hint) for hint in hints)]:
        if value:
            output.show(f"{name:<11}{output.printable(value)}")
    show_problems(detail.problems)
    if detail.scores:
        output.show()
        show_scores(detail.scores)


@click.command()
@_run_argument
@click.option("--follow", "-f", is_flag=True, help="Go on until the run ends.")
@format_option
def logs(run_id: int, follow: bool, as_json: bool) -> None:
    """Print what a run wrote to stdout and stderr."""
    connection, offset, log = connect(), 0, LogText()
    while True:
        going = follow and connection.show(run_id).state in UNFINISHED
        data = connection.log(run_id, offset)
        offset += len(data)
        piece = log.feed(data, final=not going)
        if not as_json:
            click.echo(piece, nl=False)
        if not going:
            break
        time.sleep(1)
    if as_json:
        show_json({"id": run_id, "log": log.raw})


@click.command()
@_run_argument
@click.argument("text")
@format_option
def note(run_id: int, text: str, as_json: bool) -> None:
    """Pass a reviewed note on a hidden run to its team."""
    send_note(*local(), run_id, text)
    show_done(as_json, {"id": run_id, "note": text}, f"The team now sees this on run {run_id}.")


@click.command()
@_run_argument
@click.option("--reason", required=True, help="Rankings and reports give it.")
@format_option
def supersede(run_id: int, reason: str, as_json: bool) -> None:
    """Set a result aside, so that the entry's next ok run ranks."""
    supersede_run(*local(), run_id, reason)
    show_done(as_json, {"id": run_id, "superseded": reason}, f"Run {run_id} no longer ranks.")


def show_runs(views: list[RunView], as_json: bool) -> None:
    if as_json:
        show_json(views)
    elif views:
        rows = [
            (
                *(view.id, system_label(view.team, view.system, view.version), view.board),
                *(view.dataset, view.state, view.verdict, figure(view.score), _remarks(view)),
            )
            for view in views
        ]
        headings = ["run", "system", "board", "dataset", "state", "verdict", "score", ""]
        show_rows(headings, rows, numeric=["run", "score"])


def hints_on(connection: Connection, run: RunView) -> list[str]:
    """Only for a folder, which alone has a blindrun.toml, and only on dev data."""
    if run.hidden or run.verdict not in HINTED:
        return []
    try:
        hints = hints_for(run.verdict, connection.log(run.id, 0))
    except Forbidden:
        return []
    systems = connection.systems(run.team) if hints else []
    kinds = {(system.name, system.version): system.kind for system in systems}
    return hints if kinds.get((run.system, run.version)) == "folder" else []


def describe_outcome(outcome: Outcome) -> str:
    memory = f", {format_size(outcome.peak_memory)}" if outcome.peak_memory else ""
    detail = f": {outcome.detail}" if outcome.detail else ""
    return f"{format_seconds(outcome.seconds)}{memory}{detail}"


def _remarks(view: RunView) -> str:
    remarks = (
        view.waiting and f"waits for {view.waiting}",
        view.trained_by and view.state == "finished" and f"trained by run {view.trained_by}",
        view.stale and "stale",
        view.superseded and f"superseded: {view.superseded}",
        view.note and f"note: {view.note}",
    )
    return "; ".join(remark for remark in remarks if isinstance(remark, str) and remark)


def _facts(run: RunDetail) -> list[tuple[str, str | None]]:
    facts = [
        (f"run {run.id}", f"{system_label(run.team, run.system, run.version)} on {run.board}"),
        ("dataset", run.dataset),
        ("command", run.command),
        ("state", run.state),
        ("verdict", run.verdict),
        ("score", figure(run.score)),
        ("remarks", _remarks(run)),
        ("withheld", run.withheld),
        ("backend", run.backend),
        ("limits", _limits(run.limits) if run.limits else None),
    ]
    for number, attempt in enumerate(run.attempts, 1):
        worker = f" on {attempt.worker}" if attempt.worker else ""
        started = f"{format_datetime(attempt.started)}{worker}, {attempt.ending or 'running'}"
        outcome = attempt.outcome
        facts.append((f"attempt {number}", started))
        if outcome:
            weak = [f"{name} ({how})" for name, how in outcome.enforced.items() if how != "hard"]
            facts += [("  used", describe_outcome(outcome)), ("  runtime", outcome.runtime)]
            facts += [("  not hard", ", ".join(weak))]
            facts += [("  alert", alert) for alert in outcome.alerts]
        digests = [f"{name} {digest[:12]}" for name, digest in attempt.digests.items() if digest]
        facts.append(("  digests", ", ".join(digests)))
    for one in run.judgements:
        terms = f"{one.metric}{', lenient' * one.lenient}, gold {one.gold_digest[:12]}"
        facts.append(
            ("scored", f"{format_datetime(one.at)}: {figure(one.score) or 'invalid'} ({terms})")
        )
    return facts


def _limits(limits: Limits) -> str:
    sizes = (f"{n} {format_size(getattr(limits, n))}" for n in ("memory", "disk", "output", "log"))
    return (
        f"time {format_seconds(limits.time)}, {', '.join(sizes)}, {limits.cpus} CPUs, "
        f"{limits.processes} processes{f', {limits.gpus} GPUs' if limits.gpus else ''}"
    )
