"""`resource`."""

from pathlib import Path

import click

from blindrun.cli.context import local
from blindrun.cli.options import licence_option
from blindrun.competition.data import resources
from blindscore.cli.options import PATH, format_option
from blindscore.cli.output import show_done, show_list
from blindscore.units import format_size


@click.group()
def resource() -> None:
    """Register what the closed track may use."""


@resource.command()
@click.argument("name")
@click.argument("path", type=PATH)
@click.option("--language", required=True)
@click.option("--checksum", help="Refuse it unless it has this SHA-256.")
@click.option("--about", default="", help="A line for participants.")
@licence_option
@format_option
def add(
    name: str,
    path: Path,
    language: str,
    checksum: str | None,
    about: str,
    licence: str | None,
    as_json: bool,
) -> None:
    """Store a file or folder, which runs in that language find as $resources/NAME."""
    added = resources.add_resource(
        *local(), name, path, language=language, checksum=checksum, about=about, licence=licence
    )
    show_done(as_json, added, f"$resources/{name} for {language}: sha256 {added.checksum}")


@resource.command("list")
@format_option
def list_(as_json: bool) -> None:
    """List the resources."""
    found = resources.list_resources(*local())
    rows = [
        (r.language, r.name, format_size(r.size), r.checksum, r.licence, r.about) for r in found
    ]
    headings = ["language", "name", "size", "checksum", "licence", "about"]
    show_list(as_json, found, headings, rows, numeric=["size"])


@resource.command()
@click.argument("name")
@click.option("--language", required=True)
@format_option
def remove(name: str, language: str, as_json: bool) -> None:
    """Withdraw a resource from later runs."""
    resources.remove_resource(*local(), name, language)
    show_done(as_json, {"name": name, "language": language}, f"Removed {name}.")
