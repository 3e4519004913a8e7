"""The `ssh` backend: a run on a machine that was provisioned elsewhere."""

import json
import shlex
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from functools import partial
from pathlib import Path
from threading import Event

from msgspec.structs import replace

from blindrun.backends.common.environment import Paths, environment
from blindrun.backends.common.job_checks import check_mounts, refuse_environment
from blindrun.backends.common.ssh_connection import Lost, Shell
from blindrun.backends.common.ssh_job import fetch_output, send, supervise
from blindrun.backends.common.verdicts import Exit, conclude, hard_except
from blindrun.backends.interface import (
    Backend,
    BackendError,
    Guarantees,
    Job,
    Outcome,
    Payload,
    raise_if_stopped,
)
from blindrun.backends.ssh import supervisor
from blindrun.backends.ssh.commands import run_step
from blindrun.backends.ssh.hosts import HostRecord, Hosts, Visit, quarantined, read_host_system
from blindrun.backends.ssh.login import SECONDS_TO_ANSWER, logged_in
from blindrun.backends.ssh.settings import SshSettings
from blindscore.problems import InputError

# An answer after the deadline is not taken, and no more than the limit is read. The rest is
# polled on the host, by a program that the system could end.
_ENFORCED = hard_except(
    memory="best-effort",
    cpus="none",
    processes="best-effort",
    disk="best-effort",
    output="best-effort",
    gpus="none",
)
_SECONDS_TO_COME_BACK = 180


class _NoLongerOurs(Exception):
    """Another job has the host, and has cleaned up after this one."""


class SshBackend(Backend):
    name = "ssh"
    kinds = ("folder", "host")

    def __init__(self, settings: SshSettings, home: Path) -> None:
        self._settings = settings
        self._hosts = Hosts(home, settings)

    def guarantees(self, system: Payload | None = None) -> Guarantees:
        name, record = self._host_of(system)
        if record.quarantine:
            raise quarantined(name, record.quarantine)
        advice = []
        if not self._settings.can_seal:
            advice.append("For hidden data, give `seal` and `restore` under [backends.ssh].")
        if record.reads_us:
            advice.append(f"The account on the host {name!r} can read the competition's folder.")
        return Guarantees(
            hides_host=not record.reads_us,
            takes_hidden=self._settings.can_seal,
            limits=_ENFORCED,
            advice=tuple(advice),
        )

    def run(self, job: Job, stop: Event) -> Outcome:
        """If this raises, the host is restored by `clean_up`, or else by its next run."""
        check = partial(raise_if_stopped, stop)
        refuse_environment(job, self.name)
        check_mounts(job)
        name, _ = self._host_of(job.system)
        if job.hidden and not self._settings.can_seal:
            raise BackendError(
                f"the host {name!r} takes no hidden data without `seal` and `restore` commands "
                "under [backends.ssh]"
            )
        with self._hosts.records.holding(name, check):
            self.guarantees(job.system)
            self._end_visit(name)
            record = self._hosts.records.get(name)
            snapshot = read_host_system(job.system.path).snapshot if record.team else ""
            # All teams' folders share a host of no team, so there even a dev run is undone.
            sealed = self._settings.can_seal and (job.hidden or record.team is None)
            visit = Visit(job_id=job.id, sealed=sealed, snapshot=snapshot)
            self._hosts.records.put(name, replace(record, visit=visit))
            outcome = self._visit(name, record, visit, job, check)
            try:
                self._end_visit(name)
            except BackendError as error:
                return replace(outcome, alerts=(*outcome.alerts, str(error)))
            return outcome

    def clean_up(self, job_id: str, workspace: Path) -> None:
        """If restoring fails, this raises once: the quarantine then stands in for the job."""
        records = self._hosts.records
        for name in records.names():

            def require_ours(name: str = name) -> None:
                record = records.get(name)
                if record.quarantine or not record.visit or record.visit.job_id != job_id:
                    raise _NoLongerOurs

            with suppress(_NoLongerOurs):
                require_ours()
                with records.holding(name, require_ours):
                    require_ours()
                    self._end_visit(name)

    def _host_of(self, system: Payload | None) -> tuple[str, HostRecord]:
        submitted = read_host_system(system.path) if system and system.kind == "host" else None
        name = submitted.host if submitted else self._settings.host
        if not name:
            raise BackendError(
                "to run folders over ssh, add a host of no team with `host add`, "
                'and write host = "NAME" under [backends.ssh]'
            )
        try:
            record = self._hosts.records.get(name)
        except InputError as error:
            raise BackendError(str(error)) from None
        if submitted and submitted.host_id != record.id:
            raise BackendError(f"the host {name!r} was replaced after this system was submitted")
        if not submitted and record.team is not None:
            raise BackendError(
                f"the host {name!r} is the team {record.team!r}'s, so it may not run others' "
                "folders; name a host of no team under [backends.ssh]"
            )
        return name, record

    def _visit(
        self, name: str, record: HostRecord, visit: Visit, job: Job, check: Callable[[], None]
    ) -> Outcome:
        runtime = f"the programs of the host {name}"
        if visit.sealed:
            folder = self._hosts.records.folder(name)
            run_step("seal", self._settings, folder, record.login, visit.snapshot)
            runtime += f", sealed at snapshot {visit.snapshot}" if visit.snapshot else ", sealed"
        try:
            with _shell_on(record, check, _SECONDS_TO_COME_BACK if visit.sealed else 0) as shell:
                return _run_on(shell, job, runtime)
        except Lost as error:
            raise BackendError(f"the host {name!r} {error}") from None

    def _end_visit(self, name: str) -> None:
        record = self._hosts.records.get(name)
        if record.visit is None:
            return
        if record.visit.sealed:
            # The restore command is the guarantee. This is for one that spares /var/tmp.
            with suppress(Lost):
                _clean(record, record.visit.job_id)
            self._hosts.restore(name)
            return
        try:
            _clean(record, record.visit.job_id)
        except Lost as error:
            raise BackendError(f"a run is not cleaned up: the host {name!r} {error}") from None
        self._hosts.records.put(name, replace(record, visit=None))


@contextmanager
def _shell_on(record: HostRecord, check: Callable[[], None], patience: float) -> Iterator[Shell]:
    """Sealing may restart the host, so the login is tried for `patience` seconds."""
    deadline = time.monotonic() + patience
    with ExitStack() as stack:
        while True:
            check()
            try:
                login = logged_in(record.login, record.identity, record.host_key, check)
                shell, _ = stack.enter_context(login)
                break
            except Lost:
                if time.monotonic() >= deadline:
                    raise
                time.sleep(0.5)
        yield shell


def _supervisor(action: str, job_id: str) -> str:
    source = Path(supervisor.__file__).read_text()
    return shlex.join(["exec", "python3", "-I", "-c", source, action, job_id])


def _clean(record: HostRecord, job_id: str) -> None:
    with logged_in(record.login, record.identity, record.host_key) as (shell, _):
        shell.require(_supervisor("clean", job_id), SECONDS_TO_ANSWER)


def _run_on(shell: Shell, job: Job, runtime: str) -> Outcome:
    root = supervisor.job_folder(job.id)
    is_folder = job.system.kind == "folder"
    # A team's system stays where it was installed. The supervisor expands the tilde.
    paths = Paths(
        system=f"{root}/system" if is_folder else "~",
        home=f"{root}/home" if is_folder else "~",
        input=f"{root}/input",
        output=f"{root}/output",
        resources=f"{root}/resources",
        temp=f"{root}/temp",
        mounts=f"{root}/mounts",
    )
    description = {
        "command": job.command,
        "variables": environment(job, paths),
        "output_folder": paths.output,
        "measured": [f"{root}/{name}" for name in ("system", "home", "temp")],
        **{key: getattr(job.limits, key) for key in ("time", "memory", "processes", "disk")},
        "output": job.limits.output,
    }
    folders = {"input": job.input}
    folders |= {f"mounts/{mount.name}": folder for mount, folder in job.mounts.items()}
    if is_folder:
        folders["system"] = job.system.path
    if job.resources:
        folders["resources"] = job.resources
    prepare = (
        f"set -e; mkdir -m 700 {root}; cd {root}; tar -xf -; "
        "mkdir -p output resources mounts home temp; chmod -R a-w input resources mounts"
    )
    send(shell, prepare, folders, {"job.json": json.dumps(description)})
    start = time.monotonic()
    try:
        return _conclude(shell, job, supervise(shell, _supervisor("run", job.id), job), runtime)
    except Lost as error:
        # A system can end its SSH session, and with enough rights the host too.
        ended = Exit(exit_code=None, seconds=time.monotonic() - start, mishap=f"the host {error}")
        return _conclude(shell, job, ended, runtime)


def _conclude(shell: Shell, job: Job, ended: Exit, runtime: str) -> Outcome:
    fetch = partial(fetch_output, shell, job, f"{supervisor.job_folder(job.id)}/output", ended)
    return conclude(job, ended, fetch, _ENFORCED, runtime)
