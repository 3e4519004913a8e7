"""Opening a backend by name. Each is imported only when it is used."""

from functools import lru_cache
from pathlib import Path

from blindrun.backends.interface import Backend, SystemKind
from blindrun.backends.settings import BackendSettings
from blindscore.problems import InputError, did_you_mean

BACKEND_NAMES = ("sandbox", "docker", "vm", "ssh", "process")

BACKEND_OF_KIND: dict[SystemKind, str] = {"image": "docker", "vm": "vm", "host": "ssh"}
"""A folder has no entry: it runs on whichever backend is chosen."""


@lru_cache(maxsize=16)  # A backend remembers what it has found out about the machine.
def open_backend(name: str, settings: BackendSettings, home: Path) -> Backend:
    """`home` is where lasting state lives, such as VMs and hosts. It need not exist yet."""
    if name == "sandbox":
        from blindrun.backends.sandbox.backend import SandboxBackend

        return SandboxBackend(settings.sandbox)
    if name == "docker":
        from blindrun.backends.docker.backend import DockerBackend

        return DockerBackend(settings.docker)
    if name == "vm":
        from blindrun.backends.vm.backend import VmBackend

        return VmBackend(settings.vm, home)
    if name == "ssh":
        from blindrun.backends.ssh.backend import SshBackend

        return SshBackend(settings.ssh, home)
    if name == "process":
        from blindrun.backends.process import ProcessBackend

        return ProcessBackend()
    raise InputError(
        f"there is no backend {name!r}, only {', '.join(BACKEND_NAMES)}"
        + did_you_mean(name, BACKEND_NAMES)
    )
