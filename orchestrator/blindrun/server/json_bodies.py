"""Records as the bodies of requests and responses."""

import json
from typing import Any, TypeVar

import msgspec
from fastapi import Depends, Request, Response

from blindrun.server.parameters import check_parameters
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
            body = await request.body()
            record = msgspec.json.decode(body, type=kind)
            # msgspec keeps the last of a repeated key.
            pairs = json.loads(body, object_pairs_hook=tuple)
        except (msgspec.DecodeError, ValueError, RecursionError) as error:
            raise InputError(f"the request's body is faulty: {str(error)[:200]}") from error
        check_parameters(pairs, lists=())
        return record

    return Depends(decode)
