"""Freezing a task's scoring program, so that editing its folder moves no score until `rescore`."""

import time
from collections.abc import Callable
from functools import lru_cache
from pathlib import Path
from threading import Event
from typing import TYPE_CHECKING

from msgspec.structs import replace

from blindrun.backends.images.cache import cache_folder
from blindrun.competition.access import Refused
from blindrun.competition.folder import Competition
from blindrun.competition.records.datasets import find_versions
from blindrun.competition.records.events import insert_event
from blindrun.competition.records.programs import (
    FrozenProgram,
    change_program,
    find_programs,
    insert_program,
    mark_adopted,
    program_in_force,
    scored_keys,
)
from blindrun.environments.lock import Lock
from blindrun.programs.datasets import is_tool_metadata
from blindrun.programs.declaration import ProgramDeclaration, command_in
from blindrun.storage.folders import copy_tree, leave_out, links_leaving, tree_digest, walk
from blindrun.storage.store import Staged
from blindscore.problems import InputError

if TYPE_CHECKING:
    from blindrun.environments.recipe import Recipe

Log = Callable[[str], None]

CHANGED = "the scoring program has changed since it was frozen; `rescore` adopts the change"

_CACHES = ("__pycache__/", ".venv/", ".mypy_cache/", ".ruff_cache/", ".pytest_cache/")


def quietly(_line: str) -> None:
    pass


def declared_program(comp: Competition, task: str) -> ProgramDeclaration | None:
    declared = comp.config.tasks.get(task)
    return declared if isinstance(declared, ProgramDeclaration) else None


def current_program(comp: Competition, task: str, log: Log = quietly) -> FrozenProgram:
    """The one in force. Until it has given a valid score, that follows the folder."""
    program = program_in_force(comp.db, task)
    if program is None or not scored_keys(comp.db, task):
        program = freeze_program(comp, task, log)
        adopt_program(comp, "competition.toml", program)
    return program


def adopt_program(comp: Competition, by: str, program: FrozenProgram) -> None:
    with comp.db.transaction():
        before = program_in_force(comp.db, program.task)
        if before is None or before.id != program.id:
            mark_adopted(comp.db, program.id)
            detail = f"{program.task}: {program.digest}, run as `{program.command}`"
            insert_event(comp.db, by, "adopted scoring program", detail)


def freeze_program(comp: Competition, task: str, log: Log = quietly) -> FrozenProgram:
    """Store the folder as it is now, with its environment. If it is gone, the frozen one stands."""
    declared, before = declared_program(comp, task), program_in_force(comp.db, task)
    assert declared, "only a declared program is frozen"
    folder = _folder(comp, declared)
    if before and not folder.exists() and declared.command in (None, before.command):
        log(f"{folder} is missing, so the scoring program stays as it was frozen")
        return before
    if not folder.is_dir():
        raise InputError(f"the scoring program of {task}, {folder}, is not a folder")
    _refuse_gold(comp, folder)
    command, recipe = declared.command or command_in(folder), _recipe(comp, declared)
    key = recipe and recipe.key
    with comp.store.staging.temporary() as scratch:
        files = comp.store.stage_pooled(_copied(comp, folder, scratch))
        alike = [one for one in find_programs(comp.db) if one.recipe_key == key]
        lock, digest = (alike[-1].lock, alike[-1].environment_digest) if alike else (None, None)
        built = None
        if recipe and (digest is None or comp.store.fault(digest)):
            lock, built = _build(comp, declared, recipe, lock, scratch, log)
            digest = built.digest
        with comp.storing(files, built):
            for other in alike if built else ():
                change_program(comp.db, other.id, environment_digest=digest)
            same = {"task": task, "digest": files.digest, "command": command}
            found = [one.id for one in find_programs(comp.db, **same) if one.recipe_key == key]
            made = (
                found[0]
                if found
                else insert_program(
                    comp.db, **same, recipe_key=key, lock=lock, environment_digest=digest
                )
            )
    return find_programs(comp.db, id=made)[0]


def has_changed(comp: Competition, task: str) -> bool:
    """Whether the program in force is not what its folder and its declaration now give."""
    declared, program = declared_program(comp, task), program_in_force(comp.db, task)
    if declared is None or program is None or not (folder := _folder(comp, declared)).is_dir():
        return False
    try:
        command, recipe = declared.command or command_in(folder), _recipe(comp, declared)
        listed = walk(folder, _is_left_out)
        stamp = tuple((name, one.st_size, one.st_ctime_ns) for name, one in listed)
        now = (_digest(folder, stamp), command, recipe and recipe.key)
    except (InputError, OSError):
        return True
    return now != (program.digest, program.command, program.recipe_key)


def working_files(comp: Competition) -> list[Path]:
    """The programs' folders and environment files, as far as they lie in the competition."""
    paths = {
        (comp.folder / name).resolve()
        for task in comp.config.tasks
        if (declared := declared_program(comp, task))
        for name in filter(None, (declared.folder, declared.environment))
    }
    inside = [path for path in paths if comp.folder in path.parents and path.exists()]
    return sorted(path for path in inside if not set(inside) & set(path.parents))


def _folder(comp: Competition, declared: ProgramDeclaration) -> Path:
    return comp.folder / Path(declared.folder).expanduser()


def _refuse_gold(comp: Competition, folder: Path) -> None:
    """What the program prints on dev data reaches teams, so it must hold no other data."""
    folder = folder.resolve()
    if comp.folder.is_relative_to(folder):
        raise Refused(f"the scoring program's folder {folder} contains the competition")
    for dataset in find_versions(comp.db):
        if dataset.hidden and dataset.source.is_relative_to(folder) and dataset.source.exists():
            raise Refused(
                f"the scoring program's folder holds {dataset.source}, the source of the hidden "
                f"set {dataset.name!r}; move that out of it"
            )


def _is_left_out(path: str) -> bool:
    return is_tool_metadata(path) or f"/{path}".endswith(tuple(f"/{name}" for name in _CACHES))


def _copied(comp: Competition, folder: Path, scratch: Path) -> Path:
    (target := scratch / "program").mkdir()
    copy_tree(folder, target, comp.config.reading)
    leave_out(target, _is_left_out)
    if links := links_leaving(target):
        raise InputError(f"{folder / links[0]} is a link out of the scoring program's folder")
    return target


@lru_cache(maxsize=8)
def _digest(folder: Path, _stamp: object) -> str:
    return tree_digest(folder, _is_left_out)


def _environment_file(comp: Competition, declared: ProgramDeclaration) -> Path | None:
    if declared.environment is None:
        return None
    path = comp.folder / Path(declared.environment).expanduser()
    if not path.is_file():
        meant = Path(declared.folder, declared.environment)
        hint = f"; did you mean {str(meant)!r}?" if (comp.folder / meant).is_file() else ""
        raise InputError(f"the scoring program's environment, {path}, does not exist{hint}")
    return path


def _recipe(comp: Competition, declared: ProgramDeclaration) -> "Recipe | None":
    file = _environment_file(comp, declared)
    if file is None and declared.python is None:
        return None
    from blindrun.environments.recipe import Wanted, read_recipe

    # Turning builds off is for teams.
    settings = replace(comp.config.builds, enabled=True)
    wanted = Wanted(file.name if file else None, declared.python)
    return read_recipe(file.parent if file else _folder(comp, declared), wanted, settings)


def _build(
    comp: Competition,
    declared: ProgramDeclaration,
    recipe: "Recipe",
    lock: Lock | None,
    scratch: Path,
    log: Log,
) -> tuple[Lock, Staged]:
    from blindrun.environments.build import BuildContext, build_layer, resolve

    file, settings = _environment_file(comp, declared), comp.config.builds
    folder = file.parent if file else _folder(comp, declared)
    deadline = time.monotonic() + settings.time
    context = BuildContext(settings, cache_folder() / "builds", log, Event(), deadline)
    log("Building the scoring program's environment")
    lock = lock or resolve(recipe, folder, context)
    (target := scratch / "environment").mkdir()
    build_layer(lock, lock.layers[0], folder, target, context)
    return lock, comp.store.stage_pooled(target)
