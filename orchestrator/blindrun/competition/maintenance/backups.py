"""One file that holds the whole competition, taken while runs go on."""

import os
import tarfile
from pathlib import Path

from blindrun.competition import audit
from blindrun.competition.access import Actor, require_organizer
from blindrun.competition.config.settings import CONFIG_FILE
from blindrun.competition.folder import DATABASE_FILE, Competition, filling, referenced_digests
from blindrun.storage.archives import add_tree, is_archive, unpack_exactly
from blindrun.storage.database import Database
from blindscore.problems import InputError


def write_backup(comp: Competition, actor: Actor, target: Path) -> int:
    """Write a tar file, gzipped if its name says so, and give the number of stored objects.

    The database is copied first. Objects never change, so all that the copy refers to is whole.
    """
    require_organizer(actor, "make a backup")
    if target.exists():
        raise InputError(f"{target} exists; choose a new name")
    partial = target.with_name(f"{target.name}.partial")
    with comp.store.staging.temporary() as scratch:
        comp.db.copy_to(scratch / DATABASE_FILE)
        snapshot = Database(scratch / DATABASE_FILE)
        digests = sorted(referenced_digests(snapshot))
        snapshot.close()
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
                    for path in [*hosts, *map(comp.store.path, digests)]:
                        add_tree(archive, path, str(path.relative_to(comp.folder)))
                file.flush()
                os.fsync(file.fileno())
            partial.rename(target)
        finally:
            partial.unlink(missing_ok=True)
    audit.record(comp, actor, "backed up", target.name)
    return len(digests)


def restore_backup(backup: Path, folder: Path) -> Competition:
    """Runs that were going when the backup was made go back to the queue."""
    if not is_archive(backup):
        raise InputError(f"{backup} {'is not a backup' if backup.exists() else 'does not exist'}")
    with filling(folder):
        unpack_exactly(backup, folder)
        if not (folder / DATABASE_FILE).is_file():
            raise InputError(f"{backup} is not a backup of a competition")
        return Competition(folder)


def _private(path: str, flags: int) -> int:
    """It holds the gold."""
    return os.open(path, flags, 0o600)
