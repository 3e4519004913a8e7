"""The OpenAPI description. FastAPI knows the paths and parameters; msgspec, the records."""

from typing import Any

import msgspec
from fastapi import FastAPI
from fastapi.openapi.utils import get_openapi

from blindrun.client.protocol import API, Failure

JSON, FORM, BYTES = "application/json", "multipart/form-data", "application/octet-stream"

_records: list[object] = []


def described(
    *,
    takes: object = None,
    gives: object = None,
    taken_as: str = JSON,
    status: int = 200,
    needs_token: bool = True,
) -> dict[str, Any]:
    """Arguments for a route's decorator. `bytes` stands for a raw body, and None for no body."""
    status = 204 if gives is None else status
    answer = {} if gives is None else {"content": _content(gives, JSON)}
    extra: dict[str, Any] = {
        "responses": {
            str(status): {"description": "Done", **answer},
            "default": {"description": "Refused", "content": _content(Failure, JSON)},
        }
    }
    if not needs_token:
        extra["security"] = [{}, {"token": []}]
    if takes is not None:
        extra["requestBody"] = {"required": True, "content": _content(takes, taken_as)}
    return {"status_code": status, "openapi_extra": extra}


def describe(app: FastAPI) -> dict[str, Any]:
    description = get_openapi(title=app.title, version=app.version, routes=app.routes)
    paths = {path: item for path, item in description["paths"].items() if path.startswith(API)}
    for item in paths.values():
        for operation in item.values():
            operation["responses"].pop("422", None)  # Such a request gets 400 and a Failure.
    components = {
        "schemas": _schemas(_records)[1],
        "securitySchemes": {"token": {"type": "http", "scheme": "bearer"}},
    }
    return {**description, "paths": paths, "components": components, "security": [{"token": []}]}


def _content(kind: object, media_type: str) -> dict[str, Any]:
    if kind is bytes:
        return {BYTES: {}}
    _records.append(kind)
    return {media_type: {"schema": _schemas([kind])[0][0]}}


def _schemas(kinds: list[object]) -> tuple[tuple[dict[str, Any], ...], dict[str, Any]]:
    return msgspec.json.schema_components(kinds, ref_template="#/components/schemas/{name}")
