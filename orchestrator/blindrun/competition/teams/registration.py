"""Requests to take part: making one, following it by its secret, and deciding it.

An applicant's token is derived from the secret, and only hashes of the two are stored. So the
secret can show the token once it is approved, and gives nothing once that token is revoked.
"""

import hmac
import time
from base64 import urlsafe_b64encode
from datetime import datetime
from typing import Literal

from msgspec import Struct
from msgspec.structs import replace

from blindrun.competition import audit
from blindrun.competition.access import (
    Actor,
    Forbidden,
    NotFound,
    Refused,
    TooMany,
    require_organizer,
)
from blindrun.competition.config.mail import plain_address
from blindrun.competition.folder import Competition
from blindrun.competition.mail import letters
from blindrun.competition.names import display_name, folded, shown_text, tidy
from blindrun.competition.pages import Page, read_terms
from blindrun.competition.teams.look_alikes import looks
from blindrun.competition.teams.teams import (
    LONGEST_AFFILIATION,
    Team,
    find_team,
    insert_team,
    lookup_team,
    team_names,
)
from blindrun.competition.teams.terms import Terms, accepted_terms, keep_terms, terms_of
from blindrun.competition.teams.tokens import (
    PREFIX,
    NewToken,
    authenticate,
    hashed,
    link_secret,
    new_token,
    store_token,
)
from blindscore.problems import InputError, did_you_mean

State = Literal["waiting", "approved", "rejected"]

RATE_WINDOW = 3600
_RESERVED = ("organizer", "organizers", "organiser", "organisers", "baseline", "baselines")


class Application(Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    """`terms` is the digest of the terms as they were read. If they have changed, it is refused."""

    team: str
    email: str
    affiliation: str = ""
    accept_terms: bool | None = None
    terms: str | None = None


class Registration(Struct, frozen=True, kw_only=True):
    """`terms` is the digest of the terms that were accepted when it was `created`, if any."""

    id: int
    team: str
    email: str
    affiliation: str
    terms: str | None
    created: datetime
    state: State
    decided: datetime | None
    reason: str


class OwnRegistration(Struct, frozen=True, kw_only=True):
    """As its applicant sees it. It has a `token` once approved, until that is revoked."""

    team: str
    email: str
    affiliation: str
    created: datetime
    state: State
    reason: str
    token: str | None


def terms_to_accept(comp: Competition) -> Page | None:
    """Anyone who can register may read them, even where the site is not public."""
    if comp.config.site.registration == "closed":
        raise Refused("registration is closed")
    return read_terms(comp)


def check_application(comp: Competition, given: Application) -> Application:
    """Tidied. Nothing here depends on who else has registered."""
    return _checked(given, terms_to_accept(comp))


def register(comp: Competition, given: Application) -> str:
    """Anyone may. Gives the secret. An address that is known already is answered as any other."""
    page = terms_to_accept(comp)
    application, terms = _checked(given, page), terms_of(page) if page else None
    secret, at_once = link_secret(), comp.config.site.registration == "open"
    with comp.db.transaction():
        waiting = _find(comp, state="waiting")
        _check_limits(comp, 0 if at_once else len(waiting))
        taken = [*_RESERVED, *team_names(comp), *(one.team for one in waiting)]
        if any(looks(application.team) & looks(name) for name in taken):
            raise Refused(f"the name {application.team!r} is taken, or looks like one that is")
        if terms:
            keep_terms(comp, terms)
        number = comp.db.insert(
            "registrations",
            hash=hashed(secret),
            token_hash=hashed(_token_of(secret)),
            team=application.team,
            email=application.email,
            affiliation=application.affiliation,
            terms=terms.digest if terms else None,
            created=time.time(),
        )
        [registration] = _find(comp, id=number)
        applicant = _applicant(registration)
        accepting = f", accepting the terms {terms.digest}" if terms else ""
        audit.record(comp, applicant, "registered", f"{registration.team}{accepting}")
        if at_once:
            _admit(comp, applicant, registration)
        elif not waiting:
            letters.mail_first_waiting(comp, registration.team)
    return secret


def authenticate_applicant(comp: Competition, secret: str) -> Actor | None:
    return next(map(_applicant, _find(comp, hash=hashed(secret))), None)


def own_registration(comp: Competition, actor: Actor, secret: str) -> OwnRegistration:
    """All that an applicant may see."""
    found = _find(comp, id=actor.registration_id or 0, hash=hashed(secret))
    if not found:
        raise Forbidden("only its applicant may see a request")
    [own], token = found, _token_of(secret)
    holder = authenticate(comp, token)
    return OwnRegistration(
        team=holder.name if holder else own.team,
        email=own.email,
        affiliation=own.affiliation,
        created=own.created,
        state=own.state,
        reason=own.reason,
        token=token if holder else None,
    )


def list_registrations(
    comp: Competition, actor: Actor, *, decided_too: bool = False
) -> list[Registration]:
    require_organizer(actor, "see who has registered")
    return _find(comp, state=None if decided_too else "waiting")


def terms_accepted_by(comp: Competition, actor: Actor, name: str) -> Terms:
    require_organizer(actor, "see which terms were accepted")
    if lookup_team(comp, name):
        found = _find(comp, team_id=find_team(comp, actor, name).id)
    else:
        found = [_waiting(comp, name)]
    for terms in accepted_terms(comp, actor):
        if found and found[0].terms == terms.digest:
            return terms
    raise NotFound(f"{name} has accepted no terms here")


def approve(comp: Competition, actor: Actor, which: str | int) -> Team:
    """By the team's name, or the request's id. The applicant's link then shows its token."""
    require_organizer(actor, "approve a request")
    with comp.db.transaction():
        registration = _waiting(comp, which)
        if team := lookup_team(comp, registration.team):
            raise Refused(
                f"there is already a team {team.name!r}; rename or remove it first, or reject "
                "the request"
            )
        return _admit(comp, actor, registration)


def approve_with_token(comp: Competition, actor: Actor, name: str) -> NewToken:
    """The token is a second one, which the organizer can hand over if the link is lost."""
    with comp.db.transaction():
        team = approve(comp, actor, name)
        return new_token(comp, actor, "team", team.name, team.id)


def reject(comp: Competition, actor: Actor, which: str | int, reason: str = "") -> Registration:
    """Its name is free again."""
    require_organizer(actor, "reject a request")
    reason = shown_text(reason, "the reason")
    with comp.db.transaction():
        one = _waiting(comp, which)
        comp.db.update(
            "registrations", one.id, state="rejected", decided=time.time(), reason=reason
        )
        audit.record(comp, actor, "rejected", f"{one.team}: {reason}" if reason else one.team)
        # Junk names other people's addresses, and is rejected without a word.
        if reason:
            letters.mail_rejection(comp, one.email, one.team, reason)
        return _find(comp, id=one.id)[0]


def _checked(given: Application, terms: Page | None) -> Application:
    team = display_name(given.team, "a team")
    if not looks(team):
        raise InputError("the name of a team needs a letter or a digit")
    email = plain_address(tidy(given.email, "the address", 254))
    if email is None:
        raise InputError(
            f"give one mail address, such as ada@example.org, not {given.email[:80]!r}"
        )
    affiliation = shown_text(given.affiliation, "the affiliation", LONGEST_AFFILIATION)
    if terms and given.terms not in (None, terms_of(terms).digest):
        raise Refused("the terms have changed since you read them; read and accept them again")
    if given.accept_terms is False or (terms and not given.accept_terms):
        raise InputError("you must accept the terms to register")
    return replace(given, team=team, email=email, affiliation=affiliation)


def _check_limits(comp: Competition, waiting: int) -> None:
    limits, since = comp.config.registration, time.time() - RATE_WINDOW
    if waiting >= limits.waiting:
        raise TooMany("too many requests are waiting; try again later, or write to the organizer")
    recent = comp.db.value("SELECT count(*) FROM registrations WHERE created > ?", since)
    if recent >= limits.per_hour:
        raise TooMany("too many teams have registered in the last hour; try again later")


def _admit(comp: Competition, actor: Actor, registration: Registration) -> Team:
    team = insert_team(comp, actor, registration.team, registration.email, registration.affiliation)
    digest = comp.db.value("SELECT token_hash FROM registrations WHERE id = ?", registration.id)
    store_token(comp, actor, "team", team.name, team.id, digest)
    changes = {"state": "approved", "decided": time.time(), "team_id": team.id}
    comp.db.update("registrations", registration.id, **changes)
    letters.mail_approval(comp, team.id, team.contact, team.name)
    return team


def _waiting(comp: Competition, which: str | int) -> Registration:
    waiting = _find(comp, state="waiting")
    for one in waiting:
        if one.id == which or (isinstance(which, str) and folded(one.team) == folded(which)):
            return one
    if isinstance(which, int):
        raise Refused(f"request {which} is not waiting any more")
    if team := lookup_team(comp, which):
        raise Refused(f"{team.name} is a team already; `team token` gives it a new token")
    hint = did_you_mean(which, [one.team for one in waiting]) or "; `team requests` lists them"
    raise NotFound(f"no request of {which!r} is waiting{hint}")


def _find(comp: Competition, **equal: object) -> list[Registration]:
    return comp.db.select(Registration, "registrations", "id", **equal)


def _applicant(registration: Registration) -> Actor:
    return Actor(role="applicant", name=registration.team, registration_id=registration.id)


def _token_of(secret: str) -> str:
    derived = hmac.digest(secret.encode(), b"token", "sha256")
    return PREFIX + urlsafe_b64encode(derived).decode().rstrip("=")
