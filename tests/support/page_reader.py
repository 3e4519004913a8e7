"""A signed-in reader of the pages with no browser, for what a page says and a form does."""

import asyncio
import html
import re

import httpx

from blindrun.cli.connection import LocalConnection
from blindrun.competition.runs.views import show_run
from support.served import BOARD, COMMAND, ORGANIZER, zipped
from support.waiting import until


class _InProcess(httpx.BaseTransport):
    def __init__(self, app):
        self._app = httpx.ASGITransport(app)

    def handle_request(self, request):
        async def answer():
            response = await self._app.handle_async_request(request)
            content = await response.aread()
            return httpx.Response(response.status_code, headers=response.headers, content=content)

        request.read()
        return asyncio.run(answer())


def client_of(app):
    return httpx.Client(
        transport=_InProcess(app), base_url="http://pages.test", follow_redirects=True
    )


def words(response):
    """The visible text of a page's main part."""
    main = re.search(r"<main.*</main>", response.text, re.DOTALL)[0]
    main = re.sub(r"<div [^>]* hidden>.*?</div>|</(t[hd]|d[td])>", " ", main, flags=re.DOTALL)
    return " ".join(html.unescape(re.sub(r"<[^>]*>", "", main)).split())


class Reader:
    def __init__(self, app, token):
        self.client = client_of(app)
        page = self.client.post("/sign-in", data={"token": token})
        self._csrf = re.search(r'name="csrf" value="(\w+)"', page.text)[1]

    def get(self, path, status=200):
        return _with_status(self.client.get(path), status)

    def post(self, path, status=200, files=None, **fields):
        """`status` is that of the page which the form leads to."""
        data = {"csrf": self._csrf, **fields}
        return _with_status(self.client.post(path, data=data, files=files), status)

    def read(self, path, status=200):
        return words(self.get(path, status))

    def send(self, path, status=200, **fields):
        return words(self.post(path, status, **fields))


def submit(reader, status=200, content=None, **fields):
    fields = {"name": "guess", "boards": BOARD, "command": COMMAND, **fields}
    return reader.post("/submit", status, files={"file": ("system", content or zipped())}, **fields)


def finish(served, run_id):
    with LocalConnection(served.comp, ORGANIZER).attending([run_id], 1) as advance:
        until(lambda: advance() or show_run(served.comp, ORGANIZER, run_id).state == "finished")


def _with_status(response, status):
    assert response.status_code == status, response.text
    return response
