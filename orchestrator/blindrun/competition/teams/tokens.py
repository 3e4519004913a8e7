"""Tokens: random, shown once, stored as hashes, revocable."""

import hashlib
import secrets
import time
from datetime import datetime

from msgspec import Struct

from blindrun.competition import audit
from blindrun.competition.access import Actor, NotFound, Refused, Role, require_organizer
from blindrun.competition.config.datetimes import utc
from blindrun.competition.folder import Competition
from blindrun.competition.names import display_name
from blindrun.storage.database import Row


class NewToken(Struct, frozen=True):
    name: str
    token: str


class TokenView(Struct, frozen=True):
    id: int
    role: Role
    name: str
    created: datetime
    revoked: datetime | None


def hashed(secret: str) -> str:
    """A token has 256 random bits, so a fast hash is enough."""
    return hashlib.sha256(secret.encode(errors="replace")).hexdigest()


def issue_token(
    comp: Competition, actor: Actor, role: Role, name: str, team_id: int | None = None
) -> NewToken:
    require_organizer(actor, "issue tokens")
    name = display_name(name, f"the {role}")
    # The prefix keeps a token from looking like an option or a spreadsheet formula.
    token = f"br_{secrets.token_urlsafe(32)}"
    with comp.db.transaction():
        taken = "SELECT 1 FROM tokens WHERE role = 'worker' AND name = ? AND revoked IS NULL"
        if role == "worker" and comp.db.one(taken, name):
            raise Refused(f"there is already a worker {name!r}")
        number = comp.db.insert(
            "tokens", hash=hashed(token), role=role, name=name, team_id=team_id, created=time.time()
        )
        audit.record(comp, actor, "issued token", f"{number}, for {role} {name}")
    return NewToken(name, token)


def revoke_token(comp: Competition, actor: Actor, token_id: int) -> None:
    require_organizer(actor, "revoke tokens")
    with comp.db.transaction():
        holder = actor_of_token(comp, token_id)
        if holder is None:
            raise NotFound(f"there is no valid token {token_id}")
        comp.db.update("tokens", token_id, revoked=time.time())
        audit.record(comp, actor, "revoked token", f"{token_id}, of {holder}")


def list_tokens(comp: Competition, actor: Actor) -> list[TokenView]:
    require_organizer(actor, "list tokens")
    return [
        TokenView(
            row["id"],
            row["role"],
            row["name"],
            utc(row["created"]),
            utc(row["revoked"]) if row["revoked"] else None,
        )
        for row in comp.db.all("SELECT * FROM tokens ORDER BY id")
    ]


def authenticate(comp: Competition, token: str) -> Actor | None:
    return _actor(comp.db.one("SELECT * FROM tokens WHERE hash = ?", hashed(token.strip())))


def actor_of_token(comp: Competition, token_id: int) -> Actor | None:
    return _actor(comp.db.one("SELECT * FROM tokens WHERE id = ?", token_id))


def _actor(row: Row | None) -> Actor | None:
    if row is None or row["revoked"]:
        return None
    return Actor(role=row["role"], name=row["name"], team_id=row["team_id"], token_id=row["id"])
