"""`login` and `logout`."""

import sys

import click

from blindrun.client.protocol import Identity
from blindrun.competition.config.datetimes import format_datetime
from blindscore.cli.options import format_option
from blindscore.cli.output import show_done, warn
from blindscore.problems import InputError
from blindscore.reading.text import decode


@click.command()
@click.argument("url")
@click.option("--token", help="By default it is asked for, or read from stdin.")
@format_option
def login(url: str, token: str | None, as_json: bool) -> None:
    """Use the server at URL from now on, with your token."""
    from blindrun.client.credentials import Login, login_from_environment, save_login
    from blindrun.client.http import Client, is_exposed, server_url

    server = server_url(url)
    preset_server, preset_token = login_from_environment()
    if is_exposed(server):
        warn(f"{server} is plain HTTP, so your token crosses the network unencrypted")
    if preset_server not in ("", server):
        warn(f"BLINDRUN_SERVER is {preset_server}, and holds over this login until you unset it")
        preset_token = ""
    token = (token or preset_token or _ask_for_token()).strip()
    identity = Client(server, token).get("/me", Identity)
    save_login(Login(server, token))
    sentence = f"Logged in to {identity.competition} as the {identity.role} {identity.name}."
    if identity.deadline:
        sentence += f" The deadline is {format_datetime(identity.deadline.astimezone())}."
    show_done(as_json, identity, sentence)


@click.command()
@format_option
def logout(as_json: bool) -> None:
    """Delete the saved token from this machine."""
    from blindrun.client.credentials import forget_login

    forgotten = forget_login()
    sentence = "Logged out." if forgotten else "No login was saved."
    show_done(as_json, {"logged_out": forgotten}, sentence)


def _ask_for_token() -> str:
    if sys.stdin.isatty():
        return str(click.prompt("Token", hide_input=True, err=True))
    if token := str(decode(sys.stdin.buffer.read(4096)) or "").strip():
        return token
    raise InputError("no token was given: pass it on stdin, or with --token")
