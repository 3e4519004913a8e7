"""The organizer's pages on teams."""

from fastapi import Response

from blindrun.competition.config.datetimes import format_moment
from blindrun.competition.dashboard.overview import team_overview
from blindrun.competition.dashboard.readiness import readiness_grid
from blindrun.competition.submissions import finals, rules
from blindrun.competition.teams import teams
from blindrun.competition.teams.tokens import list_tokens
from blindrun.server.pages.context import Visit
from blindrun.server.pages.tokens import show_once


def teams_page(visit: Visit) -> Response:
    return visit.show("organizer/teams.html", teams=teams.list_teams(visit.comp, visit.actor))


def team_page(visit: Visit) -> Response:
    comp, actor, name = visit.comp, visit.actor, _team(visit)
    [row] = readiness_grid(comp, actor, name)
    own = [one for one in list_tokens(comp, actor) if (one.role, one.name) == ("team", name)]
    return visit.show(
        "organizer/team.html",
        overview=team_overview(comp, actor, name),
        row=row,
        tokens=[token for token in own if not token.revoked],
    )


def add(visit: Visit) -> Response:
    details = map(visit.text, ("name", "contact", "affiliation"))
    return show_once(visit, teams.add_team(visit.comp, visit.actor, *details))


def replace_token(visit: Visit) -> Response:
    return show_once(visit, teams.replace_token(visit.comp, visit.actor, _team(visit)))


def extend(visit: Visit) -> Response:
    until = teams.extend_deadline(visit.comp, visit.actor, _team(visit), visit.text("until"))
    return visit.done(f"The team may submit until {format_moment(until)}.")


def grant(visit: Visit) -> Response:
    rules.grant(
        visit.comp,
        visit.actor,
        _team(visit),
        dev_runs=visit.count("dev_runs"),
        hidden_attempts=visit.count("hidden_attempts"),
        board=visit.text("attempts_on") or None,
    )
    return visit.done("The team has the extra runs.")


def reopen(visit: Visit) -> Response:
    board = visit.text("board")
    finals.reopen_final(visit.comp, visit.actor, _team(visit), board, visit.text("why_reopen"))
    return visit.done(f"The team may change its final on {board}.")


def disqualify(visit: Visit) -> Response:
    teams.disqualify(visit.comp, visit.actor, _team(visit), visit.text("reason"))
    return visit.done("The team is no longer ranked.")


def reinstate(visit: Visit) -> Response:
    teams.reinstate(visit.comp, visit.actor, _team(visit), visit.text("reason"))
    return visit.done("The team is reinstated.")


def _team(visit: Visit) -> str:
    """Addresses hold a team's number, since its name may be any text."""
    return teams.team_by_id(visit.comp, visit.actor, visit.id("team_id")).name
