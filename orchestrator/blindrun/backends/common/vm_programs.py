"""Finding and running the programs that make disks and start VMs."""

import errno
import os
import platform
import shutil
import subprocess
from pathlib import Path

from blindrun.backends.interface import BackendError

QEMU = "qemu-system-x86_64"

_DEBIAN_PACKAGES = {
    QEMU: "qemu-system-x86",
    "qemu-img": "qemu-utils",
    "ip": "iproute2",
    **dict.fromkeys(("mke2fs", "resize2fs", "debugfs"), "e2fsprogs"),
    **dict.fromkeys(("setpriv", "prlimit", "unshare"), "util-linux"),
}


def search_path() -> str:
    """An ordinary user's PATH lacks the folders of mke2fs and ip."""
    return f"{os.environ.get('PATH', os.defpath)}:/usr/sbin:/sbin"


def find_program(name: str) -> str:
    if path := shutil.which(name, path=search_path()):
        return path
    # RHEL has only this one, which emulates the machine's own architecture.
    may_be_rhel = name == QEMU and platform.machine() == "x86_64"
    if may_be_rhel and (path := shutil.which("qemu-kvm", path=f"{search_path()}:/usr/libexec")):
        return path
    raise BackendError(
        f"VMs need the program {name}; on Debian or Ubuntu run "
        f"`sudo apt-get install {_DEBIAN_PACKAGES.get(name, name)}`"
    )


def full_disk() -> OSError:
    """Not a BackendError, which would use up a run's attempts on what retrying cannot mend."""
    return OSError(errno.ENOSPC, "the disk that holds the VMs is full; free some space")


def run_program(name: str, *arguments: str | Path) -> str:
    done = subprocess.run(
        [find_program(name), *arguments],
        stdin=subprocess.DEVNULL,
        capture_output=True,
        text=True,
        errors="replace",
        env={**os.environ, "LC_ALL": "C", "PATH": search_path()},
    )
    if done.returncode != 0:
        if "No space left on device" in done.stderr:
            raise full_disk()
        reason = " ".join(done.stderr.split())[-500:] or f"exit status {done.returncode}"
        raise BackendError(f"{name} failed: {reason}")
    return done.stdout
