"""Starting QEMU with no more privilege than it needs, and ending it from any process."""

import fcntl
import json
import os
import pwd
import re
import signal
import socket
import struct
import subprocess
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from functools import cache
from pathlib import Path

from msgspec import Struct

from blindrun.backends.common.vm_programs import QEMU, find_program, run_program, search_path
from blindrun.backends.interface import BackendError
from blindrun.backends.vm.disks import Disk
from blindscore.units import MB

MONITOR_SOCKET = "monitor"
CAGE = "cage"
"""The folder that is all of the file system to a QEMU that root started."""

_PID_FILE = "qemu.pid"
_MESSAGES = "qemu.log"
_FLOCK = struct.Struct("hhqqi4x")
_SECONDS_TO_DIE = 30
# Linux uses these four features wherever it finds them, and they are slow to emulate.
_CPUS = {"kvm": "host", "tcg": "max,la57=off,erms=off,fsrm=off,smap=off"}
# On the older board, Linux takes a third of an emulated second to find each device's interrupt.
# A disk with a boot loader stays on that one, since its network may be set up by a card's name.
_BOARD_FOR_KERNEL, _BOARD_FOR_DISK = "q35,sata=off,smbus=off,smm=off", "pc"
_KERNEL_OPTIONS = ("console=ttyS0", "cryptomgr.notests", "quiet")


class Hardware(Struct, frozen=True, kw_only=True):
    """`options` add to a machine that has only disks and a console. The first disk boots."""

    accelerator: str
    memory: int
    cpus: int
    disks: Sequence[Disk]
    boot: Path | None
    options: Sequence[str] = ()
    kernel_options: Sequence[str] = ()


def start_qemu(
    folder: Path,
    hardware: Hardware,
    user: str,
    *,
    wrapper: Sequence[str] = (),
    descriptors: Sequence[int] = (),
) -> subprocess.Popen[bytes]:
    """`folder` gets the monitor's socket and the pid file. `user` is whom root turns into."""
    (folder / CAGE).mkdir(exist_ok=True)
    (folder / CAGE).chmod(0o755)
    (folder / MONITOR_SOCKET).unlink(missing_ok=True)
    with socket.socket(socket.AF_UNIX) as listener, (folder / _MESSAGES).open("wb") as messages:
        with short_path(folder, MONITOR_SOCKET) as path:
            listener.bind(path)
        listener.listen()
        return subprocess.Popen(
            [
                *wrapper,
                find_program(QEMU),
                *_machine_options(hardware),
                *_confinement(user),
                *("-chardev", f"socket,id=monitor,fd={listener.fileno()},server=on,wait=off"),
                *("-qmp", "chardev:monitor", "-pidfile", _PID_FILE),
            ],
            cwd=folder,
            env={"PATH": search_path(), "LC_ALL": "C"},
            stdin=subprocess.DEVNULL,
            stdout=messages,
            stderr=messages,
            pass_fds=[listener.fileno(), *descriptors],
            start_new_session=True,
        )


def dying_with_us() -> list[str]:
    """A wrapper that ends QEMU when the thread that started it ends, even by SIGKILL.

    Linux forgets a parent-death signal when a process drops root, so `timeout` stands between.
    """
    relay = [find_program("timeout"), "--foreground", "--kill-after=5", "0"]
    return [find_program("setpriv"), "--pdeathsig", "TERM", *relay]


def messages(folder: Path) -> str:
    return " ".join((folder / _MESSAGES).read_text(errors="replace").split())[-500:]


def running_pid(folder: Path) -> int | None:
    """QEMU holds a lock on its pid file. Unlike the number in the file, that cannot be stale."""
    try:
        with (folder / _PID_FILE).open("rb") as file:
            wanted = _FLOCK.pack(fcntl.F_WRLCK, os.SEEK_SET, 0, 0, 0)
            kind, *_, pid = _FLOCK.unpack(fcntl.fcntl(file, fcntl.F_GETLK, wanted))
    except FileNotFoundError:
        return None
    return None if kind == fcntl.F_UNLCK else int(pid)


def kill_qemu(folder: Path) -> None:
    deadline = time.monotonic() + _SECONDS_TO_DIE
    while (pid := running_pid(folder)) is not None:
        # A process in another pid namespace shows as 0, which to kill() means our own group.
        if pid <= 0 or time.monotonic() > deadline:
            raise BackendError(f"the QEMU process of {folder} cannot be ended from here")
        with suppress(ProcessLookupError):
            os.kill(pid, signal.SIGKILL)
        time.sleep(0.01)


def end_process(process: subprocess.Popen[bytes]) -> None:
    """End a QEMU that we started, with its wrapper."""
    if process.poll() is None:
        os.killpg(process.pid, signal.SIGKILL)
        process.wait()


@contextmanager
def short_path(folder: Path, name: str) -> Iterator[str]:
    """A Unix socket's path may have only 107 bytes, and a competition's folder may have more."""
    descriptor = os.open(folder, os.O_PATH)
    try:
        yield f"/proc/self/fd/{descriptor}/{name}"
    finally:
        os.close(descriptor)


def _machine_options(hardware: Hardware) -> list[str]:
    options = [
        *("-nodefaults", "-no-user-config", "-display", "none"),
        *("-machine", _BOARD_FOR_KERNEL if hardware.boot else _BOARD_FOR_DISK),
        *("-accel", hardware.accelerator, "-cpu", _CPUS[hardware.accelerator]),
        *("-m", f"{hardware.memory // MB}M", "-smp", str(hardware.cpus)),
        # A ring, since a guest could fill a file without end.
        *("-chardev", "ringbuf,id=console,size=65536", "-serial", "chardev:console"),
        # Tells cloud-init to probe no cloud's metadata address, whatever its image lists.
        *("-smbios", "type=1,serial=ds=nocloud"),
    ]
    if boot := hardware.boot:
        options += ["-kernel", str(boot.absolute() / "kernel")]
        options += ["-initrd", str(boot.absolute() / "initrd")]
        options += ["-append", " ".join([*_KERNEL_OPTIONS, *hardware.kernel_options])]
    for number, disk in enumerate(hardware.disks):
        options += ["-blockdev", json.dumps({"node-name": f"disk{number}", **_block_node(disk)})]
        options += ["-device", f"virtio-blk-pci,drive=disk{number},bootindex={number + 1}"]
    return [*options, *hardware.options]


def _block_node(disk: Disk) -> dict[str, object]:
    access = {"read-only": not disk.writable, "discard": "unmap" if disk.writable else "ignore"}
    file = {"driver": "file", "filename": str(disk.path.absolute()), **access}
    node: dict[str, object] = {"driver": disk.format, "file": file, **access}
    if disk.format == "qcow2":
        # Stated outright, so that QEMU follows no name that it finds in the file.
        node["backing"] = _block_node(disk.base) if disk.base else None
    return node


def _confinement(user: str) -> list[str]:
    """As root, QEMU opens its files, then locks itself in an empty folder and drops root."""
    filters = "on,obsolete=deny,spawn=deny,resourcecontrol=deny"
    if os.geteuid() != 0:
        return ["-sandbox", f"{filters},elevateprivileges=deny"]
    try:
        account = pwd.getpwnam(user)
    except KeyError:
        account = None
    if account is None or account.pw_uid == 0:
        raise BackendError(f"`user` under [backends.vm] must be a user other than root, not {user}")
    ids = f"{account.pw_uid}:{account.pw_gid}"
    cage = ["-run-with", f"chroot={CAGE}"] if _version() >= (8, 1) else ["-chroot", CAGE]
    drop = ["-run-with", f"user={ids}"] if _version() >= (9, 1) else ["-runas", ids]
    # elevateprivileges=deny would forbid the very call that drops root.
    return ["-sandbox", filters, *cage, *drop]


@cache
def _version() -> tuple[int, int]:
    match = re.search(r"version (\d+)\.(\d+)", run_program(QEMU, "--version"))
    return (int(match[1]), int(match[2])) if match else (0, 0)
