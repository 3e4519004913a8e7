"""Setting a worker up on this machine, from what its operator gave."""

import os
from pathlib import Path

from msgspec import Struct

from blindrun.backends.images.cache import cache_folder
from blindrun.client.http import Client, is_exposed
from blindrun.competition.config.parsing import convert, read_toml
from blindrun.competition.teams.tokens import hashed
from blindrun.jobs.messages import Offer
from blindrun.storage.scratch import holding
from blindrun.workers.broker import Broker
from blindrun.workers.cache import Cache
from blindrun.workers.offer import WorkerSettings, offered_backends, total_memory, usable_cpus
from blindrun.workers.worker import WorkerProcess
from blindscore.problems import InputError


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
    with holding(folder / "worker.lock") as held:
        if not held:
            raise InputError(
                f"another worker is using {folder}; each needs its own token and folder"
            )
        cache = Cache(folder / "cache", options.cache_size)
        WorkerProcess(client, offer, settings.backends, folder, cache).work(broker)
