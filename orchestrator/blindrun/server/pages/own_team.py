"""A team's page about itself."""

from fastapi import Response
from fastapi.responses import RedirectResponse

from blindrun.competition.maintenance.team_changes import edit_team
from blindrun.competition.teams import teams
from blindrun.competition.teams.teams import TeamEdit
from blindrun.server import auth
from blindrun.server.pages.context import PageContext
from blindrun.server.pages.tokens import show_once


def team_page(context: PageContext) -> Response:
    if context.actor.is_organizer:
        return RedirectResponse("/organizer/teams", 303)
    team = teams.find_team(context.comp, context.actor, None)
    return context.show("team.html", team=team)


def edit(context: PageContext) -> Response:
    wanted = context.given("mail_failures")
    changes = TeamEdit(
        affiliation=context.given("affiliation"),
        mail_failures=None if wanted is None else wanted == "yes",
    )
    edit_team(context.comp, context.actor, changes)
    return context.done("Your team’s details are saved.")


def replace_token(context: PageContext) -> Response:
    """This browser's sign-in ends with the old token, so it gets a new one."""
    issued = teams.replace_token(context.comp, context.actor, None)
    signed_in = Response()
    auth.sign_in(context.request, signed_in, issued.token)
    page = show_once(context, issued)
    page.headers.append("set-cookie", signed_in.headers["set-cookie"])
    return page
