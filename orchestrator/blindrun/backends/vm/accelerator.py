"""Choosing between KVM and software emulation.

In a nested VM, /dev/kvm may open and even run firmware, yet never boot Linux. So KVM is tried.
"""

import hashlib
import os
import re
import tempfile
import time
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

from blindrun.backends.images.cache import cache_folder
from blindrun.backends.vm.disks import make_overlay, whole_disk
from blindrun.backends.vm.image import Image
from blindrun.backends.vm.qemu import Hardware, dying_with_us, end_process, start_qemu
from blindrun.backends.vm.qmp import Gone, open_monitor
from blindrun.backends.vm.settings import VmSettings
from blindscore.units import MB

ACCELERATOR_NAMES = {"kvm": "KVM", "tcg": "software emulation"}

# With no disk, the base image gets as far as its first program, which then gives up.
_BOOTED = re.compile(rb"Attempted to kill init|systemd|[Cc]loud-init|login:")
_SECONDS_FOR_KERNEL, _SECONDS_FOR_DISK = 10, 40
# A failure may have been due to load, so it is not believed for ever.
_SECONDS_REMEMBERED = 6 * 3600


def may_have_kvm() -> bool:
    return os.access("/dev/kvm", os.R_OK | os.W_OK)


def choose_accelerator(
    settings: VmSettings, image: Image, check: Callable[[], None] = lambda: None
) -> str:
    """`check` may raise, to end the trial."""
    if settings.accelerator != "auto":
        return settings.accelerator
    if not may_have_kvm():
        return "tcg"
    # A team may have broken its own disk, which must not decide for other teams.
    subject = "kernel" if image.boot else str(image.disk.path)
    this_boot = Path("/proc/sys/kernel/random/boot_id").read_text()
    note = cache_folder() / "kvm" / hashlib.sha256(ascii((this_boot, subject)).encode()).hexdigest()
    with suppress(OSError):
        answer, age = note.read_text(), time.time() - note.stat().st_mtime
        if answer == "kvm" or (answer == "tcg" and age < _SECONDS_REMEMBERED):
            return answer
    seconds = _SECONDS_FOR_KERNEL if image.boot else _SECONDS_FOR_DISK
    answer = "kvm" if boots(image, "kvm", settings.user, seconds, check) else "tcg"
    with suppress(OSError):
        note.parent.mkdir(parents=True, exist_ok=True)
        note.write_text(answer)
    return answer


def boots(
    image: Image, accelerator: str, user: str, seconds: float, check: Callable[[], None]
) -> bool:
    """Whether Linux reaches its first program in that time."""
    with tempfile.TemporaryDirectory(prefix="blindrun-trial-") as name:
        folder = Path(name)
        disks = []
        if not image.boot:
            base = whole_disk(image.disk, folder / "base.raw", check)
            disks.append(make_overlay(base, folder / "overlay.qcow2"))
        hardware = Hardware(
            accelerator=accelerator, memory=512 * MB, cpus=1, disks=disks, boot=image.boot
        )
        process = start_qemu(folder, hardware, user, wrapper=dying_with_us())
        deadline = time.monotonic() + seconds
        try:
            with suppress(Gone), open_monitor(folder) as monitor:
                while time.monotonic() < deadline:
                    check()
                    if _BOOTED.search(monitor.read_console()):
                        return True
                    time.sleep(0.05)
            return False
        finally:
            end_process(process)
