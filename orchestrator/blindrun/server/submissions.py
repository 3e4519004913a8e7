"""Taking a system from a form, for the API and the pages alike."""

import time
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Annotated

import msgspec
from anyio import CapacityLimiter, to_thread
from fastapi import Request
from msgspec import Meta
from starlette.concurrency import run_in_threadpool
from starlette.exceptions import HTTPException

from blindrun.backends.interface import SystemKind
from blindrun.competition.access import Actor
from blindrun.competition.folder import Competition
from blindrun.competition.submissions import systems
from blindrun.competition.submissions.rules import check_storage
from blindrun.competition.submissions.snapshot import Origin
from blindrun.competition.submissions.systems import EntryRequest, Submitted
from blindrun.server.auth import competition_of
from blindrun.server.forms import FormFields, lines_of, read_form
from blindrun.server.middleware import too_large
from blindrun.server.uploads import received
from blindscore.problems import InputError

UPLOADS_PER_TOKEN = 8

_WRITING_AT_ONCE = 2
_FREEZING_AT_ONCE = 3
_LISTS = ("boards", "data", "tools")


class SubmissionForm(EntryRequest, frozen=True, kw_only=True):
    """A folder or an image comes as `file`, the last part. A VM or a host is named in `machine`.

    Each of `data` and `tools` is NAME or NAME=URL. `size` lets a check refuse a file unsent.
    """

    name: str
    team: str | None = None
    kind: SystemKind = "folder"
    machine: str = ""
    boards: tuple[str, ...] = ()
    command: str = ""
    size: Annotated[int, Meta(ge=0, le=2**60)] = 0
    file: Annotated[str, Meta(extra_json_schema={"format": "binary"})] = ""


class Intake:
    """Keeps a rush of submissions from taking all the disk, or every thread."""

    def __init__(self) -> None:
        self.writing = CapacityLimiter(_WRITING_AT_ONCE)
        self.freezing = CapacityLimiter(_FREEZING_AT_ONCE)
        self._uploading: Counter[int | None] = Counter()

    @contextmanager
    def place_for(self, actor: Actor) -> Iterator[None]:
        if self._uploading[actor.token_id] >= UPLOADS_PER_TOKEN:
            raise HTTPException(429, f"you have {UPLOADS_PER_TOKEN} uploads going; let one end")
        self._uploading[actor.token_id] += 1
        try:
            yield
        finally:
            self._uploading[actor.token_id] -= 1


def parse_submission(fields: FormFields) -> SubmissionForm:
    """A list may be given as a repeated field, or as the lines of one."""
    given: dict[str, object] = {name: value for name, value in fields.items() if value}
    given |= {name: lines_of(fields, name) for name in _LISTS}
    try:
        return msgspec.convert(given, SubmissionForm, strict=False)
    except msgspec.ValidationError as error:
        raise InputError(f"the form is faulty: {error}") from error


def check_form(
    comp: Competition, actor: Actor, form: SubmissionForm, at: float | None = None
) -> int:
    """Refuse what can be refused without the file, or give the most bytes that it may have."""
    team = systems.check_submission(comp, actor, form.name, form.team, form, at)
    limit = comp.config.server.upload_size
    if form.size > limit:
        raise too_large(limit)
    if not actor.is_organizer:
        check_storage(comp, team, form.size)
    return limit


async def submit_form(request: Request, actor: Actor) -> Submitted:
    intake: Intake = request.app.state.intake
    sent = await read_form(request)
    comp, form, began = competition_of(request), parse_submission(sent.fields), time.time()
    limit = await run_in_threadpool(check_form, comp, actor, form, began)

    def submit(origin: Origin, arrived: float) -> Submitted:
        # A slow upload counts from its start, but a trickle must not hold the deadline open.
        at = max(began, arrived - comp.config.server.upload_grace)
        return systems.submit(comp, actor, form.name, form.team, origin, form, at)

    async def freeze(origin: Origin) -> Submitted:
        return await to_thread.run_sync(submit, origin, time.time(), limiter=intake.freezing)

    with intake.place_for(actor):
        if form.kind in ("vm", "host"):
            return await freeze(Origin(form.kind, form.machine))
        if sent.file_name is None:
            raise InputError("choose a file to upload: a zip, a tar.gz or a saved image")
        async with received(request, limit) as upload:
            return await freeze(Origin(form.kind, str(upload.path), uploaded_as=upload.name))
