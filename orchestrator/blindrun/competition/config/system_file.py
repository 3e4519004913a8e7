"""Reading a system's blindrun.toml."""

from pathlib import Path

from blindrun.competition.config.parsing import convert, read_toml
from blindrun.jobs.system_file import SYSTEM_FILE, SystemFile, combined
from blindscore.problems import InputError
from blindscore.units import KB, format_size

_LARGEST = 64 * KB


def describe_system(folder: Path, options: SystemFile) -> SystemFile:
    """The folder's file, if any, with the options laid over it. No message names `folder`."""
    path = folder / SYSTEM_FILE
    if path.is_symlink():
        raise InputError(f"{SYSTEM_FILE} is a link; put the file itself in the folder")
    if not path.is_file():
        return combined(None, options)
    if path.stat().st_size > _LARGEST:
        raise InputError(f"{SYSTEM_FILE} is larger than {format_size(_LARGEST)}")
    try:
        table = read_toml(path, _LARGEST)
        if isinstance(table.get("python"), float):
            raise InputError(f'{path}, python: put the version in quotes, as in python = "3.10"')
        return combined(convert(table, SystemFile, path), options)
    except InputError as error:
        raise InputError(str(error).replace(str(path), SYSTEM_FILE)) from None
