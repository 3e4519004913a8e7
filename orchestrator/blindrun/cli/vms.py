"""`vm`."""

from pathlib import Path
from typing import TYPE_CHECKING

import click

from blindrun.cli.context import local
from blindscore.cli.options import PATH, format_option
from blindscore.cli.output import show_done, show_list, tell
from blindscore.problems import Reading
from blindscore.reading.text import read_text

if TYPE_CHECKING:
    from blindrun.backends.vm.team_vms import Vm

_key_option = click.option(
    "--key", type=PATH, required=True, metavar="FILE", help="The team's public SSH key, or several."
)


@click.group()
def vm() -> None:
    """Give teams VMs to install their systems in."""


@vm.command()
@click.argument("name")
@click.option("--team", required=True)
@_key_option
@format_option
def create(name: str, team: str, key: Path, as_json: bool) -> None:
    """Make a VM from the base image. `vm start` boots it."""
    from blindrun.competition.submissions.machines import create_vm

    made = create_vm(*local(), name, team, read_text(key, Reading()))
    show_done(as_json, made, f"Created {name}. After `vm start {name}`, {_how_to_log_in(made)}")


@vm.command()
@click.argument("name")
@format_option
def start(name: str, as_json: bool) -> None:
    """Boot a VM, with the current dev data in /data."""
    from blindrun.competition.submissions.machines import start_vm

    comp, actor = local()
    tell(f"Waiting for {name} to boot.")
    started = start_vm(comp, actor, name)
    show_done(as_json, started, f"{name} is running, and {_how_to_log_in(started)}")


@vm.command()
@click.argument("name")
@format_option
def stop(name: str, as_json: bool) -> None:
    """Shut a VM down. Its disk is kept."""
    from blindrun.competition.submissions.machines import stop_vm

    show_done(as_json, stop_vm(*local(), name), f"{name} is stopped.")


@vm.command("list")
@format_option
def list_(as_json: bool) -> None:
    """List the VMs, with the command that logs in to each."""
    from blindrun.competition.submissions.machines import list_vms

    found = list_vms(*local())
    rows = [
        (one.name, one.team, "running" if one.running else "stopped", one.ssh_command)
        for one in found
    ]
    show_list(as_json, found, ["name", "team", "state", "login"], rows)


@vm.command("key")
@click.argument("name")
@_key_option
@format_option
def set_key(name: str, key: Path, as_json: bool) -> None:
    """Replace the keys that a VM was created with."""
    from blindrun.competition.submissions.machines import set_vm_key

    changed = set_vm_key(*local(), name, read_text(key, Reading()))
    show_done(as_json, changed, f"Replaced the team's key of {name}.")


@vm.command()
@click.argument("name")
@format_option
def delete(name: str, as_json: bool) -> None:
    """Destroy a VM and its disk. What was submitted from it stays."""
    from blindrun.competition.submissions.machines import delete_vm

    delete_vm(*local(), name)
    show_done(as_json, {"name": name}, f"Deleted {name}.")


def _how_to_log_in(machine: "Vm") -> str:
    return (
        f"the team logs in with\n  {machine.ssh_command}\n"
        f"  Its host key has the fingerprint {machine.fingerprint}."
    )
