"""What the everyday commands need of a competition, whether it is a folder or behind a server."""

from collections.abc import Callable, Collection, Generator, Iterator
from contextlib import AbstractContextManager, contextmanager
from pathlib import Path
from typing import Protocol

from blindrun.competition.access import Actor
from blindrun.competition.archive.systems import stored_system, write_system
from blindrun.competition.data.datasets import DatasetView, list_datasets
from blindrun.competition.folder import Competition
from blindrun.competition.rankings.own_results import OwnResult, own_results
from blindrun.competition.rankings.standings import Standing, standings
from blindrun.competition.records.runs import find_runs
from blindrun.competition.records.systems import EntryRequest
from blindrun.competition.runs import actions, downloads, requests, views
from blindrun.competition.runs.downloads import Download
from blindrun.competition.runs.files import read_log
from blindrun.competition.runs.requests import Planned
from blindrun.competition.runs.selection import RunRequest
from blindrun.competition.runs.views import RunDetail, RunFilter, RunView
from blindrun.competition.site import announcements
from blindrun.competition.site.announcements import Announcement, NewAnnouncement
from blindrun.competition.submissions import builds, systems
from blindrun.competition.submissions.builds import BuildView
from blindrun.competition.submissions.descriptions import Describing
from blindrun.competition.submissions.snapshot import Origin
from blindrun.competition.submissions.submit import submit
from blindrun.competition.submissions.systems import Submitted, SystemView
from blindrun.competition.teams import registration
from blindrun.competition.teams.registration import Registration
from blindrun.competition.teams.teams import Team, TeamEdit, list_teams
from blindrun.competition.teams.tokens import NewToken
from blindrun.environments.lock import Lock
from blindrun.jobs.system_file import SystemFile
from blindrun.storage.listing import encode_listing
from blindrun.storage.scratch import is_held
from blindrun.workers.builder import building
from blindrun.workers.local import Runner, recover
from blindscore.units import MB


class Connection(Protocol):
    def datasets(self) -> list[DatasetView]: ...

    def downloads(self) -> list[Download]: ...

    def manifest(self, download: str) -> bytes: ...

    def fetch(self, download: str, checksum: str, offset: int) -> Generator[bytes, None, None]: ...

    def submit(
        self,
        name: str,
        team: str | None,
        origin: Origin,
        request: EntryRequest,
        options: SystemFile,
    ) -> Submitted | BuildView: ...

    def announcements(self) -> list[Announcement]: ...

    def announce(self, new: NewAnnouncement) -> Announcement: ...

    def remove_announcement(self, number: int) -> Announcement: ...

    def builds(self) -> list[BuildView]: ...

    def build(self, build_id: int) -> BuildView: ...

    def build_log(self, build_id: int, offset: int) -> bytes: ...

    def build_result(self, build_id: int) -> Submitted: ...

    def cancel_build(self, build_id: int) -> None: ...

    def retry_build(self, build_id: int) -> None: ...

    def building(self, team: str) -> AbstractContextManager[object]:
        """The team's builds make progress for the length of the block."""

    def lock(self, system: str) -> Lock: ...

    def withdraw(self, system: str) -> SystemView: ...

    def share(self, system: str, *, shared: bool) -> SystemView: ...

    def export(self, system: str, target: Path) -> SystemView:
        """Fill the empty folder `target`. Its parent may hold work in progress."""

    def enter(self, system: str, request: EntryRequest) -> Submitted: ...

    def final(self, system: str, boards: tuple[str, ...]) -> SystemView: ...

    def describe(self, request: Describing) -> SystemView: ...

    def systems(self, team: str | None) -> list[SystemView]: ...

    def request_runs(self, request: RunRequest) -> list[Planned]: ...

    def runs(self, only: RunFilter) -> list[RunView]: ...

    def show(self, run_id: int) -> RunDetail: ...

    def log(self, run_id: int, offset: int) -> bytes: ...

    def cancel(self, run_id: int) -> None: ...

    def rank(self, boards: tuple[str, ...], dataset: str | None) -> list[Standing]: ...

    def results(self, boards: tuple[str, ...], team: str | None) -> list[OwnResult]: ...

    def registrations(self, decided_too: bool) -> list[Registration]: ...

    def approve(self, name: str) -> NewToken: ...

    def reject(self, name: str, reason: str) -> Registration: ...

    def teams(self) -> list[Team]: ...

    def edit_team(self, edit: TeamEdit) -> Team: ...

    def remove_team(self, name: str) -> Team: ...

    def runs_here(self) -> bool:
        """Whether this process does the running, so that nothing else will clear an obstacle."""

    def attending(
        self, run_ids: Collection[int], jobs: int
    ) -> AbstractContextManager[Callable[[], None]]:
        """Gives a function that lets these runs make a moment's progress."""


class LocalConnection:
    def __init__(self, comp: Competition, actor: Actor) -> None:
        self.comp, self.actor = comp, actor

    def datasets(self) -> list[DatasetView]:
        return list_datasets(self.comp, self.actor)

    def downloads(self) -> list[Download]:
        return downloads.list_downloads(self.comp, self.actor)

    def manifest(self, download: str) -> bytes:
        stored = downloads.find_download(self.comp, self.actor, download)
        return encode_listing(downloads.manifest_of(self.comp, stored))

    def fetch(self, download: str, checksum: str, offset: int) -> Generator[bytes, None, None]:
        with downloads.download_file(self.comp, self.actor, download, checksum).open("rb") as file:
            file.seek(offset)
            while piece := file.read(MB):
                yield piece

    def submit(
        self,
        name: str,
        team: str | None,
        origin: Origin,
        request: EntryRequest,
        options: SystemFile,
    ) -> Submitted | BuildView:
        return submit(self.comp, self.actor, name, team, origin, request, options=options)

    def announcements(self) -> list[Announcement]:
        return announcements.list_announcements(self.comp, self.actor)

    def announce(self, new: NewAnnouncement) -> Announcement:
        return announcements.announce(self.comp, self.actor, new)

    def remove_announcement(self, number: int) -> Announcement:
        return announcements.remove_announcement(self.comp, self.actor, number)

    def builds(self) -> list[BuildView]:
        return builds.list_builds(self.comp, self.actor)

    def build(self, build_id: int) -> BuildView:
        return builds.show_build(self.comp, self.actor, build_id)

    def build_log(self, build_id: int, offset: int) -> bytes:
        return builds.read_build_log(self.comp, self.actor, build_id, offset)

    def build_result(self, build_id: int) -> Submitted:
        return builds.build_result(self.comp, self.actor, build_id)

    def cancel_build(self, build_id: int) -> None:
        builds.cancel_build(self.comp, self.actor, build_id)

    def retry_build(self, build_id: int) -> None:
        builds.retry_build(self.comp, self.actor, build_id)

    def building(self, team: str) -> AbstractContextManager[object]:
        return building(self.comp, team)

    def lock(self, system: str) -> Lock:
        return systems.system_lock(self.comp, self.actor, system)

    def withdraw(self, system: str) -> SystemView:
        return systems.withdraw(self.comp, self.actor, system)

    def share(self, system: str, *, shared: bool) -> SystemView:
        return systems.share(self.comp, self.actor, system, shared=shared)

    def export(self, system: str, target: Path) -> SystemView:
        found, stored = stored_system(self.comp, self.actor, system)
        write_system(found.kind, found.digest, stored, target)
        return systems.show_system(self.comp, self.actor, found.label)

    def enter(self, system: str, request: EntryRequest) -> Submitted:
        return systems.enter(self.comp, self.actor, system, request)

    def final(self, system: str, boards: tuple[str, ...]) -> SystemView:
        return systems.choose_final(self.comp, self.actor, system, boards)

    def describe(self, request: Describing) -> SystemView:
        return systems.describe(self.comp, self.actor, request)

    def systems(self, team: str | None) -> list[SystemView]:
        return systems.list_systems(self.comp, self.actor, team)

    def request_runs(self, request: RunRequest) -> list[Planned]:
        if not request.dry_run:
            recover(self.comp)
        return requests.request_runs(self.comp, self.actor, request, here=self.runs_here())

    def runs(self, only: RunFilter) -> list[RunView]:
        return views.list_runs(self.comp, self.actor, only)

    def show(self, run_id: int) -> RunDetail:
        return views.show_run(self.comp, self.actor, run_id)

    def log(self, run_id: int, offset: int) -> bytes:
        return read_log(self.comp, self.actor, run_id, offset)

    def cancel(self, run_id: int) -> None:
        actions.cancel_run(self.comp, self.actor, run_id)
        recover(self.comp)  # If its runner is dead, nobody else would end it.

    def rank(self, boards: tuple[str, ...], dataset: str | None) -> list[Standing]:
        return standings(self.comp, self.actor, boards, dataset)

    def results(self, boards: tuple[str, ...], team: str | None) -> list[OwnResult]:
        return own_results(self.comp, self.actor, boards, team)

    def registrations(self, decided_too: bool) -> list[Registration]:
        return registration.list_registrations(self.comp, self.actor, decided_too=decided_too)

    def approve(self, name: str) -> NewToken:
        return registration.approve_with_token(self.comp, self.actor, name)

    def reject(self, name: str, reason: str) -> Registration:
        return registration.reject(self.comp, self.actor, name, reason)

    def teams(self) -> list[Team]:
        return list_teams(self.comp, self.actor)

    def edit_team(self, edit: TeamEdit) -> Team:
        from blindrun.competition.maintenance.team_changes import edit_team

        return edit_team(self.comp, self.actor, edit)

    def remove_team(self, name: str) -> Team:
        from blindrun.competition.maintenance.team_changes import remove_team

        return remove_team(self.comp, self.actor, name)

    def runs_here(self) -> bool:
        return not is_held(self.comp.dispatcher_lock)

    @contextmanager
    def attending(self, run_ids: Collection[int], jobs: int) -> Iterator[Callable[[], None]]:
        # Decided once: a server that restarts must not have its workers' runs started here.
        here = self.runs_here()
        found = (run for run_id in run_ids for run in find_runs(self.comp.db, id=run_id))
        wanted = {*run_ids, *(run.training_id for run in found)}
        with Runner(self.comp, jobs, lambda run: here and run.id in wanted) as runner:

            def advance() -> None:
                runner.step()
                runner.pause()

            yield advance
