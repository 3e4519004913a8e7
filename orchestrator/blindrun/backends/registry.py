"""Opening a backend by name, and checking what each can do here. Each is imported when used."""

from collections.abc import Mapping
from functools import lru_cache
from pathlib import Path

from msgspec import Struct

from blindrun.backends.interface import Backend, Enforcement, SystemKind
from blindrun.backends.settings import BackendSettings
from blindscore.problems import InputError, did_you_mean

BACKEND_NAMES = ("sandbox", "docker", "vm", "ssh", "process")

BACKEND_OF_KIND: dict[SystemKind, str] = {"image": "docker", "vm": "vm", "host": "ssh"}
"""A folder has no entry: it runs on whichever backend is chosen."""


class Finding(Struct, frozen=True, kw_only=True):
    """`problem` says why a backend cannot run. The other fields are those of Guarantees."""

    backend: str
    default: bool
    ready: bool
    problem: str | None = None
    hides_host: bool = False
    takes_hidden: bool = False
    limits: Mapping[str, Enforcement] = {}
    mounts: tuple[Path, ...] = ()
    advice: tuple[str, ...] = ()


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


def check_backends(settings: BackendSettings, default: str, home: Path) -> list[Finding]:
    return [_check(name, name == default, settings, home) for name in BACKEND_NAMES]


def _check(name: str, default: bool, settings: BackendSettings, home: Path) -> Finding:
    try:
        found = open_backend(name, settings, home).guarantees()
    except (InputError, OSError) as error:
        return Finding(backend=name, default=default, ready=False, problem=str(error))
    except ModuleNotFoundError as error:
        problem = f"it needs the Python module {error.name}, which this machine lacks"
        return Finding(backend=name, default=default, ready=False, problem=problem)
    return Finding(
        backend=name,
        default=default,
        ready=True,
        hides_host=found.hides_host,
        takes_hidden=found.takes_hidden,
        limits=found.limits,
        mounts=found.mounts,
        advice=found.advice,
    )
