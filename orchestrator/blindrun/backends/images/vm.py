"""The VM base image: the shared Debian root file system, with a kernel, sshd and a quick init."""

import hashlib
import os
import platform
import shutil
import stat
from collections.abc import Iterable
from pathlib import Path

from blindrun.backends.common.vm_programs import run_program
from blindrun.backends.images.cache import build_once, cache_folder
from blindrun.backends.images.file_system import make_file_system
from blindrun.backends.images.recipes import listed_packages, recipe
from blindrun.backends.images.rootfs import build_rootfs, rootfs_name
from blindrun.backends.interface import BackendError
from blindscore.units import GB

_RECIPE = ("initramfs.sh", "inittab", "boot.sh", "pip.conf")
_DRIVERS = ("virtio_pci", "virtio_blk", "virtio_console", "virtio_net", "isofs")
_BUSYBOX_COMMANDS = ("halt", "poweroff", "reboot", "ip")


def vm_image_path(packages: Iterable[str]) -> Path:
    """The folder with disk.raw, kernel and initrd, if it has been built."""
    texts = (recipe(f"vm/{name}").read_text() for name in _RECIPE)
    digest = hashlib.sha256("".join(texts).encode()).hexdigest()[:8]
    return cache_folder() / f"vm-{rootfs_name(_with_vm_packages(packages))}-{digest}"


def build_vm_image(packages: Iterable[str]) -> Path:
    """Build the image with these further Debian packages, unless it is in the cache."""
    if platform.machine() != "x86_64":
        raise BackendError("the VM base image can be built only on an x86-64 machine")
    wanted = _with_vm_packages(packages)
    return build_once(vm_image_path(wanted), lambda target: _build(build_rootfs(wanted), target))


def initramfs(root: Path, script: str) -> bytes:
    """A cpio archive that runs `script`, with BusyBox and the drivers from the system at `root`."""
    files = {"init": script.encode(), "bin/busybox": (root / "bin/busybox").read_bytes()}
    for number, module in enumerate(_modules_in_loading_order(root)):
        files[f"modules/{number:02}-{module.name}"] = module.read_bytes()
    entries = [_cpio_entry(name, stat.S_IFDIR | 0o755) for name in ("bin", "modules")]
    entries += [_cpio_entry(name, stat.S_IFREG | 0o755, data) for name, data in files.items()]
    return b"".join([*entries, _cpio_entry("TRAILER!!!", 0)])


def _with_vm_packages(packages: Iterable[str]) -> list[str]:
    return sorted({*packages, *listed_packages("vm/packages.txt")})


def _build(archive: Path, target: Path) -> None:
    target.mkdir()
    root = target.with_name("root")
    root.mkdir()
    # Without root, fakeroot remembers from one program to the next who owns each file.
    owners = target.with_name("owners")
    owners.touch()
    as_root = [] if os.geteuid() == 0 else ["fakeroot", "-i", str(owners), "-s", str(owners)]
    run_program(*as_root, "tar", "-xpf", archive, "-C", root, "--exclude=./dev/*")
    _customize(root)
    shutil.copyfile(max(root.glob("boot/vmlinuz-*")), target / "kernel")
    (target / "initrd").write_bytes(initramfs(root, recipe("vm/initramfs.sh").read_text()))
    make_file_system(target / "disk.raw", GB, root, journal=True, prefix=as_root)


def _customize(root: Path) -> None:
    texts = {
        "inittab": recipe("vm/inittab").read_text(),
        "blindrun-boot": recipe("vm/boot.sh").read_text(),
        "pip.conf": recipe("vm/pip.conf").read_text(),
        "hosts": "127.0.0.1 localhost blindrun\n::1 localhost\n",
        "resolv.conf": "nameserver 10.0.3.3\n",
    }
    for name, text in texts.items():
        (root / "etc" / name).write_text(text)
        (root / "etc" / name).chmod(0o644)
    for name in _BUSYBOX_COMMANDS:
        (root / "usr/local/sbin" / name).symlink_to("/bin/busybox")
    # Installing sshd made these, and every team would have a copy.
    for key in root.glob("etc/ssh/ssh_host_*"):
        key.unlink()


def _modules_in_loading_order(root: Path) -> list[Path]:
    folder = max(root.glob("lib/modules/*"))
    ordered: list[str] = []
    for line in (folder / "modules.dep").read_text().splitlines():
        module, _, needs = line.partition(":")
        if Path(module).stem in _DRIVERS:
            ordered += [*reversed(needs.split()), module]
    return [folder / module for module in dict.fromkeys(ordered)]


def _cpio_entry(name: str, mode: int, data: bytes = b"") -> bytes:
    """In the "newc" format: Linux's Documentation/driver-api/early-userspace/buffer-format.rst."""
    fields = (0, mode, 0, 0, 1, 0, len(data), 0, 0, 0, 0, len(name) + 1, 0)
    head = f"070701{''.join(f'{field:08x}' for field in fields)}{name}\0".encode()
    return head + bytes(-len(head) % 4) + data + bytes(-len(data) % 4)
