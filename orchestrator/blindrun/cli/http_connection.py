"""The everyday commands' connection, when the competition is behind a server."""

import logging
import time
from collections.abc import Callable, Collection, Generator, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext, suppress
from pathlib import Path
from typing import Any, TypeVar
from urllib.parse import quote

import httpx
from msgspec.structs import asdict

from blindrun.client.credentials import Login
from blindrun.client.http import Client, Unreachable
from blindrun.client.protocol import (
    STORED_FOLDER,
    Consent,
    FinalChoice,
    NamedTeam,
    NewEntry,
    Rejection,
    Withdrawal,
)
from blindrun.client.upload import Fields, form_body, packed, send_folder
from blindrun.competition.access import Refused
from blindrun.competition.archive.systems import write_system
from blindrun.competition.config.system_file import describe_system
from blindrun.competition.data.datasets import DatasetView
from blindrun.competition.rankings.own_results import OwnResult
from blindrun.competition.rankings.standings import Standing
from blindrun.competition.records.systems import EntryRequest
from blindrun.competition.runs.downloads import Download
from blindrun.competition.runs.requests import Planned
from blindrun.competition.runs.selection import RunRequest
from blindrun.competition.runs.views import RunDetail, RunFilter, RunView
from blindrun.competition.site.announcements import Announcement, NewAnnouncement
from blindrun.competition.submissions.builds import BuildView
from blindrun.competition.submissions.descriptions import Describing
from blindrun.competition.submissions.snapshot import Origin, left_out
from blindrun.competition.submissions.systems import Submitted, SystemView
from blindrun.competition.teams.registration import Registration
from blindrun.competition.teams.teams import Team, TeamEdit
from blindrun.competition.teams.tokens import NewToken
from blindrun.environments.lock import Lock
from blindrun.jobs.system_file import SystemFile
from blindrun.storage.archives import unpack_exactly
from blindscore.problems import InputError

_Record = TypeVar("_Record")

_log = logging.getLogger(__name__)

_POLL = 1.0
_OUTLAST = 3600.0
# The server answers a submission once it has unpacked and digested it.
_WHILE_FREEZING = httpx.Timeout(3600, connect=15, write=300)


class HttpConnection:
    """Once the server has answered, reading outlasts its restart. No change is ever sent twice."""

    def __init__(self, login: Login) -> None:
        self.client, self._reached = Client(login.server, login.token), False

    def submit(
        self,
        name: str,
        team: str | None,
        origin: Origin,
        request: EntryRequest,
        options: SystemFile,
    ) -> Submitted | BuildView:
        folder = Path(origin.where) if origin.kind == "folder" else None
        described = describe_system(folder, options) if folder and folder.is_dir() else options
        given = {**asdict(options), **asdict(request), "name": name, "team": team}
        given |= {"kind": origin.kind, "command": described.command, "wait": "false"}
        fields: Fields = {
            key: list(value)
            if isinstance(value, tuple)
            else ["true" if value is True else str(value)]
            for key, value in given.items()
            if value or (key == "train" and value is not None)
        }
        if origin.kind in ("vm", "host"):
            return self._send(data={**fields, "machine": [origin.where]})

        def check(**more: object) -> None:
            self.client.request("POST", "/systems/check", data={**fields, **more})

        if folder and folder.is_dir():
            # An upload that began in time may go on after the deadline, so it is checked by its id.
            with suppress(Refused):
                check()
            if sent := send_folder(
                self.client, team, folder, left_out(described), lambda id: check(upload=id)
            ):
                return self._send(data={**fields, "upload": [sent]})
            if described.needs_build or described.train:
                raise InputError("this server's release of blindrun builds and trains nothing")
        # Saving an image takes long, so its size is checked apart.
        check()
        with packed(origin, left_out(described)) as upload:
            check(size=upload.size)
            content_type, body = form_body(fields, upload)
            return self._send(content=body, headers={"content-type": content_type})

    def announcements(self) -> list[Announcement]:
        return self._get("/announcements", list[Announcement])

    def announce(self, new: NewAnnouncement) -> Announcement:
        return self._post("/announcements", new, Announcement)

    def remove_announcement(self, number: int) -> Announcement:
        return self._post(f"/announcements/{number}/remove", None, Announcement)

    def builds(self) -> list[BuildView]:
        return self._get("/builds", list[BuildView])

    def build(self, build_id: int) -> BuildView:
        return self._get(f"/builds/{build_id}", BuildView)

    def build_log(self, build_id: int, offset: int) -> bytes:
        return self._log(f"/builds/{build_id}/log", offset)

    def build_result(self, build_id: int) -> Submitted:
        return self._get(f"/builds/{build_id}/result", Submitted)

    def cancel_build(self, build_id: int) -> None:
        self.client.request("POST", f"/builds/{build_id}/cancel")

    def retry_build(self, build_id: int) -> None:
        self.client.request("POST", f"/builds/{build_id}/retry")

    def building(self, team: str) -> AbstractContextManager[object]:
        return nullcontext()

    def lock(self, system: str) -> Lock:
        return self._get("/lock", Lock, system=system)

    def withdraw(self, system: str) -> SystemView:
        return self._post("/withdrawals", Withdrawal(system), SystemView)

    def share(self, system: str, *, shared: bool) -> SystemView:
        return self._post("/consents", Consent(system, shared), SystemView)

    def export(self, system: str, target: Path) -> SystemView:
        view, tar = self._get("/system", SystemView, system=system), target.with_name("tar")
        options = {"params": {"system": view.label}, "timeout": _WHILE_FREEZING}
        with self.client.stream("GET", "/system/files", **options) as sent, tar.open("xb") as file:
            file.writelines(sent.iter_bytes())
        (unpacked := target.with_name("stored")).mkdir()
        unpack_exactly(tar, unpacked)
        tar.unlink()
        write_system(view.kind, view.digest, unpacked / STORED_FOLDER, target)
        return view

    def enter(self, system: str, request: EntryRequest) -> Submitted:
        return self._post("/entries", NewEntry(system=system, **asdict(request)), Submitted)

    def final(self, system: str, boards: tuple[str, ...]) -> SystemView:
        return self._post("/finals", FinalChoice(system=system, boards=boards), SystemView)

    def describe(self, request: Describing) -> SystemView:
        return self._post("/descriptions", request, SystemView)

    def datasets(self) -> list[DatasetView]:
        return self._get("/datasets", list[DatasetView], train=True)

    def downloads(self) -> list[Download]:
        return self._get("/downloads", list[Download])

    def manifest(self, download: str) -> bytes:
        return self.client.request("GET", f"/downloads/{quote(download, safe='')}").content

    def fetch(self, download: str, checksum: str, offset: int) -> Generator[bytes, None, None]:
        path = f"/downloads/{quote(download, safe='')}/{checksum}"
        headers = {"range": f"bytes={offset}-"} if offset else {}
        try:
            with self.client.stream("GET", path, headers=headers) as response:
                # A proxy may drop the range, and the whole file then comes.
                skip = 0 if response.status_code == httpx.codes.PARTIAL_CONTENT else offset
                for piece in response.iter_bytes():
                    yield piece[skip:]
                    skip = max(0, skip - len(piece))
        except Unreachable as error:
            raise Unreachable(f"{error}. The same command goes on where this stopped") from error

    def systems(self, team: str | None) -> list[SystemView]:
        return self._get("/systems", list[SystemView], team=team)

    def request_runs(self, request: RunRequest) -> list[Planned]:
        return self._post("/runs", request, list[Planned])

    def runs(self, only: RunFilter) -> list[RunView]:
        return self._get("/runs", list[RunView], **asdict(only))

    def show(self, run_id: int) -> RunDetail:
        return self._get(f"/runs/{run_id}", RunDetail)

    def log(self, run_id: int, offset: int) -> bytes:
        return self._log(f"/runs/{run_id}/log", offset)

    def cancel(self, run_id: int) -> None:
        self.client.request("POST", f"/runs/{run_id}/cancel")

    def rank(self, boards: tuple[str, ...], dataset: str | None) -> list[Standing]:
        query = {"board": boards, "dataset": dataset, "statistics": True}
        return self._get("/standings", list[Standing], **query)

    def results(self, boards: tuple[str, ...], team: str | None) -> list[OwnResult]:
        return self._get("/results", list[OwnResult], board=boards, team=team)

    def registrations(self, decided_too: bool) -> list[Registration]:
        return self._get("/registrations", list[Registration], decided=decided_too)

    def approve(self, name: str) -> NewToken:
        return self._post("/registrations/approve", NamedTeam(name), NewToken)

    def reject(self, name: str, reason: str) -> Registration:
        return self._post("/registrations/reject", Rejection(name, reason), Registration)

    def teams(self) -> list[Team]:
        return self._get("/teams", list[Team])

    def edit_team(self, edit: TeamEdit) -> Team:
        return self._post("/teams/edit", edit, Team)

    def remove_team(self, name: str) -> Team:
        return self._post("/teams/remove", NamedTeam(name), Team)

    def runs_here(self) -> bool:
        return False

    @contextmanager
    def attending(self, run_ids: Collection[int], jobs: int) -> Iterator[Callable[[], None]]:
        yield lambda: time.sleep(_POLL)

    def _send(self, **options: Any) -> Submitted | BuildView:
        try:
            response = self.client.request("POST", "/systems", timeout=_WHILE_FREEZING, **options)
        except Unreachable as error:
            raise Unreachable(f"{error}. `blindrun systems` shows whether it arrived") from error
        self._reached = True
        if response.status_code == httpx.codes.ACCEPTED:
            return self.client.decode(response, BuildView)
        return self.client.decode(response, Submitted)

    def _log(self, path: str, offset: int) -> bytes:
        query = {"offset": offset}
        return self._patiently(lambda: self.client.request("GET", path, params=query).content)

    def _post(self, path: str, body: object, kind: type[_Record]) -> _Record:
        answer = self.client.post(path, body, kind)
        self._reached = True
        return answer

    def _get(self, path: str, kind: type[_Record], **query: Any) -> _Record:
        return self._patiently(lambda: self.client.get(path, kind, **query))

    def _patiently(self, read: Callable[[], _Record]) -> _Record:
        give_up = None
        while True:
            try:
                answer = read()
            except Unreachable as error:
                if not self._reached or (give_up and time.monotonic() > give_up):
                    raise
                if give_up is None:
                    give_up = time.monotonic() + _OUTLAST
                    _log.warning("%s. Waiting for it to come back; no run is lost.", error)
                time.sleep(_POLL)
            else:
                self._reached = True
                return answer
