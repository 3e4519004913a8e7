"""`host`."""

from pathlib import Path

import click

from blindrun.cli.context import local
from blindscore.cli.options import PATH, format_option
from blindscore.cli.output import show_done, show_list, warn
from blindscore.problems import Reading
from blindscore.reading.text import read_text


@click.group()
def host() -> None:
    """Register machines that are reached over SSH."""


@host.command()
@click.argument("name")
@click.argument("login", metavar="USER@ADDRESS[:PORT]")
@click.option("--team", help="Whose system is installed there. Without it, the host runs folders.")
@click.option(
    "--identity", type=PATH, required=True, metavar="FILE", help="The private key to log in with."
)
@click.option(
    "--host-key",
    type=PATH,
    metavar="FILE",
    help="The host's public key. By default, the one that it shows now is pinned.",
)
@format_option
def add(
    name: str, login: str, team: str | None, identity: Path, host_key: Path | None, as_json: bool
) -> None:
    """Log in to a machine once, and remember it."""
    from blindrun.competition.submissions.machines import add_host

    added = add_host(
        *local(),
        name,
        login,
        team=team,
        identity=read_text(identity, Reading()),
        host_key=read_text(host_key, Reading()) if host_key else None,
    )
    if host_key is None:
        warn("the host key was taken on trust; compare its fingerprint with the machine's")
    show_done(as_json, added, f"Added {name}. Its host key is pinned: {added.fingerprint}")


@host.command("list")
@format_option
def list_(as_json: bool) -> None:
    """List the hosts, and say why any is quarantined."""
    from blindrun.competition.submissions.machines import list_hosts

    found = list_hosts(*local())
    rows = []
    for one in found:
        state = "busy" if one.busy else "free"
        rows.append((one.name, one.team, one.login, "quarantined" if one.quarantine else state))
        if one.quarantine and not as_json:
            warn(f"{one.name} is quarantined: {one.quarantine}")
    show_list(as_json, found, ["name", "team", "login", "state"], rows)


@host.command()
@click.argument("name")
@click.option("--by-hand", is_flag=True, help="You have restored it yourself: run no command.")
@format_option
def restore(name: str, by_hand: bool, as_json: bool) -> None:
    """Run the restore command again and, if it succeeds, lift the quarantine."""
    from blindrun.competition.submissions.machines import restore_host

    restored = restore_host(*local(), name, by_hand=by_hand)
    show_done(as_json, restored, f"{name} takes runs again.")


@host.command()
@click.argument("name")
@format_option
def remove(name: str, as_json: bool) -> None:
    """Forget a host. The systems submitted from it can no longer run."""
    from blindrun.competition.submissions.machines import remove_host

    remove_host(*local(), name)
    show_done(as_json, {"name": name}, f"Removed {name}.")
