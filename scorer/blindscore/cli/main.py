"""The `blindscore` command."""

import click

from blindscore.cli.group import run_program
from blindscore.cli.program import Program
from blindscore.version import __version__

_COMMANDS = {
    "validate": ".score:validate",
    "score": ".score:score",
    "compare": ".compare:compare",
    "schema": ".schema:schema",
    "errors": ".errors:errors",
}


@click.group("blindscore", cls=Program, sections={"Commands": _COMMANDS}, package=__package__)
@click.version_option(__version__, prog_name="blindscore")
def cli() -> None:
    """Check, score and compare the outputs of systems for a shared task."""


def main() -> None:
    run_program(cli)
