"""`submit`, `enter`, `describe`, `final`, `withdraw`, `reopen` and `systems`."""

from collections.abc import Callable
from typing import Any

import click

from blindrun.backends.interface import SystemKind
from blindrun.cli.builds import wait_for_build
from blindrun.cli.context import connect, local
from blindrun.cli.options import boards_option, reason_option, system_options
from blindrun.competition.records.systems import EntryRequest
from blindrun.competition.submissions.descriptions import Describing
from blindrun.competition.submissions.finals import reopen_final
from blindrun.competition.submissions.snapshot import Origin
from blindrun.competition.submissions.systems import Submitted
from blindrun.jobs.system_file import SystemFile
from blindscore.cli.options import format_option
from blindscore.cli.output import show_done, show_list, show_warnings, warn
from blindscore.units import format_size

_DESCRIPTION = "What the system does, shown with its scores."
_PAPER = "A link to its paper."
_ENTRY_OPTIONS = (
    click.option(
        "--board", "boards", multiple=True, required=True, help="A board to enter. Repeatable."
    ),
    click.option("--data", multiple=True, metavar="NAME[=URL]", help="Data that it used."),
    click.option("--tool", "tools", multiple=True, metavar="NAME=URL", help="A third-party tool."),
    click.option("--description", default="", help=_DESCRIPTION),
    click.option("--paper", default="", metavar="URL", help=_PAPER),
    click.option("--share", is_flag=True, help="Let a public archive hold it."),
    click.option("--baseline", is_flag=True, help="Show it, unranked (organizer only)."),
)


def _entry_options(command: Callable[..., None]) -> Callable[..., None]:
    """The fields of an EntryRequest."""
    for option in reversed(_ENTRY_OPTIONS):
        command = option(command)
    return command


@click.command()
@click.argument("name")
@click.option("--team", help="Needed unless your token is a team's.")
@_entry_options
@click.option("--folder", metavar="DIR", help="A folder, or a zip or tar.gz of one.")
@click.option("--image", metavar="REF", help="A Docker image, or a `docker save` file.")
@click.option("--vm", metavar="NAME", help="The team's VM.")
@click.option("--host", metavar="NAME", help="The team's SSH host.")
@system_options
@format_option
def submit(
    name: str, team: str | None, described: SystemFile, as_json: bool, **options: Any
) -> None:
    """Freeze a system as a new version, and enter it on boards.

    The options win over the folder's blindrun.toml. It waits until the environment and models are
    built, and exits with 1 if that fails.
    """
    kinds: tuple[SystemKind, ...] = ("folder", "image", "vm", "host")
    origins = [Origin(kind, where) for kind in kinds if (where := options.pop(kind))]
    if len(origins) != 1:
        raise click.UsageError("give exactly one of --folder, --image, --vm and --host")
    connection, request = connect(), EntryRequest(**options)
    result = connection.submit(name, team, origins[0], request, described)
    submitted = result if isinstance(result, Submitted) else wait_for_build(connection, result)
    _show_submitted(submitted, request, as_json)


@click.command()
@click.argument("system")
@_entry_options
@click.option("--command", default="", help="Run by sh; by default the one it was submitted with.")
@format_option
def enter(system: str, as_json: bool, **options: Any) -> None:
    """Put a submitted system, TEAM/NAME[@VERSION], on a board."""
    request = EntryRequest(**options)
    _show_submitted(connect().enter(system, request), request, as_json)


@click.command()
@click.argument("system")
@boards_option
@click.option("--description", help=_DESCRIPTION)
@click.option("--paper", metavar="URL", help=_PAPER)
@format_option
def describe(as_json: bool, **options: Any) -> None:
    """Set an entry's description or paper, also after the release. "" clears one."""
    view = connect().describe(Describing(**options))
    if not any(entry.final or entry.late for entry in view.entries):
        warn(f"{view.label} is not a final; to describe another version, write {view.name}@VERSION")
    show_done(as_json, view, f"Described {view.label}.")


@click.command()
@click.argument("system")
@boards_option
@format_option
def final(system: str, boards: tuple[str, ...], as_json: bool) -> None:
    """Name the system that stands for its team on hidden data."""
    view = connect().final(system, boards)
    chosen = [entry.board for entry in view.entries if entry.final in ("named", "fixed")]
    show_done(as_json, view, f"{view.label} is the final on {', '.join(chosen)}")


@click.command()
@click.argument("system")
@format_option
def withdraw(system: str, as_json: bool) -> None:
    """Remove a version that no hidden result or chosen final needs."""
    view = connect().withdraw(system)
    show_done(as_json, view, f"Withdrew {view.label}.")


@click.command()
@click.argument("team")
@click.option("--board", required=True)
@reason_option
@format_option
def reopen(team: str, board: str, reason: str, as_json: bool) -> None:
    """Let a team change its fixed final, even after the deadline."""
    reopen_final(*local(), team, board, reason)
    sentence = f"{team} may change its final on {board} until its next hidden run."
    show_done(as_json, {"team": team, "board": board}, sentence)


@click.command()
@click.option("--team", help="Only this team's.")
@format_option
def systems(team: str | None, as_json: bool) -> None:
    """List the systems, their entries, and which are finals."""
    views = connect().systems(team)
    rows = [
        (
            view.label,
            view.kind + ", not frozen" * (not view.frozen) + ", shared" * view.shared,
            format_size(view.size),
            entry.board,
            "late" if entry.late else "baseline" if entry.baseline else entry.final,
            entry.command,
        )
        for view in views
        for entry in view.entries
    ]
    headings = ["system", "kind", "size", "board", "final", "command"]
    show_list(as_json, views, headings, rows, numeric=["size"])


def _show_submitted(submitted: Submitted, request: EntryRequest, as_json: bool) -> None:
    system = submitted.system
    show_warnings(submitted.warnings)
    about = f"{system.kind}, {format_size(system.size)}, digest {system.digest[:12]}"
    show_done(as_json, system, f"{system.label} ({about}) is on {', '.join(request.boards)}")
