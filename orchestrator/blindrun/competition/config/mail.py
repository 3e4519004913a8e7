"""The [mail] table of competition.toml, and what counts as a mail address."""

import re
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Annotated, Literal

from msgspec import Meta, Struct

PASSWORD_VARIABLE = "BLINDRUN_SMTP_PASSWORD"

# Narrower than the standard: no quoting, no routing, and nothing that a header's parser decodes.
_ADDRESS = re.compile(r"\w[\w+'.-]{0,63}@([a-z0-9][a-z0-9-]*\.)+[a-z][a-z0-9-]+", re.ASCII)
_SITE = re.compile(r"https?://(\w[\w.-]*|\[[0-9a-fA-F:]+\])(:[0-9]+)?/?", re.ASCII)
_LOOPBACK = ("localhost", "127.0.0.1", "::1")


class MailSettings(Struct, frozen=True, kw_only=True):
    """`url` is the site's public address, from which every link in a mail is made."""

    host: str
    sender: str
    url: str
    security: Literal["starttls", "tls", "none"] = "starttls"
    port: Annotated[int, Meta(ge=1, le=65535)] | None = None
    username: str = ""
    password_file: Path | None = None
    organizer: str = ""

    def link(self, path: str) -> str:
        return self.url.rstrip("/") + path


def mail_faults(mail: MailSettings) -> Iterator[tuple[str, str]]:
    """Each key that makes no sense, and why."""
    if not re.fullmatch(r"\w[\w.-]*|[0-9a-fA-F]*:[0-9a-fA-F]*:[0-9a-fA-F:]+", mail.host, re.ASCII):
        yield "host", "give the server's name alone, such as smtp.example.org; `port` is a key too"
    if len(addresses_in(mail.sender)) != 1:
        yield "sender", "give one address, such as task@example.org"
    if mail.organizer and not addresses_in(mail.organizer):
        yield "organizer", "give one address or more, such as chair@example.org"
    if not _SITE.fullmatch(mail.url):
        yield "url", "give the site's address with no path, such as https://task.example.org"
    if mail.username and mail.security == "none" and mail.host not in _LOOPBACK:
        yield "security", 'with "none", the password would cross the network unencrypted'
    if mail.password_file and not mail.username:
        yield "username", "a password needs this key"


def plain_address(text: str) -> str | None:
    """As SMTP takes it, if the text is one address and nothing else."""
    local, _, domain = text.strip().rpartition("@")
    with suppress(UnicodeError):
        if len(text) <= 254 and ".." not in local and not local.endswith("."):
            address = f"{local}@{domain.encode('idna').decode().lower()}"
            return address if _ADDRESS.fullmatch(address) else None
    return None


def addresses_in(text: str) -> list[str]:
    """A team's contact is free text, such as "Ada <ada@example.org>; bo@example.org"."""
    found = (plain_address(word.rstrip(".")) for word in re.split(r"[\s,;:<>()]+", text))
    return list({address.lower(): address for address in found if address}.values())
