"""Exporting with no report, which takes seconds to draw, and editing an archive as a stranger."""

import json
from functools import partial

from blindrun.cli.builds import wait_for_build
from blindrun.cli.connection import LocalConnection
from blindrun.competition.archive.checksums import checksums_of
from blindrun.competition.archive.exporting import export_archive
from blindrun.competition.archive.importing import ImportRequest, import_archive
from support.contest import ORGANIZER


def export(comp, out, **options):
    return export_archive(comp, ORGANIZER, out, lambda *_: [], **options)


def bring(comp, archive, **request):
    wait = partial(wait_for_build, LocalConnection(comp, ORGANIZER))
    return import_archive(comp, ORGANIZER, archive, ImportRequest(**request), wait)


def manifest_of(archive):
    return json.loads((archive / "archive.json").read_text())


def sign(archive):
    (archive / "SHA256SUMS").unlink()
    (archive / "SHA256SUMS").write_bytes(checksums_of(archive))


def forge(archive, name, change):
    """Edit a JSON file, and make the checksums fit."""
    record = json.loads((archive / name).read_text())
    change(record)
    (archive / name).write_text(json.dumps(record))
    sign(archive)
