"""What the `blindscore` and `blindrun` commands have in common."""

import errno
import gc
import os
import sys
from importlib import import_module
from pathlib import Path
from typing import Any

import click

from blindscore.cli.output import show_error
from blindscore.problems import InputError, did_you_mean


class LazyGroup(click.Group):
    """Imports a subcommand's module only when it is run.

    `sections` goes by heading in --help, then by command, and gives "module:function". A module
    that starts with a dot is in `package`.
    """

    def __init__(self, *, sections: dict[str, dict[str, str]], package: str, **rest: Any) -> None:
        super().__init__(context_settings={"help_option_names": ["-h", "--help"]}, **rest)
        self._sections, self._package = sections, package
        self._targets = {name: to for section in sections.values() for name, to in section.items()}

    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(self._targets)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name in self._targets:
            return self._load(cmd_name)
        if not ctx.resilient_parsing:
            ctx.fail(f"there is no command {cmd_name!r}{did_you_mean(cmd_name, self._targets)}")
        return None

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        for heading, names in self._sections.items():
            with formatter.section(heading):
                formatter.write_dl([(n, self._load(n).get_short_help_str(66)) for n in names])

    def invoke(self, ctx: click.Context) -> Any:
        """Turn whatever a user or their machine can cause into a message and exit status 1."""
        try:
            return super().invoke(ctx)
        except InputError as error:
            show_error(error)
        except OSError as error:
            if error.errno == errno.EPIPE:
                raise
            name = error.filename
            where = f"{os.fsdecode(name)}: " if isinstance(name, str | bytes | Path) else ""
            show_error(InputError(f"{where}{error.strerror or error}"))
        raise click.exceptions.Exit(1)

    def _load(self, name: str) -> click.Command:
        module, _, function = self._targets[name].partition(":")
        command: click.Command = getattr(import_module(module, self._package), function)
        return command


def run_program(group: click.Group) -> None:
    # Our matrices are small: more threads give no speed, and take CPUs from running systems.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    # At Python's default of 700, a fifth of a command's start goes to finding no garbage.
    gc.set_threshold(20_000)
    for stream in (sys.stdout, sys.stderr):
        # A console that lacks a character must not turn a result into a traceback.
        if hasattr(stream, "reconfigure"):
            stream.reconfigure(errors="backslashreplace")
    group(prog_name=group.name)
