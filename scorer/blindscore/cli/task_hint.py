"""Saying which task reads a file, since another task's reader gives baffling errors."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

import click
from click.core import ParameterSource

from blindscore.cli.output import warn
from blindscore.problems import InputError, Reading
from blindscore.reading.text import OverLimit
from blindscore.registry import get_task, task_names
from blindscore.task import TaskOrName

ReadAs = Callable[[TaskOrName], object]
"""Reads a file for the task of that name, or raises InputError."""


@contextmanager
def hinting_at_task(gold: Path, task: TaskOrName, read: ReadAs) -> Iterator[None]:
    """If the block fails and only other tasks read the gold, name them."""
    try:
        yield
    except InputError as error:
        # Its subclasses are about other things than a file's contents.
        if type(error) is not InputError or not _is_unreadable(gold, task, read):
            raise
        hint = _hint(gold, task, read)
        if hint and _is_defaulted():
            raise InputError(hint) from None
        if hint:
            warn(hint)
        elif _is_defaulted() and gold.suffix not in ("", ".json", ".gz", ".tgz", ".zip"):
            warn(f"{gold} was read for the task {get_task(task).name}; --task names another")
        raise


@contextmanager
def hinting_at_files(
    gold: Path, outputs: Sequence[Path], task: TaskOrName, language: str | None, reading: Reading
) -> Iterator[None]:
    """The same for gold that is read in place, and for outputs of a task that shares its gold."""
    get_task(task)

    def read(name: TaskOrName) -> object:
        return get_task(name).load_gold(gold, language, Reading(limits=reading.limits))

    try:
        with hinting_at_task(gold, task, read):
            yield
    except InputError as error:
        failed = {place.file for problem in error.problems for place in problem.places}
        for output in outputs:
            if str(output) in failed:
                hint_at_output(gold, output, task, language, reading)
        raise


def hint_at_output(
    gold: Path | None, output: Path, task: TaskOrName, language: str | None, reading: Reading
) -> None:
    """Warn if an output that `task` refused is valid for another task."""

    def read(name: TaskOrName) -> None:
        other, again = get_task(name), Reading(lenient=reading.lenient, limits=reading.limits)
        if gold is None:
            other.read_output(output, language, None, again)
        else:
            truth = other.load_gold(gold, language, again)
            other.read_output(output, other.language_of(truth), other.outline(truth, {}), again)
        again.check()

    worth_trying = _is_defaulted() and (gold is None or _can_read_again(gold))
    if worth_trying and _is_unreadable(output, task, read) and (hint := _hint(output, task, read)):
        warn(hint)


def _hint(path: Path, task: TaskOrName, read: ReadAs) -> str | None:
    others = [name for name in task_names() if name != task and _reads(read, name)]
    advice = "add" if _is_defaulted() else "try"
    options = " or ".join(f"--task {name}" for name in others)
    return (
        f"{path} is not for the task {get_task(task).name}: {advice} {options}" if others else None
    )


def _is_unreadable(path: Path, task: TaskOrName, read: ReadAs) -> bool:
    """Not if it is past a limit: every other task's reader would then work through it too."""
    if not _can_read_again(path):
        return False
    try:
        read(task)
    except (InputError, OSError) as error:
        return not isinstance(error, OverLimit)
    return False


def _can_read_again(path: Path) -> bool:
    """Opening a pipe a second time would wait for ever."""
    return path.is_file() or path.is_dir()


def _reads(read: ReadAs, task: TaskOrName) -> bool:
    try:
        read(task)
    except (InputError, OSError):
        return False
    return True


def _is_defaulted() -> bool:
    context = click.get_current_context()
    return ParameterSource.DEFAULT in map(context.get_parameter_source, ("task", "tasks"))
