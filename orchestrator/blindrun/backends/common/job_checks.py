"""What a backend refuses before it starts a job."""

from itertools import permutations
from pathlib import PurePosixPath

from blindrun.backends.common.environment import ENVIRONMENT
from blindrun.backends.interface import BackendError, Job

_OWN_FOLDERS = ("system", "input", "output", "resources", "home", "driver")


def check_mounts(job: Job) -> None:
    for mount, folder in job.mounts.items():
        parts = mount.name.split("/")
        if parts[0] in _OWN_FOLDERS or any(not part or part.startswith(".") for part in parts):
            raise BackendError(f"{mount.name!r} cannot name a mount")
        if not folder.is_dir():
            raise BackendError(f"the folder of the mount {mount.name!r} is missing: {folder}")
    for one, other in permutations(job.mounts, 2):
        if PurePosixPath(one.name).is_relative_to(other.name):
            raise BackendError(f"the mounts {other.name!r} and {one.name!r} overlap")


def refuse_environment(job: Job, backend: str) -> None:
    if any(mount.name == ENVIRONMENT for mount in job.mounts):
        raise BackendError(
            f"an environment works only at /blindrun/{ENVIRONMENT}, where the {backend} backend "
            "cannot put it; use the sandbox, docker or vm backend"
        )


def check_gpus(job: Job) -> None:
    if len(job.gpus) != job.limits.gpus:
        raise BackendError(
            f"the run's limits say gpus = {job.limits.gpus}, but it was given {len(job.gpus)}"
        )
