"""One attempt at a run, in a form that can travel, and how it is carried out."""

from collections.abc import Callable, Iterable
from pathlib import Path
from threading import Event
from typing import Literal

from msgspec import Struct

from blindrun.backends.common.environment import ENVIRONMENT
from blindrun.backends.interface import (
    Backend,
    BackendError,
    Guarantees,
    Job,
    Limits,
    Mount,
    Outcome,
    Payload,
    Stopped,
    SystemKind,
)

AttemptStatus = Literal["finished", "fault", "interrupted", "cancelled"]
"""How an attempt ended. A fault is ours, and counts towards the run's three attempts."""


class Assignment(Struct, frozen=True, kw_only=True):
    """All that it takes to run, by digest. It says nothing of the gold."""

    run_id: int
    job_id: str
    backend: str
    kind: SystemKind
    system: str
    command: str
    input: str
    resources: str | None
    task: str
    language: str
    output_names: tuple[str, ...]
    limits: Limits
    hidden: bool
    must_isolate: bool
    mounts: tuple[Mount, ...] = ()
    variables: dict[str, str] = {}
    output_variable: str = "outputDir"

    def job(self, locate: Callable[[str], Path], workspace: Path) -> Job:
        return Job(
            id=workspace.name,
            system=Payload(kind=self.kind, digest=self.system, path=locate(self.system)),
            command=self.command,
            input=locate(self.input),
            resources=locate(self.resources) if self.resources else None,
            task=self.task,
            language=self.language,
            output_names=self.output_names,
            limits=self.limits,
            hidden=self.hidden,
            workspace=workspace,
            mounts={mount: locate(mount.digest) for mount in self.mounts},
            variables=self.variables,
            output_variable=self.output_variable,
        )


def has_environment(mounts: Iterable[Mount]) -> bool:
    return any(mount.name == ENVIRONMENT for mount in mounts)


def check_guarantees(
    name: str,
    guarantees: Guarantees,
    *,
    hidden: bool,
    must_isolate: bool,
    mounts: Iterable[Mount] = (),
) -> None:
    """Raise BackendError unless the backend may have this run."""
    if has_environment(mounts) and not guarantees.takes_environments:
        raise BackendError(
            f"the {name} backend cannot give a system its environment; "
            "choose another backend (`blindrun doctor` helps)"
        )
    if not guarantees.hides_host:
        if must_isolate:
            raise BackendError(
                f"the {name} backend does not isolate runs, and this competition holds hidden "
                "data, which even a dev run could read. Choose another backend (`blindrun doctor` "
                "helps), or pass --allow-unisolated if you trust every system"
            )
    elif hidden and not guarantees.takes_hidden:
        advice = "".join(f". {line}" for line in guarantees.advice)
        raise BackendError(f"the {name} backend cannot keep hidden data secret here{advice}")


def carry_out(backend: Backend, job: Job, stop: Event) -> tuple[AttemptStatus, Outcome]:
    try:
        outcome = backend.run(job, stop)
    except Stopped:
        return "interrupted", fault("the run was stopped")
    except BackendError as error:
        return "fault", fault(str(error))
    return "fault" if outcome.verdict == "infrastructure_error" else "finished", outcome


def output_of(job: Job, outcome: Outcome) -> Path | None:
    """Its file, or the whole folder if the job has no output names."""
    if outcome.verdict != "ok":
        return None
    return job.output_folder / outcome.output_name if outcome.output_name else job.output_folder


def fault(detail: str) -> Outcome:
    return Outcome(verdict="infrastructure_error", detail=detail)
