"""The organizer's pages on teams."""

from fastapi import Response

from blindrun.competition.config.datetimes import format_datetime
from blindrun.competition.dashboard.overview import team_overview
from blindrun.competition.dashboard.readiness import readiness_grid
from blindrun.competition.maintenance.team_changes import edit_team, remove_team
from blindrun.competition.submissions import finals, rules
from blindrun.competition.teams import licences, teams
from blindrun.competition.teams.teams import TeamEdit
from blindrun.competition.teams.tokens import list_tokens
from blindrun.server.pages.context import PageContext
from blindrun.server.pages.tokens import show_once


def teams_page(context: PageContext) -> Response:
    return context.show("organizer/teams.html", teams=teams.list_teams(context.comp, context.actor))


def team_page(context: PageContext) -> Response:
    comp, actor, name = context.comp, context.actor, _team(context)
    [row] = readiness_grid(comp, actor, name)
    own = [one for one in list_tokens(comp, actor) if (one.role, one.name) == ("team", name)]
    return context.show(
        "organizer/team.html",
        overview=team_overview(comp, actor, name),
        row=row,
        needed=licences.needed_licences(comp),
        tokens=[token for token in own if not token.revoked],
    )


def add(context: PageContext) -> Response:
    details = map(context.text, ("name", "contact", "affiliation"))
    return show_once(context, teams.add_team(context.comp, context.actor, *details))


def edit(context: PageContext) -> Response:
    details = {field: context.given(field) for field in ("name", "contact", "affiliation")}
    edit_team(
        context.comp, context.actor, TeamEdit(team=_team(context), mail_failures=None, **details)
    )
    return context.done("The team’s details are saved.")


def remove(context: PageContext) -> Response:
    team = remove_team(context.comp, context.actor, _team(context))
    return context.done(f"Removed {team.name}.", then="/organizer/teams")


def replace_token(context: PageContext) -> Response:
    return show_once(context, teams.replace_token(context.comp, context.actor, _team(context)))


def extend(context: PageContext) -> Response:
    until = teams.extend_deadline(
        context.comp, context.actor, _team(context), context.text("until")
    )
    return context.done(f"The team may submit until {format_datetime(until)}.")


def grant(context: PageContext) -> Response:
    rules.grant(
        context.comp,
        context.actor,
        _team(context),
        dev_runs=context.count("dev_runs"),
        hidden_attempts=context.count("hidden_attempts"),
        board=context.text("attempts_on") or None,
    )
    return context.done("The team has the extra runs.")


def record_licence(context: PageContext) -> Response:
    warnings = licences.record_licence(
        context.comp, context.actor, _team(context), context.text("licence")
    )
    return context.done("The team holds the licence.", warnings)


def withdraw_licence(context: PageContext) -> Response:
    licences.withdraw_licence(context.comp, context.actor, _team(context), context.text("licence"))
    return context.done("The team no longer holds the licence.")


def reopen(context: PageContext) -> Response:
    board = context.text("board")
    finals.reopen_final(
        context.comp, context.actor, _team(context), board, context.text("why_reopen")
    )
    return context.done(f"The team may change its final on {board}.")


def disqualify(context: PageContext) -> Response:
    teams.disqualify(context.comp, context.actor, _team(context), context.text("reason"))
    return context.done("The team is no longer ranked.")


def reinstate(context: PageContext) -> Response:
    teams.reinstate(context.comp, context.actor, _team(context), context.text("reason"))
    return context.done("The team is reinstated.")


def _team(context: PageContext) -> str:
    """Addresses hold a team's number, since its name may be any text."""
    return teams.team_by_id(context.comp, context.actor, context.id("team_id")).name
