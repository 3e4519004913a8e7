"""What a system is given of a dataset, built once and kept in the store."""

import json
from pathlib import Path

from msgspec import Struct

from blindrun.competition import audit
from blindrun.competition.access import Actor, require_organizer
from blindrun.competition.data.datasets import Dataset, find_dataset
from blindrun.competition.folder import Competition, filling
from blindrun.storage.folders import copy_tree
from blindrun.storage.store import Staged, stage
from blindscore.problems import InputError
from blindscore.registry import get_task
from blindscore.task import Blinding, IdKey
from blindscore.version import __version__


class Input(Struct, frozen=True):
    id: int
    digest: str


class BuiltInput(Struct, frozen=True):
    task: str
    options: str
    staged: Staged
    key: IdKey


def build_input(
    task: str, options: str, gold: Path, scratch: Path, *, hidden: bool, secret: bytes
) -> BuiltInput:
    target = scratch / f"input-{task}"
    target.mkdir()
    blinding = Blinding(hidden=hidden, secret=secret, options=json.loads(options))
    key = get_task(task).write_input(gold, target, blinding)
    return BuiltInput(task, options, stage(target), key)


def record_input(comp: Competition, version_id: int, built: BuiltInput) -> None:
    comp.db.change(
        "INSERT OR IGNORE INTO inputs (version_id, task, options, digest, id_key, scorer_version)"
        " VALUES (?, ?, ?, ?, ?, ?)",
        *(version_id, built.task, built.options, built.staged.digest, json.dumps(dict(built.key))),
        __version__,
    )


def current_input(comp: Competition, dataset: Dataset, task: str) -> Input:
    """Built anew only if the organizer has changed the task's switches."""
    query = "SELECT id, digest FROM inputs WHERE version_id = ? AND task = ? AND options = ?"
    options = input_options(comp, task)
    while not (row := comp.db.one(query, dataset.version_id, task, options)):
        with comp.store.staging.temporary() as scratch:
            gold, secret = comp.store.path(dataset.digest), secret_of(comp, dataset)
            built = build_input(task, options, gold, scratch, hidden=dataset.hidden, secret=secret)
            with comp.storing(built.staged):
                record_input(comp, dataset.version_id, built)
    return Input(row["id"], row["digest"])


def secret_of(comp: Competition, dataset: Dataset) -> bytes:
    return bytes(comp.db.value("SELECT secret FROM datasets WHERE id = ?", dataset.id))


def export_input(
    comp: Competition, actor: Actor, name: str, task: str | None, target: Path
) -> None:
    """Write out just what a system would be given, for the organizer to inspect."""
    require_organizer(actor, "export an input")
    dataset = find_dataset(comp, name)
    task = task or dataset.tasks[0]
    if task not in dataset.tasks:
        raise InputError(f"the dataset {name!r} is for {', '.join(dataset.tasks)}, not {task}")
    source = comp.store.path(current_input(comp, dataset, task).digest)
    with filling(target):
        copy_tree(source, target, comp.config.reading)
    audit.record(comp, actor, "exported input", f"{name} for {task}")


def input_options(comp: Competition, task: str) -> str:
    """The switches that are on, as JSON with one spelling."""
    switches = comp.config.inputs.get(task, {})
    return json.dumps({name: True for name in sorted(switches) if switches[name]})
