"""A disk such as a distribution publishes for clouds: GRUB, systemd and cloud-init, in qcow2."""

import hashlib
import shutil
import struct
from pathlib import Path

from blindrun.backends.common.vm_programs import run_program
from blindrun.backends.images.cache import build_once, cache_folder
from blindrun.backends.images.file_system import make_file_system
from blindrun.backends.images.recipes import recipe
from blindrun.backends.images.rootfs import build_rootfs
from blindrun.backends.images.vm import initramfs
from blindrun.backends.vm.disks import Disk, copy_disk
from blindscore.units import MB

PACKAGES = (
    *("cloud-init", "systemd-sysv", "udev", "ifupdown", "openssh-server"),
    *("linux-image-cloud-amd64", "tiny-initramfs", "busybox-static"),
)
GRUB = Path("/usr/lib/grub/i386-pc")

# An emulated boot is slow, so it does without what these tests do not look at.
_MASKED = (
    *("cloud-config", "ssh", "e2scrub_reap", "getty-static", "getty@tty1", "serial-getty@ttyS0"),
    *("systemd-logind", "systemd-journal-catalog-update", "ldconfig", "systemd-sysusers"),
    *("modprobe@", "systemd-modules-load", "kmod-static-nodes", "systemd-tmpfiles-setup-dev"),
    *("systemd-random-seed", "systemd-sysctl", "systemd-binfmt", "systemd-journal-flush"),
    *("systemd-update-utmp", "systemd-update-utmp-runlevel", "systemd-machine-id-commit"),
)
_MASKED_MOUNTS = (
    *("dev-hugepages", "dev-mqueue", "sys-fs-fuse-connections"),
    *("sys-kernel-config", "sys-kernel-debug", "sys-kernel-tracing"),
)
_CLOUD_CONFIG = """\
datasource_list: [NoCloud]
cloud_init_modules: []
cloud_config_modules: []
cloud_final_modules: [runcmd, scripts-user]
"""


def cloud_image():
    digest = hashlib.sha256(Path(__file__).read_bytes()).hexdigest()[:12]
    return build_once(cache_folder() / f"test-cloud-{digest}.qcow2", _build)


def _build(target):
    root, partition, disk = (target.with_name(name) for name in ("root", "partition", "disk"))
    root.mkdir()
    run_program("tar", "-xpf", build_rootfs(PACKAGES), "-C", root, "--exclude=./dev/*")
    (root / "etc/cloud/cloud.cfg.d/90_test.cfg").write_text(_CLOUD_CONFIG)
    units = [f"{name}.service" for name in _MASKED] + [f"{name}.mount" for name in _MASKED_MOUNTS]
    for unit in (*units, "timers.target"):
        (root / "etc/systemd/system" / unit).symlink_to("/dev/null")
    for generator in root.glob("lib/systemd/system-generators/systemd-*"):
        generator.unlink()
    script = recipe("vm/initramfs.sh").read_text()
    script = script.replace("/dev/vda", "/dev/vda1").replace("/bin/busybox init", "/sbin/init")
    (root / "boot/initrd").write_bytes(initramfs(root, script))
    shutil.move(max(root.glob("boot/vmlinuz-*")), root / "boot/kernel")
    make_file_system(partition, 256 * MB, root, journal=True)

    disk.write_bytes(_boot_area(target.parent, partition.stat().st_size))
    run_program("dd", f"if={partition}", f"of={disk}", "bs=1M", "seek=1", "conv=sparse")
    copy_disk(Disk(disk), target)


def _boot_area(scratch, partition_size):
    """GRUB's first sector, with a table of one partition at 1 MB, and then the rest of GRUB."""
    (scratch / "grub.cfg").write_text(
        "linux (hd0,msdos1)/boot/kernel console=ttyS0 quiet cryptomgr.notests norandmaps "
        "init_on_alloc=0 audit=0 initcall_blacklist=tracer_init_tracefs,trace_eval_init\n"
        "initrd (hd0,msdos1)/boot/initrd\nboot\n"
    )
    options = ("-O", "i386-pc", "-p", "/", "-c", scratch / "grub.cfg", "-o", scratch / "core")
    run_program("grub-mkimage", *options, "biosdisk", "part_msdos", "ext2", "linux", "boot")
    entry = struct.pack("<B3xB3xII", 0x80, 0x83, MB // 512, partition_size // 512)
    sector = (GRUB / "boot.img").read_bytes()[:446] + entry.ljust(64, b"\0") + b"\x55\xaa"
    return sector + (scratch / "core").read_bytes()
