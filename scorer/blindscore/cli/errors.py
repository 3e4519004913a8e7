"""`errors`: a page that shows where an output goes wrong."""

from pathlib import Path

import click

from blindscore.api import read_pair
from blindscore.cli.options import (
    PATH,
    format_option,
    language_option,
    read_limit_options,
    task_option,
)
from blindscore.cli.output import show_done, show_problems
from blindscore.cli.task_hint import hinting_at_files
from blindscore.limits import ReadLimits
from blindscore.problems import InputError, Reading
from blindscore.task import TaskOrName


@click.command()
@click.argument("gold_path", metavar="GOLD", type=PATH)
@click.argument("output", type=PATH)
@click.option("--out", metavar="FILE.html", type=PATH, required=True, help="The page to write.")
@task_option
@language_option
@click.option("--lenient", is_flag=True, help="Read the output as `score --lenient` does.")
@format_option
@read_limit_options
def errors(
    gold_path: Path,
    output: Path,
    out: Path,
    task: TaskOrName,
    language: str | None,
    lenient: bool,
    as_json: bool,
    limits: ReadLimits,
) -> None:
    """Write a page that shows each error, and what to fix first.

    GOLD is a dataset folder or a gold file. The page quotes the corpus and its labels, so share it
    only with those who may see them.
    """
    if out.suffix.lower() not in (".html", ".htm") and out.is_file():
        raise InputError(
            f"{out} exists and is not an HTML file; give --out a name like errors.html"
        )
    reading = Reading(lenient=lenient, limits=limits)
    with hinting_at_files(gold_path, [output], task, language, reading):
        scorer, gold, predictions = read_pair(gold_path, output, task, language, reading)
    page = scorer.error_page(gold, predictions, gold_path)
    show_problems(reading.problems)
    out.parent.mkdir(parents=True, exist_ok=True)
    out.write_bytes(page.encode())
    show_done(as_json, {"page": out}, f"Wrote {out}. Open it in a browser.")
