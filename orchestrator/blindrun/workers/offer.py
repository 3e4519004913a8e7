"""Finding out what this machine can offer as a worker."""

import logging
import os
from pathlib import Path

from msgspec import Struct

from blindrun.backends.interface import Backend, BackendError, Payload
from blindrun.backends.registry import open_backend
from blindrun.backends.settings import BackendSettings
from blindrun.jobs.messages import OfferedBackend
from blindscore.problems import InputError

_log = logging.getLogger(__name__)

ISOLATING_BACKENDS = ("sandbox", "docker", "vm")


class WorkerSettings(Struct, frozen=True, kw_only=True):
    """A worker's own TOML file, with the same `[backends.NAME]` tables as competition.toml."""

    backends: BackendSettings = BackendSettings()


def offered_backends(
    names: tuple[str, ...], settings: BackendSettings, folder: Path
) -> dict[str, OfferedBackend]:
    """Each named backend must work. With none named, every isolating one that does is offered."""
    offered = {}
    for name in names or ISOLATING_BACKENDS:
        try:
            offered[name] = _offered(open_backend(name, settings, folder), folder)
        except BackendError as error:
            if names:
                raise
            _log.info("not offering %s: %s", name, error)
    if not offered:
        raise InputError("no backend can run on this machine; `blindrun doctor` says why")
    return offered


def _offered(backend: Backend, folder: Path) -> OfferedBackend:
    guarantees = backend.guarantees()
    for mount in guarantees.mounts if guarantees.hides_host else ():
        if folder.is_relative_to(mount.resolve()) or mount.resolve().is_relative_to(folder):
            raise InputError(
                f"runs can read {mount}, so the worker's folder must lie apart from it"
            )
    kinds = backend.kinds
    try:
        backend.guarantees(Payload(kind="folder", digest="", path=folder))
    except BackendError as error:
        _log.info("not offering %s for folders: %s", backend.name, error)
        kinds = tuple(kind for kind in kinds if kind != "folder")
    return OfferedBackend(
        kinds=kinds, hides_host=guarantees.hides_host, takes_hidden=guarantees.takes_hidden
    )


def usable_cpus() -> int:
    """Within a batch job's allocation, if this is one."""
    affinity = getattr(os, "sched_getaffinity", None)
    return len(affinity(0)) if affinity else os.cpu_count() or 1


def total_memory() -> int:
    return os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE")
