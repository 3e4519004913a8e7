"""`init`."""

from pathlib import Path

import click

from blindrun.competition.config.settings import CONFIG_FILE
from blindrun.competition.folder import create_competition
from blindscore.cli.options import PATH, format_option
from blindscore.cli.output import show_done, tell
from blindscore.units import counted


@click.command()
@click.argument("folder", metavar="DIR", type=PATH)
@click.option(
    "--preset",
    default="conll16",
    show_default=True,
    help="A task such as copa or disrpt, or else labels or program for a task of your own.",
)
@click.option("--name", default="", help="The title on pages and reports.")
@format_option
def init(folder: Path, preset: str, name: str, as_json: bool) -> None:
    """Make a new competition in DIR."""
    boards = list(create_competition(folder, preset, name=name).config.boards)
    sentence = f"Made a competition with {counted(len(boards), 'board')}: {', '.join(boards)}"
    show_done(as_json, {"folder": folder, "boards": boards}, sentence)
    tell(f"Its settings are in {folder / CONFIG_FILE}. Next: blindrun -C {folder} dataset add -h")
