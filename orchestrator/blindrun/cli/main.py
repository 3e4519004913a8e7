"""The `blindrun` command."""

from pathlib import Path

import click

from blindscore.cli.group import run_program
from blindscore.cli.options import FIND_TASK
from blindscore.cli.program import Program
from blindscore.version import __version__

_COMMANDS = {
    "Score files": {
        "validate": "blindscore.cli.score:validate",
        "score": "blindscore.cli.score:score",
        "schema": "blindscore.cli.schema:schema",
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
        "news": ".announcements:news",
        "download": ".download:download",
        "submit": ".systems:submit",
        "enter": ".systems:enter",
        "describe": ".systems:describe",
        "final": ".systems:final",
        "withdraw": ".systems:withdraw",
        "share": ".archive:share",
        "export": ".archive:export",
        "systems": ".systems:systems",
        "build": ".builds:build",
        "vm": ".vms:vm",
        "run": ".run:run",
        "cancel": ".run:cancel",
        "runs": ".runs:runs",
        "show": ".runs:show",
        "logs": ".runs:logs",
        "rank": ".rank:rank",
        "results": ".rank:results",
    },
    "Organize": {
        "init": ".init:init",
        "dataset": ".datasets:dataset",
        "resource": ".resources:resource",
        "team": ".teams:team",
        "mail": ".mail:mail",
        "announce": ".announcements:announce",
        "host": ".hosts:host",
        "note": ".runs:note",
        "supersede": ".runs:supersede",
        "reopen": ".systems:reopen",
        "release": ".release:release_command",
        "rescore": ".release:rescore",
        "report": ".rank:report",
        "import": ".archive:import_",
        "verify": ".maintenance:verify_command",
        "backup": ".maintenance:backup",
        "restore": ".maintenance:restore",
        "audit": ".maintenance:audit",
        "serve": ".serve:serve",
        "token": ".teams:token",
        "worker": ".workers:worker",
    },
}


@click.group("blindrun", cls=Program, sections=_COMMANDS, package=__package__)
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
    ctx.meta[FIND_TASK] = _find_task


def _find_task(name: str) -> object:
    from blindrun.cli.declared_tasks import find_task

    return find_task(name)


def main() -> None:
    run_program(cli)
