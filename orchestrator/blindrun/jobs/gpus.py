"""Giving a job GPUs of its own."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from threading import Event

from msgspec.structs import replace

from blindrun.backends.common.gpus import (
    NO_MINOR,
    Holder,
    Reservation,
    gpu_named,
    installed_gpus,
    reserve,
    visible_gpus,
)
from blindrun.backends.interface import Backend, BackendError, Gpu, Job, Stopped
from blindrun.backends.registry import open_backend
from blindrun.backends.settings import BackendSettings
from blindscore.problems import InputError

GPU_BACKENDS = ("sandbox", "docker")
"""These give a run this machine's GPUs. A run on an SSH host has the host's."""

_POLL = 0.2


def gpu_pool(backend: str, count: int, settings: BackendSettings) -> tuple[Gpu, ...]:
    """The GPUs from which a run takes `count`. BackendError if it could never have them."""
    if not count or backend not in GPU_BACKENDS:
        return ()
    installed, pool = installed_gpus(), visible_gpus()
    cause = (
        f"nvidia-smi lists {len(installed)}" if installed else "nvidia-smi is missing or lists none"
    )
    if len(pool) < len(installed):
        cause = f"CUDA_VISIBLE_DEVICES names {len(pool)} of its {len(installed)}"
    names = settings.docker.gpu_devices if backend == "docker" else ()
    if names and len(pool) >= count:
        chosen = {gpu_named(name, installed) for name in names}
        pool = tuple(gpu for gpu in pool if gpu in chosen)
        cause = f"gpu_devices leaves {len(pool)}"
    elif names and not installed:
        # The engine may be on another machine, whose GPUs only the setting can name.
        pool = tuple(Gpu(uuid=name, minor=NO_MINOR) for name in dict.fromkeys(names))
        cause = f"gpu_devices lists {len(pool)}"
    if len(pool) < count:
        raise BackendError(f"this machine has too few GPUs for gpus = {count}: {cause}")
    return pool


def reserve_gpus(backend: str, count: int, settings: BackendSettings) -> Reservation | None:
    """None while they are taken. BackendError if there are too few."""

    def clean_up(holder: Holder) -> None:
        workspace = Path(holder.workspace)
        open_backend(holder.backend, settings, workspace).clean_up(holder.job_id, workspace)

    pool = gpu_pool(backend, count, settings)
    return reserve(count if pool else 0, pool, clean_up)


@contextmanager
def with_gpus(reservation: Reservation, backend: Backend, job: Job) -> Iterator[Job]:
    """The job with those GPUs. Afterwards they are released; its output and log stay."""
    try:
        workspace = str(job.workspace.absolute())
        reservation.note(Holder(backend=backend.name, job_id=job.id, workspace=workspace))
        yield replace(job, gpus=reservation.gpus)
    finally:
        # If this fails the note stays, and whoever wants the GPUs next tries again.
        with suppress(InputError, OSError):
            if reservation.gpus:
                backend.clean_up(job.id, job.workspace)
                reservation.forget()
        reservation.release()


@contextmanager
def reserved(
    backend: Backend, job: Job, settings: BackendSettings, stop: Event | None = None
) -> Iterator[Job]:
    """Wait for as many GPUs as the job's limits say, and give the job with them."""
    stop = stop or Event()
    while (reservation := reserve_gpus(backend.name, job.limits.gpus, settings)) is None:
        if stop.wait(_POLL):
            raise Stopped
    with with_gpus(reservation, backend, job) as equipped:
        yield equipped
