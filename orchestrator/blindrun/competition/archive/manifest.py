"""archive.json, which says what an archive holds. docs/organizers/afterwards.md describes it."""

from datetime import datetime

import msgspec
from msgspec import Struct

from blindrun.backends.interface import Limits, SystemKind
from blindrun.competition.records.systems import Declaration
from blindrun.jobs.system_file import SystemFile
from blindscore.problems import InputError

FORMAT = 1
"""Raised when an older blindrun would misread an archive. A new key with a default needs none."""

MANIFEST, CHECKSUMS, RESULTS, REPORT = "archive.json", "SHA256SUMS", "results.json", "report"
FILES, LISTING, LOCK = "files", "listing.jsonl", "lock.json"
"""In each system's folder."""


class ArchivedBoard(Struct, frozen=True, kw_only=True):
    name: str
    task: str
    language: str = ""
    track: str | None = None
    variant: str | None = None
    metric: str = ""
    limits: Limits = Limits()
    released: bool = False


class ArchivedTeam(Struct, frozen=True, kw_only=True):
    """A public archive has no `contact`."""

    name: str
    affiliation: str = ""
    contact: str = ""
    disqualified: bool = False


class ArchivedEntry(Struct, frozen=True, kw_only=True):
    """`scores` go by dataset."""

    board: str
    command: str
    declaration: Declaration = Declaration()
    description: str = ""
    paper: str = ""
    baseline: bool = False
    final: bool = False
    late: bool = False
    scores: dict[str, float] = {}


class ArchivedSystem(Struct, frozen=True, kw_only=True):
    """`path` is its folder in the archive. Without one, `absent` says why.

    `removed` has the reason for each file that was taken out. `settings` are blindrun.toml's.
    """

    team: str
    name: str
    version: int
    kind: SystemKind
    digest: str
    submitted: datetime
    settings: SystemFile = SystemFile()
    entries: list[ArchivedEntry]
    path: str | None = None
    absent: str | None = None
    removed: dict[str, str] = {}
    locked: bool = False


class _Versioned(Struct, frozen=True, kw_only=True):
    format: int


class Manifest(_Versioned, frozen=True, kw_only=True):
    competition: str
    blindrun: str
    exported: datetime
    public: bool
    boards: list[ArchivedBoard]
    teams: list[ArchivedTeam]
    systems: list[ArchivedSystem]


def decode_manifest(content: bytes) -> Manifest:
    try:
        found = msgspec.json.decode(content, type=_Versioned).format
        if found > FORMAT:
            raise InputError(
                f"the archive has format {found}, from a newer blindrun; this one reads up to "
                f"format {FORMAT}. Upgrade blindrun"
            )
        return msgspec.json.decode(content, type=Manifest)
    except (msgspec.DecodeError, UnicodeDecodeError, RecursionError) as error:
        raise InputError(f"{MANIFEST} is faulty: {error}") from error
