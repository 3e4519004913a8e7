"""`verify`, `backup`, `restore` and `audit`."""

from pathlib import Path

import click

from blindrun.cli.context import local
from blindrun.competition.audit import list_events
from blindrun.competition.config.datetimes import format_datetime
from blindrun.competition.maintenance.backups import repair_from, restore_backup, write_backup
from blindrun.competition.maintenance.verify import verify
from blindscore.cli.options import PATH, format_option
from blindscore.cli.output import show_done, show_list, show_warnings, tell
from blindscore.problems import InputError
from blindscore.units import counted


@click.command("verify")
@click.option(
    "--repair-from", "saved", type=PATH, metavar="BACKUP", help="First replace damaged objects."
)
@format_option
def verify_command(saved: Path | None, as_json: bool) -> None:
    """Check every digest and recompute every score."""
    if saved:
        tell(f"Repaired {counted(repair_from(*local(), saved), 'object')} from {saved}.")
    result = verify(*local())
    show_warnings(result.notes)
    sentence = (
        f"Checked {counted(result.objects, 'digest')}, {counted(result.inputs, 'input')} and "
        f"{counted(result.scores, 'score')}: {counted(len(result.faults), 'fault')}."
    )
    show_done(as_json, result, sentence)
    if result.faults:
        raise InputError("\n".join(result.faults))


@click.command()
@click.argument("file", type=PATH)
@format_option
def backup(file: Path, as_json: bool) -> None:
    """Write the competition, gold included, to a .tar or .tar.gz."""
    saved = write_backup(*local(), file)
    sentence = f"Wrote {file}. It holds the hidden data: keep it private."
    show_done(as_json, {"file": file, "objects": saved.objects, "damaged": saved.damaged}, sentence)
    if saved.damaged:
        lacks = f"keep the earlier backups: this lacks {counted(len(saved.damaged), 'object')}"
        raise InputError("\n".join([f"{lacks}:", *saved.damaged]))


@click.command()
@click.argument("file", type=PATH)
@click.argument("folder", metavar="DIR", type=PATH)
@format_option
def restore(file: Path, folder: Path, as_json: bool) -> None:
    """Unpack a backup into the new folder DIR."""
    restore_backup(file, folder)
    show_done(as_json, {"folder": folder}, f"Restored. To check it: blindrun -C {folder} verify")


@click.command()
@format_option
def audit(as_json: bool) -> None:
    """Show who did what, and when."""
    events = list_events(*local())
    rows = [(format_datetime(e.at), e.actor, e.action, e.detail) for e in events]
    show_list(as_json, events, ["when", "who", "did", "what"], rows)
