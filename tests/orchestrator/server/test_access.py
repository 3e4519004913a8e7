import re
import time

import pytest

from blindrun.competition.teams import sessions
from blindrun.competition.teams.tokens import authenticate, issue_token, revoke_token
from blindrun.server.auth import COOKIE, FAILURES, WINDOW, Throttle
from support.served import ORGANIZER, upload


def sign_in(client, token, **headers):
    return client.post("/sign-in", data={"token": token}, headers=headers)


def csrf_of(client):
    return re.search(r'name="csrf" value="(\w+)"', client.get("/").text)[1]


@pytest.fixture
def browser(server):
    with server.client() as client:
        yield client


def test_the_cookie_is_kept_from_scripts_and_other_sites_and_is_secure_behind_tls(served, browser):
    plain = sign_in(browser, served.tokens["ada"]).headers["set-cookie"].lower()
    assert "; httponly" in plain
    assert "; samesite=lax" in plain
    assert "; secure" not in plain
    browser.cookies.clear()
    proxied = sign_in(browser, served.tokens["ada"], **{"x-forwarded-proto": "https"})
    assert "; Secure" in proxied.headers["set-cookie"]


def test_neither_a_token_nor_a_cookie_is_stored_or_logged(served, server, browser):
    sign_in(browser, served.tokens["ada"])
    files = [path for path in served.comp.folder.rglob("*") if path.is_file()]
    stored = b"".join(path.read_bytes() for path in files) + server.log.encode()
    for secret in (browser.cookies[COOKIE], *served.tokens.values()):
        assert secret.encode() not in stored


def test_revoking_a_token_ends_it_and_its_sessions(served, server, browser):
    token = issue_token(served.comp, ORGANIZER, "organizer", "leaving").token
    sign_in(browser, token)
    with server.client(token) as script:
        assert [one.get("/api/v1/me").status_code for one in (browser, script)] == [200, 200]
        revoke_token(served.comp, ORGANIZER, authenticate(served.comp, token).token_id)
        assert [one.get("/api/v1/me").status_code for one in (browser, script)] == [401, 401]


def test_signing_out_ends_the_session_on_the_server(served, browser):
    sign_in(browser, served.tokens["ada"])
    secret = browser.cookies[COOKIE]
    browser.post("/sign-out", data={"csrf": csrf_of(browser)})
    assert browser.get("/api/v1/me", headers={"cookie": f"{COOKIE}={secret}"}).status_code == 401


def test_a_session_expires(served, monkeypatch):
    secret = sessions.open_session(served.comp, authenticate(served.comp, served.tokens["bo"]))
    assert sessions.actor_of_session(served.comp, secret).name == "bo"
    later = time.time() + sessions.LIFETIME + 1
    monkeypatch.setattr(time, "time", lambda: later)
    assert sessions.actor_of_session(served.comp, secret) is None


def test_a_cookie_changes_things_only_with_its_own_csrf_token(served, server, browser):
    with server.client() as other:
        sign_in(other, served.tokens["bo"])
        foreign = csrf_of(other)
    sign_in(browser, served.tokens["ada"])
    own = csrf_of(browser)
    statuses = [upload(browser, csrf=token).status_code for token in ("", foreign, "é", own)]
    assert statuses == [403, 403, 403, 201]
    as_form = browser.post("/api/v1/runs", data={"csrf": own}, files={"file": b""})
    assert as_form.status_code == 400
    for site, status in (("same-origin", 200), ("same-site", 403), ("cross-site", 403)):
        headers = {"x-csrf-token": own, "sec-fetch-site": site}
        response = browser.post("/api/v1/finals", json={"system": "guess"}, headers=headers)
        assert response.status_code == status


def test_neither_another_site_nor_a_workers_token_signs_in(served, browser):
    sign_in(browser, served.tokens["ada"], **{"sec-fetch-site": "cross-site"})
    sign_in(browser, served.tokens["worker"])
    assert not browser.cookies


def test_failures_are_limited_by_address_and_lock_out_no_valid_token(served, server, browser):
    shared = {"x-forwarded-for": "192.0.2.1"}
    tries = [sign_in(browser, "br_wrong", **shared) for _ in range(FAILURES + 1)]
    assert [one.status_code for one in tries] == [401] * FAILURES + [429]
    with server.client("br_wrong") as script:
        assert int(script.get("/api/v1/me", headers=shared).headers["retry-after"]) > 0
    assert sign_in(browser, "br_wrong", **{"x-forwarded-for": "192.0.2.2"}).status_code == 401
    assert COOKIE in sign_in(browser, served.tokens["bo"], **shared).cookies


def test_failures_are_forgotten_after_a_while(monkeypatch):
    limiter = Throttle()
    assert [limiter.count("a") for _ in range(FAILURES + 1)][-1] > 0
    later = time.monotonic() + WINDOW + 1
    monkeypatch.setattr(time, "monotonic", lambda: later)
    assert limiter.count("a") == 0
