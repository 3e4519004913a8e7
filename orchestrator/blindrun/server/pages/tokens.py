"""The organizer's page of tokens."""

from fastapi import Response

from blindrun.competition.access import Role
from blindrun.competition.teams.tokens import NewToken, issue_token, list_tokens, revoke_token
from blindrun.server.pages.context import Visit


def tokens_page(visit: Visit) -> Response:
    return visit.show("organizer/tokens.html", tokens=list_tokens(visit.comp, visit.actor))


def issue(visit: Visit) -> Response:
    role: Role = "organizer" if visit.text("role") == "organizer" else "worker"
    return show_once(visit, issue_token(visit.comp, visit.actor, role, visit.text("name")))


def revoke(visit: Visit) -> Response:
    revoke_token(visit.comp, visit.actor, visit.id("token_id"))
    return visit.done("The token is revoked.")


def show_once(visit: Visit, issued: NewToken) -> Response:
    """In the form's own answer: after a redirect, the token would have to be kept somewhere."""
    return visit.show("organizer/new_token.html", issued=issued, back=visit.page)
