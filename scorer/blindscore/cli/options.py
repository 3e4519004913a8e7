"""Options and value types that several commands share."""

from collections.abc import Callable
from functools import wraps
from pathlib import Path
from typing import Any

import click

from blindscore.limits import ReadLimits
from blindscore.units import format_size, parse_size


class Quantity(click.ParamType[float]):
    def __init__(self, name: str, parse: Callable[[str], float]) -> None:
        self.name = name
        self._parse = parse

    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> Any:
        try:
            return self._parse(str(value))
        except ValueError as error:
            self.fail(str(error), param, ctx)


SIZE = Quantity("size", parse_size)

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
FIND_TASK = "blindscore.find_task"
"""The key in click's `Context.meta` of a function that finds a task which is not installed."""


def installed_or_found(context: click.Context, _option: click.Parameter, name: str | None) -> Any:
    find = context.meta.get(FIND_TASK)
    if name is None or find is None or context.resilient_parsing:
        return name
    from blindscore.registry import is_installed

    return name if is_installed(name) else find(name)


task_option = click.option(
    "--task", default="conll16", show_default=True, callback=installed_or_found, help="The task."
)
language_option = click.option("--language", help="A code such as en or zh; by default inferred.")
_DEFAULTS = ReadLimits()
_LIMITS: dict[str, tuple[Any, str]] = {
    "file_size": (SIZE, f"Largest file to read.  [default: {format_size(_DEFAULTS.file_size)}]"),
    "line_length": (SIZE, f"Longest line.  [default: {format_size(_DEFAULTS.line_length)}]"),
    "nesting": (click.IntRange(8, 500), f"Deepest JSON.  [default: {_DEFAULTS.nesting}]"),
    "records": (click.IntRange(1), f"Most records in a file.  [default: {_DEFAULTS.records}]"),
}


def read_limit_options(command: Callable[..., None]) -> Callable[..., None]:
    """Add the --max-... options, which reach the command as `limits`, a ReadLimits."""

    @wraps(command)
    def with_limits(*arguments: Any, **options: Any) -> None:
        given = {name: options.pop(f"max_{name}") for name in _LIMITS}
        limits = ReadLimits(**{name: value for name, value in given.items() if value is not None})
        command(*arguments, limits=limits, **options)

    decorated: Callable[..., None] = with_limits
    for name, (kind, text) in reversed(_LIMITS.items()):
        decorated = click.option(f"--max-{name.replace('_', '-')}", type=kind, help=text)(decorated)
    return decorated
