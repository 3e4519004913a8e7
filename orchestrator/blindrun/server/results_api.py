"""The API from which a team takes its own figures after the release."""

from typing import Annotated

from fastapi import APIRouter, Query, Response

from blindrun.client.protocol import API
from blindrun.competition.rankings.own_results import OwnResult, own_results
from blindrun.server.auth import Comp, Member
from blindrun.server.json_bodies import JsonResponse
from blindrun.server.openapi import described

router = APIRouter(prefix=API, default_response_class=Response)


@router.get("/results", operation_id="list_results", **described(gives=list[OwnResult]))
def list_results(
    comp: Comp,
    actor: Member,
    board: Annotated[list[str] | None, Query()] = None,
    team: str | None = None,
) -> Response:
    """A team's own precision, recall and components, on each board that has been released."""
    return JsonResponse(own_results(comp, actor, tuple(board or ()), team))
