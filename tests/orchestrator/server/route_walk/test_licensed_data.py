"""What a team gets from every route, with and without a licence."""

import hashlib
import re

import pytest

from blindrun.competition.runs import views as runs
from blindrun.competition.runs.downloads import find_download, manifest_of
from blindrun.server.app import create_app
from support.licensed import LICENCE, MARKERS, MODEL, TEAMS, licensed_contest
from support.route_checks import VALUES, whole
from support.route_walk import calls, send
from support.served import ORGANIZER

pytestmark = pytest.mark.needs("bwrap", "qemu-img")


def test_no_route_gives_licensed_data_to_a_team_without_its_licence(tmp_path):
    contest, tokens = licensed_contest(tmp_path)
    comp, app = contest.comp, create_app(contest.comp)

    def walked(team):
        """The markers that each answer holds, with the team's own runs as values."""
        own = [
            view
            for training in (False, True)
            for view in runs.list_runs(comp, contest.team(team), runs.RunFilter(training=training))
        ]
        names = ["licensed-dev", "licensed-train", "resource:en:words"]
        names += [f"model:{view.id}" for view in own if view.training]
        files = (manifest_of(comp, find_download(comp, ORGANIZER, name)) for name in names[:3])
        checksums = [max(listing, key=lambda item: item.size).content for listing in files]
        values = VALUES | {
            "run_id": [view.id for view in own],
            "team": [team],
            "system": ["sys"],
            "board": ["en-main-open"],
            "boards": ["en-main-open"],
            "dataset": names,
            "download": names,
            "checksum": [*checksums, hashlib.sha256(MODEL).hexdigest()],
        }
        asked = [c for c in calls(app, values) if not re.match("/organizer|/as/|/static", c.route)]
        headers = {"authorization": f"Bearer {tokens[team]}"}
        answers = list(zip(asked, send(app, [(call, headers) for call in asked]), strict=True))
        assert [str(call) for call, got in answers if got.status_code >= 500] == []
        found = {
            (call.route, kind)
            for call, got in answers
            for kind, marker in MARKERS.items()
            if marker in whole(got)
        }
        return found, [got for call, got in answers if call.route == "/runs/{run_id}"]

    holder, former, never = TEAMS
    for team in (former, never):
        found, pages = walked(team)
        assert found == set(), team
        assert {page.status_code for page in pages} == {200}
        assert all(f"holds the licence {LICENCE}" in page.text for page in pages)
        assert not any("Run again" in page.text for page in pages)
    everywhere = (
        "/data/{dataset}",
        "/api/v1/downloads/{download}/{checksum}",
        "/api/v1/runs/{run_id}/log",
        "/runs/{run_id}",
        "/runs/{run_id}/log",
    )
    assert walked(holder)[0] >= {
        *((route, kind) for route in everywhere for kind in MARKERS),
        *((f"/runs/{{run_id}}/{part}", "dev") for part in ("output", "errors")),
        ("/api/v1/runs/{run_id}", "dev"),
    }
