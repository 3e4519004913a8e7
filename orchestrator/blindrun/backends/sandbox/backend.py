"""The `sandbox` backend: bubblewrap, with no network and none of this machine's data."""

import shutil
import subprocess
import sys
import tempfile
import uuid
from functools import cached_property
from pathlib import Path
from threading import Event

from msgspec.structs import replace

from blindrun.backends.common.job_checks import check_gpus, check_mounts
from blindrun.backends.common.log import CappedLog
from blindrun.backends.common.output_tree import collect_from_folder
from blindrun.backends.common.processes import drain, watch
from blindrun.backends.common.verdicts import conclude, hard_except
from blindrun.backends.interface import (
    Backend,
    BackendError,
    Enforcement,
    Guarantees,
    Job,
    Limits,
    Outcome,
    Payload,
)
from blindrun.backends.sandbox import cgroups, cleanup, diagnosis
from blindrun.backends.sandbox.mounts import file_system
from blindrun.backends.sandbox.settings import SandboxSettings
from blindrun.backends.sandbox.start import Machine, counts_processes_apart, started
from blindrun.backends.sandbox.usage import Meter

COPY_METHODS = ("overlay", "metacopy", "copy")


class SandboxBackend(Backend):
    name = "sandbox"
    kinds = ("folder",)

    def __init__(self, settings: SandboxSettings, methods: tuple[str, ...] = COPY_METHODS) -> None:
        self._settings = settings
        self._methods = methods

    def guarantees(self, system: Payload | None = None) -> Guarantees:
        return self._tried

    def run(self, job: Job, stop: Event) -> Outcome:
        machine = self._machine
        _check(job, machine)
        with CappedLog(job.log_file, job.limits.log) as log, started(job, machine, stop) as sandbox:
            meter = Meter(sandbox, job.limits)
            ended = watch(sandbox.process, log, job.limits.time, stop, meter.over_limit)
            cleanup.kill_init(job.workspace)
            drain(sandbox.process, log)
            meter.over_limit()
            # A system's death by signal comes as 128 + N. This is bubblewrap's own.
            if (ended.exit_code or 0) < 0 and not meter.usage.out_of_memory:
                raise BackendError("something outside the sandbox killed it")
            return conclude(
                job,
                replace(ended, usage=meter.usage),
                lambda: collect_from_folder(job, sandbox.output),
                _enforced(machine),
                machine.file_system.runtime,
            )

    def clean_up(self, job_id: str, workspace: Path) -> None:
        if sys.platform == "linux":
            cleanup.remove_remains(job_id, workspace, self._parents.child(job_id).paths)

    @cached_property
    def _parents(self) -> cgroups.Cgroups:
        return cgroups.find_parents() if self._settings.cgroups else cgroups.Cgroups()

    @cached_property
    def _machine(self) -> Machine:
        if sys.platform != "linux":
            raise BackendError("the sandbox needs Linux; use the docker or process backend")
        bwrap = shutil.which("bwrap")
        if not bwrap:
            raise BackendError(diagnosis.INSTALL)
        usage = subprocess.run([bwrap, "--help"], capture_output=True).stdout
        return Machine(
            bwrap=bwrap,
            can_disable_userns=b"--disable-userns" in usage,
            parents=self._parents,
            file_system=file_system(self._settings),
            methods=self._methods,
        )

    @cached_property
    def _tried(self) -> Guarantees:
        """Only starting a sandbox shows that one can start."""
        machine = self._machine
        with tempfile.TemporaryDirectory(prefix="blindrun-") as folder:
            job = _empty_job(Path(folder))
            try:
                with started(job, machine, Event()) as sandbox:
                    method = sandbox.method
            except (BackendError, OSError) as error:
                raise BackendError(f"{error}\n  {diagnosis.remedy()}") from None
            finally:
                self.clean_up(job.id, job.workspace)
        return Guarantees(
            hides_host=True,
            takes_hidden=True,
            takes_environments=True,
            limits=_enforced(machine),
            mounts=machine.file_system.mounts,
            advice=diagnosis.advice(machine, method),
        )


def _enforced(machine: Machine) -> dict[str, Enforcement]:
    controllers = machine.parents.folders
    return hard_except(
        memory="hard" if "memory" in controllers else "best-effort",
        cpus="hard" if "cpu" in controllers else "none",
        processes="hard" if "pids" in controllers or counts_processes_apart() else "best-effort",
    )


def _check(job: Job, machine: Machine) -> None:
    check_mounts(job)
    check_gpus(job)
    workspace = job.workspace.resolve()
    for mount in machine.file_system.mounts:
        if workspace.is_relative_to(mount):
            raise BackendError(f"every run can read {mount}, so none can keep its files there")


def _empty_job(folder: Path) -> Job:
    empty = folder / "empty"
    empty.mkdir()
    return Job(
        id=uuid.uuid4().hex,
        system=Payload(kind="folder", digest="", path=empty),
        command="true",
        input=empty,
        task="",
        language="",
        output_names=(),
        limits=Limits(),
        hidden=False,
        workspace=folder,
    )
