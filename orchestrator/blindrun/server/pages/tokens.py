"""The organizer's page of tokens."""

from fastapi import Response

from blindrun.competition.access import Role
from blindrun.competition.teams.tokens import NewToken, issue_token, list_tokens, revoke_token
from blindrun.server.pages.context import PageContext


def tokens_page(context: PageContext) -> Response:
    return context.show("organizer/tokens.html", tokens=list_tokens(context.comp, context.actor))


def issue(context: PageContext) -> Response:
    role: Role = "organizer" if context.text("role") == "organizer" else "worker"
    return show_once(context, issue_token(context.comp, context.actor, role, context.text("name")))


def revoke(context: PageContext) -> Response:
    revoke_token(context.comp, context.actor, context.id("token_id"))
    return context.done("The token is revoked.")


def show_once(context: PageContext, issued: NewToken) -> Response:
    """In the form's own answer: after a redirect, the token would have to be kept somewhere."""
    return context.show("organizer/new_token.html", issued=issued, back=context.page)
