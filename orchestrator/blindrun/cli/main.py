"""The `blindrun` command. A subcommand's module is imported only when it is run."""

import errno
import os
import sys
from importlib import import_module
from pathlib import Path
from typing import Any

import click

from blindscore.cli.output import show_error
from blindscore.problems import InputError, did_you_mean
from blindscore.version import __version__

# Heading in --help, then command, then "module:function".
_COMMANDS = {
    "Score files": {
        "validate": "blindscore.cli.score:validate",
        "score": "blindscore.cli.score:score",
        "compare": "blindscore.cli.compare:compare",
        "gap": ".gap:gap",
        "errors": "blindscore.cli.errors:errors",
        "tira-eval": "blindscore.cli.score:tira_eval",
    },
    "Get started": {
        "demo": ".demo:demo",
        "example": ".examples:example",
        "try": ".try_system:try_system",
        "doctor": ".doctor:doctor",
        "image": ".images:image",
    },
    "Take part": {
        "login": ".login:login",
        "logout": ".login:logout",
        "submit": ".systems:submit",
        "enter": ".systems:enter",
        "final": ".systems:final",
        "systems": ".systems:systems",
        "run": ".run:run",
        "cancel": ".run:cancel",
        "runs": ".runs:runs",
        "show": ".runs:show",
        "logs": ".runs:logs",
        "rank": ".rank:rank",
    },
    "Organize": {
        "init": ".init:init",
        "dataset": ".datasets:dataset",
        "resource": ".resources:resource",
        "team": ".teams:team",
        "vm": ".vms:vm",
        "host": ".hosts:host",
        "note": ".runs:note",
        "supersede": ".runs:supersede",
        "reopen": ".systems:reopen",
        "release": ".release:release_command",
        "rescore": ".release:rescore",
        "report": ".rank:report",
        "verify": ".maintenance:verify_command",
        "backup": ".maintenance:backup",
        "restore": ".maintenance:restore",
        "audit": ".maintenance:audit",
        "serve": ".serve:serve",
        "token": ".teams:token",
        "worker": ".workers:worker",
    },
}
_TARGETS = {name: target for section in _COMMANDS.values() for name, target in section.items()}


def _load(target: str) -> click.Command:
    module, _, function = target.partition(":")
    command: click.Command = getattr(import_module(module, "blindrun.cli"), function)
    return command


class _Commands(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(_TARGETS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name in _TARGETS:
            return _load(_TARGETS[cmd_name])
        if not ctx.resilient_parsing:
            ctx.fail(f"there is no command {cmd_name!r}{did_you_mean(cmd_name, _TARGETS)}")
        return None

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        for heading, section in _COMMANDS.items():
            with formatter.section(heading):
                formatter.write_dl(
                    [(name, _load(to).get_short_help_str(66)) for name, to in section.items()]
                )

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


@click.group(cls=_Commands, context_settings={"help_option_names": ["-h", "--help"]})
@click.option(
    "-C",
    "competition",
    metavar="DIR",
    type=click.Path(path_type=Path),
    help="The competition's folder.",
)
@click.version_option(__version__, prog_name="blindrun")
@click.pass_context
def cli(ctx: click.Context, competition: Path | None) -> None:
    """Run systems on data that their authors never see, then score and rank them."""
    ctx.obj = competition


def main() -> None:
    # Our matrices are small: more threads give no speed, and take CPUs from running systems.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    for stream in (sys.stdout, sys.stderr):
        # A console that lacks a character must not turn a result into a traceback.
        if hasattr(stream, "reconfigure"):
            stream.reconfigure(errors="backslashreplace")
    cli(prog_name="blindrun")
