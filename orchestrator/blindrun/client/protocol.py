"""What the server and its clients say to each other, besides the competition's own records."""

from datetime import datetime

from msgspec import Struct

from blindrun.competition.access import Forbidden, NotFound, Refused, Role, TooMany
from blindrun.competition.records.systems import EntryRequest
from blindscore.problems import InputError

API = "/api/v1"
STORED_FOLDER = "system"
"""The folder in the tar of a system's files."""


class Unauthenticated(InputError):
    """No token or sign-in was given, or it is not valid."""


STATUS_OF: dict[type[InputError], int] = {
    Unauthenticated: 401,
    Forbidden: 403,
    NotFound: 404,
    Refused: 409,
    TooMany: 429,
}


class Failure(Struct, frozen=True):
    """The body of every refusal."""

    error: str


class Identity(Struct, frozen=True, kw_only=True):
    """Whose token this is. `deadline` includes a team's extension."""

    name: str
    role: Role
    competition: str
    deadline: datetime | None


class NewEntry(
    EntryRequest, frozen=True, kw_only=True, forbid_unknown_fields=True, omit_defaults=True
):
    """`system` is [TEAM/]NAME[@VERSION]. Each item of `data` and `tools` is NAME or NAME=URL."""

    system: str


class FinalChoice(Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    """With no boards, the system becomes the final on all that it is entered on."""

    system: str
    boards: tuple[str, ...] = ()


class Withdrawal(Struct, frozen=True, forbid_unknown_fields=True):
    system: str


class NamedTeam(Struct, frozen=True, forbid_unknown_fields=True):
    team: str


class Rejection(NamedTeam, frozen=True, forbid_unknown_fields=True):
    """The applicant is shown the reason."""

    reason: str = ""


class Consent(Struct, frozen=True, forbid_unknown_fields=True):
    """Whether a public archive may hold this version."""

    system: str
    shared: bool = True
