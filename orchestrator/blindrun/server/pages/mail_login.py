"""Signing in by a link in a mail. Only a button uses it up, since mail filters follow links."""

from fastapi import Response
from fastapi.responses import RedirectResponse
from starlette.background import BackgroundTask

from blindrun.client.protocol import Unauthenticated
from blindrun.competition.access import Refused
from blindrun.competition.config.mail import plain_address
from blindrun.competition.teams import sign_in_links
from blindrun.server import auth
from blindrun.server.applicants import secret_in
from blindrun.server.pages.context import PageContext
from blindscore.problems import InputError

MOST_PER_CLIENT = 20


def request_page(context: PageContext) -> Response:
    return context.show("sign_in_mail.html")


def request_link(context: PageContext) -> Response:
    if not context.comp.config.mail:
        raise Refused("this competition sends no mail; ask the organizer for a new token")
    address = plain_address(context.text("email"))
    if address is None:
        raise InputError("give one mail address, such as ada@example.org")
    auth.limit_rate(context.request, context.request.app.state.link_requests, MOST_PER_CLIENT)
    response = context.done("If a team has that address, a link is on its way to it.")
    # After the answer, whose time would otherwise tell a known address from an unknown one.
    response.background = BackgroundTask(sign_in_links.request_link, context.comp, address)
    return response


def link_page(context: PageContext) -> Response:
    return context.show("sign_in_link.html")


def follow_link(context: PageContext) -> Response:
    actor = sign_in_links.use_link(context.comp, secret_in(context.text("link")))
    if actor is None:
        raise Unauthenticated("that link has been used, has expired, or is not whole")
    response = RedirectResponse("/", 303)
    auth.open_session(context.request, response, actor)
    return response
