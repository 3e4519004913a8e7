"""What a VM boots: the base image, a team's own copy of it, or a frozen copy of that."""

import json
import shutil
from pathlib import Path

from msgspec import Struct

from blindrun.backends.common.machine_store import read_record, write_record
from blindrun.backends.common.vm_programs import run_program
from blindrun.backends.images.vm import vm_image_path
from blindrun.backends.interface import BackendError
from blindrun.backends.vm.chunks import CHUNKS, split_disk
from blindrun.backends.vm.disks import Disk, copy_disk, existing_disk, grow_file_system
from blindrun.backends.vm.settings import VmSettings

DISK_FILE = "disk.qcow2"
_DESCRIPTION_FILE = "image.json"
IMAGE_FILES = (_DESCRIPTION_FILE, "kernel", "initrd", DISK_FILE)
"""All that a frozen image can hold, besides chunks."""


class Image(Struct, frozen=True, kw_only=True):
    """`boot` is a folder with `kernel` and `initrd`. Without it, the disk has a boot loader."""

    disk: Disk
    boot: Path | None
    origin: str


class _Description(Struct, frozen=True):
    origin: str
    has_kernel: bool


def base_image(settings: VmSettings) -> Image:
    if path := settings.cloud_image:
        return Image(disk=existing_disk(path), boot=None, origin=f"the cloud image {path.name}")
    folder = vm_image_path(settings.packages)
    if not folder.exists():
        options = "".join(f" --package {name}" for name in settings.packages)
        raise BackendError(
            f"the VM base image is not built yet; run `blindrun image build vm{options}`"
        )
    disk = Disk(folder / "disk.raw")
    return Image(disk=disk, boot=folder, origin=f"the base image {folder.name}")


def open_image(folder: Path) -> Image:
    description = read_record(folder / _DESCRIPTION_FILE, _Description)
    boot = folder if description.has_kernel else None
    chunks = folder / CHUNKS
    disk = Disk(chunks, "chunks") if chunks.is_dir() else existing_disk(folder / DISK_FILE)
    return Image(disk=disk, boot=boot, origin=description.origin)


def split_image(folder: Path) -> None:
    """Replace a frozen image's disk with its chunks, most of which the store will have already."""
    split_disk(folder / DISK_FILE, folder / CHUNKS)
    (folder / DISK_FILE).unlink()


def describe_image(image: Image, target: Path) -> None:
    """Put into `target` all that `open_image` needs, but the disk."""
    if image.boot:
        for name in ("kernel", "initrd"):
            shutil.copyfile(image.boot / name, target / name)
    write_record(target / _DESCRIPTION_FILE, _Description(image.origin, image.boot is not None))


def clone_base(image: Image, target: Path, size: int) -> None:
    """A copy that needs nothing outside `target`, with a disk of at least `size` bytes."""
    disk = (target / DISK_FILE).absolute()
    if image.boot:
        grown = target / "grown.raw"
        grow_file_system(image.disk.path, grown, size)
        copy_disk(Disk(grown), disk)
        grown.unlink()
    else:
        # cloud-init grows the file system at the first boot.
        copy_disk(image.disk, disk)
        if size > virtual_size(disk):
            run_program("qemu-img", "resize", "-f", "qcow2", disk, str(size - size % 512))
    describe_image(image, target)


def virtual_size(qcow2: Path) -> int:
    info = run_program("qemu-img", "info", "-U", "-f", "qcow2", "--output=json", qcow2.absolute())
    return int(json.loads(info)["virtual-size"])
