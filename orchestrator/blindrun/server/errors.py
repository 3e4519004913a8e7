"""Turning whatever a handler raises into a status and a message that its caller may read."""

import errno
import logging
from collections.abc import Callable

from fastapi import FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect

from blindrun.backends.images.cache import cache_folder
from blindrun.client.protocol import STATUS_OF, Failure
from blindrun.server.json_bodies import JsonResponse
from blindrun.server.middleware import SECURITY_HEADERS
from blindscore.problems import InputError

ErrorPage = Callable[[Request, int, str], Response]
"""Given the status and the message. It runs in a thread, and may answer with a redirect."""

_log = logging.getLogger(__name__)

_OUR_FAULT = "that failed on the server's side; the organizer can see why in its log"


def handle_errors(app: FastAPI) -> None:
    app.state.error_page = _as_json
    for kind in (InputError, HTTPException, RequestValidationError, ClientDisconnect, OSError):
        app.add_exception_handler(kind, _respond)
    app.add_exception_handler(Exception, _respond)


def set_error_page(app: FastAPI, page: ErrorPage) -> None:
    """How errors look outside /api."""
    app.state.error_page = page


def explain(request: Request, error: Exception) -> tuple[int, str]:
    """The status, and a message that names none of the server's files to a team."""
    match error:
        case InputError():
            status = next((s for kind, s in STATUS_OF.items() if isinstance(error, kind)), 400)
            return status, _without_paths(request, str(error))
        case HTTPException():
            return error.status_code, error.detail
        case RequestValidationError():
            return 400, "; ".join(f"{one['loc'][-1]}: {one['msg']}" for one in error.errors())
        case ClientDisconnect():
            return 400, "the upload was cut, and nothing of it was kept"
        case OSError():
            _log.error("%s %r: %s", request.method, request.scope["path"], error)
            if error.errno in (errno.ENOSPC, errno.EDQUOT):
                return 507, "the server's disk is full, so this was not kept; tell the organizer"
            if error.errno == errno.EBUSY:
                return 503, "the server is busy; try again"
    return 500, _OUR_FAULT


def _without_paths(request: Request, message: str) -> str:
    actor = getattr(request.state, "actor", None)
    folders = (request.app.state.comp.folder, cache_folder())
    if (actor and actor.is_organizer) or not any(str(one) in message for one in folders):
        return message
    # All of it goes: a message about a stored file can also quote that file.
    _log.warning("kept from %s: %r", actor or "a stranger", message)
    return _OUR_FAULT


def _respond(request: Request, error: Exception) -> Response:
    status, message = explain(request, error)
    message = message.encode(errors="backslashreplace").decode()
    is_api = request.scope["path"].startswith("/api/")
    page: ErrorPage = _as_json if is_api else request.app.state.error_page
    response = page(request, status, message)
    own = (error.headers or {}) if isinstance(error, HTTPException) else {}
    challenge = {"www-authenticate": "Bearer"} if response.status_code == 401 else {}
    # The answer to an unforeseen error does not pass through the guard.
    for name, value in {**SECURITY_HEADERS, **challenge, **own}.items():
        response.headers.setdefault(name, value)
    return response


def _as_json(_request: Request, status: int, message: str) -> Response:
    return JsonResponse(Failure(message), status)
