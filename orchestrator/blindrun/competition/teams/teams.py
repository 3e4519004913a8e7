"""Teams: adding, finding, extending and disqualifying them."""

import time
from datetime import datetime

from msgspec import Struct

from blindrun.competition import audit
from blindrun.competition.access import (
    Actor,
    Forbidden,
    NotFound,
    Refused,
    require_member,
    require_organizer,
)
from blindrun.competition.config.datetimes import format_datetime, parse_datetime
from blindrun.competition.folder import Competition
from blindrun.competition.names import display_name, folded, required_text, tidy
from blindrun.competition.teams.tokens import NewToken, new_token, revoke_tokens_of
from blindscore.problems import InputError, did_you_mean

LONGEST_AFFILIATION = 200

_TEAMS = """(
    SELECT *, (SELECT json_group_array(licence) FROM team_licences WHERE team_id = teams.id)
        AS licences
    FROM teams WHERE removed IS NULL
)"""


class Team(Struct, frozen=True, kw_only=True):
    id: int
    name: str
    contact: str
    affiliation: str
    extension: datetime | None
    disqualified: str | None
    licences: tuple[str, ...] = ()
    mail_failures: bool = True


class TeamEdit(Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    """What is left out stays. Only the organizer gives a new `name` or `contact`."""

    team: str | None = None
    name: str | None = None
    contact: str | None = None
    affiliation: str | None = None
    mail_failures: bool | None = None


def add_team(
    comp: Competition, actor: Actor, name: str, contact: str = "", affiliation: str = ""
) -> NewToken:
    require_organizer(actor, "add teams")
    with comp.db.transaction():
        team = insert_team(comp, actor, name, contact, affiliation)
        return new_token(comp, actor, "team", team.name, team.id)


def insert_team(comp: Competition, actor: Actor, name: str, contact: str, affiliation: str) -> Team:
    name = display_name(name, "a team")
    contact, affiliation = tidy(contact, "the contact"), tidy(affiliation, "the affiliation")
    with comp.db.transaction():
        if existing := lookup_team(comp, name):
            raise Refused(f"there is already a team {existing.name!r}")
        team_id = comp.db.insert(
            "teams",
            name=name,
            folded=folded(name),
            contact=contact,
            affiliation=affiliation,
            created=time.time(),
        )
        audit.record(comp, actor, "added team", name)
        return comp.db.select(Team, _TEAMS, "id", id=team_id)[0]


def list_teams(comp: Competition, actor: Actor) -> list[Team]:
    require_member(actor)
    return comp.db.select(Team, _TEAMS, "folded", id=actor.team_id)


def team_names(comp: Competition) -> list[str]:
    return [name for [name] in comp.db.all(f"SELECT name FROM {_TEAMS}")]


def lookup_team(comp: Competition, name: str) -> Team | None:
    return next(iter(comp.db.select(Team, _TEAMS, "id", folded=folded(name))), None)


def find_team(comp: Competition, actor: Actor, name: str | None) -> Team:
    """The team that the actor acts for: any that an organizer names, or a team's own."""
    require_member(actor)
    if not actor.is_organizer:
        # By id: the team may have been renamed or removed since its request began.
        own = team_by_id(comp, actor, actor.team_id or 0)
        if name is not None and folded(name) not in (folded(actor.name), folded(own.name)):
            raise Forbidden(f"your token is for the team {actor.name!r}")
        return own
    if name is None:
        raise InputError("say which team, with --team")
    if team := lookup_team(comp, name):
        return team
    hint = did_you_mean(name, [team.name for team in list_teams(comp, actor)])
    remedy = "; `team add` makes one, or `team approve` if it has registered"
    raise NotFound(f"there is no team {name!r}{hint or remedy}")


def team_by_id(comp: Competition, actor: Actor, team_id: int) -> Team:
    for team in list_teams(comp, actor):
        if team.id == team_id:
            return team
    raise NotFound(f"there is no team {team_id}")


def as_team(comp: Competition, actor: Actor, name: str) -> Actor:
    """For an organizer to see just what a team sees."""
    require_organizer(actor, "view as a team")
    team = find_team(comp, actor, name)
    return Actor(role="team", name=team.name, team_id=team.id, token_id=actor.token_id)


def replace_token(comp: Competition, actor: Actor, name: str | None) -> NewToken:
    """A team that can sign in by mail may have lost its token, and may replace it itself."""
    if not comp.config.mail:
        require_organizer(actor, "issue tokens")
    with comp.db.transaction():
        team = find_team(comp, actor, name)
        revoke_tokens_of(comp, actor, team.id)
        return new_token(comp, actor, "team", team.name, team.id)


def extend_deadline(comp: Competition, actor: Actor, name: str, until: str) -> datetime:
    require_organizer(actor, "extend a deadline")
    until = tidy(until, "the date", 100)
    try:
        extension = parse_datetime(until, end=True)
    except ValueError as error:
        raise InputError(str(error)) from error
    deadline = comp.config.rules.deadline
    if deadline is None:
        raise Refused("there is no deadline to extend; set one under [rules] in competition.toml")
    if extension < deadline:
        raise Refused(f"that is before everyone's deadline, {format_datetime(deadline)}")
    with comp.db.transaction():
        team = find_team(comp, actor, name)
        comp.db.update("teams", team.id, extension=extension.timestamp())
        audit.record(comp, actor, "extended deadline", f"{team.name}: {format_datetime(extension)}")
    return extension


def disqualify(comp: Competition, actor: Actor, name: str, reason: str) -> None:
    _set_standing(comp, actor, name, reason, disqualified=True)


def reinstate(comp: Competition, actor: Actor, name: str, reason: str) -> None:
    _set_standing(comp, actor, name, reason, disqualified=False)


def _set_standing(
    comp: Competition, actor: Actor, name: str, reason: str, *, disqualified: bool
) -> None:
    require_organizer(actor, "disqualify or reinstate a team")
    reason = required_text(reason, "the reason")
    with comp.db.transaction():
        team = find_team(comp, actor, name)
        if not disqualified and not team.disqualified:
            raise Refused(f"the team {team.name!r} is not disqualified")
        comp.db.update("teams", team.id, disqualified=reason if disqualified else None)
        action = "disqualified" if disqualified else "reinstated"
        audit.record(comp, actor, action, f"{team.name}: {reason}")
