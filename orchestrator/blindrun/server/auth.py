"""Who is calling: the holder of a bearer token, or of a browser's session cookie."""

import hmac
import math
import threading
import time
from collections import OrderedDict
from contextlib import suppress
from ipaddress import IPv6Address, IPv6Network
from typing import Annotated

from fastapi import Depends, Request, Response
from starlette.concurrency import run_in_threadpool
from starlette.exceptions import HTTPException

from blindrun.client.protocol import Unauthenticated
from blindrun.competition.access import VISITOR, Actor, Forbidden, require_member, require_organizer
from blindrun.competition.folder import Competition
from blindrun.competition.teams import sessions
from blindrun.competition.teams.tokens import authenticate
from blindrun.server.forms import form_fields
from blindscore.units import counted

COOKIE = "blindrun_session"
APPLICANT_COOKIE, APPLICANT_PAGE = "blindrun_registration", "/registration"
CSRF_FIELD, CSRF_HEADER = "csrf", "x-csrf-token"
FAILURES = 10
WINDOW = 60.0
_MOST_ADDRESSES = 10_000


class Throttle:
    """Limits how often one address may do something, such as fail to sign in."""

    def __init__(self, window: float = WINDOW) -> None:
        self._window = window
        self._times: OrderedDict[str, list[float]] = OrderedDict()
        self._lock = threading.Lock()

    def count(self, address: str, most: int = FAILURES) -> int:
        """Count one. Gives the seconds to wait if it is one too many, or else 0."""
        now = time.monotonic()
        with self._lock:
            recent = [at for at in self._times.pop(address, []) if at > now - self._window]
            over = len(recent) >= most
            self._times[address] = recent if over else [*recent, now]
            if len(self._times) > _MOST_ADDRESSES:
                self._times.popitem(last=False)
        return math.ceil(recent[0] + self._window - now) if over else 0


def competition_of(request: Request) -> Competition:
    comp: Competition = request.app.state.comp
    return comp


def client_of(request: Request) -> str:
    """Its address, as a proxy that uvicorn trusts gives it. In IPv6, one has a whole /64."""
    host = request.client.host if request.client else ""
    with suppress(ValueError):
        address = IPv6Address(host)
        return str(address.ipv4_mapped or IPv6Network((int(address), 64), strict=False))
    return host


def limit_rate(request: Request, throttle: Throttle, most: int) -> None:
    if wait := throttle.count(client_of(request), most):
        later = counted(math.ceil(wait / 60), "minute")
        message = f"too many such requests have come from your network; try again in {later}"
        raise HTTPException(429, message, {"retry-after": str(wait)})


def set_cookie(
    request: Request, response: Response, name: str, secret: str, age: int, path: str = "/"
) -> None:
    secure = request.scope["scheme"] == "https"
    response.set_cookie(name, secret, age, path=path, httponly=True, samesite="lax", secure=secure)


def csrf_token(request: Request) -> str:
    """What a form or script must send back. Only the cookie's holder can know it."""
    secret = request.cookies.get(COOKIE)
    return hmac.new(secret.encode(), b"csrf", "sha256").hexdigest() if secret else ""


def sign_in(request: Request, response: Response, token: str) -> Actor:
    """Put a session's cookie on the response. Not for the event loop."""
    _refuse_other_sites(request)
    actor = _holder_of(request, token)
    open_session(request, response, actor)
    return actor


def open_session(request: Request, response: Response, actor: Actor) -> None:
    """Forms that are rendered after this belong to the new session."""
    secret = request.cookies[COOKIE] = sessions.open_session(competition_of(request), actor)
    set_cookie(request, response, COOKIE, secret, sessions.LIFETIME)


def sign_out(request: Request, response: Response) -> None:
    """Not for the event loop. Its route takes Anyone, so that the form is checked."""
    if secret := request.cookies.get(COOKIE):
        sessions.close_session(competition_of(request), secret)
        response.delete_cookie(COOKIE)
    # It would let the browser's next user in again.
    set_cookie(request, response, APPLICANT_COOKIE, "", 0, APPLICANT_PAGE)


def _holder_of(request: Request, token: str) -> Actor:
    # A valid token always passes: many people can share one address, and 256 bits are not guessed.
    if actor := authenticate(competition_of(request), token):
        return actor
    if wait := request.app.state.throttle.count(client_of(request)):
        message = f"that token is not valid, and too many have failed; wait {wait} s"
        raise HTTPException(429, message, {"retry-after": str(wait)})
    raise Unauthenticated("that token is not valid: it is mistyped, or has been revoked")


def _refuse_other_sites(request: Request) -> None:
    if request.headers.get("sec-fetch-site", "none") not in ("same-origin", "none"):
        raise Forbidden("that form was sent from another site")


async def _check_csrf(request: Request) -> None:
    _refuse_other_sites(request)
    given = request.headers.get(CSRF_HEADER) or (await form_fields(request)).get(CSRF_FIELD, "")
    if not hmac.compare_digest(given.encode(), csrf_token(request).encode()):
        raise Forbidden("that form is out of date or not from this site; reload its page")


def bearer_token(request: Request) -> str | None:
    scheme, _, token = request.headers.get("authorization", "").partition(" ")
    return token if scheme.lower() == "bearer" else None


async def _identify(request: Request) -> Actor | None:
    token, actor = bearer_token(request), None
    if token is not None:
        actor = await run_in_threadpool(_holder_of, request, token)
    elif secret := request.cookies.get(COOKIE):
        actor = await run_in_threadpool(sessions.actor_of_session, competition_of(request), secret)
    request.state.actor = actor
    if actor and token is None and request.method not in ("GET", "HEAD"):
        await _check_csrf(request)
    return actor


_Holder = Annotated[Actor | None, Depends(_identify)]


def _known(actor: Actor | None) -> Actor:
    if actor is None:
        raise Unauthenticated("sign in, or send your token as `Authorization: Bearer TOKEN`")
    return actor


async def _competition(request: Request) -> Competition:
    return competition_of(request)


async def _anyone(request: Request, actor: _Holder) -> Actor:
    if actor:
        return await _member(actor)
    if request.method not in ("GET", "HEAD"):
        _refuse_other_sites(request)
    return VISITOR


async def _member(actor: _Holder) -> Actor:
    require_member(_known(actor))
    return _known(actor)


async def _organizer(actor: _Holder) -> Actor:
    require_organizer(_known(actor), "come here")
    return _known(actor)


async def _worker(actor: _Holder) -> Actor:
    if _known(actor).role != "worker":
        raise Forbidden("only a worker's token serves here")
    return _known(actor)


Comp = Annotated[Competition, Depends(_competition)]
Anyone = Annotated[Actor, Depends(_anyone)]
"""A team, an organizer, or the visitor. What a visitor may have is decided in competition/."""
Member = Annotated[Actor, Depends(_member)]
Organizer = Annotated[Actor, Depends(_organizer)]
Worker = Annotated[Actor, Depends(_worker)]
