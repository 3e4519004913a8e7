"""`serve`."""

import logging
from ipaddress import ip_address

import click

from blindrun.cli.context import local
from blindrun.cli.options import port_option
from blindscore.cli.output import tell, warn


@click.command()
@click.option("--host", default="127.0.0.1", show_default=True, help="The address to listen on.")
@port_option
@click.option(
    "--jobs", type=click.IntRange(0), default=1, show_default=True, help="Runs at once, here."
)
@click.option(
    "--broker",
    metavar="URL",
    envvar="BLINDRUN_BROKER",
    help="Hand the runs to workers, through this Redis.",
)
def serve(host: str, port: int, jobs: int, broker: str | None) -> None:
    """Serve the pages and the API, and work through the queue."""
    from blindrun.server import main

    comp, _ = local()
    logging.basicConfig(format="%(asctime)s %(levelname)s %(message)s")
    with main.listen(host, port) as listener:
        if not ip_address(listener.getsockname()[0]).is_loopback:
            warn("this is plain HTTP: tokens cross the network unencrypted. Use a TLS proxy")
        tell(f"Serving {comp.config.name} at {main.url_of(listener)}")
        main.serve(comp, listener, jobs, broker)
