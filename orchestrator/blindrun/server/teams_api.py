"""The JSON API of teams."""

from typing import Annotated

from fastapi import APIRouter, Response

from blindrun.client.protocol import API, NamedTeam
from blindrun.competition.submissions import team_changes
from blindrun.competition.submissions.team_changes import TeamEdit
from blindrun.competition.teams import teams
from blindrun.competition.teams.teams import Team
from blindrun.server.auth import Comp, Member, Organizer
from blindrun.server.json_bodies import JsonResponse, json_body
from blindrun.server.openapi import described

router = APIRouter(
    prefix=API,
    default_response_class=Response,
    generate_unique_id_function=lambda route: route.name,
)


@router.get("/teams", **described(gives=list[Team]))
def list_teams(comp: Comp, actor: Member) -> Response:
    """The caller's team or, for an organizer, all."""
    return JsonResponse(teams.list_teams(comp, actor))


@router.post("/teams/edit", **described(takes=TeamEdit, gives=Team))
def edit_team(
    comp: Comp, actor: Member, edit: Annotated[TeamEdit, json_body(TeamEdit)]
) -> Response:
    """Change a team's details, or rename it."""
    return JsonResponse(team_changes.edit_team(comp, actor, edit))


@router.post("/teams/remove", **described(takes=NamedTeam, gives=Team))
def remove_team(
    comp: Comp, actor: Organizer, named: Annotated[NamedTeam, json_body(NamedTeam)]
) -> Response:
    """Remove a team that has no runs, with its systems and tokens."""
    return JsonResponse(team_changes.remove_team(comp, actor, named.team))
