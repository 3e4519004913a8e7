"""Tokens: random, shown once, stored as hashes, revocable."""

import hashlib
import secrets
import time
from datetime import datetime

from msgspec import Struct

from blindrun.competition import audit
from blindrun.competition.access import Actor, NotFound, Refused, Role, require_organizer
from blindrun.competition.folder import Competition
from blindrun.competition.names import display_name

PREFIX = "br_"
"""It keeps a token from looking like an option or a spreadsheet formula."""


class NewToken(Struct, frozen=True):
    name: str
    token: str


class TokenView(Struct, frozen=True):
    id: int
    role: Role
    name: str
    created: datetime
    revoked: datetime | None


class Token(TokenView, frozen=True):
    hash: str
    team_id: int | None


def hashed(secret: str) -> str:
    """A secret has at least 192 random bits, so a fast hash is enough."""
    return hashlib.sha256(secret.encode(errors="replace")).hexdigest()


def link_secret() -> str:
    """Mail programs would leave a final - or _ out of the link."""
    return secrets.token_hex(24)


def issue_token(
    comp: Competition, actor: Actor, role: Role, name: str, team_id: int | None = None
) -> NewToken:
    require_organizer(actor, "issue tokens")
    return new_token(comp, actor, role, display_name(name, f"the {role}"), team_id)


def new_token(
    comp: Competition, actor: Actor, role: Role, name: str, team_id: int | None
) -> NewToken:
    token = PREFIX + secrets.token_urlsafe(32)
    store_token(comp, actor, role, name, team_id, hashed(token))
    return NewToken(name, token)


def store_token(
    comp: Competition, actor: Actor, role: Role, name: str, team_id: int | None, digest: str
) -> None:
    with comp.db.transaction():
        if role == "worker" and valid_tokens(comp, role=role, name=name):
            raise Refused(f"there is already a worker {name!r}")
        number = comp.db.insert(
            "tokens", hash=digest, role=role, name=name, team_id=team_id, created=time.time()
        )
        audit.record(comp, actor, "issued token", f"{number}, for {role} {name}")


def revoke_token(comp: Competition, actor: Actor, token_id: int) -> None:
    require_organizer(actor, "revoke tokens")
    with comp.db.transaction():
        if actor_of_token(comp, token_id) is None:
            raise NotFound(f"there is no valid token {token_id}")
        _revoke(comp, actor, token_id)


def revoke_tokens_of(comp: Competition, actor: Actor, team_id: int) -> None:
    for token in valid_tokens(comp, team_id=team_id):
        _revoke(comp, actor, token.id)


def _revoke(comp: Competition, actor: Actor, token_id: int) -> None:
    audit.record(comp, actor, "revoked token", f"{token_id}, of {actor_of_token(comp, token_id)}")
    comp.db.update("tokens", token_id, revoked=time.time())


def list_tokens(comp: Competition, actor: Actor) -> list[TokenView]:
    require_organizer(actor, "list tokens")
    return comp.db.select(TokenView, "tokens", "id")


def valid_tokens(comp: Competition, **equal: object) -> list[Token]:
    return [
        token for token in comp.db.select(Token, "tokens", "name", **equal) if not token.revoked
    ]


def authenticate(comp: Competition, token: str) -> Actor | None:
    return _actor(valid_tokens(comp, hash=hashed(token.strip())))


def actor_of_token(comp: Competition, token_id: int) -> Actor | None:
    return _actor(valid_tokens(comp, id=token_id))


def _actor(found: list[Token]) -> Actor | None:
    actors = (Actor(role=t.role, name=t.name, team_id=t.team_id, token_id=t.id) for t in found)
    return next(actors, None)
