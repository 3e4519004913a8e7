"""`init` and `token`."""

from pathlib import Path

import click

from blindrun.cli.context import local
from blindrun.cli.options import PATH, format_option
from blindrun.cli.output import show_done, show_json, show_table, tell
from blindrun.competition.config.datetimes import format_datetime
from blindrun.competition.config.settings import CONFIG_FILE
from blindrun.competition.folder import create_competition
from blindrun.competition.teams import tokens
from blindscore.units import counted


@click.command()
@click.argument("folder", metavar="DIR", type=PATH)
@click.option("--preset", default="conll16", show_default=True, help="The task to set up.")
@click.option("--name", default="", help="The title on pages and reports.")
@format_option
def init(folder: Path, preset: str, name: str, as_json: bool) -> None:
    """Make a new competition in DIR."""
    boards = list(create_competition(folder, preset, name=name).config.boards)
    sentence = f"Made a competition with {counted(len(boards), 'board')}: {', '.join(boards)}"
    show_done(as_json, {"folder": folder, "boards": boards}, sentence)
    tell(f"Its settings are in {folder / CONFIG_FILE}. Next: blindrun -C {folder} dataset add -h")


def show_token(new: tokens.NewToken, as_json: bool) -> None:
    show_done(as_json, new, f"{new.name}  {new.token}")
    if not as_json:
        tell("The token is for the server, and is shown only this once.")


@click.group()
def token() -> None:
    """Make an organizer's token; list and revoke any."""


@token.command("add")
@click.argument("name")
@format_option
def add(name: str, as_json: bool) -> None:
    """Make a token with which the organizer NAME can sign in to the server."""
    show_token(tokens.issue_token(*local(), "organizer", name), as_json)


@token.command("list")
@format_option
def list_(as_json: bool) -> None:
    """List the tokens of organizers, teams and workers."""
    views = tokens.list_tokens(*local())
    if as_json:
        show_json(views)
        return
    rows = [
        (t.id, t.role, t.name, format_datetime(t.created), t.revoked and format_datetime(t.revoked))
        for t in views
    ]
    show_table([">id", "role", "name", "made", "revoked"], rows)


@token.command()
@click.argument("token_id", metavar="ID", type=int)
@format_option
def revoke(token_id: int, as_json: bool) -> None:
    """Make a token, and the sign-ins made with it, stop working."""
    tokens.revoke_token(*local(), token_id)
    show_done(as_json, {"revoked": token_id}, f"Revoked token {token_id}.")
