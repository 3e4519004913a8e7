"""What holds for every request: a cap on its body, and security headers on its response."""

import asyncio

from starlette.datastructures import Headers, MutableHeaders
from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from blindscore.units import KB, format_size

BODY_LIMIT = 256 * KB
STALL_LIMIT = 120.0

SECURITY_HEADERS = {
    "content-security-policy": (
        "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; "
        "connect-src 'self'; form-action 'self'; base-uri 'none'; frame-ancestors 'none'"
    ),
    "x-content-type-options": "nosniff",
    "x-frame-options": "DENY",
    "referrer-policy": "same-origin",
    "cross-origin-opener-policy": "same-origin",
    "cross-origin-resource-policy": "same-origin",
    "cache-control": "no-store",
}
"""A response that sets one of these itself keeps its own."""


def allow_body(request: Request, size: int) -> None:
    """Raise this request's cap. Call it once the caller is known, before the body is read."""
    request.scope["body_limit"] = size


def too_large(limit: int) -> HTTPException:
    return HTTPException(413, f"that is too large: this server takes {format_size(limit)} here")


class Guard:
    def __init__(self, app: ASGIApp) -> None:
        self._app = app

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            await self._app(scope, receive, send)
            return

        async def send_with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                headers = MutableHeaders(scope=message)
                for name, value in SECURITY_HEADERS.items():
                    headers.setdefault(name, value)
            await send(message)

        if _checks_a_link(scope):
            scope = {**scope, "method": "GET"}  # The HTTP server leaves the body out.
        await self._app(scope, _capped(scope, receive), send_with_headers)


def _checks_a_link(scope: Scope) -> bool:
    """As link checkers and monitors do. Not for a file, which would be read to its end."""
    if scope["method"] != "HEAD" or "/files/" in scope["path"]:
        return False
    return not any(name in Headers(scope=scope) for name in ("authorization", "cookie"))


def _capped(scope: Scope, receive: Receive) -> Receive:
    declared = int(Headers(scope=scope).get("content-length", 0))
    received, complete = 0, False

    async def receive_within_limits() -> Message:
        nonlocal received, complete
        if complete:
            return await receive()
        limit = scope.get("body_limit", BODY_LIMIT)
        if declared > limit:
            raise too_large(limit)
        try:
            async with asyncio.timeout(STALL_LIMIT):
                message = await receive()
        except TimeoutError:
            stalled = "the upload stalled, and nothing of it was kept"
            raise HTTPException(408, stalled, {"connection": "close"}) from None
        received += len(message.get("body", b""))
        complete = not message.get("more_body")
        if received > limit:
            raise too_large(limit)
        return message

    return receive_within_limits
