"""The API from which `try` takes a board's terms."""

from fastapi import APIRouter, Response

from blindrun.client.protocol import API
from blindrun.competition.runs.terms import board_terms
from blindrun.jobs.terms import BoardTerms
from blindrun.server.auth import Comp, Member
from blindrun.server.json_bodies import JsonResponse
from blindrun.server.openapi import described

router = APIRouter(prefix=API, default_response_class=Response)


@router.get("/boards", operation_id="list_boards", **described(gives=list[BoardTerms]))
def list_boards(comp: Comp, actor: Member) -> Response:
    """Each board's task, scoring, limits, input options, build settings, runtime and training."""
    return JsonResponse(board_terms(comp, actor))
