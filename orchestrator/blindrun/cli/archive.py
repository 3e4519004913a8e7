"""`share`, `export` and `import`."""

from functools import partial
from pathlib import Path
from typing import Any

import click

from blindrun.cli.builds import follow_build
from blindrun.cli.connection import LocalConnection
from blindrun.cli.context import connect, local
from blindrun.cli.progress import interruptible
from blindrun.competition.archive.destination import exporting_to
from blindrun.competition.archive.exporting import export_archive
from blindrun.competition.archive.importing import ImportRequest, import_archive
from blindrun.competition.rankings.standing import Detailed
from blindscore.cli.options import PATH, format_option
from blindscore.cli.output import show, show_done, show_list, show_warnings, warn
from blindscore.problems import InputError
from blindscore.table import one_line
from blindscore.units import counted


@click.command()
@click.argument("system")
@click.option("--withdraw", is_flag=True, help="Take the consent back.")
@format_option
def share(system: str, withdraw: bool, as_json: bool) -> None:
    """Agree that a public archive holds a version, with all its files."""
    view = connect().share(system, shared=not withdraw)
    may = "may" if view.shared else "may not"
    show_done(as_json, view, f"A public archive {may} hold {view.label}.")


@click.command()
@click.option("--out", type=PATH, metavar="DIR", required=True, help="A new or empty folder.")
@click.option("--system", help="Only this one, as it was handed in. A team can get its own.")
@click.option("--public", is_flag=True, help="Only released boards and shared systems.")
@format_option
def export(out: Path, system: str | None, public: bool, as_json: bool) -> None:
    """Get one system out again, or write an archive of all.

    An archive has the systems' files, locks, commands, declarations and scores, the report and
    checksums. It has no dataset, and no output, log or model of a run.
    """
    if system is not None and public:
        raise click.UsageError("--public is for an archive, so it cannot go with --system")
    with interruptible():
        if system is None:
            _export_archive(out, public, as_json)
        else:
            _export_system(out, system, as_json)


def _export_system(out: Path, system: str, as_json: bool) -> None:
    connection = connect()
    with exporting_to(out) as folder:
        view = connection.export(system, folder)
    show_done(as_json, {"folder": out, "system": view}, f"Wrote {view.label} to {out}.")
    for entry in () if as_json else view.entries:
        show(f"Its command on {entry.board}: {one_line(entry.command)}")


def _export_archive(out: Path, public: bool, as_json: bool) -> None:
    from blindrun.report.contents import report_of
    from blindrun.report.writing import write_gathered

    comp, actor = local()

    def write_report(folder: Path, found: list[Detailed]) -> list[str]:
        return write_gathered(comp, report_of(comp, actor, found, public=public), folder).warnings

    exported = export_archive(comp, actor, out, write_report, public=public)
    show_warnings(exported.warnings)
    private = "" if public else " It is not for publishing; --public writes one that is."
    systems = counted(len(exported.systems), "system")
    show_done(as_json, exported, f"Wrote an archive of {systems} to {out}.{private}")


@click.command("import")
@click.argument("folder", metavar="ARCHIVE", type=PATH)
@click.option("--board", "boards", multiple=True, metavar="THERE=HERE", help="Repeatable.")
@click.option("--system", "systems", multiple=True, help="Only TEAM/NAME@VERSION. Repeatable.")
@click.option("--finals", is_flag=True, help="Only the finals and baselines.")
@click.option("--baseline", is_flag=True, help="Enter each as a baseline, with no rank.")
@click.option("--suffix", default="", help='To follow each team\'s name, such as "(2026)".')
@format_option
def import_(folder: Path, boards: tuple[str, ...], as_json: bool, **options: Any) -> None:
    """Enter the systems of another competition's archive.

    A board goes to the one of the same name, unless --board maps it. Environments are built from
    the archive's locks. The command is safe to repeat, and exits with 1 if a system failed.
    """
    if not all("=" in one for one in boards):
        raise click.UsageError("write --board as THERE=HERE: the archive's board, then this one's")
    request = ImportRequest(boards=dict(one.split("=", 1) for one in boards), **options)
    comp, actor = local()
    wait = partial(follow_build, LocalConnection(comp, actor))
    try:
        results = import_archive(comp, actor, folder, request, wait)
    except KeyboardInterrupt:
        raise InputError(
            "interrupted; what was imported is kept, and the same command resumes"
        ) from None
    if not results:
        warn(f"the archive has no {'final or baseline' if request.finals else 'system'} to import")
    rows = [(one.source, one.status, one.system, ", ".join(one.boards)) for one in results]
    show_list(as_json, results, ["in the archive", "status", "here", "boards"], rows)
    notes = {one: f"{one.source}: {one.note}" for one in results if one.note}
    show_warnings(note for one, note in notes.items() if one.status != "failed")
    if failed := [note for one, note in notes.items() if one.status == "failed"]:
        raise InputError("\n".join(failed))
