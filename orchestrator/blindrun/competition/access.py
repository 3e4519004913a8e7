"""Who is asking, and the refusals that they can get."""

from typing import Literal

from msgspec import Struct

from blindscore.problems import InputError

Role = Literal["organizer", "team", "worker"]
"""What a token can be for."""


class Actor(Struct, frozen=True, kw_only=True):
    """`token_id` is None at the competition's own command line, whose user holds the files."""

    role: Role | Literal["visitor", "applicant"]
    name: str
    team_id: int | None = None
    token_id: int | None = None
    registration_id: int | None = None

    @property
    def is_organizer(self) -> bool:
        return self.role == "organizer"

    @property
    def is_member(self) -> bool:
        return self.role in ("organizer", "team")

    def owns(self, team_id: int) -> bool:
        return self.is_organizer or (self.role == "team" and self.team_id == team_id)

    def __str__(self) -> str:
        return f"{self.role} {self.name}".rstrip()


ANY_TEAM = Actor(role="team", name="")
"""It sees what has been released, and no more."""

VISITOR = Actor(role="visitor", name="")
"""Anyone without a token. Like the organizer it has no `team_id`, so a query that is narrowed by
that must come after `require_member`."""


class Forbidden(InputError):
    """The actor's role does not allow it."""


class NotFound(InputError):
    """It does not exist, or is another team's: the two must look the same."""


class Refused(InputError):
    """The rules or the competition's state do not allow it now."""


class TooMany(InputError):
    """A limit on requests is reached. Trying again later may work."""


def local_organizer() -> Actor:
    import getpass

    try:
        return Actor(role="organizer", name=getpass.getuser())
    except (KeyError, OSError):
        return Actor(role="organizer", name="(local)")


def require_organizer(actor: Actor, to: str) -> None:
    if not actor.is_organizer:
        raise Forbidden(f"only the organizer may {to}")


def require_member(actor: Actor) -> None:
    """An organizer or a team. A worker's token reaches nothing but the runs that it claims."""
    if actor.role == "worker":
        raise Forbidden("a worker's token serves only to work on runs")
    if not actor.is_member:
        raise Forbidden("that needs the token of a team or an organizer")
