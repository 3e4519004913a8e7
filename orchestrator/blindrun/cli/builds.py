"""`build`, and waiting for one with its log on stderr."""

import time

import click

from blindrun.cli.connection import Connection
from blindrun.cli.context import connect
from blindrun.cli.progress import interruptible
from blindrun.competition.config.datetimes import format_datetime
from blindrun.competition.submissions.builds import BuildView
from blindrun.competition.submissions.systems import Submitted
from blindrun.jobs.log_text import LogText
from blindscore.cli.options import format_option
from blindscore.cli.output import show_done, show_list, tell
from blindscore.problems import InputError

_LOOK_EVERY = 0.3

_build_argument = click.argument("build_id", metavar="BUILD", type=int)


@click.group()
def build() -> None:
    """Follow the builds of environments and models."""


@build.command("list")
@format_option
def list_(as_json: bool) -> None:
    """List the builds."""
    views = connect().builds()
    rows = [
        (
            one.id,
            one.system or f"{one.team}/{one.name}",
            format_datetime(one.submitted),
            one.state,
            one.error,
        )
        for one in views
    ]
    show_list(
        as_json, views, ["build", "system", "submitted", "state", ""], rows, numeric=["build"]
    )


@build.command()
@_build_argument
@format_option
def wait(build_id: int, as_json: bool) -> None:
    """Show a build's log until it ends. The exit status is 1 if it fails."""
    connection = connect()
    system = wait_for_build(connection, connection.build(build_id)).system
    show_done(as_json, system, f"Built {system.label}.")


@build.command()
@_build_argument
@format_option
def cancel(build_id: int, as_json: bool) -> None:
    """Stop a build. It makes no version."""
    connection = connect()
    connection.cancel_build(build_id)
    show_done(as_json, connection.build(build_id), f"Build {build_id} is cancelled.")


@build.command()
@_build_argument
@format_option
def retry(build_id: int, as_json: bool) -> None:
    """Build again after a fault of the organizer's side. It stays on time."""
    connection = connect()
    connection.retry_build(build_id)
    system = wait_for_build(connection, connection.build(build_id)).system
    show_done(as_json, system, f"Built {system.label}.")


@build.command()
@click.argument("system")
@format_option
def lock(system: str, as_json: bool) -> None:
    """List the packages and models that a system was built with."""
    found = connect().lock(system)
    rows = [(one.name, one.version, one.origin or one.source) for one in found.packages]
    rows += [(one.name, one.commit, "model") for one in found.models]
    show_list(as_json, found, ["name", "version", "from"], rows)


def wait_for_build(connection: Connection, view: BuildView) -> Submitted:
    try:
        return follow_build(connection, view)
    except KeyboardInterrupt:
        raise InputError(
            f"interrupted; the submission is kept. `build wait {view.id}` goes on with it, and "
            f"`build cancel {view.id}` drops it"
        ) from None


def follow_build(connection: Connection, view: BuildView) -> Submitted:
    """A signal raises KeyboardInterrupt, so that a caller can tell it from a failed build."""
    tell(f"Build {view.id}: {view.name} counts as handed in at {format_datetime(view.submitted)}.")
    text, offset, ahead = LogText("| "), 0, 0
    with interruptible(), connection.building(view.team):
        while True:
            view = connection.build(view.id)
            if view.ahead and view.ahead != ahead:
                tell(f"Waiting for its turn: {view.ahead} before it.")
            # A build that is tried again begins a new log.
            ahead, offset = view.ahead, 0 if view.state == "queued" else offset
            data = b"" if view.state == "queued" else connection.build_log(view.id, offset)
            offset += len(data)
            click.echo(text.feed(data), nl=False, err=True)
            if not view.unfinished:
                return connection.build_result(view.id)
            time.sleep(_LOOK_EVERY)
