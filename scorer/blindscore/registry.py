"""Finding a task by name, here or in another installed package."""

from collections.abc import Sequence
from functools import cache
from importlib import import_module

from blindscore.declarations import LabelsDeclaration
from blindscore.problems import InputError, did_you_mean
from blindscore.task import AnyTask, Preset, Task, TaskOrName

ENTRY_POINT_GROUP = "blindscore.tasks"

# Listed here, not as entry points: scanning installed packages takes longer than scoring does.
_BUILT_IN = {
    "conll16": "blindscore.tasks.conll16.tasks:ParsingTask",
    "conll16-sense": "blindscore.tasks.conll16.tasks:SenseTask",
    "copa": "blindscore.tasks.copa.tasks:CopaTask",
    "copal-id": "blindscore.tasks.copa.tasks:CopalTask",
    "disrpt-seg": "blindscore.tasks.disrpt.tasks:SegmentationTask",
    "disrpt-conn": "blindscore.tasks.disrpt.tasks:ConnectiveTask",
    "disrpt-rel": "blindscore.tasks.disrpt.tasks:RelationTask",
}


def task_names() -> list[str]:
    return list(dict.fromkeys([*_BUILT_IN, *_from_other_packages()]))


def is_installed(name: str) -> bool:
    return name in _BUILT_IN or name in _from_other_packages()


def get_task(task: TaskOrName) -> AnyTask:
    return task if isinstance(task, Task) else _load(task)


@cache
def _load(name: str) -> AnyTask:
    target = _BUILT_IN.get(name) or _from_other_packages().get(name)
    if target is None:
        known = task_names()
        raise InputError(
            f"there is no task {name!r}, only {', '.join(known)}{did_you_mean(name, known)}"
        )
    module, _, attribute = target.partition(":")
    try:
        task = getattr(import_module(module), attribute)()
    except (ImportError, AttributeError, TypeError) as error:
        raise InputError(f"the task {name!r} cannot be loaded from {target}: {error}") from error
    if not isinstance(task, Task) or task.name != name:
        raise InputError(f"{target} must be a subclass of blindscore.Task with name = {name!r}")
    return task


@cache
def labels_task(name: str, declaration: LabelsDeclaration) -> AnyTask:
    """The task that this declares. It is in no registry, so pass on the task, not its name."""
    task: AnyTask = import_module("blindscore.tasks.labels.task").LabelsTask(name, declaration)
    return task


def preset_named(name: str, also: Sequence[str] = ()) -> Preset:
    """The preset of that name, or that of the task of that name. An error lists `also` too."""
    if name in task_names() and (own := get_task(name).preset()):
        return own
    known = []
    for task in task_names():
        if preset := get_task(task).preset():
            if preset.name == name:
                return preset
            known.append(preset.name or task)
    known = list(dict.fromkeys([*known, *also]))
    raise InputError(
        f"there is no preset {name!r}, only {', '.join(known)}{did_you_mean(name, known)}"
    )


def _from_other_packages() -> dict[str, str]:
    from importlib.metadata import entry_points

    return {point.name: point.value for point in entry_points(group=ENTRY_POINT_GROUP)}
