"""The nearest that this machine comes to a board's runtime, and what then differs."""

import os
from pathlib import Path

from msgspec import Struct
from msgspec.structs import replace

from blindrun.backends.docker.settings import DockerSettings
from blindrun.backends.interface import BackendError, Limits, Payload
from blindrun.backends.registry import open_backend
from blindrun.backends.sandbox.settings import SandboxSettings
from blindrun.backends.settings import BackendSettings
from blindrun.backends.vm.settings import VmSettings
from blindrun.environments.platforms import architecture
from blindrun.jobs.board_terms import Runtime, operating_system
from blindrun.jobs.gpus import gpu_pool
from blindscore.units import counted

_A_FOLDER = Payload(kind="folder", digest="", path=Path())


class Nearest(Struct, frozen=True, kw_only=True):
    backend: str
    settings: BackendSettings
    limits: Limits
    differences: list[str]


def nearest_runtime(runtime: Runtime, limits: Limits, chosen: str | None) -> Nearest:
    """For a folder. `chosen` is a backend that the user asked for."""
    same = BackendSettings(
        sandbox=SandboxSettings(base_image=runtime.base_image, packages=runtime.packages),
        docker=DockerSettings(packages=runtime.packages),
        vm=VmSettings(packages=runtime.packages),
    )
    own = runtime.backend if runtime.backend in ("docker", "vm") else "sandbox"
    candidates = [(chosen or own, same), (chosen or "sandbox", same)]
    candidates += [(chosen or name, BackendSettings()) for name in ("sandbox", "process")]
    obstacles = []
    for backend, settings in dict.fromkeys(candidates):
        try:
            open_backend(backend, settings, Path()).guarantees(_A_FOLDER)
        except BackendError as error:
            obstacles.append(f"the {backend} backend cannot match the board here: {error}")
        else:
            break
    else:
        raise BackendError(obstacles[-1])
    differences = [*dict.fromkeys(obstacles), *_differences(runtime, backend, settings)]
    if limits.cpus > (cores := os.cpu_count() or 1):
        differences.append(f"the board gives {limits.cpus} CPUs, and this machine has {cores}")
    try:
        gpu_pool(backend, limits.gpus, settings)
    except BackendError as error:
        differences.append(f"this run has no GPU, as {error}")
        limits = replace(limits, gpus=0)
    return Nearest(backend=backend, settings=settings, limits=limits, differences=differences)


def _differences(runtime: Runtime, backend: str, settings: BackendSettings) -> list[str]:
    found = []
    if backend != runtime.backend:
        unisolated = ", which isolates nothing" * (backend == "process")
        found.append(
            f"the board uses the {runtime.backend} backend, and this run {backend}{unisolated}"
        )
    on_base = backend in ("docker", "vm") or (backend == "sandbox" and settings.sandbox.base_image)
    base = "the base image" + f" with {', '.join(runtime.packages)}" * bool(runtime.packages)
    theirs = f"the organizer's {runtime.system or 'own machine or image'}"
    theirs = base if runtime.base_image else theirs
    ours = base if on_base else f"this machine's {operating_system()}"
    same_system = not (on_base or runtime.base_image) and runtime.system == operating_system()
    if theirs != ours and not same_system:
        found.append(
            f"programs outside your environment come from {theirs} on the board, "
            f"and from {ours} in this run"
        )
    if runtime.architecture != architecture():
        found.append(f"the board runs on {runtime.architecture}, and this run on {architecture()}")
    if runtime.mounts:
        folders = counted(runtime.mounts, "folder")
        found.append(f"on the board a run can also read {folders} of the organizer's")
    return found
