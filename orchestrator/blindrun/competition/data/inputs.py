"""What a system is given of a dataset, built once and kept in the store."""

import json
from contextlib import suppress
from pathlib import Path

from msgspec import Struct

from blindrun.competition import audit
from blindrun.competition.access import Actor, Refused, require_organizer
from blindrun.competition.data.datasets import find_dataset, gold_folder
from blindrun.competition.folder import Competition, filling
from blindrun.competition.records.datasets import Dataset, Input, find_inputs, insert_input
from blindrun.storage.folders import copy_tree
from blindrun.storage.store import Staged, stage
from blindscore.problems import InputError
from blindscore.registry import is_installed
from blindscore.task import AnyTask, Blinding, IdKey

_REVISION = "revision"


class BuiltInput(Struct, frozen=True):
    task: str
    options: str
    staged: Staged
    key: IdKey


def build_input(
    task: AnyTask, options: str, gold: Path, scratch: Path, *, hidden: bool, secret: bytes
) -> BuiltInput:
    target = scratch / f"input-{task.name}"
    target.mkdir()
    switches = {name: True for name, on in json.loads(options).items() if on is True}
    key = task.write_input(gold, target, Blinding(hidden=hidden, secret=secret, options=switches))
    return BuiltInput(task.name, options, stage(target), key)


def record_input(comp: Competition, version_id: int, built: BuiltInput) -> None:
    insert_input(comp.db, version_id, built.task, built.options, built.staged.digest, built.key)


def current_input(
    comp: Competition, dataset: Dataset, task: str, board: str | None = None
) -> Input:
    """Built anew only if the organizer has changed the task's switches or its declaration."""
    options = input_options(comp, task, board)
    while not (
        found := find_inputs(comp.db, version_id=dataset.version_id, task=task, options=options)
    ):
        with comp.store.staging.temporary() as scratch:
            gold, secret = gold_folder(comp, dataset), dataset.secret
            try:
                built = build_input(
                    comp.config.task(task),
                    options,
                    gold,
                    scratch,
                    hidden=dataset.hidden,
                    secret=secret,
                )
            except (InputError, FileNotFoundError):
                if task not in comp.config.tasks:
                    raise
                # The task's own words can quote the gold, and a team may be asking.
                raise Refused(
                    f"the dataset {dataset.name!r} was imported under another [tasks.{task}]; "
                    "the organizer must import its file again, with `dataset update`"
                ) from None
            with comp.storing(built.staged):
                record_input(comp, dataset.version_id, built)
    return found[0]


def latest_input(comp: Competition, dataset: Dataset, task: str, board: str) -> Input:
    """For showing results, which must outlast a slip in a task's or a board's settings."""
    own = comp.config.boards.get(board)
    with suppress(Refused):
        if _is_known(comp, task) and not (own and dataset.lacks_for(own)):
            return current_input(comp, dataset, task, board)
    return find_inputs(comp.db, version_id=dataset.version_id, task=task)[-1]


def input_folder(comp: Competition, dataset: Dataset, task: str, board: str | None = None) -> Path:
    what = f"the {task} input of the dataset {dataset.name!r}"
    return comp.store.checked(current_input(comp, dataset, task, board).digest, what)


def export_input(
    comp: Competition,
    actor: Actor,
    name: str,
    task: str | None,
    target: Path,
    board: str | None = None,
) -> None:
    """Write out just what a system would be given, for the organizer to inspect."""
    require_organizer(actor, "export an input")
    dataset = find_dataset(comp, name)
    task = comp.config.board(board).task if board else task or dataset.tasks[0]
    if task not in dataset.tasks:
        raise InputError(f"the dataset {name!r} is for {', '.join(dataset.tasks)}, not {task}")
    source = input_folder(comp, dataset, task, board)
    with filling(target):
        copy_tree(source, target, comp.config.reading)
    audit.record(comp, actor, "exported input", f"{name} for {task}")


def input_options(comp: Competition, task: str, board: str | None = None) -> str:
    """The switches that are on, as JSON with one spelling. A board's own win.

    A declared task adds which columns it shows, as its `input_revision`.
    """
    switches = comp.config.inputs.get(task, {})
    if (own := comp.config.boards.get(board or "")) and own.task == task:
        switches = switches | own.inputs
    options: dict[str, bool | str] = {name: True for name in sorted(switches) if switches[name]}
    if task in comp.config.tasks and (revision := comp.config.task(task).input_revision):
        options[_REVISION] = revision
    return json.dumps(options)


def follows_declaration(comp: Competition, given: Input) -> bool:
    """Whether the task would still write it, or has since been declared otherwise."""
    now, then = (json.loads(one) for one in (input_options(comp, given.task), given.options))
    return _is_known(comp, given.task) and now.get(_REVISION) == then.get(_REVISION)


def _is_known(comp: Competition, task: str) -> bool:
    return task in comp.config.tasks or is_installed(task)
