"""`worker`."""

import logging
from contextlib import suppress
from typing import Any

import click

from blindrun.cli.context import local
from blindrun.cli.progress import interruptible
from blindrun.cli.teams import show_token
from blindrun.competition.config.datetimes import format_datetime
from blindrun.competition.runs import workers
from blindrun.jobs.messages import Offer
from blindscore.cli.options import PATH, SIZE, format_option
from blindscore.cli.output import show_done, show_list
from blindscore.units import format_size


@click.group()
def worker() -> None:
    """Spread runs over more machines."""


@worker.command()
@click.argument("name")
@format_option
def add(name: str, as_json: bool) -> None:
    """Print a token for one worker process."""
    show_token(workers.add_worker(*local(), name), as_json)


@worker.command()
@click.argument("name")
@format_option
def remove(name: str, as_json: bool) -> None:
    """Revoke a worker's token. Its runs are tried again elsewhere."""
    workers.remove_worker(*local(), name)
    show_done(as_json, {"name": name}, f"Revoked the token of {name}.")


@worker.command("list")
@format_option
def list_(as_json: bool) -> None:
    """Show each worker's health, offer and current runs."""
    views = workers.list_workers(*local())
    rows = [
        (
            w.name,
            w.health,
            format_datetime(w.seen) if w.seen else "",
            _offer(w.offer),
            ", ".join(map(str, w.runs)),
        )
        for w in views
    ]
    show_list(as_json, views, ["worker", "health", "last seen", "offers", "runs"], rows)


@worker.command()
@click.option("--broker", required=True, envvar="BLINDRUN_BROKER", show_envvar=True, metavar="URL")
@click.option(
    "--backend",
    "backends",
    multiple=True,
    type=click.Choice(["sandbox", "docker", "vm", "process"]),
    help="Offer only this. Repeatable. By default, each isolating one that works.",
)
@click.option("--jobs", type=click.IntRange(1), default=1, help="Runs at once.")
@click.option("--memory", type=SIZE, help="For all its runs together; by default the machine's.")
@click.option("--cpus", type=click.IntRange(1), help="By default those that it may use.")
@click.option("--gpus", type=click.IntRange(0), default=0, help="For all its runs together.")
@click.option("--folder", type=PATH, help="Where to keep its files; by default the user's cache.")
@click.option("--cache-size", type=SIZE, default="50 GB", show_default=True)
@click.option("--settings", type=PATH, help="A TOML file with [backends.NAME] tables.")
@click.option("--allow-http", is_flag=True, help="Accept a server on another machine without TLS.")
def start(**options: Any) -> None:
    """Work on this machine for the server BLINDRUN_SERVER, with the token BLINDRUN_TOKEN."""
    from blindrun.workers.startup import WorkerOptions, run_worker

    logging.basicConfig(format="%(asctime)s %(message)s")
    logging.getLogger("blindrun").setLevel(logging.INFO)
    # Celery logs a traceback whenever the broker is away, which it recovers from.
    for handler in logging.getLogger().handlers:
        handler.addFilter(_without_traceback)
    with suppress(KeyboardInterrupt), interruptible():
        run_worker(WorkerOptions(**options))


def _without_traceback(record: logging.LogRecord) -> bool:
    record.exc_info = None
    return True


def _offer(offer: Offer | None) -> str:
    if offer is None:
        return ""
    return (
        f"{', '.join(offer.backends)}; {format_size(offer.memory)}, {offer.cpus} CPUs, "
        f"{offer.gpus} GPUs, {offer.jobs} at once"
    )
