"""What a caller is told when something goes wrong on the server's side."""

import asyncio
import logging
from pathlib import Path

import httpx
import pytest

from blindrun.server import middleware
from blindrun.server.app import create_app
from blindrun.server.auth import Member
from blindscore.problems import InputError
from support.served import BOARD, COMMAND


def ask(app, token, method, path, **options):
    async def asking():
        transport = httpx.ASGITransport(app, raise_app_exceptions=False)
        async with httpx.AsyncClient(transport=transport, base_url="http://server") as client:
            client.headers["authorization"] = f"Bearer {token}"
            return await client.request(method, path, **options)

    return asyncio.run(asking())


def failing_with(served, fail):
    app = create_app(served.comp)

    @app.get("/api/v1/fails")
    def fails(actor: Member):
        fail()

    return app


def test_a_message_about_a_stored_file_goes_to_the_organizer_alone(served, caplog):
    def fail():
        raise InputError(f"{served.comp.store.path('abc')}, line 3: the label 'Contrast' is odd")

    app = failing_with(served, fail)
    with caplog.at_level(logging.WARNING):
        told = ask(app, served.tokens["ada"], "GET", "/api/v1/fails").text
    assert "Contrast" not in told
    assert str(served.comp.folder) not in told
    assert "Contrast" in caplog.text
    assert "Contrast" in ask(app, served.tokens["organizer"], "GET", "/api/v1/fails").text


@pytest.mark.parametrize(
    ("fail", "status"),
    [
        (lambda: Path("/dev/full").write_text("secret"), 507),
        (lambda: Path("/no/secret").read_text(), 500),
        (lambda: {}["secret"], 500),
    ],
)
def test_a_fault_gets_its_status_and_the_headers_but_no_detail(served, fail, status):
    response = ask(failing_with(served, fail), served.tokens["ada"], "GET", "/api/v1/fails")
    assert response.status_code == status
    assert "secret" not in response.json()["error"]
    assert "default-src 'none'" in response.headers["content-security-policy"]


def test_a_stalled_upload_is_dropped_and_leaves_nothing(served, monkeypatch):
    monkeypatch.setattr(middleware, "STALL_LIMIT", 0.1)
    fields = {"name": "stalls", "boards": BOARD, "command": COMMAND}
    form = httpx.Request("POST", "/", data=fields, files={"file": ("a.zip", bytes(9000))})

    async def stalling():
        yield form.read()[:-1000]
        assert served.staged()
        await asyncio.Event().wait()

    options = {"content": stalling(), "headers": {"content-type": form.headers["content-type"]}}
    app = create_app(served.comp)
    assert ask(app, served.tokens["ada"], "POST", "/api/v1/systems", **options).status_code == 408
    assert not served.staged()
