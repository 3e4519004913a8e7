"""The API by which a team gets its system back, and lets a public archive hold it."""

from typing import Annotated

from fastapi import APIRouter, Response
from fastapi.responses import StreamingResponse

from blindrun.client.protocol import API, STORED_FOLDER, Consent
from blindrun.competition.archive.systems import stored_system
from blindrun.competition.submissions import systems
from blindrun.competition.submissions.systems import SystemView
from blindrun.server.auth import Comp, Member
from blindrun.server.json_bodies import JsonResponse, json_body
from blindrun.server.openapi import BYTES, described
from blindrun.storage.archives import stream_tree

router = APIRouter(
    prefix=API,
    default_response_class=Response,
    generate_unique_id_function=lambda route: route.name,
)


@router.get("/system", **described(gives=SystemView))
def show_system(comp: Comp, actor: Member, system: str = "") -> Response:
    """One system, named as [TEAM/]NAME[@VERSION]."""
    return JsonResponse(systems.show_system(comp, actor, system))


@router.get("/system/files", **described(gives=bytes))
def system_files(comp: Comp, actor: Member, system: str = "") -> Response:
    """A tar of its folder as stored: for an image its layers, and for a VM its disk's chunks."""
    _, folder = stored_system(comp, actor, system)
    return StreamingResponse(stream_tree(folder, STORED_FOLDER), media_type=BYTES)


@router.post("/consents", **described(takes=Consent, gives=SystemView))
def share(comp: Comp, actor: Member, consent: Annotated[Consent, json_body(Consent)]) -> Response:
    """Agree that a public archive holds a version or, with `shared` false, take that back."""
    return JsonResponse(systems.share(comp, actor, consent.system, shared=consent.shared))
