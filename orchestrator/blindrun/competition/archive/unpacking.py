"""Staging an archive's system for the store. Nothing in the archive is trusted."""

import io
import shutil
from pathlib import Path

import msgspec

from blindrun.backends.interface import BackendError
from blindrun.backends.vm.chunks import CHUNKS, split_raw_disk
from blindrun.competition.archive import manifest
from blindrun.competition.archive.checksums import CheckedFolder
from blindrun.competition.archive.manifest import ArchivedSystem
from blindrun.competition.archive.systems import IMAGE_FILE, RAW_DISK
from blindrun.competition.folder import Competition
from blindrun.environments.lock import Lock
from blindrun.storage.folders import Allowance
from blindrun.storage.listing import read_manifest
from blindrun.storage.store import Staged
from blindscore.problems import InputError


def stage_system(
    comp: Competition, archive: CheckedFolder, system: ArchivedSystem, target: Path
) -> Staged:
    """In the empty folder `target`."""
    files = f"{system.path}/{manifest.FILES}"
    if system.kind == "folder":
        return _stage_folder(comp, archive, f"{system.path}/{manifest.LISTING}", files, target)
    if system.settings.needs_build or system.settings.train or system.locked:
        raise InputError("only a folder can have an environment, models or a train command")
    if system.kind == "image":
        from blindrun.backends.docker.image_import import freeze_image

        freeze_image(archive.file(f"{files}/{IMAGE_FILE}"), target, comp.config.reading)
    elif system.kind == "vm":
        _copy_vm(comp, archive, files, target)
    else:
        raise InputError("a host cannot be imported")
    return comp.store.stage_pooled(target)


def read_lock(archive: CheckedFolder, system: ArchivedSystem) -> Lock | None:
    from blindrun.environments.foreign_lock import check_lock

    if system.locked != system.settings.needs_build:
        raise InputError("its lock and its settings do not agree on whether it needs a build")
    if not system.locked:
        return None
    try:
        lock = msgspec.json.decode(archive.read(f"{system.path}/{manifest.LOCK}"), type=Lock)
    except (msgspec.DecodeError, UnicodeDecodeError, RecursionError) as error:
        raise InputError(f"its {manifest.LOCK} is faulty: {error}") from error
    check_lock(lock)
    return lock


def _stage_folder(
    comp: Competition, archive: CheckedFolder, listed_in: str, files: str, target: Path
) -> Staged:
    """Modes, links and empty folders come from the listing, since a zip may have lost them."""
    listing = read_manifest(io.BytesIO(archive.read(listed_in)), listed_in, comp.config.reading)
    # The store would supply a file that it already has, so the archive must really hold each.
    for item in (one for one in listing if one.size):
        name = f"{files}/{item.name}"
        if (archive.file(name).stat().st_size, archive.sums[name]) != (item.size, item.content):
            raise InputError(f"{name[:200]!r} is not the file that {manifest.LISTING} describes")
    return comp.store.assemble(listing, target, lambda item: archive.file(f"{files}/{item.name}"))


def _copy_vm(comp: Competition, archive: CheckedFolder, files: str, target: Path) -> None:
    from blindrun.backends.vm.image import IMAGE_FILES, open_image

    allowance = Allowance("the VM", comp.config.reading)
    for name in (one for one in IMAGE_FILES if f"{files}/{one}" in archive.sums):
        allowance.spend(archive.file(f"{files}/{name}").stat().st_size)
        shutil.copyfile(archive.file(f"{files}/{name}"), target / name)
    if f"{files}/{RAW_DISK}" in archive.sums:
        split_raw_disk(archive.file(f"{files}/{RAW_DISK}"), target / CHUNKS, allowance.spend)
    try:
        image = open_image(target)
    except (BackendError, FileNotFoundError) as error:
        reason = str(error).replace(str(target), files)
        raise InputError(f"its files are not a whole VM: {reason}") from None
    if image.boot and not all((target / name).exists() for name in ("kernel", "initrd")):
        raise InputError("its files are not a whole VM: the kernel or initrd is missing")
