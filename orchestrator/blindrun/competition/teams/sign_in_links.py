"""Signing in by a link in a mail. It works once, and ends with the token that it stands for."""

import time

from blindrun.competition import audit
from blindrun.competition.access import Actor
from blindrun.competition.config.mail import addresses_in
from blindrun.competition.folder import Competition
from blindrun.competition.mail.outbox import Letter, queue_mail, queued_since
from blindrun.competition.teams.tokens import actor_of_token, hashed, link_secret, valid_tokens

LINK_PAGE = "/sign-in/link"
LIFETIME = 3600
MOST_PER_LIFETIME = 5


def request_link(comp: Competition, address: str) -> None:
    """Anyone may ask, and is told nothing: not even whether a team has that address."""
    with comp.db.transaction():
        for team_id, name, contact in comp.db.all("SELECT id, name, contact FROM teams"):
            own = [one for one in addresses_in(contact) if one.lower() == address.lower()]
            if not own or not valid_tokens(comp, team_id=team_id):
                continue
            topic = f"sign in by {own[0]}"
            if queued_since(comp, topic, team_id, time.time() - LIFETIME) < MOST_PER_LIFETIME:
                body = f"Somebody asked for a link to sign in as {name}. If not you, ignore this."
                letter = Letter(f"Sign in as {name}", body, topic, signs_in=True)
                queue_mail(comp, own[0], letter, team_id)


def new_link(comp: Competition, team_id: int, address: str) -> str | None:
    """Its secret. None if the team has lost that address or all its tokens."""
    secret, now = link_secret(), time.time()
    with comp.db.transaction():
        tokens = valid_tokens(comp, team_id=team_id)
        contact = comp.db.value("SELECT contact FROM teams WHERE id = ?", team_id)
        if not tokens or address not in addresses_in(contact):
            return None
        comp.db.change("DELETE FROM sign_in_links WHERE expires < ?", now)
        newest = max(token.id for token in tokens)
        comp.db.insert(
            "sign_in_links", hash=hashed(secret), token_id=newest, expires=now + LIFETIME
        )
    return secret


def use_link(comp: Competition, secret: str) -> Actor | None:
    with comp.db.transaction():
        query = "SELECT token_id FROM sign_in_links WHERE hash = ? AND expires > ?"
        token_id = comp.db.value(query, hashed(secret), time.time())
        drop_link(comp, secret)
        if actor := None if token_id is None else actor_of_token(comp, token_id):
            audit.record(comp, actor, "signed in by mail", actor.name)
    return actor


def drop_link(comp: Competition, secret: str) -> None:
    comp.db.change("DELETE FROM sign_in_links WHERE hash = ?", hashed(secret))


def drop_links_of(comp: Competition, team_id: int) -> None:
    own = "SELECT id FROM tokens WHERE team_id = ?"
    comp.db.change(f"DELETE FROM sign_in_links WHERE token_id IN ({own})", team_id)
