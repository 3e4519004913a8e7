"""The `vm` backend: each run boots a throwaway overlay of a disk in QEMU."""

import shlex
import shutil
import sys
import time
from functools import partial
from pathlib import Path
from threading import Event

from blindrun.backends.common.environment import Paths, environment
from blindrun.backends.common.job_checks import check_gpus, check_mounts
from blindrun.backends.common.ssh_connection import Lost, Shell
from blindrun.backends.common.ssh_job import fetch_output, send, supervise
from blindrun.backends.common.verdicts import Exit, Usage, conclude, hard_except, mishap_alerts
from blindrun.backends.common.vm_programs import QEMU, find_program
from blindrun.backends.interface import (
    Backend,
    BackendError,
    Guarantees,
    Job,
    Outcome,
    Payload,
    raise_if_stopped,
)
from blindrun.backends.vm.accelerator import ACCELERATOR_NAMES, choose_accelerator, may_have_kvm
from blindrun.backends.vm.disks import shelf_in
from blindrun.backends.vm.guest import DiskFull, Guest, booted, guest_folder, mount_devices
from blindrun.backends.vm.image import Image, base_image, open_image
from blindrun.backends.vm.qemu import kill_qemu
from blindrun.backends.vm.seed import guest_script
from blindrun.backends.vm.settings import VmSettings

# Kept inside the guest, where root can lift it. They all share the guest's CPUs and memory.
_ENFORCED = hard_except(processes="best-effort")

# A team's VM runs the command where the team finds itself on logging in.
PATHS = {"folder": Paths(), "vm": Paths(system="/root", home="/root")}


class VmBackend(Backend):
    name = "vm"
    kinds = ("folder", "vm")

    def __init__(self, settings: VmSettings, home: Path) -> None:
        """Under `home`, the disks made of mounts and large folders are kept between runs."""
        self._settings = settings
        self._shelf = shelf_in(home)

    def guarantees(self, system: Payload | None = None) -> Guarantees:
        if sys.platform != "linux":
            raise BackendError("the vm backend needs Linux")
        for program in (QEMU, "qemu-img", "mke2fs", "genisoimage", "setpriv", "prlimit"):
            find_program(program)
        self._image(system)
        slow = self._settings.accelerator == "tcg" or not may_have_kvm()
        advice = ("Without KVM, VMs are emulated and run many times slower.",) if slow else ()
        return Guarantees(
            hides_host=True,
            takes_hidden=True,
            takes_environments=True,
            limits=_ENFORCED,
            advice=advice,
        )

    def run(self, job: Job, stop: Event) -> Outcome:
        check = partial(raise_if_stopped, stop)
        self.guarantees(job.system)
        if job.limits.gpus:
            raise BackendError(
                "the vm backend offers no GPUs; use sandbox, docker or ssh for this board"
            )
        check_gpus(job)
        check_mounts(job)
        image = self._image(job.system)
        accelerator = choose_accelerator(self._settings, image, check)
        disk = "the team's copy of " if job.system.kind == "vm" else ""
        runtime = f"{disk}{image.origin}, in QEMU with {ACCELERATOR_NAMES[accelerator]}"
        started = None
        try:
            with booted(job, image, accelerator, self._settings, self._shelf, stop) as (vm, shell):
                _prepare(job, shell)
                started = time.monotonic()
                return _run_prepared(job, vm, shell, runtime)
        except Lost as error:
            # Until a folder's command starts, nothing of the team's has run.
            if started is None and job.system.kind == "folder":
                raise BackendError(f"the VM with {image.origin} {error}") from error
            mishap = f"the VM {error}{'' if started else ', before the command could start'}"
            return Outcome(
                verdict="crashed",
                detail=mishap,
                alerts=mishap_alerts(mishap),
                seconds=time.monotonic() - started if started else 0.0,
                enforced=_ENFORCED,
                runtime=runtime,
            )
        finally:
            self.clean_up(job.id, job.workspace)

    def clean_up(self, job_id: str, workspace: Path) -> None:
        kill_qemu(guest_folder(workspace))
        shutil.rmtree(guest_folder(workspace), ignore_errors=True)

    def _image(self, system: Payload | None) -> Image:
        if system and system.kind == "vm":
            return open_image(system.path)
        return base_image(self._settings)


def _prepare(job: Job, shell: Shell) -> None:
    """The input goes in only now: on a disk, it could be worked on while the guest boots."""
    paths, limits = PATHS[job.system.kind], job.limits
    variables = [f"{name}={value}" for name, value in environment(job, paths).items()]
    command = shlex.join(["env", "-i", *variables, "/bin/sh", "-c", job.command])
    resources = {"folder": "/dev/vde", "vm": "/dev/vdd"}[job.system.kind] if job.resources else ""
    values = (
        f"kind={job.system.kind} resources={resources} "
        f"memory={limits.memory} processes={limits.processes} output={limits.output}\n"
    )
    texts = {".command": f"umask 022; cd {paths.system} && exec {command}\n"}
    script, devices = values + guest_script("prepare.sh"), mount_devices(job)
    for mount in job.mounts:
        path = shlex.quote(f"{paths.mounts}/{mount.name}")
        script += f"mkdir -p {path}\nmount -t ext4 -o ro {devices[mount.digest]} {path}\n"
    send(shell, script + "sync\n", {"input": job.input}, texts)


def _run_prepared(job: Job, vm: Guest, shell: Shell, runtime: str) -> Outcome:
    vm.allow_writing(job.limits.disk)
    start = time.monotonic()

    def conclude_from(ended: Exit) -> Outcome:
        fetch = partial(fetch_output, shell, job, Paths().output, ended)
        return conclude(job, ended, fetch, _ENFORCED, runtime)

    try:
        ended = supervise(shell, guest_script("supervise.sh"), job)
        if not ended.timed_out:
            vm.check()
        return conclude_from(ended)
    except DiskFull:
        seconds = time.monotonic() - start
        return conclude_from(Exit(exit_code=None, seconds=seconds, usage=Usage(disk_full=True)))
