"""`download`."""

from collections import defaultdict
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

import click
from msgspec import Struct

from blindrun.cli.connection import Connection
from blindrun.cli.context import connect
from blindrun.client.download import CHECKSUMS, InTheWay, Target, open_target, safe_listing
from blindrun.competition.runs.downloads import Download, model_download
from blindscore.cli.options import PATH, format_option
from blindscore.cli.output import printable, show, show_json, tell, warn
from blindscore.units import counted, format_size


class Brought(Struct, frozen=True, kw_only=True):
    """`fetched` counts the bytes that this call had to get."""

    path: str
    files: int
    size: int
    fetched: int


@click.command()
@click.option("--out", type=PATH, metavar="DIR", required=True, help="It may hold your own files.")
@click.option("--model", "run_id", type=int, metavar="RUN", help="Get this run's trained model.")
@format_option
def download(out: Path, run_id: int | None, as_json: bool) -> None:
    """Get the open datasets and resources, or a trained model.

    They go to DIR/DATASET and DIR/resources/LANGUAGE/NAME, and their checksums to DIR/SHA256SUMS.
    Give the command again to resume, or to get new versions. Hidden sets are never handed out.
    """
    connection = connect()
    if run_id is None:
        wanted = connection.downloads()
    else:
        wanted = [model_download(connection.show(run_id).trained_by or run_id)]
    left_out = {one.path: one.withheld for one in wanted if one.withheld}
    brought, blocked = [], False
    with open_target(out) as target:
        for one in (one for one in wanted if not one.withheld):
            try:
                brought.append(_bring(connection, target, one, left_out))
            except InTheWay as error:
                left_out[one.path or "the model"], blocked = str(error), True
        try:
            target.write_checksums()
        except InTheWay as error:
            left_out[CHECKSUMS] = str(error)
        target.forget_parts()
    _tell_left_out(left_out)
    if as_json:
        show_json({"folder": out, "downloaded": brought, "left_out": left_out})
    elif not wanted:
        tell("The organizer has added no training set, dev set or resource.")
    for done in () if as_json else brought:
        news = f"fetched {format_size(done.fetched)}" if done.fetched else "nothing to fetch"
        show(f"{out / done.path}: {counted(done.files, 'file')}, {format_size(done.size)}; {news}")
    if blocked:
        raise click.exceptions.Exit(1)


def _bring(
    connection: Connection, target: Target, download: Download, left_out: dict[str, str]
) -> Brought:
    label = download.path or "the model"
    listing, links = safe_listing(connection.manifest(download.id), label)
    left_out |= dict.fromkeys(links, "a link that starts at / or goes up could leave the folder")
    missing = target.missing(download, listing)
    needed = target.bytes_needed(missing)
    with _progress(label, needed) as advance:
        for item in missing:
            if item.kind in ("file", "program"):
                target.fetch(connection, download, item, advance)
    # Fetching can take hours, in which the user may have changed a file.
    target.place(download, listing, target.missing(download, missing))
    sizes = [item.size for item in listing if item.kind in ("file", "program")]
    return Brought(path=download.path, files=len(sizes), size=sum(sizes), fetched=needed)


def _tell_left_out(left_out: dict[str, str]) -> None:
    by_reason = defaultdict(list)
    for path, reason in left_out.items():
        by_reason[reason].append(path)
    for reason, paths in by_reason.items():
        warn(f"left out {', '.join(paths)}: {reason}")


@contextmanager
def _progress(label: str, total: int) -> Iterator[Callable[[int], None]]:
    from rich import progress
    from rich.console import Console

    columns = (
        progress.TextColumn("{task.description}", markup=False),
        progress.BarColumn(),
        progress.DownloadColumn(binary_units=True),
        progress.TransferSpeedColumn(),
        progress.TimeRemainingColumn(),
    )
    console = Console(stderr=True, quiet=not total)
    with progress.Progress(*columns, console=console, redirect_stdout=False) as shown:
        bar = shown.add_task(printable(label), total=total)
        yield lambda size: shown.advance(bar, size)
