"""The pages that a stranger can get: signing in and out, and errors."""

import re
from urllib.parse import urlencode

from fastapi import Request, Response
from fastapi.responses import RedirectResponse
from msgspec.structs import replace
from starlette.exceptions import HTTPException

from blindrun.competition.access import VISITOR
from blindrun.server import auth
from blindrun.server.auth import Anyone
from blindrun.server.errors import explain
from blindrun.server.forms import Fields, FormFields
from blindrun.server.pages.context import Frame
from blindscore.problems import InputError

# Browsers read "//host" and "/\host" as another site, and drop tabs and newlines first.
_OWN_PATH = re.compile(r"/(?!/)[\w/?&=%+.@-]*", re.ASCII)
_HEADINGS = {403: "Not allowed", 404: "Not found", 405: "Not a page"}
_IN_PLACE_OF = {
    "Not Found": "there is no page at this address",
    "Method Not Allowed": "this address takes a form, or only shows a page",
}


def sign_in_page(request: Request, actor: Anyone) -> Response:
    if actor.is_member:
        return _onward(request.query_params)
    return _stranger(request, request.query_params).show("sign_in.html")


def sign_in(request: Request, fields: Fields) -> Response:
    response = _onward(fields)
    try:
        auth.sign_in(request, response, fields.get("token", ""))
    except (InputError, HTTPException) as error:
        status, reason = explain(request, error)
        refused = replace(_stranger(request, fields), status=status, refusal=reason)
        response = refused.show("sign_in.html")
        response.headers.update(getattr(error, "headers", None) or {})
    return response


def sign_out(request: Request, _actor: Anyone) -> Response:
    response = RedirectResponse("/sign-in", 303)
    auth.sign_out(request, response)
    return response


def error_page(request: Request, status: int, message: str) -> Response:
    frame = replace(_stranger(request, FormFields()), status=status)
    if status == 401 and request.method == "GET":
        wanted = f"{request.scope['path']}?{request.query_params}".rstrip("?")
        query = "" if wanted == "/" else f"?{urlencode({'next': wanted})}"
        return RedirectResponse(f"/sign-in{query}", 303)
    if status == 401:
        refusal = "you are not signed in any more, so nothing was done"
        return replace(frame, refusal=refusal).show("sign_in.html")
    actor = getattr(request.state, "actor", None)
    if actor and actor.is_member:
        frame = replace(frame, actor=actor, prefix=getattr(request.state, "prefix", ""))
    heading = _HEADINGS.get(status, "That did not work")
    return frame.show("error.html", heading=heading, message=_IN_PLACE_OF.get(message, message))


def _stranger(request: Request, typed: FormFields) -> Frame:
    return Frame(request=request, actor=VISITOR, page="/sign-in", typed=typed)


def _onward(given: FormFields) -> Response:
    wanted = given.get("next", "")
    return RedirectResponse(wanted if _OWN_PATH.fullmatch(wanted) else "/", 303)
