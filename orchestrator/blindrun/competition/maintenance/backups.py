"""One file that holds the whole competition, taken while runs go on."""

import os
import tarfile
from pathlib import Path

from msgspec import Struct

from blindrun.competition import audit
from blindrun.competition.access import Actor, require_organizer
from blindrun.competition.config.settings import CONFIG_FILE
from blindrun.competition.data.programs import working_files
from blindrun.competition.folder import (
    DATABASE_FILE,
    Competition,
    filling,
    pooled_digests,
    referenced_digests,
)
from blindrun.competition.pages import site_files
from blindrun.storage.archives import add_tree, is_archive, unpack_exactly
from blindrun.storage.database import Database
from blindrun.storage.folders import remove
from blindrun.storage.store import stage
from blindscore.problems import InputError

_UNFINISHED = "unfinished-restore"


class Backup(Struct, frozen=True):
    """`objects` is how many were saved. `damaged` says what is wrong with each of the others."""

    objects: int
    damaged: list[str]


def write_backup(comp: Competition, actor: Actor, target: Path) -> Backup:
    """Write a tar file, gzipped if its name says so. Damaged objects are left out.

    The database is copied first. Objects never change, so all that the copy refers to is whole.
    """
    require_organizer(actor, "make a backup")
    if target.exists():
        raise InputError(f"{target} exists; choose a new name")
    partial = target.with_name(f"{target.name}.partial")
    with comp.store.staging.temporary() as scratch:
        comp.db.copy_to(scratch / DATABASE_FILE)
        snapshot = Database(scratch / DATABASE_FILE)
        faults = {one: comp.store.fault(one, thorough=True) for one in referenced_digests(snapshot)}
        snapshot.close()
        digests = sorted(digest for digest, fault in faults.items() if not fault)
        partial.unlink(missing_ok=True)
        try:
            with open(partial, "xb", opener=_private) as file:
                with (
                    tarfile.open(fileobj=file, mode="w:gz", compresslevel=3)
                    if target.suffix in (".gz", ".tgz")
                    else tarfile.open(fileobj=file, mode="w")
                ) as archive:
                    add_tree(archive, comp.folder / CONFIG_FILE, CONFIG_FILE)
                    add_tree(archive, scratch / DATABASE_FILE, DATABASE_FILE)
                    # Teams' VMs are working copies that change as they run; what was submitted
                    # from them is in the store.
                    hosts = [path for path in [comp.machines / "hosts"] if path.is_dir()]
                    added: dict[tuple[int, int], str] = {}
                    for path in [*hosts, *working_files(comp), *map(comp.store.path, digests)]:
                        add_tree(archive, path, str(path.relative_to(comp.folder)), added)
                    for name, path in site_files(comp).items():
                        add_tree(archive, path, name)
                file.flush()
                os.fsync(file.fileno())
            partial.rename(target)
        finally:
            partial.unlink(missing_ok=True)
    audit.record(comp, actor, "backed up", target.name)
    return Backup(len(digests), sorted(filter(None, faults.values())))


def restore_backup(backup: Path, folder: Path) -> Competition:
    """Runs that were going when the backup was made go back to the queue.

    competition.toml comes last, so what a kill leaves is no competition, and can be restored over.
    """
    unpacked = folder / _UNFINISHED
    if unpacked.is_dir() and not (folder / CONFIG_FILE).exists():
        for path in sorted(folder.iterdir(), key=lambda path: path == unpacked):
            remove(path)
    with filling(folder):
        _unpack(backup, unpacked)
        os.sync()
        for path in sorted(unpacked.iterdir(), key=lambda path: path.name == CONFIG_FILE):
            path.rename(folder / path.name)
        unpacked.rmdir()
        return Competition(folder)


def repair_from(comp: Competition, actor: Actor, backup: Path) -> int:
    """Replace each damaged object that the backup holds whole, and say how many those were."""
    require_organizer(actor, "repair the store")
    damaged = [one for one in referenced_digests(comp.db) if comp.store.fault(one, thorough=True)]
    with comp.store.staging.temporary() as scratch:
        _unpack(backup, scratch / "backup")
        objects = scratch / "backup" / comp.store.objects.relative_to(comp.folder)
        pooled = pooled_digests(comp.db)
        copies = [
            (comp.store.stage_pooled if digest in pooled else stage)(objects / digest)
            for digest in damaged
            if (objects / digest).exists()
        ]
        whole = [copy for copy in copies if copy.digest == copy.path.name]
        with comp.storing(*whole):
            for copy in whole:
                audit.record(comp, actor, "repaired object", f"{copy.digest}, from {backup.name}")
    return len(whole)


def _unpack(backup: Path, target: Path) -> None:
    if not is_archive(backup):
        raise InputError(f"{backup} {'is not a backup' if backup.exists() else 'does not exist'}")
    target.mkdir()
    unpack_exactly(backup, target)
    if not all((target / name).is_file() for name in (DATABASE_FILE, CONFIG_FILE)):
        raise InputError(f"{backup} is not a backup of a competition")


def _private(path: str, flags: int) -> int:
    """It holds the gold."""
    return os.open(path, flags, 0o600)
