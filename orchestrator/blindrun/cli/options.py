"""Options and value types that several commands share."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import click

from blindrun.cli.output import warn
from blindscore.problems import InputError
from blindscore.units import parse_seconds, parse_size


class _Quantity(click.ParamType[float]):
    def __init__(self, name: str, parse: Callable[[str], float]) -> None:
        self.name = name
        self._parse = parse

    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> Any:
        try:
            return self._parse(str(value))
        except ValueError as error:
            self.fail(str(error), param, ctx)


SIZE = _Quantity("size", parse_size)
SECONDS = _Quantity("seconds", parse_seconds)

# Not `exists=True`: a missing file is bad input (exit status 1), not bad usage (2).
PATH = click.Path(path_type=Path, readable=False)

format_option = click.option(
    "--format",
    "as_json",
    type=click.Choice(["table", "json"]),
    default="table",
    callback=lambda _context, _option, value: value == "json",
    help="How to print the result.",
)
task_option = click.option("--task", default="conll16", show_default=True, help="The task.")
language_option = click.option("--language", help="A code such as en or zh; by default inferred.")
boards_option = click.option(
    "--board", "boards", multiple=True, metavar="BOARD", help="Only this board. Repeatable."
)
time_limit_option = click.option("--time-limit", type=SECONDS, help='Such as 600 or "10 min".')
memory_limit_option = click.option("--memory-limit", type=SIZE, help='Such as "4 GB".')


@contextmanager
def hinting_at_task(gold: Path) -> Iterator[None]:
    """A file in another task's format gets baffling errors from the default task's reader."""
    try:
        yield
    except InputError:
        context = click.get_current_context()
        defaulted = context.get_parameter_source("task") is click.core.ParameterSource.DEFAULT
        if defaulted and gold.is_file() and gold.suffix not in (".json", ".gz", ".tgz", ".zip"):
            warn(f"{gold} was read for the task {context.params['task']}; --task names another")
        raise
