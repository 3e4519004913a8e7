"""A browser's sign-in. It is stored hashed, and ends with the token that it was made from."""

import secrets
import time

from blindrun.competition.access import Actor, require_member
from blindrun.competition.folder import Competition
from blindrun.competition.teams.tokens import actor_of_token, hashed

LIFETIME = 14 * 24 * 3600

_MOST_PER_TOKEN = 100


def open_session(comp: Competition, actor: Actor) -> str:
    """Gives the secret for the cookie."""
    require_member(actor)
    secret, now = secrets.token_urlsafe(32), time.time()
    with comp.db.transaction():
        comp.db.insert(
            "sessions", hash=hashed(secret), token_id=actor.token_id, expires=now + LIFETIME
        )
        comp.db.change(
            "DELETE FROM sessions WHERE expires < ? OR hash IN (SELECT hash FROM sessions"
            " WHERE token_id = ? ORDER BY expires DESC LIMIT -1 OFFSET ?)",
            *(now, actor.token_id, _MOST_PER_TOKEN),
        )
    return secret


def actor_of_session(comp: Competition, secret: str) -> Actor | None:
    query = "SELECT token_id FROM sessions WHERE hash = ? AND expires > ?"
    token_id = comp.db.value(query, hashed(secret), time.time())
    return None if token_id is None else actor_of_token(comp, token_id)


def close_session(comp: Competition, secret: str) -> None:
    comp.db.change("DELETE FROM sessions WHERE hash = ?", hashed(secret))
