"""Opening a backend by name, and checking what each can do here. Each is imported when used."""

from collections.abc import Mapping
from functools import lru_cache
from pathlib import Path
from pkgutil import resolve_name
from typing import cast

from msgspec import Struct
from msgspec.structs import asdict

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
    takes_environments: bool = False
    mounts: tuple[Path, ...] = ()
    advice: tuple[str, ...] = ()


@lru_cache(maxsize=16)  # A backend remembers what it has found out about the machine.
def open_backend(name: str, settings: BackendSettings, home: Path) -> Backend:
    """`home` is where lasting state lives, such as VMs and hosts. It need not exist yet."""
    if name not in BACKEND_NAMES:
        hint = did_you_mean(name, BACKEND_NAMES)
        raise InputError(f"there is no backend {name!r}, only {', '.join(BACKEND_NAMES)}{hint}")
    place, arguments = {
        "sandbox": ("sandbox.backend:SandboxBackend", (settings.sandbox,)),
        "docker": ("docker.backend:DockerBackend", (settings.docker,)),
        "vm": ("vm.backend:VmBackend", (settings.vm, home)),
        "ssh": ("ssh.backend:SshBackend", (settings.ssh, home)),
        "process": ("process:ProcessBackend", ()),
    }[name]
    return cast(Backend, resolve_name(f"blindrun.backends.{place}")(*arguments))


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
    return Finding(backend=name, default=default, ready=True, **asdict(found))
