"""A run's throwaway VM. It has no network device: SSH goes over a serial port, to a socket pair."""

import select
import signal
import socket
import subprocess
import time
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager, suppress
from functools import partial
from pathlib import Path
from string import ascii_lowercase
from threading import Event

from blindrun.backends.common.ssh_connection import Lost, Overdue, Shell
from blindrun.backends.common.ssh_keys import load_private_key, new_private_key, public_half
from blindrun.backends.common.vm_programs import find_program
from blindrun.backends.images.file_system import make_file_system
from blindrun.backends.interface import BackendError, Job, raise_if_stopped
from blindrun.backends.vm.disks import (
    Disk,
    folder_disk,
    kept_disk,
    make_overlay,
    space_used,
    whole_disk,
)
from blindrun.backends.vm.image import Image
from blindrun.backends.vm.qemu import (
    Hardware,
    dying_with_us,
    end_process,
    kill_qemu,
    messages,
    start_qemu,
)
from blindrun.backends.vm.qmp import Gone, Monitor, open_monitor
from blindrun.backends.vm.seed import guest_script, make_seed
from blindrun.backends.vm.settings import VmSettings
from blindrun.storage.folders import tree_size
from blindscore.units import MB, format_seconds

# What the guest's own kernel and services get on top of the run's limits.
_MEMORY_FOR_BASE, _MEMORY_FOR_CLOUD = 160 * MB, 320 * MB
_DISK_FOR_BOOT = 256 * MB
_DISK_FOR_BOOKKEEPING = 4 * MB
# Each disk takes one of the PCI bus's 32 slots, and a letter.
_MOST_MOUNTS = 20
# QEMU translates a program anew for each address that it is loaded at. Random addresses protect
# nothing in a guest that has no network and runs the command as root. Nor does it need a tracer.
_QUICKER_TO_EMULATE = ("norandmaps", "initcall_blacklist=tracer_init_tracefs,trace_eval_init")
# Asked to end by a signal that it can catch, QEMU exits with 0.
_ENDED_FROM_OUTSIDE = (0, signal.SIGKILL, signal.SIGTERM)


class DiskFull(Exception):
    """The guest has written more than the run may."""


class Guest:
    """Tells the guest's own failures (Lost) from QEMU's and this machine's (BackendError)."""

    def __init__(
        self, folder: Path, process: subprocess.Popen[bytes], disks: list[Disk], stop: Event
    ) -> None:
        self._folder, self._process, self._disks, self._stop = folder, process, disks, stop
        self._most_space: int | None = None
        self._port_was_open = False
        self.monitor: Monitor | None = None

    def allow_writing(self, size: int) -> None:
        self._most_space = space_used(self._disks) + size + _DISK_FOR_BOOKKEEPING

    def check(self) -> None:
        """Raise the reason, if the run cannot go on."""
        raise_if_stopped(self._stop)
        if self._most_space is not None and space_used(self._disks) > self._most_space:
            raise DiskFull
        assert self.monitor
        try:
            devices = self.monitor.call("query-chardev")
            halted = self.monitor.has_halted()
        except Gone:
            raise self.why_gone() from None
        is_open = any(one["label"] == "ssh" and one["frontend-open"] for one in devices)
        # A guest closes the port as it halts, and halts when its SSH server ends. Which of the
        # two signs we see first is chance, so they share one message.
        if halted or (self._port_was_open and not is_open):
            raise Lost("halted, restarted or ended its SSH server")
        self._port_was_open = is_open

    def why_gone(self) -> BackendError | Lost:
        try:
            status = self._process.wait(10)
        except subprocess.TimeoutExpired:
            return BackendError("QEMU does not answer")
        said = messages(self._folder) or f"QEMU ended with status {status}"
        # Root in the guest can drive an emulated device into one of QEMU's own errors.
        if self.monitor and abs(status) % 128 not in _ENDED_FROM_OUTSIDE:
            return Lost(f"crashed its emulator (status {status})")
        return BackendError(f"the VM died: {said}")


@contextmanager
def booted(
    job: Job, image: Image, accelerator: str, settings: VmSettings, shelf: Path, stop: Event
) -> Iterator[tuple[Guest, Shell]]:
    """Boot, and log in. If the guest fails, the end of its console is added to the job's log."""
    folder = guest_folder(job.workspace)
    folder.mkdir(mode=0o700)
    host_key, our_key = new_private_key(), new_private_key()
    base = whole_disk(image.disk, folder / "base.raw", partial(raise_if_stopped, stop))
    disks = _make_disks(job, base, folder, shelf, host_key, our_key)
    with ExitStack() as stack:
        ours, theirs = socket.socketpair()
        stack.enter_context(ours)
        with theirs:
            process = _start(job, image, accelerator, settings, disks, theirs)
        stack.callback(kill_qemu, folder)
        stack.callback(end_process, process)
        guest = Guest(folder, process, disks, stop)
        try:
            guest.monitor = stack.enter_context(open_monitor(folder))
        except Gone:
            raise guest.why_gone() from None
        try:
            _await_greeting(guest, ours, settings.boot_time)
            shell = stack.enter_context(closing(Shell(ours, guest.check)))
            shell.greet(public_half(host_key), settings.boot_time)
            shell.log_in("root", load_private_key(our_key), settings.boot_time)
            yield guest, shell
        except Lost:
            # A connection also breaks when QEMU is killed, which is no fault of the guest's.
            try:
                with suppress(DiskFull):
                    guest.check()
            finally:
                _log_console(job, guest.monitor.console)
            raise


def guest_folder(workspace: Path) -> Path:
    return workspace / "vm"


def mount_devices(job: Job) -> dict[str, str]:
    """The guest's device for each digest of the job's mounts. Their disks come last."""
    digests = dict.fromkeys(mount.digest for mount in job.mounts)
    if len(digests) > _MOST_MOUNTS:
        raise BackendError(
            f"a VM takes up to {_MOST_MOUNTS} models and other mounts, not {len(digests)}; "
            "use the sandbox or docker backend"
        )
    first = 3 + (job.system.kind == "folder") + bool(job.resources)
    return {digest: f"/dev/vd{ascii_lowercase[n]}" for n, digest in enumerate(digests, first)}


def _make_disks(
    job: Job, base: Disk, folder: Path, shelf: Path, host_key: str, our_key: str
) -> list[Disk]:
    """In the order that prepare.sh expects."""
    texts = {
        "start": guest_script("start-run.sh"),
        "host_key": host_key,
        "our_key": public_half(our_key),
        "network-config": "version: 1\nconfig: []\n",
    }
    scratch = Disk(folder / "scratch.raw", writable=True)
    # Roomy enough that the host sees the limit passed before the guest finds the disk full.
    make_file_system(scratch.path, tree_size(job.input) + job.limits.disk + 32 * MB)
    disks = [
        make_overlay(base, folder / "overlay.qcow2"),
        make_seed(folder / "seed.iso", texts, {}),
        scratch,
    ]
    if job.system.kind == "folder":
        disks.append(folder_disk(job.system.path, folder / "system.raw", shelf))
    if job.resources:
        disks.append(folder_disk(job.resources, folder / "resources.raw", shelf))
    folders = {mount.digest: path for mount, path in job.mounts.items()}
    return disks + [kept_disk(folders[digest], digest, shelf) for digest in mount_devices(job)]


def _start(
    job: Job,
    image: Image,
    accelerator: str,
    settings: VmSettings,
    disks: list[Disk],
    link: socket.socket,
) -> subprocess.Popen[bytes]:
    # The kernel keeps 64 bytes for each page, and page tables besides.
    memory = job.limits.memory * 33 // 32 + (_MEMORY_FOR_BASE if image.boot else _MEMORY_FOR_CLOUD)
    hardware = Hardware(
        accelerator=accelerator,
        memory=memory,
        cpus=job.limits.cpus,
        disks=disks,
        boot=image.boot,
        kernel_options=_QUICKER_TO_EMULATE if accelerator == "tcg" else (),
        options=[
            # QEMU outlives a guest that powers off or restarts, so its console can still be read.
            *("-no-reboot", "-no-shutdown"),
            *("-nic", "none", "-chardev", f"socket,id=ssh,fd={link.fileno()}"),
            *("-device", "virtio-serial-pci,max_ports=2", "-device", "virtserialport,chardev=ssh"),
        ],
    )
    # Holds between two looks at the disks, and while the guest boots.
    largest_file = disks[2].path.stat().st_size + _DISK_FOR_BOOT
    wrapper = [*dying_with_us(), find_program("prlimit"), f"--fsize={largest_file}", "--core=0"]
    folder = guest_folder(job.workspace)
    return start_qemu(folder, hardware, settings.user, wrapper=wrapper, descriptors=[link.fileno()])


def _await_greeting(guest: Guest, link: socket.socket, seconds: float) -> None:
    deadline = time.monotonic() + seconds
    poller = select.poll()
    poller.register(link, select.POLLIN)
    while not poller.poll(100):
        guest.check()
        if time.monotonic() > deadline:
            raise Overdue(f"did not boot within {format_seconds(seconds)}")


def _log_console(job: Job, console: bytes) -> None:
    with job.log_file.open("ab") as log:
        heading = b"\n[blindrun: the end of the VM's console]\n"
        remaining = min(job.limits.log - log.tell() - len(heading), 4000)
        if console.strip() and remaining > 0:
            log.write(heading + console[-remaining:].replace(b"\r", b""))
