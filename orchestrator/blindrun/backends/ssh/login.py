"""Where a host is, and logging in to it."""

import re
import socket
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager

from msgspec import Struct

from blindrun.backends.common.ssh_connection import Lost, Shell
from blindrun.backends.common.ssh_keys import load_private_key
from blindscore.problems import InputError

SECONDS_TO_ANSWER = 60

_TARGET = re.compile(
    r"(?:ssh://)?(?P<user>\w[\w.-]*)@(?:\[(?P<v6>[0-9A-Fa-f:.]+)\]|(?P<name>\w[\w.-]*))"
    r"(?::(?P<port>\d{1,5}))?",
    re.ASCII,
)


class Login(Struct, frozen=True):
    user: str
    address: str
    port: int

    def __str__(self) -> str:
        address = f"[{self.address}]" if ":" in self.address else self.address
        return f"{self.user}@{address}:{self.port}"


def parse_login(text: str) -> Login:
    match = _TARGET.fullmatch(text.strip())
    if not match or not 0 < (port := int(match["port"] or 22)) < 65536:
        raise InputError(f"{text!r} is not a login; write USER@ADDRESS or USER@ADDRESS:PORT")
    return Login(match["user"], match["v6"] or match["name"], port)


@contextmanager
def logged_in(
    login: Login, identity: str, host_key: str | None, check: Callable[[], None] = lambda: None
) -> Iterator[tuple[Shell, str]]:
    """A shell, and the key that the host showed. Only `identity` is offered: no agent is asked."""
    try:
        link = socket.create_connection((login.address, login.port), 10)
    except (OSError, UnicodeError) as error:
        raise Lost(f"cannot be reached at {login} ({error})") from error
    link.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    with closing(Shell(link, check)) as shell:
        shown = shell.greet(host_key, SECONDS_TO_ANSWER)
        shell.log_in(login.user, load_private_key(identity), SECONDS_TO_ANSWER)
        yield shell, shown
