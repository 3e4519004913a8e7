"""What a rehearsed training job is given."""

from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from blindrun.backends.interface import Mount
from blindrun.jobs.training import data_mount, subfolders
from blindrun.storage.folders import copy_tree, normalize_modes, tree_digest
from blindscore.limits import ReadLimits
from blindscore.problems import InputError
from blindscore.task import DatasetSummary


class LocalSet(NamedTuple):
    """A dataset in its clean form. `name` stands for the one that an organizer would give it."""

    name: str
    folder: Path
    summary: DatasetSummary


def name_of(source: Path) -> str:
    path = source.resolve()
    return path.name if path.is_dir() else path.with_name(path.stem.removesuffix(".tar")).name


def mounted(
    role: str, sets: Sequence[LocalSet], scratch: Path, limits: ReadLimits
) -> dict[Mount, Path]:
    names, folder = subfolders([(one.name, one.summary.corpus) for one in sets]), sets[0].folder
    if names:
        if len(set(names)) < len(names):
            raise InputError(f"each training set needs a name of its own, not {', '.join(names)}")
        folder = scratch / f"{role}-sets"
        for name, one in zip(names, sets, strict=True):
            (folder / name).mkdir(parents=True)
            copy_tree(one.folder, folder / name, limits)
    normalize_modes(folder)
    return {data_mount(role, tree_digest(folder)): folder}
