"""Taking a system from a form, for the API and the pages alike."""

import time
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator
from contextlib import contextmanager, nullcontext
from typing import Annotated, TypeVar

import anyio
import msgspec
from anyio import CapacityLimiter, Lock, to_thread
from fastapi import Request
from msgspec import Meta
from starlette.concurrency import run_in_threadpool
from starlette.exceptions import HTTPException

from blindrun.backends.interface import SystemKind
from blindrun.competition.access import Actor
from blindrun.competition.folder import Competition
from blindrun.competition.records.systems import EntryRequest
from blindrun.competition.submissions import systems
from blindrun.competition.submissions.builds import BuildView, build_result, show_build
from blindrun.competition.submissions.required_training import check_kind
from blindrun.competition.submissions.rules import check_storage, out_of_storage
from blindrun.competition.submissions.snapshot import Origin
from blindrun.competition.submissions.submit import submit
from blindrun.competition.submissions.systems import Submitted
from blindrun.competition.submissions.uploads import upload_began
from blindrun.jobs.system_file import SystemFile
from blindrun.server.auth import competition_of
from blindrun.server.forms import FormFields, lines_of, read_form
from blindrun.server.middleware import BODY_LIMIT, too_large
from blindrun.server.uploads import received
from blindscore.problems import InputError

UPLOADS_PER_TOKEN = 8

_WRITING_AT_ONCE = 2
_FREEZING_AT_ONCE = 3
_LISTS = ("boards", "data", "tools", "models", "ignore")
_LOOK_EVERY = 0.25


_Part = TypeVar("_Part", EntryRequest, SystemFile)


class SubmissionForm(EntryRequest, frozen=True, kw_only=True):
    """A folder or an image comes as `file`, the last part. A VM or a host is named in `machine`.

    Each of `data` and `tools` is NAME or NAME=URL. `size` lets a check refuse a file unsent.
    `upload` names a folder whose files were sent before. The keys of blindrun.toml win over the
    folder's own. Unless `wait` is false, the answer comes only once a build has ended.
    """

    name: str
    team: str | None = None
    kind: SystemKind = "folder"
    machine: str = ""
    boards: tuple[str, ...] = ()
    environment: str | None = None
    python: str | None = None
    models: tuple[str, ...] = ()
    train: str | None = None
    ignore: tuple[str, ...] = ()
    parameters: Annotated[int, Meta(ge=1, le=2**62)] | None = None
    upload: str = ""
    wait: bool = True
    size: Annotated[int, Meta(ge=0, le=2**60)] = 0
    file: Annotated[str, Meta(extra_json_schema={"format": "binary"})] = ""

    def part(self, kind: type[_Part]) -> _Part:
        return kind(**{name: getattr(self, name) for name in kind.__struct_fields__})


class Intake:
    """Keeps a rush of submissions from taking all the disk, or every thread."""

    def __init__(self) -> None:
        self.writing = CapacityLimiter(_WRITING_AT_ONCE)
        self.freezing = CapacityLimiter(_FREEZING_AT_ONCE)
        self.scoring = CapacityLimiter(1)
        self.scoring_turns: defaultdict[int | None, Lock] = defaultdict(Lock)
        self._uploading: Counter[int | None] = Counter()
        self._received: Counter[int | None] = Counter()
        self.turns: defaultdict[int | None, Lock] = defaultdict(Lock)
        """A team's systems are unpacked in turn, so that each gets only the room that is left."""

    @contextmanager
    def place_for(
        self, comp: Competition, actor: Actor, room: int | None
    ) -> Iterator[Callable[[int], None]]:
        """Gives a function that counts received bytes. All of a team's uploads share `room`."""
        if self._uploading[actor.token_id] >= UPLOADS_PER_TOKEN:
            raise HTTPException(429, f"you have {UPLOADS_PER_TOKEN} uploads going; let one end")
        own = 0

        def spend(size: int) -> None:
            nonlocal own
            own += size
            self._received[actor.team_id] += size
            # An archive can be a little larger than what it holds.
            if room is not None and self._received[actor.team_id] > room + BODY_LIMIT:
                raise out_of_storage(comp)

        self._uploading[actor.token_id] += 1
        try:
            yield spend
        finally:
            self._uploading[actor.token_id] -= 1
            self._received[actor.team_id] -= own


def parse_submission(fields: FormFields) -> SubmissionForm:
    """A list may be given as a repeated field, or as the lines of one."""
    given: dict[str, object] = {
        name: value for name, value in fields.items() if value or name == "train"
    }
    given |= {name: lines_of(fields, name) for name in _LISTS}
    try:
        return msgspec.convert(given, SubmissionForm, strict=False)
    except msgspec.ValidationError as error:
        raise InputError(f"the form is faulty: {error}") from error


def check_form(
    comp: Competition, actor: Actor, form: SubmissionForm, at: float | None = None
) -> int | None:
    """Refuse what can be refused without the file, or give the room that its team has for it."""
    if form.upload:
        at = upload_began(comp, actor, form.team, form.upload)
    systems.check_submission(comp, actor, form.name, form.team, form, at)
    for board in comp.config.boards_named(form.boards):
        check_kind(board, form.kind)
    if form.size > comp.config.server.upload_size:
        raise too_large(comp.config.server.upload_size)
    left = check_storage(comp, actor, form.size)
    return None if left is None else left + form.size


async def submit_form(request: Request, actor: Actor) -> Submitted | BuildView:
    intake: Intake = request.app.state.intake
    sent = await read_form(request)
    comp, form, began = competition_of(request), parse_submission(sent.fields), time.time()
    room = await run_in_threadpool(check_form, comp, actor, form, began)

    def hand_in(origin: Origin, arrived: float) -> Submitted | BuildView:
        # A slow upload counts from its start, but a trickle must not hold the deadline open.
        at = max(began, arrived - comp.config.server.upload_grace)
        if origin.listed:
            at = upload_began(comp, actor, form.team, form.upload)
        entry, options = form.part(EntryRequest), form.part(SystemFile)
        return submit(comp, actor, form.name, form.team, origin, entry, at, options)

    async def freeze(origin: Origin) -> Submitted | BuildView:
        arrived = time.time()
        async with nullcontext() if actor.is_organizer else intake.turns[actor.team_id]:
            return await to_thread.run_sync(hand_in, origin, arrived, limiter=intake.freezing)

    with intake.place_for(comp, actor, room) as spend:
        if form.kind in ("vm", "host"):
            return await freeze(Origin(form.kind, form.machine))
        if form.upload and form.kind == "folder":
            return await freeze(Origin("folder", form.upload, uploaded_as=form.name, listed=True))
        if sent.file_name is None:
            raise InputError("choose a file to upload: a zip, a tar.gz or a saved image")
        async with received(request, comp.config.server.upload_size, spend) as upload:
            return await freeze(Origin(form.kind, str(upload.path), uploaded_as=upload.name))


async def once_built(comp: Competition, actor: Actor, build: BuildView) -> Submitted:
    """Waits with no thread. If the caller hangs up, the build goes on."""
    while build.unfinished:
        await anyio.sleep(_LOOK_EVERY)
        build = await run_in_threadpool(show_build, comp, actor, build.id)
    return await run_in_threadpool(build_result, comp, actor, build.id)
