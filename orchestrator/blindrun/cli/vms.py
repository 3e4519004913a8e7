"""`vm`."""

import random
from contextlib import ExitStack
from pathlib import Path

import click

from blindrun.backends.vm.view import Vm
from blindrun.cli.vm_connection import LocalVms, connect_vms
from blindrun.client import ssh
from blindrun.client.credentials import current_login
from blindrun.client.destinations import Destinations
from blindrun.client.proxy import proxying, sharing_proxy
from blindscore.cli.options import PATH, format_option
from blindscore.cli.output import show, show_done, show_list, tell, warn
from blindscore.problems import InputError, Reading
from blindscore.reading.text import read_text

# Below the ports that systems hand out by themselves.
_PROXY_PORTS = range(23000, 32000)

_key_option = click.option(
    "--key", type=PATH, required=True, metavar="FILE", help="The team's public SSH key, or several."
)
_allow_option = click.option(
    "--allow",
    multiple=True,
    metavar="HOST",
    help="Let the VM reach this private host, address or network through your computer.",
)


@click.group()
def vm() -> None:
    """Make, start and log in to a VM, to install a system in."""


@vm.command()
@click.argument("name")
@click.option("--team", help="For the organizer: whose VM it is.")
@_key_option
@format_option
def create(name: str, team: str | None, key: Path, as_json: bool) -> None:
    """Make a VM from the base image. `vm start` boots it."""
    made = connect_vms().create(name, team, read_text(key, Reading()))
    show_done(as_json, made, f"Created {name}. After `vm start {name}`, {_how_to_log_in(made)}")


@vm.command()
@click.argument("name")
@format_option
def start(name: str, as_json: bool) -> None:
    """Boot a VM, with the current dev data in /data."""
    vms = connect_vms()
    tell(f"Waiting for {name} to boot.")
    started = vms.start(name)
    show_done(as_json, started, f"{name} is running, and {_how_to_log_in(started)}")


@vm.command()
@click.argument("name")
@format_option
def stop(name: str, as_json: bool) -> None:
    """Shut a VM down. Its disk is kept."""
    show_done(as_json, connect_vms().stop(name), f"{name} is stopped.")


@vm.command("list")
@format_option
def list_(as_json: bool) -> None:
    """List the VMs, with the command that logs in to each."""
    found = connect_vms().list()
    names = [one.name for one in found]
    labels = {one.id: one.name if names.count(one.name) == 1 else one.id for one in found}
    rows = [
        (labels[one.id], one.team, "running" if one.running else "stopped", one.ssh_command)
        for one in found
    ]
    show_list(as_json, found, ["name", "team", "state", "login"], rows)
    for one in found:
        if one.notice:
            warn(f"{labels[one.id]}: {one.notice}")


@vm.command("key")
@click.argument("name")
@_key_option
@format_option
def set_key(name: str, key: Path, as_json: bool) -> None:
    """Replace the keys that a VM was created with."""
    changed = connect_vms().set_key(name, read_text(key, Reading()))
    show_done(as_json, changed, f"Replaced the team's key of {name}.")


@vm.command()
@click.argument("name")
@format_option
def rebuild(name: str, as_json: bool) -> None:
    """Stop a VM and replace its disk with a fresh one. What was submitted from it stays."""
    rebuilt = connect_vms().rebuild(name)
    show_done(as_json, rebuilt, f"{name} has a fresh disk. `vm start {name}` boots it.")


@vm.command()
@click.argument("name")
@format_option
def delete(name: str, as_json: bool) -> None:
    """Destroy a VM and its disk. What was submitted from it stays."""
    connect_vms().delete(name)
    show_done(as_json, {"name": name}, f"Deleted {name}.")


@vm.command("ssh")
@click.argument("name")
@click.argument("command", nargs=-1)
@click.option("--identity", type=PATH, metavar="FILE", help="Your private SSH key.")
@click.option("--config", is_flag=True, help="Print an entry for ~/.ssh/config, and do not log in.")
@_allow_option
@click.option("--offline", is_flag=True, help="Do not lend the VM your connection.")
def log_in(
    name: str,
    command: tuple[str, ...],
    identity: Path | None,
    config: bool,
    allow: tuple[str, ...],
    offline: bool,
) -> None:
    """Log in to a VM through the server, or run the COMMAND that follows `--`.

    Meanwhile apt, pip and git in the VM reach public addresses through your computer.
    """
    if config and command:
        raise click.UsageError("--config takes no command")
    if identity and not identity.is_file():
        raise InputError(f"there is no key file {identity}")
    vms = connect_vms()
    machine = vms.find(name)
    options = ssh.login_options(machine, identity)
    with ExitStack() as stack:
        if isinstance(vms, LocalVms):
            address, port = vms.ssh_address(name)
            options += [("HostName", address), ("Port", str(port))]
        elif offline:
            options.append(ssh.tunnel_option(vms.login.server, machine))
        elif config:
            port = random.choice(_PROXY_PORTS)
            lending = (f"--proxy-port={port}", *(f"--allow={host}" for host in allow))
            options.append(ssh.tunnel_option(vms.login.server, machine, *lending))
            options.append(ssh.lending_option(port))
        else:
            options.append(ssh.tunnel_option(vms.login.server, machine))
            options.append(ssh.lending_option(stack.enter_context(proxying(Destinations(allow)))))
        if config:
            show(ssh.config_entry(machine, options))
        elif not machine.running:
            raise InputError(
                f"{name} is stopped; `vm start {name}` boots it. {machine.notice}".strip()
            )
        else:
            click.get_current_context().exit(ssh.run_ssh(machine, options, command))


@vm.command(hidden=True)
@click.argument("name")
@click.option("--server", required=True, metavar="URL")
@click.option("--proxy-port", type=click.IntRange(1, 65535), help="Serve the VM's proxy here.")
@_allow_option
def tunnel(name: str, server: str, proxy_port: int | None, allow: tuple[str, ...]) -> None:
    """Join standard input and output to a VM's SSH port. `ssh` runs this."""
    from blindrun.client.tunnel import carry

    login = current_login()
    if login is None or login.server != server:
        raise InputError(f"run `blindrun login {server}` first")
    with ExitStack() as stack:
        if proxy_port:
            stack.enter_context(sharing_proxy(Destinations(allow), proxy_port))
        carry(login, name)


def _how_to_log_in(machine: Vm) -> str:
    lines = ["the team logs in with", machine.tunnel_command]
    if machine.ssh_command != machine.tunnel_command:
        lines.append(f"or, wherever this address can be reached, with {machine.ssh_command}")
    return "\n  ".join([*lines, f"Its host key has the fingerprint {machine.fingerprint}."])
