"""`image build`: the Debian base images."""

import json
from pathlib import Path

import click

from blindscore.cli.options import format_option
from blindscore.cli.output import show, show_json, tell, warn


@click.group()
def image() -> None:
    """Build the base images that systems run on."""


@image.command()
@click.argument("kind", type=click.Choice(["docker", "vm"]))
@click.option(
    "--package",
    "packages",
    multiple=True,
    metavar="NAME",
    help="A further Debian package. With -C, the default is what competition.toml lists.",
)
@format_option
@click.pass_obj
def build(competition: Path | None, kind: str, packages: tuple[str, ...], as_json: bool) -> None:
    """Build Debian with Python 3 and further packages, unless it is in the cache.

    The docker image also serves the sandbox, which needs no Docker engine for that.
    """
    from blindrun.backends.images.build import build_image

    configured = _configured_packages(competition, kind)
    tell(f"Building the {kind} base image. The first time, this downloads Debian's packages.")
    built = build_image(kind, packages or configured)
    if built.warning:
        warn(built.warning)
    if packages and set(packages) != set(configured):
        setting = f"packages = {json.dumps(packages)}"
        tell(f"To use it, put `{setting}` under [backends.{kind}] in competition.toml.")
    if as_json:
        show_json({"kind": kind, "image": built.tag, "path": built.path})
    else:
        show(built.tag or str(built.path))


def _configured_packages(competition: Path | None, kind: str) -> tuple[str, ...]:
    from blindrun.competition.config.settings import load_config

    if competition is None:
        return ()
    config = load_config(competition)
    backends = config.backends
    if kind == "vm":
        return backends.vm.packages
    for_sandbox = config.backend == "sandbox" and backends.sandbox.base_image
    return backends.sandbox.packages if for_sandbox else backends.docker.packages
