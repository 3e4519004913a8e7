"""The routes by which a folder comes as a manifest, and then as the files that are new."""

from collections.abc import Callable
from contextlib import nullcontext
from pathlib import Path
from typing import Annotated, TypeVar

from anyio import to_thread
from fastapi import APIRouter, Request, Response
from msgspec import Meta, Struct

from blindrun.client.protocol import API
from blindrun.competition.access import Actor
from blindrun.competition.submissions import uploads
from blindrun.competition.submissions.uploads import BATCH_SIZE, Upload
from blindrun.server.auth import Comp, Member, competition_of
from blindrun.server.forms import read_form
from blindrun.server.json_bodies import JsonResponse
from blindrun.server.openapi import FORM, described
from blindrun.server.uploads import received
from blindscore.limits import ReadLimits
from blindscore.units import MB

_Result = TypeVar("_Result")

_LARGEST_MANIFEST = 128 * MB

router = APIRouter(
    prefix=f"{API}/uploads",
    default_response_class=Response,
    generate_unique_id_function=lambda route: route.name,
)


class ManifestForm(Struct, frozen=True, kw_only=True):
    """`file`, the last part, has a line of JSON for each entry: [name, kind, content, size]."""

    team: str | None = None
    file: Annotated[str, Meta(extra_json_schema={"format": "binary"})]


class PiecesForm(ManifestForm, frozen=True, kw_only=True):
    """`file` has, for each piece, a line [digest, size, offset, length] and then its bytes."""

    upload: str


@router.get("/limits", **described(gives=ReadLimits))
def upload_limits(comp: Comp, actor: Member) -> Response:
    """How many files and bytes a folder may hold."""
    return JsonResponse(comp.config.reading)


@router.post("", **described(takes=ManifestForm, taken_as=FORM, gives=Upload))
async def begin_upload(request: Request, comp: Comp, actor: Member) -> Response:
    """Say what a folder holds, and learn which of its files the team has yet to send."""
    team = (await read_form(request)).fields.get("team") or None
    upload = await _with_file(
        request,
        actor,
        _LARGEST_MANIFEST,
        lambda path: uploads.begin_upload(comp, actor, team, path),
    )
    return JsonResponse(upload)


@router.post("/pieces", **described(takes=PiecesForm, taken_as=FORM))
async def send_pieces(request: Request, comp: Comp, actor: Member) -> None:
    """Send files, or parts of them. What has arrived is kept if a later request is cut."""
    fields = (await read_form(request)).fields
    team, upload = fields.get("team") or None, fields.get("upload", "")
    await _with_file(
        request,
        actor,
        BATCH_SIZE,
        lambda path: uploads.receive_pieces(comp, actor, team, upload, path),
    )


async def _with_file(
    request: Request, actor: Actor, limit: int, use: Callable[[Path], _Result]
) -> _Result:
    """A team's requests are dealt with in turn, so that each gets only the room that is left."""
    intake = request.app.state.intake
    with intake.place_for(competition_of(request), actor, None):
        async with (
            received(request, limit) as file,
            nullcontext() if actor.is_organizer else intake.turns[actor.team_id],
        ):
            return await to_thread.run_sync(use, file.path, limiter=intake.freezing)
