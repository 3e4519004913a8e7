"""`schema`: what an output must look like, for a task that makes its own JSON Schema."""

import click

from blindscore.cli.options import format_option, task_option
from blindscore.cli.output import show_json
from blindscore.registry import get_task
from blindscore.task import TaskOrName


@click.command()
@task_option
@format_option
def schema(task: TaskOrName, as_json: bool) -> None:
    """Print the JSON Schema of a line of a declared task's output."""
    show_json(get_task(task).output_schema())
