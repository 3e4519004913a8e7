"""The `blindscore` command."""

import click

from blindscore.cli.group import LazyGroup, run_program
from blindscore.version import __version__

_COMMANDS = {
    "validate": ".score:validate",
    "score": ".score:score",
    "compare": ".compare:compare",
    "errors": ".errors:errors",
}


@click.group("blindscore", cls=LazyGroup, sections={"Commands": _COMMANDS}, package=__package__)
@click.version_option(__version__, prog_name="blindscore")
def cli() -> None:
    """Check, score and compare the outputs of systems for a shared task."""


def main() -> None:
    run_program(cli)
