"""The JSON API of teams, and of requests to become one."""

from typing import Annotated

from fastapi import APIRouter, Request, Response
from msgspec.structs import asdict

from blindrun.client.protocol import API, NamedTeam, Rejection
from blindrun.competition.maintenance import team_changes
from blindrun.competition.teams import registration, teams
from blindrun.competition.teams.registration import Application, OwnRegistration, Registration
from blindrun.competition.teams.teams import Team, TeamEdit
from blindrun.competition.teams.terms import Terms, terms_of
from blindrun.competition.teams.tokens import NewToken
from blindrun.server import applicants
from blindrun.server.auth import Anyone, Comp, Member, Organizer, bearer_token
from blindrun.server.json_bodies import JsonResponse, json_body
from blindrun.server.openapi import described

router = APIRouter(
    prefix=API,
    default_response_class=Response,
    generate_unique_id_function=lambda route: route.name,
)


class Registered(OwnRegistration, frozen=True, kw_only=True):
    """`link` is for a browser, and `secret` for GET /registration. Neither is given again."""

    link: str
    secret: str


@router.get("/terms", **described(gives=Terms | None, needs_token=False))
def read_terms(comp: Comp, _actor: Anyone) -> Response:
    """What an applicant must accept, or null if there are no terms."""
    page = registration.terms_to_accept(comp)
    return JsonResponse(terms_of(page) if page else None)


@router.post(
    "/registrations",
    **described(takes=Application, gives=Registered, status=201, needs_token=False),
)
def register(
    request: Request, _actor: Anyone, application: Annotated[Application, json_body(Application)]
) -> Response:
    """Ask to take part. Where registration is open, the answer has the team's token."""
    secret = applicants.register(request, application)
    own, link = applicants.seen_with(request, secret), applicants.link_for(request, secret)
    return JsonResponse(Registered(**asdict(own), link=link, secret=secret), 201)


@router.get("/registration", **described(gives=OwnRegistration))
def own_registration(request: Request) -> Response:
    """How a request stands. Its secret goes in place of a token."""
    secret = applicants.secret_in(bearer_token(request) or "")
    return JsonResponse(applicants.seen_with(request, secret))


@router.get("/registrations", **described(gives=list[Registration]))
def list_registrations(comp: Comp, actor: Organizer, decided: bool = False) -> Response:
    """The requests that wait. `decided` adds the others."""
    return JsonResponse(registration.list_registrations(comp, actor, decided_too=decided))


@router.post("/registrations/approve", **described(takes=NamedTeam, gives=NewToken))
def approve(
    comp: Comp, actor: Organizer, named: Annotated[NamedTeam, json_body(NamedTeam)]
) -> Response:
    """Make a team of a request."""
    return JsonResponse(registration.approve_with_token(comp, actor, named.team))


@router.post("/registrations/reject", **described(takes=Rejection, gives=Registration))
def reject(
    comp: Comp, actor: Organizer, rejection: Annotated[Rejection, json_body(Rejection)]
) -> Response:
    """Decline a request."""
    return JsonResponse(registration.reject(comp, actor, rejection.team, rejection.reason))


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
