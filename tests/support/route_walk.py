"""Trying every route in an app's own table, with every value that might fit it."""

import asyncio
import hashlib
import itertools
import re
from pathlib import Path
from typing import NamedTuple
from urllib.parse import urlencode

import httpx
from fastapi.routing import iter_route_contexts
from starlette.routing import Mount, WebSocketRoute
from starlette.staticfiles import StaticFiles

from blindrun.storage.listing import Item, encode_listing, listing_digest
from support.served import zipped

_ALSO_SENT = ("again", "dataset", "description")
_LISTING = [Item("a", "file", hashlib.sha256(b"a").hexdigest(), 1)]
_FILES = {
    "begin_upload": encode_listing(_LISTING),
    "send_pieces": b'["%s",1,0,1]\na' % _LISTING[0].content.encode(),
}


class Call(NamedTuple):
    """`route` is the path as declared. `body` holds httpx's arguments, as pairs."""

    method: str
    route: str
    url: str
    body: tuple = ()

    def __str__(self):
        return f"{self.method} {self.url}"


def send(app, requests):
    """The app's response to each (call, headers), in turn. No cookie is kept between them."""

    async def in_turn():
        transport, responses = httpx.ASGITransport(app), []
        for call, headers in requests:
            url = f"http://server{call.url}"
            if call.method == "WEBSOCKET":
                responses.append(await _handshake(app, call.url, headers))
                continue
            request = httpx.Request(call.method, url, headers=headers, **dict(call.body))
            responses.append(await transport.handle_async_request(request))
            await responses[-1].aread()
        return responses

    return asyncio.run(in_turn())


async def _handshake(app, path, headers):
    """The answer to opening a WebSocket, which is closed at once if it opens."""
    heard, said = [{"type": "websocket.connect"}], []

    async def receive():
        return heard.pop() if heard else {"type": "websocket.disconnect", "code": 1000}

    async def keep(message):
        said.append(message)

    scope = {
        "type": "websocket",
        "path": path,
        "query_string": b"",
        "headers": httpx.Headers(headers).raw,
        "extensions": {"websocket.http.response": {}},
    }
    await app(scope, receive, keep)
    body = b"".join(message.get("body", b"") for message in said)
    return httpx.Response(said[0].get("status", 101), headers=said[0].get("headers"), content=body)


def description_of(app):
    return send(app, [(Call("GET", "", "/api/v1/openapi.json"), {})])[0].json()


def calls(app, values):
    """Reading calls come first. `values` goes by the name of a parameter or field.

    A parameter with a name that `values` lacks gets each value of every name.
    """
    anything = list(dict.fromkeys(itertools.chain(*values.values())))
    description, found = description_of(app), []
    for route in iter_route_contexts(app.routes):
        if isinstance(route.original_route, Mount):
            found += _static_files(route)
            continue
        names = re.findall(r"{(\w+)}", route.path_format)
        paths = [
            route.path_format.format(**dict(zip(names, chosen, strict=True)))
            for chosen in itertools.product(*(values.get(name, anything) for name in names))
        ]
        if isinstance(route.original_route, WebSocketRoute):
            found += [Call("WEBSOCKET", route.path_format, path) for path in paths]
            continue
        queries = [
            f"?{name}={value}"
            for name in _query_names(getattr(route, "dependant", None))
            for value in values.get(name, anything)
        ]
        operations = description["paths"].get(route.path_format, {})
        if not operations and "GET" in route.methods:
            # A page may read a query that it does not declare.
            everything = urlencode({name: options[0] for name, options in values.items()})
            found.append(Call("GET", route.path_format, f"{paths[0]}?{everything}"))
        for method, path in itertools.product(sorted(route.methods), paths):
            call = Call(method, route.path_format, path)
            if method == "GET":
                found += [call._replace(url=path + query) for query in ("", *queries)]
            else:
                bodies = list(_bodies(operations.get(method.lower()), description, values))
                found += [call._replace(body=body) for body in (bodies[:1] if names else bodies)]
    return sorted(found, key=lambda call: call.method != "GET")


def _static_files(mount):
    assert isinstance(mount.app, StaticFiles), f"the walk cannot see inside {mount.path}"
    root = Path(mount.app.directory)
    files = sorted(path.relative_to(root) for path in root.rglob("*") if path.is_file())
    return [Call("GET", mount.path, f"{mount.path}/{file}") for file in files]


def _query_names(dependant):
    if dependant is None:
        return []
    inherited = (name for one in dependant.dependencies for name in _query_names(one))
    return list(dict.fromkeys([*(one.alias for one in dependant.query_params), *inherited]))


def _bodies(operation, description, values):
    """One for each dataset: JSON with the fields that the description requires, or else a form."""
    content = (operation or {}).get("requestBody", {}).get("content", {})
    for dataset in values["dataset"]:
        fields = {name: options[0] for name, options in values.items()} | {"dataset": dataset}
        if file := _FILES.get((operation or {}).get("operationId")):
            fields["upload"] = listing_digest(_LISTING)
            yield ("data", fields), ("files", {"file": ("upload", file)})
            continue
        if "application/json" not in content:
            yield ("data", fields), ("files", {"file": ("system.zip", zipped())})
            continue
        name = content["application/json"]["schema"].get("$ref", "").rpartition("/")[2]
        schema = description["components"]["schemas"].get(name, {})
        wanted = {
            name: [fields[name]] if field.get("type") == "array" else fields[name]
            for name, field in schema.get("properties", {}).items()
            if name in fields and (name in schema["required"] or name in _ALSO_SENT)
        }
        yield (("json", wanted),)
