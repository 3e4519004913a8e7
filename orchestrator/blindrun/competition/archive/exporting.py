"""Writing an archive. It is built from a list of what it may hold, and no run's files are on it."""

import os
import shutil
import time
from collections import defaultdict
from collections.abc import Callable
from pathlib import Path, PurePosixPath

import msgspec
from msgspec import Struct
from msgspec.structs import replace

from blindrun.competition import audit
from blindrun.competition.access import ANY_TEAM, Actor, Refused, require_organizer
from blindrun.competition.archive import manifest
from blindrun.competition.archive.checksums import checksums_of
from blindrun.competition.archive.destination import exporting_to
from blindrun.competition.archive.manifest import (
    ArchivedBoard,
    ArchivedEntry,
    ArchivedSystem,
    ArchivedTeam,
    Manifest,
)
from blindrun.competition.archive.screening import Screen
from blindrun.competition.archive.systems import ON_A_HOST, folder_name, whole_folder, write_system
from blindrun.competition.config.datetimes import utc
from blindrun.competition.config.settings import Board
from blindrun.competition.data.datasets import all_datasets
from blindrun.competition.folder import Competition
from blindrun.competition.rankings.beside import without_dev
from blindrun.competition.rankings.results import results_on
from blindrun.competition.rankings.standing import Detailed
from blindrun.competition.rankings.standings import detailed_standings, released_standing
from blindrun.competition.records.systems import Entry, System, find_entries, find_systems, lock_of
from blindrun.competition.submissions.finals import finals_by_slot, scores_released
from blindrun.competition.teams.teams import list_teams
from blindrun.storage.folders import link_or_copy
from blindrun.storage.listing import Item, encode_listing, list_folder
from blindscore.units import counted
from blindscore.version import __version__

ReportWriter = Callable[[Path, list[Detailed]], list[str]]
"""Writes the report on these standings into a new folder, and gives its warnings."""


class Exported(Struct, frozen=True, kw_only=True):
    """`systems` are those whose files it holds."""

    folder: Path
    public: bool
    boards: tuple[str, ...]
    systems: list[str]
    warnings: list[str]


def export_archive(
    comp: Competition, actor: Actor, out: Path, write_report: ReportWriter, *, public: bool = False
) -> Exported:
    require_organizer(actor, "export an archive")
    boards = _public_boards(comp) if public else list(comp.config.boards.values())
    names, teams = tuple(board.name for board in boards), list_teams(comp, actor)
    entries = _entries(comp, names, public=public)
    entered = [one for one in find_systems(comp.db) if one.id in entries]
    systems = [one for one in entered if one.shared or not public]
    scores, finals = _scores(comp, actor, boards, public=public), finals_by_slot(comp).values()
    final_ids = {final.entry.id for final in finals}
    with exporting_to(out) as root:
        screen = Screen(comp, teams, public=public)
        copier = _Copier(comp, root, screen)
        archived = [
            copier.add(
                system,
                entries[system.id],
                [_entry(one, one.id in final_ids, scores[one.id]) for one in entries[system.id]],
            )
            for system in systems
        ]
        found = list(map(screen.cleaned_board, _standings(comp, actor, names, public=public)))
        warnings = write_report(root / manifest.REPORT, found)
        _write_json(root / manifest.RESULTS, [one.standing for one in found])
        listed = {system.team for system in systems}
        contents = Manifest(
            format=manifest.FORMAT,
            competition=comp.config.name,
            blindrun=__version__,
            exported=utc(time.time()),
            public=public,
            boards=[_board(comp, board) for board in boards],
            teams=[
                ArchivedTeam(
                    name=team.name,
                    affiliation=team.affiliation,
                    contact="" if public else team.contact,
                    disqualified=bool(team.disqualified),
                )
                for team in teams
                if team.name in listed
            ],
            systems=archived,
        )
        _write_json(root / manifest.MANIFEST, contents)
        for path in (*root.iterdir(), *(root / manifest.REPORT).rglob("*")):
            if path.is_file() and path.suffix != ".pdf":
                path.write_bytes(screen.cleaned(path.read_bytes()))
        sums = checksums_of(root)
        os.sync()
        (root / manifest.CHECKSUMS).write_bytes(sums)
        if not public:
            out.chmod(0o700)
    held = [system.label for system, one in zip(systems, archived, strict=True) if one.path]
    kind = "a public archive" if public else "an archive"
    audit.record(comp, actor, "exported", f"{kind}, of {counted(len(held), 'system')}")
    if unshared := len(entered) - len(systems):
        warnings.append(f"left out {counted(unshared, 'version')} that no team agreed to share")
    warnings += copier.warnings
    return Exported(folder=out, public=public, boards=names, systems=held, warnings=warnings)


def _public_boards(comp: Competition) -> list[Board]:
    boards = [one for one in comp.config.boards.values() if scores_released(comp, one.name)]
    if not boards:
        raise Refused(
            "a public archive holds only released boards, and there is none; see `release`"
        )
    return boards


def _standings(
    comp: Competition, actor: Actor, boards: tuple[str, ...], *, public: bool
) -> list[Detailed]:
    """A public archive has them as a visitor to the site gets them."""
    if not public:
        return detailed_standings(comp, actor, boards)
    released = filter(None, (released_standing(comp, actor, name) for name in boards))
    return [one if comp.config.site.leaderboard else without_dev(comp, one) for one in released]


def _entries(comp: Competition, boards: tuple[str, ...], *, public: bool) -> dict[int, list[Entry]]:
    """By system. A private archive also has those of boards that have left competition.toml."""
    entries: dict[int, list[Entry]] = {}
    for entry in find_entries(comp.db):
        if entry.board in boards or not public:
            entries.setdefault(entry.system_id, []).append(entry)
    return entries


def _scores(
    comp: Competition, actor: Actor, boards: list[Board], *, public: bool
) -> dict[int, dict[str, float]]:
    """By entry and dataset, as each board shows them."""
    scores: dict[int, dict[str, float]] = defaultdict(dict)
    datasets = [one for one in all_datasets(comp) if one.role != "train"]
    if public and not comp.config.site.leaderboard:
        datasets = [one for one in datasets if one.hidden]
    reader = ANY_TEAM if public else actor
    withheld = {entry.id for entry in find_entries(comp.db) if public and entry.disqualified}
    for board, dataset in ((b, one) for b in boards for one in datasets if one.fits(b)):
        for late in (False, True):
            for entry_id, result in results_on(comp, reader, board, dataset, late=late).items():
                if result.score is not None and entry_id not in withheld:
                    scores[entry_id][dataset.name] = result.score
    return scores


def _board(comp: Competition, board: Board) -> ArchivedBoard:
    return ArchivedBoard(
        name=board.name,
        task=board.task,
        language=board.language,
        track=board.track,
        variant=board.variant,
        metric=board.metric,
        limits=board.limits,
        released=scores_released(comp, board.name),
    )


def _entry(entry: Entry, final: bool, scores: dict[str, float]) -> ArchivedEntry:
    return ArchivedEntry(
        board=entry.board,
        command=entry.command,
        declaration=entry.declaration,
        description=entry.description,
        paper=entry.paper,
        baseline=entry.baseline,
        final=final,
        late=entry.late,
        scores=scores,
    )


def _write_json(path: Path, value: object) -> None:
    path.write_bytes(msgspec.json.format(msgspec.json.encode(value)) + b"\n")


class _Copier:
    """Copies systems out of the store. A file that several hold is linked within the archive."""

    def __init__(self, comp: Competition, root: Path, screen: Screen) -> None:
        self._comp, self._root, self._screen = comp, root, screen
        self._copies: dict[str, Path] = {}
        self.warnings: list[str] = []

    def add(
        self, system: System, entries: list[Entry], archived: list[ArchivedEntry]
    ) -> ArchivedSystem:
        record = ArchivedSystem(
            team=system.team,
            name=system.name,
            version=system.version,
            kind=system.kind,
            digest=system.digest,
            submitted=system.created,
            settings=system.description,
            entries=archived,
        )
        absent = ON_A_HOST if system.kind == "host" else self._screen.why_absent(system, entries)
        if absent:
            return self._without_files(system, record, absent)
        stored = whole_folder(self._comp, system)
        listing = self._comp.store.listing(system.digest) or list_folder(stored)
        reasons = {item: self._screen.why_removed(stored, item) for item in listing}
        if system.kind != "folder" and (reason := next(filter(None, reasons.values()), None)):
            return self._without_files(system, record, reason)
        folder = self._new_folder(system)
        if system.kind == "folder":
            self._copy_folder(system, stored, [one for one in listing if not reasons[one]], folder)
        else:
            write_system(system.kind, system.digest, stored, folder / manifest.FILES)
        if lock := lock_of(self._comp.db, system.id):
            _write_json(folder / manifest.LOCK, lock)
        # A file's name need not be UTF-8, but JSON must be.
        removed = {
            item.name.encode(errors="replace").decode(): reason
            for item, reason in reasons.items()
            if reason
        }
        self.warnings += [f"left out {n} of {system.label}: {why}" for n, why in removed.items()]
        path = folder.relative_to(self._root).as_posix()
        return replace(record, path=path, removed=removed, locked=lock is not None)

    def _without_files(self, system: System, record: ArchivedSystem, why: str) -> ArchivedSystem:
        self.warnings.append(f"left out the files of {system.label}: {why}")
        return replace(record, absent=why)

    def _new_folder(self, system: System) -> Path:
        name = f"{folder_name(system.team)}_{folder_name(system.name)}_v{system.version}"
        folder = self._root / "systems" / name
        if folder.exists():
            folder = folder.with_name(f"{name}_{system.id}")
        (folder / manifest.FILES).mkdir(parents=True)
        return folder

    def _copy_folder(self, system: System, stored: Path, listing: list[Item], folder: Path) -> None:
        (folder / manifest.LISTING).write_bytes(encode_listing(listing))
        for item in listing:
            path = folder / manifest.FILES / item.name
            if item.kind == "folder":
                path.mkdir()
            elif item.kind != "link":
                if item.key in self._copies:
                    link_or_copy(self._copies[item.key], path)
                else:
                    self._copies[item.key] = Path(shutil.copy(stored / item.name, path))
            elif item.content.startswith("/") or ".." in PurePosixPath(item.content).parts:
                # zip and `cp -L` would follow it, perhaps to the gold, on the organizer's machine.
                self.warnings.append(
                    f"the link {item.name} of {system.label} could lead out of its folder, so "
                    f"only {manifest.LISTING} has it"
                )
            else:
                path.symlink_to(item.content)
