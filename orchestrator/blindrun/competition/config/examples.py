"""Copying an example system, so that it can be run as it is."""

import json
import shutil
from pathlib import Path

from blindrun.competition.config.parsing import read_toml
from blindrun.jobs.system_file import SYSTEM_FILE
from blindscore.task import Example


def copy_example(example: Example, folder: Path) -> None:
    litter = shutil.ignore_patterns("__pycache__")
    shutil.copytree(example.folder, folder, ignore=litter, dirs_exist_ok=True)
    _write_command(folder / SYSTEM_FILE, example.command)


def _write_command(file: Path, command: str) -> None:
    """A plug-in's example may have no such file, and one folder may serve several examples."""
    table = read_toml(file) if file.exists() else {}
    if table.get("command") != command:
        lines = [
            f"{key} = {_toml(value)}\n" for key, value in (table | {"command": command}).items()
        ]
        file.unlink(missing_ok=True)  # The copy of an installed file may be read-only.
        file.write_text("".join(lines), encoding="utf-8")


def _toml(value: object) -> str:
    if isinstance(value, str) and value.isprintable() and '"' in value and "'" not in value:
        return f"'{value}'"
    return json.dumps(value, ensure_ascii=False)
