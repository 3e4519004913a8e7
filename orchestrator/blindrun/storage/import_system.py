"""Taking a copy of a system that comes as a folder or an archive."""

import re
import stat
from pathlib import Path

from blindrun.storage.archives import is_archive, only_folder, unpack
from blindrun.storage.folders import copy_tree, links_leaving, walk
from blindscore.limits import ReadLimits
from blindscore.problems import InputError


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
    if wrapper and not _names_folder(command, wrapper.name):
        return wrapper
    return target


def _names_folder(command: str, folder: str) -> bool:
    name = re.escape(folder)
    return bool(re.search(rf"(?<![\w.-]){name}/|(cd|-m|-cp) +(\./)?{name}(?![\w-])", command))


def link_warnings(folder: Path) -> tuple[str, ...]:
    """What is likely to fail when the system runs: its links, and its scripts' line ends."""
    found = {
        "links that point outside the folder were not followed, and may dangle": (
            links_leaving(folder)
        ),
        "scripts have Windows line ends (CRLF), so neither sh nor a #! line can run them; "
        "save them with Unix line ends (LF)": _windows_scripts(folder),
    }
    return tuple(
        f"{what}: {', '.join(names[:3])}" + (f" and {len(names) - 3} more" if names[3:] else "")
        for what, names in found.items()
        if names
    )


def _windows_scripts(folder: Path) -> list[str]:
    scripts = []
    for name, status in walk(folder):
        is_shell = name.endswith((".sh", ".bash"))
        if stat.S_ISREG(status.st_mode) and (is_shell or status.st_mode & 0o100):
            with (folder / name).open("rb") as file:
                line = file.readline(4096)
            if line.endswith(b"\r\n") and (is_shell or line.startswith(b"#!")):
                scripts.append(name)
    return scripts
