"""Taking a copy of a system that comes as a folder or an archive."""

import re
from pathlib import Path

from blindrun.storage.archives import is_archive, only_folder, unpack
from blindrun.storage.folders import copy_tree
from blindscore.limits import ReadLimits
from blindscore.problems import InputError

SYSTEM_FILE = "blindrun.toml"


def copy_system(
    source: Path,
    label: str,
    command: str,
    target: Path,
    limits: ReadLimits,
    room: int | None = None,
) -> Path:
    """Copy or unpack a system into the empty folder `target`, and give its top."""
    if source.is_dir():
        copy_tree(source, target, limits)
        return target
    if not source.exists():
        raise InputError(f"the folder {label} does not exist")
    if not is_archive(source):
        raise InputError(f"{label} is not a folder, a zip or a tar archive")
    unpack(source, target, limits, label=label, room=room, mentions=command)
    # People zip the folder, not its content, but a command that names it expects it there.
    wrapper = only_folder(target)
    if wrapper and ((wrapper / SYSTEM_FILE).is_file() or not _names_folder(command, wrapper.name)):
        return wrapper
    return target


def _names_folder(command: str, folder: str) -> bool:
    name = re.escape(folder)
    return bool(re.search(rf"(?<![\w.-]){name}/|(cd|-m|-cp) +(\./)?{name}(?![\w-])", command))
