"""Running a scoring program in the sandbox, since it reads untrusted files beside the gold."""

import re
import shutil
from pathlib import Path
from threading import Event

from msgspec import Struct
from msgspec.structs import replace

from blindrun.backends.common.environment import ENVIRONMENT
from blindrun.backends.interface import BackendError, Job, Limits, Mount, Outcome, Payload
from blindrun.backends.registry import open_backend
from blindrun.backends.settings import BackendSettings
from blindrun.programs.result import ProgramResult, read_result
from blindrun.storage.folders import link_or_copy, normalize_modes
from blindrun.storage.scratch import ScratchSpace
from blindscore.checked_counts import TaskError
from blindscore.limits import ReadLimits

_APP = "/app"
_VARIABLES = {
    "program": f"{_APP}/program",
    "input": f"{_APP}/input",
    "output": f"{_APP}/output",
    "shared": f"{_APP}/shared",
    "hidden": f"{_APP}/input/ref",
    "predictions": f"{_APP}/input/res",
    "PYTHONUNBUFFERED": "1",
    # So that a sum over a set comes out the same at `rescore` and `verify`.
    "PYTHONHASHSEED": "0",
    "MPLBACKEND": "Agg",
}
# Codabench's images have a `python`, and Debian has only `python3`.
_PYTHON = '#!/bin/sh\nexec python3 "$@"\n'
_START = f"cd $program; PATH=$PATH:{_APP}/bin\n"

_LOG_LINES, _LOG_WIDTH = 20, 500
_NOT_STARTED = re.compile(
    r"^(ModuleNotFound|Import|Syntax|Indentation|Tab|Name)Error\b|can't open file|: No module named"
    rf"|No such file or directory: u?'{_APP}/(program|input/ref)/"
    r"|Could not find or load main class|Unable to access jarfile|there is no package called"
    r"|cannot open file '[^']*\.R'|Can't (open perl script|locate \S+ in @INC)|: 0: cannot open "
    # Codabench lets a program download models and install packages.
    r"|^[\w.]+[Ee]rror: .*(in name resolution|Name or service not known|Network is unreachable"
    r"|We couldn't connect to|Couldn't reach |'pip3?', 'install'|cannot open shared object file)"
)
_ADDRESS = re.compile(r" at 0x[0-9a-f]+")


class Program(Struct, frozen=True, kw_only=True):
    """A frozen scoring program, and where on this machine it can run."""

    task: str
    folder: Path
    command: str
    environment: Path | None
    limits: Limits
    reading: ReadLimits
    settings: BackendSettings
    workspaces: ScratchSpace
    stop: Event

    def run(self, reference: Path, output: Path) -> ProgramResult:
        """Raises TaskError if the program cannot start, which no output can bring about."""
        outcome, result = self._run(reference, output)
        if _did_not_start(outcome, result):
            # An output could make a program print those words. With no output, none can.
            again, control = self._run(reference, None)
            if _ending(again, control) == _ending(outcome, result):
                raise self._fault(f"{outcome.detail}: {_cause(result)}")
        return result

    def check_start(self, reference: Path) -> None:
        outcome, result = self._run(reference, None)
        if _did_not_start(outcome, result):
            raise self._fault(f"{outcome.detail}: {_cause(result)}")

    def _fault(self, cause: str) -> TaskError:
        return TaskError(
            f"the scoring program of {self.task} cannot start: {cause}. Check its command, and "
            f"give [tasks.{self.task}] the `environment` and the `python` that it needs; it can "
            "download nothing"
        )

    def _run(self, reference: Path, output: Path | None) -> tuple[Outcome, ProgramResult]:
        # What the organizer shows to systems is not for this program, which sits beside the gold.
        settings = replace(self.settings, sandbox=replace(self.settings.sandbox, mounts=()))
        backend = open_backend("sandbox", settings, Path())
        workspace = self.workspaces.create(backend.name)
        try:
            job = self._job(workspace.path, reference, output)
            outcome = backend.run(job, self.stop)
            log = _end_of(job.log_file)
            if outcome.verdict in ("ok", "no_output"):
                return outcome, read_result(job.output_folder, self.reading, log)
            return outcome, ProgramResult(failure=outcome.detail, log=log)
        except BackendError as error:
            raise TaskError(f"the scoring program of {self.task} cannot start: {error}") from error
        finally:
            try:
                backend.clean_up(workspace.id, workspace.path)
                workspace.delete()
            finally:
                workspace.unlock()

    def _job(self, workspace: Path, reference: Path, output: Path | None) -> Job:
        """All of /app is the job's own folder, so the program may write anywhere in it."""
        app, empty = workspace / "app", workspace / "empty"
        for folder in (app / "input/res", app / "output", app / "shared", app / "bin", empty):
            folder.mkdir(parents=True)
        (app / "bin/python").write_text(_PYTHON)
        (app / "bin/python").chmod(0o755)
        normalize_modes(app)
        empty.chmod(0o755)
        for name, source in (
            ("program", self.folder),
            ("input/ref", reference),
            ("input/res", output),
        ):
            if source:
                shutil.copytree(source, app / name, True, None, link_or_copy, dirs_exist_ok=True)
        environment = self.environment
        return Job(
            id=workspace.name,
            system=Payload(kind="folder", digest="", path=app),
            command=_START + self.command,
            input=empty,
            task=self.task,
            language="",
            output_names=(),
            limits=replace(self.limits, gpus=0),
            hidden=True,
            workspace=workspace,
            mounts={Mount(name=ENVIRONMENT, digest=""): environment} if environment else {},
            variables=_VARIABLES,
            output_variable="output",
            also_at=_APP,
        )


def _did_not_start(outcome: Outcome, result: ProgramResult) -> bool:
    by_shell = outcome.exit_code in (126, 127)
    return outcome.verdict == "crashed" and (by_shell or bool(_NOT_STARTED.search(_cause(result))))


def _cause(result: ProgramResult) -> str:
    """The last line that says that something is missing, or else the last of all."""
    lines = result.log.splitlines()[-3:] or [""]
    return next(filter(_NOT_STARTED.search, reversed(lines)), lines[-1])


def _ending(outcome: Outcome, result: ProgramResult) -> tuple[int | None, str]:
    """With the last line, since the cause may be only a warning that the program got past."""
    last = result.log.rpartition("\n")[2]
    return outcome.exit_code, _ADDRESS.sub("", f"{_cause(result)}\n{last}")


def _end_of(log: Path) -> str:
    lines = log.read_bytes().decode(errors="replace").strip().splitlines()
    return "\n".join(line[:_LOG_WIDTH] for line in lines[-_LOG_LINES:])
