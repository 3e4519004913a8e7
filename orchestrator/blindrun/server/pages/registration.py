"""Registering, the applicant's own page, and the organizer's list of requests."""

from fastapi import Response
from fastapi.responses import RedirectResponse
from msgspec.structs import replace

from blindrun.client.protocol import Unauthenticated
from blindrun.competition.pages import TERMS, all_pages
from blindrun.competition.teams import registration
from blindrun.competition.teams.registration import Application
from blindrun.competition.teams.terms import accepted_terms, terms_of
from blindrun.server import applicants
from blindrun.server.auth import APPLICANT_COOKIE, APPLICANT_PAGE, set_cookie
from blindrun.server.forms import FormFields
from blindrun.server.pages.context import PageContext

_REMEMBERED = 60 * 24 * 3600


def register_page(context: PageContext) -> Response:
    if context.comp.config.site.registration == "closed":
        return replace(context, refusal="").show("register_closed.html")
    terms = registration.terms_to_accept(context.comp)
    digest = terms_of(terms).digest if terms else ""
    # Neither a link nor the tick for an earlier text may accept these terms.
    if not context.refusal or context.text("terms") != digest:
        kept = [item for item in context.typed.multi_items() if item[0] != "accept_terms"]
        context = replace(context, typed=FormFields(kept))
    return context.show("register.html", terms=terms, digest=digest)


def register(context: PageContext) -> Response:
    application = Application(
        team=context.text("team"),
        email=context.text("email"),
        affiliation=context.text("affiliation"),
        accept_terms=context.text("accept_terms") == "yes" or None,
        terms=context.text("terms"),
    )
    return _remember(context, applicants.register(context.request, application))


def link_page(context: PageContext) -> Response:
    return context.show("registration_link.html")


def follow_link(context: PageContext) -> Response:
    secret = applicants.secret_in(context.text("link"))
    applicants.seen_with(context.request, secret)
    return _remember(context, secret)


def own_page(context: PageContext) -> Response:
    secret = context.request.cookies.get(APPLICANT_COOKIE, "")
    try:
        own = applicants.seen_with(context.request, secret)
    except Unauthenticated:
        return RedirectResponse(applicants.LINK_PAGE, 303)
    link = applicants.link_for(context.request, secret)
    return context.show("registration.html", own=own, link=link)


def requests_page(context: PageContext) -> Response:
    found = registration.list_registrations(context.comp, context.actor, decided_too=True)
    return context.show(
        "organizer/registrations.html",
        waiting=[one for one in found if one.state == "waiting"],
        paging=context.newest_first([one for one in found if one.state != "waiting"]),
        texts=accepted_terms(context.comp, context.actor),
        terms=next((page for page in all_pages(context.comp) if page.name == TERMS), None),
    )


def approve(context: PageContext) -> Response:
    team = registration.approve(context.comp, context.actor, context.id("registration_id"))
    return context.done(f"{team.name} is a team now. Its link lets it in.")


def reject(context: PageContext) -> Response:
    number, reason = context.id("registration_id"), context.text("reason")
    rejected = registration.reject(context.comp, context.actor, number, reason)
    return context.done(f"Rejected {rejected.team}.")


def _remember(context: PageContext, secret: str) -> Response:
    response = RedirectResponse(APPLICANT_PAGE, 303)
    set_cookie(context.request, response, APPLICANT_COOKIE, secret, _REMEMBERED, APPLICANT_PAGE)
    return response
