"""Noticing a folder on a file system where the competition's database is not safe."""

import logging
from pathlib import Path

_NETWORKED = {
    *("nfs", "nfs4", "cifs", "smb3", "smbfs", "afs", "afpfs", "webdav", "sshfs", "rclone"),
    *("lustre", "gpfs", "beegfs", "ceph", "ceph-fuse", "glusterfs", "panfs", "wekafs"),
}


def network_file_system(path: Path) -> str | None:
    """The kind of network file system that holds `path`, which need not exist yet."""
    import psutil  # Every command imports this module, and few call it.

    kinds = {Path(mount.mountpoint): mount.fstype for mount in psutil.disk_partitions(all=True)}
    path = path.resolve()
    kind = next((kinds[folder] for folder in (path, *path.parents) if folder in kinds), "")
    return kind if kind.removeprefix("fuse.") in _NETWORKED else None


def warn_if_networked(folder: Path) -> None:
    """SQLite's write-ahead log needs memory that all its users share: sqlite.org/wal.html."""
    if kind := network_file_system(folder):
        logging.getLogger(__name__).warning(
            f"{folder} is on a network file system ({kind}), where a competition's database can "
            "be damaged. Keep the competition on a local disk, and only its backups there."
        )
