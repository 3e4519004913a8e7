"""Options that several of a competition's commands share."""

from collections.abc import Callable
from functools import wraps
from typing import Any

import click

from blindrun.jobs.system_file import SystemFile
from blindscore.cli.options import SIZE, Quantity
from blindscore.units import parse_seconds

SECONDS = Quantity("seconds", parse_seconds)
ROLE = click.Choice(["dev", "test", "blind"])

boards_option = click.option(
    "--board", "boards", multiple=True, metavar="BOARD", help="Only this board. Repeatable."
)
time_limit_option = click.option("--time-limit", type=SECONDS, help='Such as 600 or "10 min".')
memory_limit_option = click.option("--memory-limit", type=SIZE, help='Such as "4 GB".')
licence_option = click.option(
    "--licence", "--license", metavar="NAME", help="Only teams that hold it get this data."
)
port_option = click.option(
    "--port",
    type=click.IntRange(0, 65535),
    default=8000,
    show_default=True,
    help="The port to listen on. With 0, any free one.",
)
reason_option = click.option("--reason", required=True, help="It goes on record.")

_SYSTEM_OPTIONS = (
    click.option("--command", help="Run by sh; put it in single quotes."),
    click.option(
        "--env",
        "environment",
        metavar="FILE",
        help="In the folder: requirements.txt, environment.yml, pyproject.toml or uv.lock.",
    ),
    click.option("--python", metavar="VERSION", help="Such as 3.12 or 2.7."),
    click.option(
        "--model", "models", multiple=True, metavar="NAME[@REV]", help="A hub model. Repeatable."
    ),
    click.option(
        "--parameters", type=click.IntRange(1), help="Its model's size, if not in safetensors."
    ),
    click.option("--train", metavar="COMMAND", help="Trains a model into $modelDir. '' for none."),
    click.option(
        "--ignore", multiple=True, metavar="PATTERN", help="As in .gitignore. Repeatable."
    ),
)


def system_options(handler: Callable[..., None]) -> Callable[..., None]:
    """An option for each key of blindrun.toml. The handler gets them all as `described`."""

    @wraps(handler)
    def gathered(*arguments: Any, **options: Any) -> None:
        keys = {key: options.pop(key) for key in SystemFile.__struct_fields__}
        handler(*arguments, described=SystemFile(**keys), **options)

    command: Callable[..., None] = gathered
    for option in reversed(_SYSTEM_OPTIONS):
        command = option(command)
    return command
