"""Emptying the outbox, in a thread of its own so that a slow mail server holds up nothing."""

import logging
import secrets
from contextlib import AbstractContextManager
from functools import partial
from smtplib import SMTP
from threading import Event

from filelock import FileLock

from blindrun.competition.access import Refused
from blindrun.competition.config.mail import MailSettings, plain_address
from blindrun.competition.folder import Competition
from blindrun.competition.mail import outbox, smtp
from blindrun.competition.mail.outbox import Mail
from blindrun.competition.teams import sign_in_links
from blindrun.workers.background import in_background
from blindscore.problems import InputError
from blindscore.units import format_seconds

_log = logging.getLogger(__name__)

_POLL = 0.5
_PER_CONNECTION = 20


def mailing(comp: Competition) -> AbstractContextManager[None]:
    return in_background(partial(_keep_sending, comp), "mail")


def send_due(comp: Competition, stop: Event | None = None) -> int:
    """Try each mail that is due, and say how many were sent."""
    settings, stop, sent, tried = _settings(comp), stop or Event(), 0, set[int]()
    with FileLock(comp.folder / "mail.lock"):
        while not stop.is_set():
            due = outbox.due_mail(comp, _PER_CONNECTION + len(tried))
            batch = [mail for mail in due if mail.id not in tried][:_PER_CONNECTION]
            if not batch:
                break
            try:
                with smtp.connected(settings) as server:
                    for mail in batch:
                        if stop.is_set() or server.sock is None:
                            break
                        tried.add(mail.id)
                        sent += _send(comp, settings, server, mail)
            except smtp.NotSent as error:
                _log.warning("mail waits: %s", error)
                outbox.note_failure(comp, outbox.due_mail(comp, -1), str(error))
                break
    return sent


def send_test(comp: Competition, to: str) -> None:
    """At once, and past the outbox."""
    settings = _settings(comp)
    if not (address := plain_address(to)):
        raise InputError(f"{to[:80]!r} is not a mail address")
    body = f"Mail works. Check that this link leads to your site:\n\n{settings.link('/')}"
    subject = f"[{comp.config.name}] A test"
    with smtp.connected(settings) as server:
        smtp.send(server, smtp.compose(settings, address, subject, body, secrets.token_hex(16)))


def _settings(comp: Competition) -> MailSettings:
    if settings := comp.config.mail:
        return settings
    raise Refused("competition.toml has no [mail] table")


def _send(comp: Competition, settings: MailSettings, server: SMTP, mail: Mail) -> bool:
    body, secret = mail.body, None
    if mail.signs_in and mail.team_id:
        secret = sign_in_links.new_link(comp, mail.team_id, mail.address)
    if secret:
        body += (
            f"\n\nThis link signs you in once, within {format_seconds(sign_in_links.LIFETIME)}:\n\n"
            f"{settings.link(sign_in_links.LINK_PAGE)}#{secret}\n\n"
            f"You can ask for another at {settings.link('/sign-in/mail')}"
        )
    subject = f"[{comp.config.name}] {mail.subject}"
    try:
        smtp.send(server, smtp.compose(settings, mail.address, subject, body, mail.message_id))
    except smtp.NotSent as error:
        # A filter's refusal can quote the link that it objects to.
        reason = str(error).replace(secret, "…") if secret else str(error)
        if secret:
            sign_in_links.drop_link(comp, secret)
        _log.warning("mail %d waits: %s", mail.id, reason)
        outbox.note_failure(comp, [mail], reason)
        return False
    outbox.note_sent(comp, mail)
    return True


def _keep_sending(comp: Competition, stop: Event) -> None:
    earlier = None
    while not stop.is_set():
        try:
            settings = comp.config.mail
            # After a restart or an edit, what kept mail back may be mended.
            if settings and settings != earlier:
                outbox.make_due(comp)
            earlier = settings
            if settings and outbox.due_mail(comp, 1):
                send_due(comp, stop)
        except Exception as error:
            _log.error("the mail rests: %s", error, exc_info=not isinstance(error, OSError))
            stop.wait(60)
        stop.wait(_POLL)
