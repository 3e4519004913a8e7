"""The indexes, channels and hub that the organizer allows, and where each is fetched from."""

import re
import subprocess
import sys
from collections.abc import Callable
from functools import cache
from typing import Literal
from urllib.parse import unquote, urlsplit

from msgspec import Struct

from blindrun.backends.interface import BackendError
from blindrun.environments.lock import digest_of
from blindrun.environments.settings import HUB, PYPI, BuildSettings
from blindscore.problems import InputError

Kind = Literal["index", "channel", "hub"]


class Origin(Struct, frozen=True, kw_only=True):
    """`label` stands for it in a lock and `name` in a message. `url` may hold a password."""

    label: str
    name: str
    url: str


def uv_program() -> str:
    from uv import find_uv_bin

    return find_uv_bin()


def allowed(kind: Kind, settings: BuildSettings) -> list[Origin]:
    names = {"index": settings.indexes, "channel": settings.channels, "hub": (settings.hub,)}[kind]
    address = _ADDRESSES[kind]
    origins = []
    for name in filter(None, names):
        mirrors = (url for key, url in settings.mirrors.items() if _same(key, name, address))
        url = next(mirrors, None) or address(name)
        label = digest_of(_plain(name))[:16] if "/" in name else name
        origins.append(Origin(label=label, name=_plain(name), url=url.rstrip("/")))
    return origins


def label_for(kind: Kind, name: str, settings: BuildSettings) -> str:
    """The label of the index or channel that a participant's file names, if it is allowed."""
    origins = allowed(kind, settings)
    for origin in origins:
        if _same(name, origin.name, _ADDRESSES[kind]):
            return origin.label
    names = ", ".join(origin.name for origin in origins) or "none"
    raise InputError(
        f"the {kind} {_plain(name)} is not allowed (allowed: {names}); "
        "use an allowed one, or ask the organizer to add it under [builds]"
    )


def origin_of(kind: Kind, label: str, settings: BuildSettings) -> Origin:
    for origin in allowed(kind, settings):
        if origin.label == label:
            return origin
    raise InputError(f"the lock names a package {kind} that is not allowed under [builds]")


def without_credentials(text: str) -> str:
    """Takes out a URL's user and password, and the token that conda puts into its path."""
    return re.sub(r"(://[^/\s]+)/t/[^/\s]+", r"\1", re.sub(r"://[^/\s]*@", "://", text))


def redacted(text: str, settings: BuildSettings) -> str:
    """A tool's words, fit for a participant to read."""
    text = without_credentials(text)
    for name, url in settings.mirrors.items():
        text = text.replace(_plain(url), _plain(name))
        if password := urlsplit(url).password:
            text = text.replace(password, "***").replace(unquote(password), "***")
    return text


def _plain(name: str) -> str:
    return without_credentials(name.strip()).rstrip("/")


def _same(one: str, other: str, address: Callable[[str], str]) -> bool:
    return _plain(one) == _plain(other) or _plain(address(one)) == _plain(address(other))


def _index_address(name: str) -> str:
    return _pypi_address() if name.lower() == PYPI else name


@cache
def _pypi_address() -> str:
    command = [uv_program(), "pip", "compile", "-", "--emit-index-url", "--no-header"]
    command += ["--no-config", "--no-cache", "--offline", "--python", sys.executable]
    done = subprocess.run(command, input="", capture_output=True, text=True, env={}, cwd="/")
    if match := re.search(r"--index-url (\S+)", done.stdout):
        return match[1]
    raise BackendError(f"uv does not work on this machine: {done.stderr.strip()}")


def _channel_address(name: str) -> str:
    if not re.fullmatch(r"\w[\w.-]*(/\w[\w.-]*)*", name, re.ASCII):
        return name
    from rattler import Channel

    return Channel(name).base_url


def _hub_address(name: str) -> str:
    if name != HUB:
        return name
    from huggingface_hub.constants import ENDPOINT

    return ENDPOINT


_ADDRESSES: dict[Kind, Callable[[str], str]] = {
    "index": _index_address,
    "channel": _channel_address,
    "hub": _hub_address,
}
