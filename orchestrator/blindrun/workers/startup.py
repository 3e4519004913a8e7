"""Setting a worker up on this machine, from what its operator gave."""

import logging
import os
from pathlib import Path

from msgspec import Struct

from blindrun.backends.images.cache import cache_folder
from blindrun.backends.interface import Backend, BackendError, Payload
from blindrun.backends.registry import open_backend
from blindrun.backends.settings import BackendSettings
from blindrun.client.http import Client, is_exposed
from blindrun.competition.config.parsing import convert, read_toml
from blindrun.competition.teams.tokens import hashed
from blindrun.jobs.gpus import GPU_BACKENDS, gpu_pool
from blindrun.jobs.messages import Offer, OfferedBackend
from blindrun.storage.scratch import holding
from blindrun.workers.broker import Broker
from blindrun.workers.cache import Cache
from blindrun.workers.worker import WorkerProcess
from blindscore.problems import InputError

_log = logging.getLogger(__name__)
ISOLATING_BACKENDS = ("sandbox", "docker", "vm")


class WorkerSettings(Struct, frozen=True, kw_only=True):
    """A worker's own TOML file, with the same `[backends.NAME]` tables as competition.toml."""

    backends: BackendSettings = BackendSettings()


class WorkerOptions(Struct, frozen=True, kw_only=True):
    broker: str
    backends: tuple[str, ...]
    jobs: int
    memory: int | None
    cpus: int | None
    gpus: int
    folder: Path | None
    cache_size: int
    settings: Path | None
    allow_http: bool


def run_worker(options: WorkerOptions) -> None:
    """Until interrupted."""
    server, token = os.environ.get("BLINDRUN_SERVER"), os.environ.get("BLINDRUN_TOKEN")
    if not server or not token:
        raise InputError("set BLINDRUN_SERVER, and BLINDRUN_TOKEN to the token from `worker add`")
    client, broker = Client(server, token), Broker(options.broker)
    if is_exposed(client.url) and not options.allow_http:
        raise InputError(
            f"hidden input would travel from {client.url} unencrypted; use https, "
            "or pass --allow-http on a network that you trust"
        )
    broker.check()
    settings = WorkerSettings()
    if options.settings:
        settings = convert(read_toml(options.settings), WorkerSettings, options.settings)
    own = cache_folder() / "workers" / hashed(f"folder {token.strip()}")[:16]
    folder = (options.folder / "blindrun-worker" if options.folder else own).resolve()
    folder.mkdir(parents=True, exist_ok=True)
    folder.chmod(0o700)
    offer = Offer(
        backends=offered_backends(options.backends, settings.backends, folder),
        jobs=options.jobs,
        memory=options.memory or total_memory(),
        cpus=options.cpus or usable_cpus(),
        gpus=options.gpus,
    )
    pools = [gpu_pool(name, options.gpus, settings.backends) for name in offer.backends]
    gpus = tuple({gpu for pool in pools for gpu in pool})
    if options.gpus and not gpus:
        raise InputError(f"--gpus needs one of the backends {' and '.join(GPU_BACKENDS)}")
    with holding(folder / "worker.lock") as held:
        if not held:
            raise InputError(
                f"another worker is using {folder}; each needs its own token and folder"
            )
        cache = Cache(folder / "cache", options.cache_size)
        WorkerProcess(client, offer, settings.backends, folder, cache, gpus).work(broker)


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
        kinds=kinds,
        hides_host=guarantees.hides_host,
        takes_hidden=guarantees.takes_hidden,
        takes_environments=guarantees.takes_environments,
    )


def usable_cpus() -> int:
    """Within a batch job's allocation, if this is one."""
    affinity = getattr(os, "sched_getaffinity", None)
    return len(affinity(0)) if affinity else os.cpu_count() or 1


def total_memory() -> int:
    return os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE")
