"""The terms on which a board runs and scores a system, as a participant may know them."""

import platform

from msgspec import Struct

from blindrun.backends.interface import Limits
from blindrun.environments.settings import BuildSettings
from blindrun.programs.declared import TaskDeclaration
from blindscore.limits import ReadLimits


class Runtime(Struct, frozen=True, kw_only=True):
    """Where a folder runs. Without `base_image` it finds the programs of `system`, an OS's name.

    `mounts` counts the further folders that it may read there.
    """

    backend: str
    architecture: str
    system: str = ""
    base_image: bool = False
    packages: tuple[str, ...] = ()
    mounts: int = 0


class TrainingTerms(Struct, frozen=True, kw_only=True):
    """`gets_dev` says whether a job has $devDataset. The last two hold where it is `required`."""

    limits: Limits
    gets_dev: bool = True
    required: bool = False
    source_size: int = 0
    models: tuple[str, ...] = ()


class BoardTerms(Struct, frozen=True, kw_only=True):
    """`builds` has no mirror or password. `resources` are the names of those in `$resources`.

    `declaration` is that of an organizer's own task, with nothing of where its program lies.
    """

    name: str
    task: str
    language: str
    metric: str
    lenient: bool
    limits: Limits
    inputs: dict[str, bool]
    reading: ReadLimits
    builds: BuildSettings
    runtime: Runtime
    resources: tuple[str, ...]
    training: TrainingTerms
    aggregate: bool = False
    declaration: TaskDeclaration | None = None
    revision: str = ""


def operating_system() -> str:
    try:
        return platform.freedesktop_os_release()["PRETTY_NAME"]
    except OSError:
        return platform.system()
