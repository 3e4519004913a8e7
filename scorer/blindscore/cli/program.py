"""The group at the top of each program, which takes the command line exactly as it was typed."""

from copy import copy
from typing import Any

import click

from blindscore.cli.group import LazyGroup
from blindscore.cli.output import show_error
from blindscore.problems import InputError

_NOT_ON_WINDOWS = ("fcntl", "grp", "pwd", "resource", "termios")


class Program(LazyGroup):
    def main(self, *arguments: Any, **options: Any) -> Any:
        # On Windows, click would put this machine's $PATH into a system's command.
        return super().main(*arguments, **{"windows_expand_args": False, **options})

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        rest = super().parse_args(ctx, list(args))
        if not ctx.resilient_parsing:
            _refuse_repeats(ctx, args)
        return rest

    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except ModuleNotFoundError as error:
            if error.name not in _NOT_ON_WINDOWS:
                raise
            need = f"this command needs Linux or macOS, for the Python module {error.name}"
            show_error(InputError(f"{need}. On Windows, run it in WSL"))
        raise click.exceptions.Exit(1)


def _refuse_repeats(ctx: click.Context, args: list[str]) -> None:
    """Click keeps only an option's last value, so parse again with copies that keep them all."""
    params = list(map(copy, ctx.command.params))
    single = [p for p in params if isinstance(p, click.Option) and not (p.multiple or p.count)]
    for option in single:
        option.multiple = True
    given, rest, _ = click.Command(None, params=params).make_parser(ctx).parse_args(list(args))
    for option in single:
        if len(set(given.get(option.name or "", ()))) > 1:
            # The values are left out, since one may be a token.
            name = "/".join(option.opts + option.secondary_opts)
            ctx.fail(f"{name} takes one value, but was given several; give it once")
    if isinstance(ctx.command, click.Group) and rest:
        command = ctx.command.get_command(ctx, rest[0])
        if command:
            _refuse_repeats(click.Context(command, ctx, rest[0], resilient_parsing=True), rest[1:])
