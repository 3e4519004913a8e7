"""Options that several of a competition's commands share."""

import click

from blindscore.cli.options import SIZE, Quantity
from blindscore.units import parse_seconds

SECONDS = Quantity("seconds", parse_seconds)
ROLE = click.Choice(["dev", "test", "blind"])

boards_option = click.option(
    "--board", "boards", multiple=True, metavar="BOARD", help="Only this board. Repeatable."
)
time_limit_option = click.option("--time-limit", type=SECONDS, help='Such as 600 or "10 min".')
memory_limit_option = click.option("--memory-limit", type=SIZE, help='Such as "4 GB".')
reason_option = click.option("--reason", required=True, help="It goes on record.")
