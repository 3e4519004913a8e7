"""Writing a message, and handing it to the organizer's mail server."""

import os
import smtplib
import ssl
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from email import policy
from email.header import Header
from email.message import EmailMessage
from email.utils import formataddr, formatdate, parseaddr

from blindrun.competition.config.mail import PASSWORD_VARIABLE, MailSettings, addresses_in
from blindscore.problems import InputError, Reading
from blindscore.reading.text import read_text

_PORTS = {"starttls": 587, "tls": 465, "none": 25}
_PATIENCE = 30
_CHECK_SETTINGS = "; check host, port and security under [mail]"
_POLICY = policy.SMTP.clone(cte_type="7bit", refold_source="none")


class NotSent(InputError):
    """The mail server could not be reached, or refused."""


def compose(
    settings: MailSettings, address: str, subject: str, body: str, message_id: str
) -> EmailMessage:
    """Plain text. A mail that is sent twice has one id, so that its reader sees it once."""
    [sender] = addresses_in(settings.sender)
    message = EmailMessage(_POLICY)
    message["From"] = formataddr((" ".join(parseaddr(settings.sender)[0].split()), sender))
    message["To"] = address
    # Assigned as usual, a name such as "=?utf-8?q?=0A?=" would be decoded, here or by its reader.
    subject = " ".join(subject.split())
    plain = subject.isascii() and subject.isprintable() and "=?" not in subject
    header = Header(subject, "us-ascii" if plain else "utf-8", header_name="Subject")
    message.set_raw("Subject", header.encode())
    message["Date"] = formatdate(usegmt=True)
    message["Message-ID"] = f"<{message_id}@{sender.partition('@')[2]}>"
    message["Auto-Submitted"] = "auto-generated"
    message.set_content(body)
    return message


@contextmanager
def connected(settings: MailSettings) -> Iterator[smtplib.SMTP]:
    """With STARTTLS, a server that does not offer it gets nothing."""
    password = _password(settings) if settings.username else ""
    place = (settings.host, settings.port or _PORTS[settings.security])
    where = "{}, port {}".format(*place)
    # smtplib's own context checks no certificate.
    context = ssl.create_default_context()
    own_name = addresses_in(settings.sender)[0].partition("@")[2]
    with _translated(f"cannot reach {where}", _CHECK_SETTINGS):
        server = (
            smtplib.SMTP_SSL(*place, own_name, timeout=_PATIENCE, context=context)
            if settings.security == "tls"
            else smtplib.SMTP(*place, own_name, timeout=_PATIENCE)
        )
    with closing(server):
        if settings.security == "starttls":
            with _translated(f"no secure connection to {where}", _CHECK_SETTINGS):
                server.starttls(context=context)
        if settings.username:
            with _translated(f"cannot log in to {where}"):
                server.login(settings.username, password)
        yield server
        with suppress(OSError):
            server.quit()


def send(server: smtplib.SMTP, message: EmailMessage) -> None:
    with _translated("the mail server did not take it"):
        server.send_message(message)


def _password(settings: MailSettings) -> str:
    password = os.environ.get(PASSWORD_VARIABLE, "")
    if settings.password_file:
        try:
            password = read_text(settings.password_file, Reading()).strip()
        except (InputError, OSError) as error:
            raise NotSent(f"cannot read mail.password_file: {error}") from error
    if not password:
        raise NotSent(f"there is no password: set {PASSWORD_VARIABLE}, or mail.password_file")
    if not (password + settings.username).isascii():
        raise NotSent("the mail account's name and password must be ASCII")
    return password


@contextmanager
def _translated(what: str, remedy: str = "") -> Iterator[None]:
    try:
        yield
    except smtplib.SMTPRecipientsRefused as error:
        raise NotSent(f"{what}: {_reply(*next(iter(error.recipients.values())))}") from error
    except smtplib.SMTPResponseException as error:
        raise NotSent(f"{what}: {_reply(error.smtp_code, error.smtp_error)}") from error
    except ssl.SSLCertVerificationError as error:
        raise NotSent(
            f"{what}: {error}; check mail.host, or set SSL_CERT_FILE for a private authority"
        ) from error
    except (OSError, UnicodeError) as error:
        raise NotSent(f"{what}: {str(error).rstrip('.')}{remedy}") from error


def _reply(code: int, text: bytes | str) -> str:
    words = text.decode(errors="replace") if isinstance(text, bytes) else text
    return f"{code} {' '.join(words.split())[:300]}"
