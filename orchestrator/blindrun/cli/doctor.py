"""`doctor`: what this machine can enforce, and how to get the rest."""

from __future__ import annotations

import tempfile
from pathlib import Path
from typing import TYPE_CHECKING

import click

from blindscore.cli.options import format_option
from blindscore.cli.output import show, show_json, show_rows
from blindscore.problems import InputError

if TYPE_CHECKING:
    from blindrun.backends.registry import Finding


@click.command()
@format_option
@click.pass_obj
def doctor(competition: Path | None, as_json: bool) -> None:
    """Say what this machine can enforce, and how to get the rest.

    With -C it checks that competition's settings. It fails if the default backend cannot run.
    """
    from blindrun.storage.file_systems import warn_if_networked

    warn_if_networked(competition or Path.cwd())
    findings = _examine(competition)
    if as_json:
        show_json(findings)
    else:
        _show(findings)
    for finding in findings:
        if finding.default and not finding.ready:
            raise InputError(f"the default backend, {finding.backend}, cannot run here")


def _examine(competition: Path | None) -> list[Finding]:
    from blindrun.backends.registry import check_backends
    from blindrun.competition.config.settings import FORMAT_VERSION, Config, load_config

    config = load_config(competition) if competition else Config(format=FORMAT_VERSION)
    with tempfile.TemporaryDirectory() as empty:
        return check_backends(config.backends, config.backend, competition or Path(empty))


def _show(findings: list[Finding]) -> None:
    from blindrun.backends.interface import Limits

    def row(label: str, cells: list[str | bool | None]) -> list[str]:
        words = [("yes" if cell else "no") if isinstance(cell, bool) else cell for cell in cells]
        shown = zip(words, findings, strict=True)
        return [label, *(word if word and finding.ready else "-" for word, finding in shown)]

    show_rows(
        ["", *(f"{f.backend} (default)" if f.default else f.backend for f in findings)],
        [
            ["can run", *("yes" if f.ready else "no" for f in findings)],
            row("hides this machine", [f.hides_host for f in findings]),
            row("takes hidden data", [f.takes_hidden for f in findings]),
            *(
                row(f"limit on {limit}", [f.limits.get(limit) for f in findings])
                for limit in Limits.__struct_fields__
            ),
        ],
    )
    show()
    for finding in findings:
        for line in filter(None, (finding.problem, *finding.advice)):
            show(f"{finding.backend}: {line}")
