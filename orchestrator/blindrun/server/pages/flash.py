"""Word of what a form did, carried in a cookie to the page that its redirect leads to."""

from base64 import urlsafe_b64decode, urlsafe_b64encode
from collections.abc import Sequence

import msgspec
from fastapi import Request, Response
from msgspec import Struct

from blindrun.server.auth import set_cookie

_COOKIE = "blindrun_notices"
_SECONDS_KEPT = 60
_MOST_BYTES = 2700
"""Browsers drop a cookie of over 4 kB, and Base64 adds a third."""


class Notice(Struct, frozen=True, array_like=True):
    text: str
    warning: bool = False


def leave_notices(request: Request, response: Response, notices: Sequence[Notice]) -> None:
    kept = list(notices)
    while len(data := msgspec.json.encode(kept)) > _MOST_BYTES:
        kept.pop()
    text = urlsafe_b64encode(data).decode().rstrip("=")
    set_cookie(request, response, _COOKIE, text, _SECONDS_KEPT)


def waiting_notices(request: Request) -> list[Notice]:
    """None for the script's own requests, whose answers nobody reads."""
    if _COOKIE not in request.cookies or "x-requested-with" in request.headers:
        return []
    try:
        data = urlsafe_b64decode(request.cookies[_COOKIE] + "==")
        return msgspec.json.decode(data, type=list[Notice])
    except (ValueError, msgspec.DecodeError):
        return []


def clear_notices(response: Response) -> None:
    response.delete_cookie(_COOKIE, httponly=True)
