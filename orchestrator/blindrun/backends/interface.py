"""What every backend is given, promises and returns. No backend ever receives gold."""

from collections.abc import Mapping
from pathlib import Path
from threading import Event
from typing import Annotated, Literal, Protocol

from msgspec import Meta, Struct

from blindscore.problems import InputError
from blindscore.units import GB, MB, Seconds, Size

SystemKind = Literal["folder", "image", "vm", "host"]

Verdict = Literal[
    "ok",
    "crashed",
    "time_limit",
    "memory_limit",
    "output_limit",
    "no_output",
    "invalid_output",
    "infrastructure_error",
]

Enforcement = Literal["hard", "best-effort", "none"]


class Limits(Struct, frozen=True, kw_only=True):
    """What one run may use. `disk` is for all that it writes outside its output folder."""

    time: Seconds = 3600.0
    memory: Size = 4 * GB
    cpus: Annotated[int, Meta(ge=1)] = 2
    processes: Annotated[int, Meta(ge=1)] = 512
    disk: Size = 2 * GB
    output: Size = 256 * MB
    log: Size = 1 * MB
    gpus: Annotated[int, Meta(ge=0)] = 0


class Payload(Struct, frozen=True, kw_only=True):
    """A submitted system. Every kind is frozen as a folder, so that all travel alike.

    For a folder system `path` holds its files; for the other kinds, whatever their backend wrote
    when it froze them. A backend never changes its content.
    """

    kind: SystemKind
    digest: str
    path: Path


class Mount(Struct, frozen=True, kw_only=True):
    """A stored folder that a run may read, at /blindrun/`name`. `variable` is set to that path.

    The name "env" is the system's environment, and "hub/..." one of its models.
    """

    name: str
    digest: str
    variable: str | None = None


class Gpu(Struct, frozen=True, kw_only=True):
    """`minor` is the number of its device file, which need not be its index."""

    uuid: str
    minor: int


class Job(Struct, frozen=True, kw_only=True):
    """One attempt to run one system on one input.

    `id` is 32 random hex digits, fit to name a container or a cgroup. `workspace` is an empty,
    private folder that the caller makes and later deletes. The backend appends to `log_file`
    while the system runs, and leaves the output file in `output_folder`. With no `output_names`,
    it leaves there all the files and folders of the system's output folder.

    `mounts` gives each one's folder on this machine. `variables` are set beside the usual ones,
    and `output_variable` names the output folder too. `gpus` are this job's alone.

    `also_at` is a second path of the system's folder, whose `output` is then the output folder.
    Only the sandbox heeds it.
    """

    id: str
    system: Payload
    command: str
    input: Path
    resources: Path | None = None
    task: str
    language: str
    output_names: tuple[str, ...]
    limits: Limits
    hidden: bool
    workspace: Path
    mounts: Mapping[Mount, Path] = {}
    variables: Mapping[str, str] = {}
    output_variable: str = "outputDir"
    gpus: tuple[Gpu, ...] = ()
    also_at: str | None = None

    @property
    def log_file(self) -> Path:
        return self.workspace / "log"

    @property
    def output_folder(self) -> Path:
        return self.workspace / "output"


class Guarantees(Struct, frozen=True, kw_only=True):
    """What a backend can enforce here and now.

    `hides_host`: a run cannot read this machine's files, apart from `mounts`.
    `takes_hidden`: a run has no network and leaves nothing that its author could find later.
    `takes_environments`: a job may have the mount "env", which works only at /blindrun/env.
    `limits` has an entry for each field of Limits. `advice` says how to get what is lacking.
    """

    hides_host: bool
    takes_hidden: bool
    limits: Mapping[str, Enforcement]
    takes_environments: bool = False
    mounts: tuple[Path, ...] = ()
    advice: tuple[str, ...] = ()


class Outcome(Struct, frozen=True, kw_only=True):
    """How a job ended. "ok" means that it exited with 0 and left a regular output file.

    `output_name` is that file's name in `Job.output_folder`, or None if the whole folder was taken.
    `runtime` says whose interpreter and libraries the system had. `alerts` are for the organizer,
    such as a host that was quarantined.
    """

    verdict: Verdict
    detail: str = ""
    output_name: str | None = None
    exit_code: int | None = None
    seconds: float = 0.0
    peak_memory: int | None = None
    enforced: Mapping[str, Enforcement] = {}
    runtime: str = ""
    alerts: tuple[str, ...] = ()


class BackendError(InputError):
    """A fault of the machine or its set-up, never of the system. The message gives the remedy."""


class Stopped(Exception):
    """The job was ended because its stop event was set."""


def raise_if_stopped(stop: Event) -> None:
    if stop.is_set():
        raise Stopped


class Backend(Protocol):
    name: str
    kinds: tuple[SystemKind, ...]

    def guarantees(self, system: Payload | None = None) -> Guarantees:
        """Say what is enforced, for this system if it matters; BackendError if nothing can run."""

    def run(self, job: Job, stop: Event) -> Outcome:
        """Run the job to its end. Several threads may call this at once, with different jobs.

        A system's fault is a verdict; ours raises BackendError. Soon after `stop` is set, the
        system is dead and Stopped is raised.
        """

    def clean_up(self, job_id: str, workspace: Path) -> None:
        """Remove all that a job left outside its workspace, and make the workspace deletable.

        Called after every run, and by a later process if this one was killed, so it is idempotent
        and relies on nothing in memory. BackendError means that it must be called again later.
        """
