"""Finding the competition that a command is meant for."""

import os
from pathlib import Path
from typing import TYPE_CHECKING

import click

from blindrun.cli.connection import LocalConnection
from blindrun.competition.access import Actor, local_organizer
from blindrun.competition.config.settings import CONFIG_FILE
from blindrun.competition.folder import Competition

if TYPE_CHECKING:
    from blindrun.cli.http_connection import HttpConnection


def local() -> tuple[Competition, Actor]:
    """The folder given with -C, or else the current one. Whoever can open it is its organizer."""
    context, folder = click.get_current_context(), _folder()
    # With a server named, the current folder is not what the other commands would act on.
    if context.obj is None and os.environ.get("BLINDRUN_SERVER"):
        raise click.UsageError(
            "this command needs the competition's folder, and does not work against "
            "BLINDRUN_SERVER: give -C DIR on the server's machine, or use its pages"
        )
    if folder is None:
        raise click.UsageError(
            "say which competition: blindrun -C DIR ... This command needs its folder, "
            "and does not work against a server"
        )
    return Competition(folder), local_organizer()


def connect() -> "LocalConnection | HttpConnection":
    """In order: -C, BLINDRUN_SERVER, the current folder, the server of `blindrun login`."""
    given = click.get_current_context().obj
    if given is None and (os.environ.get("BLINDRUN_SERVER") or _folder() is None):
        from blindrun.cli.http_connection import HttpConnection
        from blindrun.client.credentials import current_login

        if login := current_login():
            return HttpConnection(login)
        raise click.UsageError(
            "say which competition: blindrun -C DIR ..., or `blindrun login URL` for a server"
        )
    return LocalConnection(*local())


def _folder() -> Path | None:
    given: Path | None = click.get_current_context().obj
    return given or (Path() if Path(CONFIG_FILE).is_file() else None)
