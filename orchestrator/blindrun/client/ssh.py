"""Telling OpenSSH how to reach a VM. No token goes into an option: the tunnel finds its own."""

import hashlib
import os
import shlex
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Sequence
from pathlib import Path

from blindrun.backends.vm.lending import LENDING_ADDRESS
from blindrun.backends.vm.view import Vm
from blindrun.client.credentials import login_file
from blindrun.competition.names import plain_name
from blindscore.problems import InputError

Options = list[tuple[str, str]]


def login_options(vm: Vm, identity: Path | None) -> Options:
    """Those that accept only this VM's host key, and lend it nothing of the user's."""
    options = [
        ("User", "root"),
        ("HostKeyAlias", "blindrun-vm"),
        ("UserKnownHostsFile", _quoted(_pin(vm.host_key))),
        ("StrictHostKeyChecking", "yes"),
        ("CheckHostIP", "no"),
        ("UpdateHostKeys", "no"),
        ("ForwardAgent", "no"),
        ("ForwardX11", "no"),
        ("ControlPath", "none"),
        ("ServerAliveInterval", "30"),
        # Or ssh would announce the forwarded port at each login.
        ("LogLevel", "ERROR"),
    ]
    if identity:
        options += [("IdentityFile", _quoted(identity)), ("IdentitiesOnly", "yes")]
    return options


def tunnel_option(server: str, vm: Vm, *more: str) -> tuple[str, str]:
    # -P: ssh may be started in a folder that holds a file named like one of our modules.
    words = [sys.executable, "-P", "-m", "blindrun", "vm", "tunnel", plain_name(vm.id, "a VM")]
    join = subprocess.list2cmdline if sys.platform == "win32" else shlex.join
    return "ProxyCommand", join([*words, "--server", server, *more]).replace("%", "%%")


def lending_option(proxy_port: int) -> tuple[str, str]:
    return "RemoteForward", f"{LENDING_ADDRESS}:0 127.0.0.1:{proxy_port}"


def config_entry(vm: Vm, options: Options) -> str:
    return "\n".join([f"Host {_alias(vm)}", *(f"  {name} {value}" for name, value in options)])


def run_ssh(vm: Vm, options: Options, command: Sequence[str]) -> int:
    """Gives the exit status."""
    if not (ssh := shutil.which("ssh")):
        raise InputError("this needs OpenSSH's client, `ssh`; install it, and put it on the PATH")
    given = [f"-o{name}={value}" for name, value in options]
    return subprocess.call([ssh, *given, "--", _alias(vm), *command])


def _alias(vm: Vm) -> str:
    return plain_name(vm.name, "a VM")


def _pin(host_key: str) -> Path:
    """Each key has a file of its own, so that no VM can pass for another."""
    line = f"blindrun-vm {' '.join(host_key.split()[:2])}\n".encode()
    path = login_file().with_name("host_keys") / hashlib.sha256(line).hexdigest()[:16]
    path.parent.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
    path.parent.mkdir(exist_ok=True)
    if not path.exists():
        with tempfile.NamedTemporaryFile(dir=path.parent, delete=False) as draft:
            draft.write(line)
        os.replace(draft.name, path)
    return path


def _quoted(path: Path) -> str:
    text = path.absolute().as_posix().replace("%", "%%").replace('"', '\\"')
    return f'"{text}"'
