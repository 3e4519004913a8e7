"""The outbox. A mail is queued in its event's transaction, and stays until it has been sent."""

import secrets
import time
from datetime import datetime

from msgspec import Struct

from blindrun.competition import audit
from blindrun.competition.access import Actor, NotFound, require_organizer
from blindrun.competition.config.mail import addresses_in
from blindrun.competition.folder import Competition

_FIRST_PAUSE, _LONGEST_PAUSE = 5, 4 * 3600

_UNSENT = """(
    SELECT *, (SELECT name FROM teams WHERE id = team_id) AS team FROM outbox WHERE sent IS NULL
)"""


class Letter(Struct, frozen=True):
    """What a mail says. With `signs_in`, a sign-in link is added as it is sent."""

    subject: str
    body: str
    topic: str | None = None
    signs_in: bool = False


class MailView(Struct, frozen=True, kw_only=True):
    """One that has not been sent. `error` is that of the last try."""

    id: int
    team: str | None
    address: str
    subject: str
    created: datetime
    failures: int
    error: str | None
    not_before: datetime


class Mail(MailView, frozen=True, kw_only=True):
    team_id: int | None
    topic: str | None
    body: str
    signs_in: bool
    message_id: str


def queue_mail(comp: Competition, contact: str, letter: Letter, team_id: int | None = None) -> None:
    """A mail of its own for each address in `contact`, if mail is set up."""
    for address in addresses_in(contact) if comp.config.mail else ():
        comp.db.insert(
            "outbox",
            team_id=team_id,
            address=address,
            topic=letter.topic,
            subject=letter.subject,
            body=letter.body,
            signs_in=letter.signs_in,
            message_id=secrets.token_hex(16),
            created=time.time(),
        )


def queued_since(comp: Competition, topic: str, team_id: int, since: float = 0) -> int:
    """How many such mails any one of the team's addresses was to get."""
    query = (
        "SELECT count(*) FROM outbox WHERE topic = ? AND team_id = ? AND created > ?"
        " GROUP BY address ORDER BY 1 DESC"
    )
    return int(comp.db.value(query, topic, team_id, since) or 0)


def drop_unsent(comp: Competition, topic: str) -> None:
    comp.db.change("DELETE FROM outbox WHERE topic = ? AND sent IS NULL", topic)


def readdress(comp: Competition, team_id: int, old: str, new: str) -> None:
    """What waits for an address that the team has lost goes to those that it has gained."""
    kept, letters = addresses_in(new), []
    for mail in comp.db.select(Mail, _UNSENT, "id", team_id=team_id):
        if mail.address not in kept:
            comp.db.change("DELETE FROM outbox WHERE id = ?", mail.id)
            letters.append(Letter(mail.subject, mail.body, mail.topic, mail.signs_in))
    gained = " ".join(address for address in kept if address not in addresses_in(old))
    for letter in dict.fromkeys(letters):
        queue_mail(comp, gained, letter, team_id)


def due_mail(comp: Competition, most: int) -> list[Mail]:
    """Somebody is waiting for a sign-in link, so those go first."""
    query = f"SELECT * FROM {_UNSENT} WHERE not_before <= ? ORDER BY signs_in DESC, id LIMIT ?"
    return comp.db.records(Mail, query, time.time(), most)


def note_sent(comp: Competition, mail: Mail) -> None:
    comp.db.update("outbox", mail.id, sent=time.time(), body="", error=None)


def note_failure(comp: Competition, mails: list[Mail], error: str) -> None:
    """Even a refusal that is meant to be final is tried again: its cause may be our settings."""
    with comp.db.transaction():
        for mail in mails:
            later = time.time() + min(_FIRST_PAUSE * 2**mail.failures, _LONGEST_PAUSE)
            changes = {"failures": mail.failures + 1, "error": error, "not_before": later}
            comp.db.update("outbox", mail.id, **changes)


def make_due(comp: Competition) -> int:
    return comp.db.change("UPDATE outbox SET not_before = 0 WHERE sent IS NULL")


def unsent_mail(comp: Competition, actor: Actor) -> list[MailView]:
    require_organizer(actor, "see the outbox")
    return comp.db.select(MailView, _UNSENT, "id")


def count_sent(comp: Competition, actor: Actor) -> int:
    require_organizer(actor, "see the outbox")
    return int(comp.db.value("SELECT count(sent) FROM outbox"))


def retry_mail(comp: Competition, actor: Actor) -> int:
    require_organizer(actor, "send mail")
    return make_due(comp)


def discard_mail(comp: Competition, actor: Actor, mail_id: int) -> None:
    require_organizer(actor, "discard mail")
    with comp.db.transaction():
        found = comp.db.select(MailView, _UNSENT, "id", id=mail_id)
        if not found:
            raise NotFound(f"no mail {mail_id} is waiting")
        comp.db.change("DELETE FROM outbox WHERE id = ?", mail_id)
        audit.record(comp, actor, "discarded mail", f"{mail_id}: {found[0].subject}")
