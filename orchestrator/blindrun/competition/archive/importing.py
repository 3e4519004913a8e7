"""Entering an archive's systems in another competition, under that competition's own rules."""

import time
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Literal

from msgspec import Struct
from msgspec.structs import replace

from blindrun.competition.access import Actor, NotFound, Refused, require_organizer
from blindrun.competition.archive.checksums import CheckedFolder
from blindrun.competition.archive.manifest import (
    MANIFEST,
    ArchivedEntry,
    ArchivedSystem,
    Manifest,
    decode_manifest,
)
from blindrun.competition.archive.unpacking import read_lock, stage_system
from blindrun.competition.folder import Competition
from blindrun.competition.names import folded, required_text
from blindrun.competition.records.builds import Submission, unfinished_builds
from blindrun.competition.records.systems import (
    EntryRequest,
    System,
    Used,
    find_entries,
    find_systems,
    system_label,
)
from blindrun.competition.submissions.builds import BuildView, show_build
from blindrun.competition.submissions.entries import find_system
from blindrun.competition.submissions.finals import finals_by_slot, name_final
from blindrun.competition.submissions.submit import store_submission
from blindrun.competition.submissions.systems import Submitted, enter
from blindrun.competition.teams.teams import add_team, find_team, lookup_team
from blindrun.environments.lock import digest_of
from blindrun.storage.store import Staged
from blindscore.problems import InputError, did_you_mean

Waiter = Callable[[BuildView], Submitted]
"""Sees a build through, or raises why it failed."""


class ImportRequest(Struct, frozen=True, kw_only=True):
    """`boards` maps an archive's board to one here. `suffix` follows each team's name."""

    boards: Mapping[str, str] = {}
    systems: tuple[str, ...] = ()
    finals: bool = False
    baseline: bool = False
    suffix: str = ""


class Imported(Struct, frozen=True, kw_only=True):
    """`source` is its label in the archive, and `system` its label here."""

    source: str
    status: Literal["imported", "already here", "skipped", "failed"]
    system: str | None = None
    boards: tuple[str, ...] = ()
    note: str | None = None


def import_archive(
    comp: Competition, actor: Actor, folder: Path, request: ImportRequest, wait: Waiter
) -> list[Imported]:
    """One system's fault does not stop the others. A second call adds only what is missing."""
    require_organizer(actor, "import an archive")
    archive = CheckedFolder(folder)
    contents = decode_manifest(archive.read(MANIFEST))
    importer = _Importer(comp, actor, archive, contents, request, wait)
    return [importer.bring(system) for system in _chosen(contents, request)]


def _label(system: ArchivedSystem) -> str:
    return system_label(system.team, system.name, system.version)


def _chosen(contents: Manifest, request: ImportRequest) -> list[ArchivedSystem]:
    """Oldest first, so that a team's latest version stays its latest."""
    labels = {_label(one): one for one in contents.systems}
    for label in (one for one in request.systems if one not in labels):
        hint = did_you_mean(label, labels) or f"; write TEAM/NAME@VERSION, as in its {MANIFEST}"
        raise NotFound(f"the archive has no system {label!r}{hint}")
    chosen = [one for label, one in labels.items() if label in (request.systems or labels)]
    if request.finals:
        finals = (replace(one, entries=[e for e in one.entries if e.final]) for one in chosen)
        chosen = [one for one in finals if one.entries]
    return sorted(chosen, key=lambda one: one.submitted.timestamp())


def _in_order(entries: list[ArchivedEntry]) -> list[ArchivedEntry]:
    """Each once. A version's latest entry is the one that can be named final, so that comes last.

    So do baselines, since every further entry of a baseline is one too.
    """
    ordered = sorted(entries, key=lambda one: (one.baseline, one.final))
    last = {(one.board, one.command, one.baseline): one for one in ordered}
    return [one for one in ordered if last[one.board, one.command, one.baseline] is one]


def _board_names(comp: Competition, contents: Manifest, given: Mapping[str, str]) -> dict[str, str]:
    """A board of the same name serves only if it has the same task."""
    tasks = {board.name: board.task for board in contents.boards}
    for name in (one for one in given if one not in tasks):
        hint = did_you_mean(name, tasks) or f", only {', '.join(tasks)}"
        raise NotFound(f"the archive has no board {name!r}{hint}")
    names = {name: name for name, one in comp.config.boards.items() if tasks.get(name) == one.task}
    names |= {old: comp.config.board(new).name for old, new in given.items()}
    if not names:
        raise Refused(
            f"no board here has the name and the task of one in the archive ({', '.join(tasks)}); "
            "map them with --board THERE=HERE"
        )
    return names


class _Importer:
    def __init__(
        self,
        comp: Competition,
        actor: Actor,
        archive: CheckedFolder,
        contents: Manifest,
        request: ImportRequest,
        wait: Waiter,
    ) -> None:
        self._comp, self._actor, self._archive = comp, actor, archive
        self._request, self._wait = request, wait
        self._boards = _board_names(comp, contents, request.boards)
        self._teams = {team.name: team for team in contents.teams}

    def bring(self, system: ArchivedSystem) -> Imported:
        result = Imported(source=_label(system), status="skipped")
        entries = _in_order([entry for entry in system.entries if entry.board in self._boards])
        unmapped = dict.fromkeys(e.board for e in system.entries if e.board not in self._boards)
        notes = [f"no board here stands for {', '.join(unmapped)}"] if unmapped else []
        team = self._teams.get(system.team)
        if system.path is None:
            return replace(result, note=f"the archive lacks its files: {system.absent}")
        if team and team.disqualified and not self._request.systems:
            return replace(result, note="its team was disqualified; --system imports it anyway")
        if not entries:
            return replace(result, note="; ".join(notes))
        if system.removed:
            notes.append(f"the archive lacks its {', '.join(system.removed)}")
        try:
            version, is_new = self._version_of(system, entries[0])
            result = replace(result, system=version.label)
            for entry in entries:
                is_new |= self._enter(version, entry)
                if entry.final:
                    self._name_final(version, self._boards[entry.board])
        except InputError as error:
            return replace(result, status="failed", note=str(error))
        return replace(
            result,
            status="imported" if is_new else "already here",
            boards=tuple(dict.fromkeys(self._boards[entry.board] for entry in entries)),
            note="; ".join(notes) or None,
        )

    def _version_of(self, system: ArchivedSystem, first: ArchivedEntry) -> tuple[System, bool]:
        """The version that stands for it here, and whether that is new."""
        comp, lock = self._comp, read_lock(self._archive, system)
        with comp.store.staging.temporary() as scratch:
            (target := scratch / "system").mkdir()
            staged = stage_system(comp, self._archive, system, target)
            submission = Submission(
                actor=self._actor,
                team=f"{system.team} {self._request.suffix}".strip(),
                name=system.name,
                kind=system.kind,
                digest=staged.digest,
                size=staged.size,
                disk_size=staged.disk_size,
                frozen=True,
                host=None,
                description=system.settings,
                # Not the recipe's own key, or the team's next upload would get this lock too.
                recipe_key=digest_of("imported", lock) if lock else None,
                request=self._entry_request(first),
                warnings=(),
                at=time.time(),
                imported=True,
                lock=lock,
            )
            if earlier := self._earlier(submission):
                return earlier, False
            stored = self._waiting(submission) or self._store(system, submission, staged)
        if isinstance(stored, BuildView):
            return find_system(comp, self._actor, self._wait(stored).system.label), True
        return stored, True

    def _earlier(self, new: Submission) -> System | None:
        team = lookup_team(self._comp, new.team)
        for one in find_systems(self._comp.db, team_id=team.id, digest=new.digest) if team else ():
            same = (one.description, one.recipe_key) == (new.description, new.recipe_key)
            if one.imported and same and folded(one.name) == folded(new.name):
                return one
        return None

    def _waiting(self, new: Submission) -> BuildView | None:
        """The build that an interrupted import left."""
        for build in unfinished_builds(self._comp.db):
            if replace(build.submission, at=new.at, actor=new.actor, team=new.team) == new and (
                folded(build.submission.team) == folded(new.team)
            ):
                return show_build(self._comp, self._actor, build.id)
        return None

    def _store(
        self, system: ArchivedSystem, submission: Submission, staged: Staged
    ) -> System | BuildView:
        """A system that is refused leaves no team behind."""
        comp, known = self._comp, self._teams.get(system.team)
        with comp.storing(staged):
            if not lookup_team(comp, submission.team):
                affiliation = known.affiliation if known else ""
                add_team(comp, self._actor, submission.team, affiliation=affiliation)
            team = find_team(comp, self._actor, submission.team)
            waiting = [build.submission for build in unfinished_builds(comp.db, team.id)]
            own: list[System | Submission] = [*find_systems(comp.db, team_id=team.id), *waiting]
            if not all(one.imported for one in own):
                raise Refused(
                    f"the team {team.name!r} takes part here, and this could replace its final; "
                    "keep the two apart with --suffix"
                )
            return store_submission(comp, replace(submission, team=team.name), team.id, staged)

    def _enter(self, version: System, entry: ArchivedEntry) -> bool:
        request = self._entry_request(entry)
        entries = find_entries(self._comp.db, system_id=version.id, board=request.boards[0])
        if any(
            one.command == request.command and one.baseline >= request.baseline for one in entries
        ):
            return False
        enter(self._comp, self._actor, version.label, request)
        return True

    def _name_final(self, version: System, board: str) -> None:
        """Never over one that was named or fixed here."""
        entry = find_entries(self._comp.db, system_id=version.id, board=board)[-1]
        finals = finals_by_slot(self._comp, version.team_id, board)
        if not entry.late and finals[entry.slot].reason not in ("named", "fixed"):
            name_final(self._comp, self._actor, version.label, (board,))

    def _entry_request(self, entry: ArchivedEntry) -> EntryRequest:
        # A board that requires training adds the lock's packages again by itself.
        tools = (one for one in entry.declaration.tools if not (one.url or "").startswith("pkg:"))
        return EntryRequest(
            boards=(self._boards[entry.board],),
            command=required_text(entry.command, "the command"),
            data=tuple(map(_declared, entry.declaration.data)),
            tools=tuple(map(_declared, tools)),
            baseline=entry.baseline or self._request.baseline,
            description=entry.description,
            paper=entry.paper,
        )


def _declared(used: Used) -> str:
    return used.name if used.url in (None, used.name) else f"{used.name}={used.url}"
