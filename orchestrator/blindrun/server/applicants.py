"""Registering, and the applicant's link, for the API and the pages alike.

Only the routes that call `seen_with` know an applicant. To all others, its secret is a wrong token
and its cookie is none.
"""

from fastapi import Request

from blindrun.client.protocol import Unauthenticated
from blindrun.competition.teams import registration
from blindrun.competition.teams.registration import Application, OwnRegistration
from blindrun.server.auth import APPLICANT_PAGE, competition_of, limit_rate

LINK_PAGE = f"{APPLICANT_PAGE}/link"


def register(request: Request, application: Application) -> str:
    """A slip in a field does not count against its sender. Trying a name that is taken does."""
    comp = competition_of(request)
    registration.check_application(comp, application)
    limit_rate(request, request.app.state.registrations, comp.config.registration.per_client)
    return registration.register(comp, application)


def seen_with(request: Request, secret: str) -> OwnRegistration:
    comp = competition_of(request)
    if applicant := registration.authenticate_applicant(comp, secret):
        return registration.own_registration(comp, applicant, secret)
    raise Unauthenticated("that is not the link of a registration here; check that it is whole")


def link_for(request: Request, secret: str) -> str:
    """A browser sends what follows the # to no server, so it is in no log and no Referer."""
    mail = competition_of(request).config.mail
    page = mail.link(LINK_PAGE) if mail else f"{str(request.base_url).rstrip('/')}{LINK_PAGE}"
    return f"{page}#{secret}"


def secret_in(link: str) -> str:
    """The whole link, or its end."""
    return link.rpartition("#")[2].strip()
