"""What teams, workers and strangers get from every route."""

import re

import pytest
from fastapi import Response

from blindrun.competition.runs import views as runs
from blindrun.competition.runs.files import error_analysis, read_log
from blindrun.server.app import create_app
from blindrun.server.auth import COOKIE, Comp, Member
from support.hidden_fates import DEV_RUN, HIDDEN_RUNS, MARKER, PRIVATE
from support.route_checks import (
    OPEN_TO_STRANGERS,
    OWN_REQUEST,
    VALUES,
    WORKER_ROUTES,
    admitted,
    differences,
    disclosures,
    hidden_results,
    rows,
)
from support.route_walk import calls, description_of, send
from support.served import ORGANIZER

pytestmark = pytest.mark.needs("bwrap", "qemu-img")


def test_the_hidden_runs_plant_the_marker_and_go_differently_in_each_copy(fates):
    comp = fates.copy("usual")
    ok, invalid, _ = (runs.show_run(comp, ORGANIZER, one) for one in HIDDEN_RUNS)
    assert f"{MARKER} ['{MARKER}.json']".encode() in read_log(comp, ORGANIZER, ok.id)
    assert MARKER in comp.store.path(ok.attempts[0].digests["output"]).read_text()
    assert MARKER in str(invalid.problems[0])
    assert MARKER in error_analysis(comp, ORGANIZER, ok.id)
    usual, same, other = (
        hidden_results(fates.copy(fate)) for fate in ("usual", "same score", "other score")
    )
    assert [[verdict for verdict, _ in one] for one in (usual, same, other)] == [
        ["ok", "invalid_output", "no_output"],
        ["ok", "crashed", "invalid_output"],
        ["ok", "no_output", "crashed"],
    ]
    assert usual[0] == same[0] != other[0]


@pytest.mark.parametrize(
    ("released", "twin"), [(None, "queued"), ("status", "other score"), ("scores", "same score")]
)
def test_no_response_tells_a_participant_more_than_was_released(fates, walk, released, twin):
    # A stranger is let in nowhere, even after the release: see below.
    actors = ["bo", "ada"] if released else ["stranger", "bo", "ada"]
    these, those = (walk(fates.copy(fate, released), actors) for fate in ("usual", twin))
    assert disclosures(fates, these + those) == set()
    assert differences(these, those) == set()
    assert [f"{actor}: {call}" for actor, call, got in these if got.status_code >= 500] == []

    seen = next(r.json() for a, call, r in these if (a, str(call)) == ("ada", "GET /api/v1/runs"))
    score = hidden_results(fates.copy("usual"))[0][1] if released == "scores" else None
    assert [(run["state"], run["verdict"], run["score"]) for run in seen[1:4]] == (
        [("finished", "ok", score), *[("finished", "failed", None)] * 2]
        if released
        else [("pending", None, None)] * 3
    )


def test_no_response_tells_more_of_a_late_run_than_its_status_and_score(fates, walk, monkeypatch):
    copies, run_ids = fates.with_late_runs("usual", "same score")
    monkeypatch.setitem(VALUES, "run_id", run_ids)
    these, those = (walk(comp, ["bo", "ada"], lambda call: call.method == "GET") for comp in copies)
    assert disclosures(fates, these + those) == set()
    assert differences(these, those) == set()
    assert [f"{actor}: {call}" for actor, call, got in these if got.status_code >= 500] == []
    assert MARKER.encode() in read_log(copies[0], ORGANIZER, run_ids[0])
    seen = next(r.json() for a, call, r in these if (a, str(call)) == ("ada", "GET /api/v1/runs"))
    assert [(run["verdict"], run["score"]) for run in seen if run["late"]] == [
        hidden_results(copies[0])[0],
        ("failed", None),
    ]


def test_the_walk_catches_new_routes_that_leak(fates, walk):
    copies = [fates.copy(fate, "status") for fate in ("usual", "other score")]
    leaky = create_app(copies[0])

    @leaky.get("/new/{number}/log", include_in_schema=False)
    def log(comp: Comp, actor: Member, number: int):
        return Response(read_log(comp, ORGANIZER, number))

    @leaky.get("/new/minutes")
    def duration(comp: Comp, actor: Member, which: int = DEV_RUN):
        attempts = runs.show_run(comp, ORGANIZER, which).attempts
        return [attempt.outcome.seconds / 60 for attempt in attempts]

    @leaky.post("/new/{run_id}/size")
    def size(comp: Comp, actor: Member, run_id: int):
        return Response(headers={"x-size": hex(len(read_log(comp, ORGANIZER, run_id)))})

    these, those = (walk(comp, ["bo"], lambda call: "/new/" in call.url, leaky) for comp in copies)
    assert disclosures(fates, these) >= {
        f"bo: GET /new/2/log holds {MARKER}",
        f"bo: GET /new/1/log holds {PRIVATE}",
    }
    assert differences(these, those) >= {"bo: GET /new/minutes?which=2", "bo: POST /new/2/size"}


def test_the_walks_values_get_into_every_described_operation_and_every_page(fates, app, walk):
    described = description_of(app)["paths"]
    wanted = {(method.upper(), path) for path, item in described.items() for method in item}
    answers = walk(
        fates.copy("usual", "status"),
        ["ada", "organizer"],
        lambda call: call.method == "GET" or call.route in described,
    )
    answers += walk(fates.copy("usual", "scores"), ["ada"], lambda c: "/site/results/" in c.url)
    answers += walk(fates.copy("usual"), ["applicant's program"], lambda c: c.url == OWN_REQUEST)
    wanted |= {(call.method, call.route) for _, call, _ in answers}
    # A refusal under the rules comes from behind all parsing and access checks.
    reached = {(c.method, c.route) for _, c, r in answers if admitted(r) or r.status_code == 409}
    reached.add(("POST", "/api/v1/tasks/{task}/results"))  # test_own_task_walk.py reaches it.
    assert {one for one in wanted - reached if not one[1].startswith(WORKER_ROUTES)} == set()
    assert [str(call) for _, call, got in answers if got.status_code >= 500] == []


def test_strangers_and_workers_are_let_in_nowhere_and_change_nothing(fates, walk):
    comp = fates.copy("usual", "scores")
    before = rows(comp)
    answers = walk(comp, ["stranger"])
    answers += walk(comp, ["worker"], lambda call: not call.url.startswith(WORKER_ROUTES))
    assert {call.route for _, call, got in answers if admitted(got)} <= OPEN_TO_STRANGERS
    assert disclosures(fates, answers) == set()
    assert rows(comp) == before
    for _, call, response in answers:
        assert "default-src 'none'" in response.headers["content-security-policy"], str(call)


def test_a_team_reaches_nothing_of_another_team_the_organizer_or_the_workers(fates, walk):
    comp = fates.copy("usual")
    closed = re.compile(rf"/organizer|/as/|{WORKER_ROUTES}|.*{{(run|build)_id}}")
    before = rows(comp)
    answers = walk(comp, ["bo"], lambda call: call.method != "GET" or closed.match(call.route))
    assert [str(c) for _, c, got in answers if closed.match(c.route) and admitted(got)] == []
    assert rows(comp) == before


def test_no_route_takes_a_cookie_without_the_csrf_token(fates, app):
    comp = app.state.comp = fates.copy("usual")
    before, cookie = rows(comp), {"cookie": f"{COOKIE}={fates.cookies['organizer']}"}
    asked = [(call, cookie) for call in calls(app, VALUES) if call.method != "GET"]
    for (call, _), response in zip(asked, send(app, asked), strict=True):
        assert response.status_code == 403 or call.route == "/sign-in", str(call)
    assert rows(comp) == before
