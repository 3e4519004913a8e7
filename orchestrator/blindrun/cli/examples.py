"""`example`: the systems that a participant can start from."""

import shlex
from pathlib import Path

import click

from blindrun.competition.config.examples import copy_example
from blindrun.competition.config.parsing import read_toml
from blindrun.jobs.system_file import SYSTEM_FILE
from blindrun.storage.folders import is_occupied
from blindscore.cli.options import PATH, format_option
from blindscore.cli.output import show_done, show_list, tell
from blindscore.problems import InputError, did_you_mean
from blindscore.registry import get_task, task_names
from blindscore.task import Example


@click.command()
@click.argument("name", required=False)
@click.argument("folder", metavar="[DIR]", type=PATH, required=False)
@format_option
def example(name: str | None, folder: Path | None, as_json: bool) -> None:
    """List the example systems, or copy one to start from.

    DIR must be new or empty. By default it is NAME.
    """
    examples = _examples()
    if name is None:
        rows = [
            [system.name, ", ".join(tasks), system.about + " (baseline)" * system.baseline]
            for system, tasks in examples.values()
        ]
        described = [_described(*entry) for entry in examples.values()]
        show_list(as_json, described, ["Name", "Tasks", "What it does"], rows)
        if not as_json:
            tell("Copy one with: blindrun example NAME DIR")
        return
    if name not in examples:
        raise InputError(
            f"there is no example {name!r}, only {', '.join(examples)}"
            + did_you_mean(name, examples)
        )
    system, tasks = examples[name]
    folder = folder or Path(name)
    if is_occupied(folder):
        raise InputError(f"{folder} already exists; name a new or empty folder")
    copy_example(system, folder)
    options = ["--task", tasks[0], "--folder", str(folder)]
    if "train" in read_toml(folder / SYSTEM_FILE):
        options += ["--train-data", "TRAINING_SET"]
    rehearsal = f"blindrun try DATASET {shlex.join(options)}"
    if not as_json:
        tell(f"Copied {name} to {folder}. Run it on a dev set with:")
    show_done(as_json, {**_described(system, tasks), "folder": folder, "try": rehearsal}, rehearsal)


def _examples() -> dict[str, tuple[Example, list[str]]]:
    """Each example by name, with the tasks that it serves."""
    found: dict[str, tuple[Example, list[str]]] = {}
    for task in task_names():
        for system in get_task(task).examples():
            found.setdefault(system.name, (system, []))[1].append(task)
    return found


def _described(system: Example, tasks: list[str]) -> dict[str, object]:
    return {
        "name": system.name,
        "tasks": tasks,
        "about": system.about,
        "command": system.command,
        "baseline": system.baseline,
    }
