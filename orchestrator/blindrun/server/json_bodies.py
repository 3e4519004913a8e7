"""Records as the bodies of requests and responses."""

from typing import Any, TypeVar

import msgspec
from fastapi import Depends, Request, Response

from blindscore.problems import InputError

_Record = TypeVar("_Record")


class JsonResponse(Response):
    media_type = "application/json"

    def render(self, content: object) -> bytes:
        return msgspec.json.encode(content)


def json_body(kind: type[_Record]) -> Any:
    """For a handler's parameter, after its caller: `body: Annotated[Kind, json_body(Kind)]`."""

    async def decode(request: Request) -> _Record:
        if request.headers.get("content-type", "").lower().startswith("multipart/"):
            raise InputError("the request's body must be JSON, not a form")
        try:
            return msgspec.json.decode(await request.body(), type=kind)
        except (msgspec.DecodeError, UnicodeDecodeError, RecursionError) as error:
            raise InputError(f"the request's body is faulty: {error}") from error

    return Depends(decode)
