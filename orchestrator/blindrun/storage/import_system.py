"""Taking a copy of a system that comes as a folder or an archive."""

import re
from pathlib import Path

from blindrun.storage.archives import is_archive, only_folder, unpack
from blindrun.storage.folders import copy_tree, links_leaving
from blindscore.limits import ReadLimits
from blindscore.problems import InputError


def copy_system(source: Path, label: str, command: str, target: Path, limits: ReadLimits) -> Path:
    """Copy or unpack a system into the empty folder `target`, and give its top."""
    if source.is_dir():
        copy_tree(source, target, limits)
        return target
    if not source.exists():
        raise InputError(f"the folder {label} does not exist")
    if not is_archive(source):
        raise InputError(f"{label} is not a folder, a zip or a tar archive")
    unpack(source, target, limits, label=label)
    # People zip the folder, not its content, but a command that names it expects it there.
    wrapper = only_folder(target)
    if wrapper and not _names_folder(command, wrapper.name):
        return wrapper
    return target


def _names_folder(command: str, folder: str) -> bool:
    name = re.escape(folder)
    return bool(re.search(rf"(?<![\w.-]){name}/|(cd|-m|-cp) +(\./)?{name}(?![\w-])", command))


def link_warnings(folder: Path) -> tuple[str, ...]:
    links = links_leaving(folder)
    if not links:
        return ()
    listed = ", ".join(links[:3]) + (f" and {len(links) - 3} more" if len(links) > 3 else "")
    return (f"links that point outside the folder were not followed, and may dangle: {listed}",)
