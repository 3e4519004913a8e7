"""`dataset`."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, get_args

import click
from click.core import ParameterSource

from blindrun.cli.context import connect, local
from blindrun.cli.options import licence_option
from blindrun.cli.progress import show_build_line
from blindrun.competition.data import importing
from blindrun.competition.data.inputs import export_input
from blindrun.competition.records.datasets import DatasetRole
from blindrun.storage.import_dataset import import_dataset
from blindscore.cli.options import PATH, format_option, language_option
from blindscore.cli.output import show_done, show_json, show_list, show_warnings, tell, warn
from blindscore.cli.task_hint import hinting_at_task
from blindscore.problems import InputError, Reading
from blindscore.task import TaskOrName

_TASK_HELP = "Repeatable. By default conll16, or the declared task that all boards have."
_PUBLIC_HELP = "Whether its labels are public; rankings and reports then say so."


@click.group()
def dataset() -> None:
    """Import, correct, list and remove datasets."""


@dataset.command()
@click.argument("name")
@click.argument("path", type=PATH)
@click.option("--task", "tasks", multiple=True, default=["conll16"], help=_TASK_HELP)
@language_option
@click.option(
    "--role",
    type=click.Choice(get_args(DatasetRole)),
    required=True,
    help="train and dev are open to teams; test is hidden; blind is hidden and ranks.",
)
@click.option("--variant", help="For boards that differ only in that; by default inferred.")
@click.option("--public", is_flag=True, help=_PUBLIC_HELP)
@licence_option
@format_option
def add(name: str, path: Path, as_json: bool, **options: Any) -> None:
    """Import a file, folder, tar.gz or zip, as it was released."""
    comp, actor = local()
    tasks = sorted({board.task for board in comp.config.boards.values()} or comp.config.tasks)
    source = click.get_current_context().get_parameter_source("tasks")
    choices = " or ".join(f"--task {task}" for task in tasks)
    hint = None
    if source is ParameterSource.DEFAULT and comp.config.tasks.keys() & tasks:
        if len(tasks) == 1:
            options["tasks"] = tuple(tasks)
        elif options["tasks"][0] in tasks:
            hint = f"{path} was read for the task {options['tasks'][0]}; give {choices}"
        else:
            raise InputError(f"this competition has several tasks, so give {choices}")

    def read(task: TaskOrName) -> None:
        with comp.store.staging.temporary() as scratch:
            reading = Reading(limits=comp.config.reading)
            import_dataset(path, scratch, (task,), options["language"], reading)

    first = options["tasks"][0]
    with _hinting(hint) if comp.config.tasks else hinting_at_task(path, first, read):
        imported = importing.add_dataset(comp, actor, name, path, log=show_build_line, **options)
    _show_imported(imported, as_json)


@contextmanager
def _hinting(hint: str | None) -> Iterator[None]:
    try:
        yield
    except InputError as error:
        # Its subclasses are about other things than a file's contents.
        if hint and type(error) is InputError:
            warn(hint)
        raise


@dataset.command("import")
@click.argument("folder", type=PATH)
@licence_option
@format_option
def import_(folder: Path, licence: str | None, as_json: bool) -> None:
    """Import every split of every corpus of a release, such as DISRPT's data/ folder."""
    views = []

    def on_each(imported: importing.Imported) -> None:
        views.append(imported.dataset)
        if as_json:
            show_warnings(imported.warnings)
        else:
            _show_imported(imported, as_json)

    importing.import_datasets(*local(), folder, on_each, licence)
    if as_json:
        show_json(views)


@dataset.command()
@click.argument("name")
@click.argument("path", type=PATH, required=False)
@click.option("--public/--no-public", default=None, help=_PUBLIC_HELP)
@licence_option
@click.option("--no-licence", "--no-license", is_flag=True, help="It needs none any more.")
@format_option
def update(
    name: str,
    path: Path | None,
    public: bool | None,
    licence: str | None,
    no_licence: bool,
    as_json: bool,
) -> None:
    """Add a corrected version. Scores change only at `rescore`."""
    if licence == "" or (licence and no_licence):
        raise click.UsageError("give either --licence with a name, or --no-licence")
    licence = "" if no_licence else licence
    imported = importing.update_dataset(*local(), name, path, public, licence)
    _show_imported(imported, as_json)
    if path and imported.dataset.role == "train":
        tell("`run` trains the systems on this version, and repeats their runs.")
    elif path:
        tell(
            "`rescore` scores the stored outputs against this version. If the input changed, "
            "`run` comes first."
        )


@dataset.command("list")
@format_option
def list_(as_json: bool) -> None:
    """List the datasets."""
    views = connect().datasets()
    rows = [
        (
            one.name,
            one.role + ", public" * one.public + f", licence {one.licence}" * bool(one.licence),
            " ".join(filter(None, (one.language, one.variant))),
            ", ".join(one.tasks),
            one.version,
            one.contents,
        )
        for one in views
    ]
    headings = ["name", "role", "language", "tasks", "version", "contents"]
    show_list(as_json, views, headings, rows, numeric=["version"])


@dataset.command()
@click.argument("name")
@click.option("--force", is_flag=True, help="Even if runs have used it.")
@format_option
def remove(name: str, force: bool, as_json: bool) -> None:
    """Remove a dataset."""
    deleted = importing.remove_dataset(*local(), name, force=force)
    sentence = f"Removed {name}." if deleted else f"Retired {name}; its runs stay on record."
    show_done(as_json, {"name": name, "deleted": deleted}, sentence)


@dataset.command("export-input")
@click.argument("name")
@click.argument("folder", metavar="DIR", type=PATH)
@click.option("--task", help="By default the dataset's first.")
@click.option("--board", help="Take the task and the input's switches from this board.")
@format_option
def export(name: str, folder: Path, task: str | None, board: str | None, as_json: bool) -> None:
    """Write out exactly what a system is given."""
    export_input(*local(), name, task, folder, board)
    show_done(as_json, {"folder": folder}, f"Wrote {folder}")


def _show_imported(imported: importing.Imported, as_json: bool) -> None:
    one = imported.dataset
    show_warnings(imported.warnings)
    kind = ", ".join(filter(None, (one.role, one.language, one.variant)))
    kind += f", licence {one.licence}" * bool(one.licence)
    boards = f" Boards: {', '.join(one.boards)}" if one.boards else ""
    show_done(as_json, one, f"{one.name} ({kind}), version {one.version}: {one.contents}.{boards}")
