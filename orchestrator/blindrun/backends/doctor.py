"""What each backend can do on this machine."""

from collections.abc import Mapping
from pathlib import Path

from msgspec import Struct

from blindrun.backends.interface import Enforcement
from blindrun.backends.registry import BACKEND_NAMES, open_backend
from blindrun.backends.settings import BackendSettings
from blindscore.problems import InputError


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
