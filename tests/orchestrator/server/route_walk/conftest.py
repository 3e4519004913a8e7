"""Every route and page, as a stranger, another team and the owner of some hidden runs.

A search finds only a leak that is spelled as expected. So the competition is also copied while its
hidden runs are queued, and they go differently in each copy. Participants must then get the same
bytes from any two copies that differ only in what has not been released.
"""

import pytest

from blindrun.server.app import create_app
from blindrun.server.auth import APPLICANT_COOKIE, COOKIE, Throttle
from support.hidden_fates import Fates
from support.route_checks import VALUES
from support.route_walk import calls, send


@pytest.fixture(scope="module")
def fates(tmp_path_factory):
    return Fates(tmp_path_factory.mktemp("fates"))


@pytest.fixture(scope="module")
def app(fates):
    return create_app(fates.copy("queued"))


@pytest.fixture
def walk(fates, app):
    """Gives (actor, call, response) for each. Pages are read with a cookie, all else by token."""

    def credentials(actor, call):
        if actor == "applicant":
            return {"cookie": f"{APPLICANT_COOKIE}={fates.secret}"}
        if actor == "applicant's program":
            return {"authorization": f"Bearer {fates.secret}"}
        if actor in fates.cookies and call.method == "GET" and not call.url.startswith("/api/"):
            return {"cookie": f"{COOKIE}={fates.cookies[actor]}"}
        return {"authorization": f"Bearer {fates.tokens[actor]}"} if actor in fates.tokens else {}

    def walk(comp, actors, only=lambda call: True, app=app):
        app.state.comp, app.state.throttle = comp, Throttle()
        app.state.registrations, app.state.link_requests = Throttle(), Throttle()
        values = VALUES | {"checksum": fates.checksums}
        asked = [(actor, call) for call in calls(app, values) if only(call) for actor in actors]
        responses = send(app, [(call, credentials(actor, call)) for actor, call in asked])
        return [(*one, response) for one, response in zip(asked, responses, strict=True)]

    return walk
