"""Every route and page, as a stranger, another team and the owner of some hidden runs.

A search finds only a leak that is spelled as expected. So the competition is also copied while its
hidden runs are queued, and they go differently in each copy. Participants must then get the same
bytes from any two copies that differ only in what has not been released.
"""

import hashlib
import re
from contextlib import closing
from sqlite3 import connect

import pytest
from fastapi import Response

from blindrun.competition.rankings.release import release
from blindrun.competition.runs import views as runs
from blindrun.competition.runs.downloads import find_download, manifest_of
from blindrun.competition.runs.files import error_analysis, read_log
from blindrun.server.app import create_app
from blindrun.server.auth import APPLICANT_COOKIE, COOKIE, Comp, Member, Throttle
from blindrun.server.pages.urls import OPEN_PAGES, SITE_PAGES
from support.hidden_fates import (
    BOARDS,
    BUILDS,
    DEV_RUN,
    HIDDEN_RUNS,
    KEY,
    MARKER,
    PRIVATE,
    QUEUED_RUN,
    Fates,
)
from support.licensed import LICENCE, MARKERS, MODEL, TEAMS, licensed_contest
from support.mail_server import Inbox
from support.route_walk import calls, description_of, send
from support.served import ORGANIZER, Served

pytestmark = pytest.mark.needs("bwrap", "qemu-img")

OPEN_TO_STRANGERS = {"/sign-in", "/static", "/api/v1/openapi.json", *OPEN_PAGES}
OWN_REQUEST = "/api/v1/registration"
WORKER_ROUTES = "/api/v1/worker"
VALUES = {
    "run_id": [DEV_RUN, *HIDDEN_RUNS, QUEUED_RUN],
    "build_id": BUILDS,
    "download": ["dev", "blind", f"model:{HIDDEN_RUNS[0]}"],
    "checksum": ["0" * 64],
    "licence": ["ldc"],
    "team_id": [1],
    "token_id": [1],
    "mail_id": [1],
    "registration_id": [1],
    "email": ["di@example.org"],
    "description": ["It guesses."],
    "team": ["ada"],
    "board": BOARDS[:2],
    "boards": BOARDS[:1],
    "dataset": ["blind", "dev"],
    "name": ["guess"],
    "system": ["ada/guess@1"],
    "key": [KEY],
    "command": ["true"],
    "again": [True],
    "statistics": ["true"],
    "offset": [1],
    "job_id": ["0" * 32],
    "part": ["input"],
    "task": ["conll16-sense"],
    "page": ["task", "terms.draft"],
    "file": ["logo.png", "gold.png", "..%2Fcompetition.toml"],
    "example": ["frequent-sense"],
    "table": ["ranking", "ranking.json", "unranked.csv"],
    "plot": ["intervals"],
    "title": ["News"],
    "announcement_id": [1],
}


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


def whole(response):
    return f"{response.status_code} {response.headers.multi_items()}\n{response.text}"


def disclosures(fates, answers):
    """What a search finds that the caller must never get."""
    never = [
        MARKER,
        "invalid_output",
        "no_output",
        "crashed",
        f"{fates.root}/copy-",
        *fates.tokens.values(),
    ]
    return {
        f"{actor}: {call} holds {secret}"
        for actor, call, response in answers
        for secret in (*never, *([PRIVATE] if actor != "ada" else []))
        if secret in whole(response) and call.route not in ("/static", "/api/v1/openapi.json")
    }


def differences(these, those):
    def text(call, response):
        # What a call itself makes bears the time of that call.
        made = r"\d{4}-\d\d-\d\d[T ]\d\d:\d\d(:\d\d)?" if call.method != "GET" else r"^$"
        return re.sub(made, "TIME", whole(response))

    return {
        f"{actor}: {call}"
        for (actor, call, this), (_, _, that) in zip(these, those, strict=True)
        if text(call, this) != text(call, that)
    }


def admitted(response):
    to_sign_in = response.headers.get("location", "").startswith("/sign-in")
    return response.status_code < 400 and not to_sign_in


def rows(comp):
    caches = ('INSERT INTO "comparisons"', 'INSERT INTO "partial_scores"')
    with closing(connect(comp.db.path)) as connection:
        return [line for line in connection.iterdump() if not line.startswith(caches)]


def hidden_results(comp):
    views = runs.list_runs(comp, ORGANIZER)
    return [(view.verdict, view.score) for view in views if view.id in HIDDEN_RUNS]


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


def opened(comp, *settings):
    for setting in ("public", *settings):
        Served(comp, {}).configure(f"{setting} = false", f"{setting} = true")
    assert comp.config.site.public  # Reading the settings logs their change, before any walk.
    return comp


@pytest.mark.parametrize(
    ("released", "twin"), [(None, "queued"), ("status", "other score"), ("scores", "same score")]
)
def test_a_visitor_gets_the_site_and_what_was_released_and_nothing_else(
    fates, walk, released, twin
):
    copies = [opened(fates.copy(fate, released), "leaderboard") for fate in ("usual", twin)]
    before = rows(copies[0])
    these, those = (walk(comp, ["stranger"]) for comp in copies)
    assert disclosures(fates, these + those) == set()
    assert differences(these, those) == set()
    assert rows(copies[0]) == before
    assert [str(call) for _, call, got in these if got.status_code >= 500] == []

    site = {path.replace(":path", "") for path in SITE_PAGES}
    site |= {"/", "/results", "/results/{board}", "/leaderboard", "/leaderboard/{board}"}
    if released != "scores":
        site = {path for path in site if not re.search("/tables|/plots", path)}
    assert {call.route for _, call, got in these if admitted(got)} - OPEN_TO_STRANGERS == site
    score = f"{hidden_results(copies[0])[0][1]:.4f}"
    scored = {call.route for _, call, got in these if score in got.text}
    assert ("/site/results/{board}" in scored) == bool(scored) == (released == "scores")


@pytest.mark.parametrize("released", [None, "status", "scores"])
def test_an_applicant_gets_its_own_request_and_otherwise_what_a_visitor_gets(fates, walk, released):
    comp = opened(fates.copy("usual", released), "leaderboard")
    Served(comp, {}).configure('registration = "closed"', 'registration = "approval"')
    Served(comp, {}).configure("\n[limits]\n", f"{Inbox().toml(port=25)}\n[limits]\n")
    assert comp.config.mail
    before = rows(comp)
    visitor, browser, program = (
        walk(comp, [actor]) for actor in ("stranger", "applicant", "applicant's program")
    )
    assert disclosures(fates, browser + program) == set()
    assert rows(comp) == before
    assert [str(call) for _, call, got in browser + program if got.status_code >= 500] == []
    unlike = {one.partition("?")[0] for one in differences(browser, visitor)}
    assert unlike == {"applicant: GET /registration"}
    let_in = {call.route for _, call, got in program if admitted(got)}
    assert let_in == {OWN_REQUEST, "/api/v1/openapi.json", "/static"}
    own = {call.route for _, call, got in browser + program if "cy@example.org" in got.text}
    assert own == {"/registration", OWN_REQUEST}


def test_the_release_of_one_board_shows_a_visitor_nothing_of_the_others(fates, walk):
    copies = [opened(fates.copy(fate)) for fate in ("usual", "other score")]
    for comp in copies:
        release(comp, ORGANIZER, (BOARDS[1],))
    these, those = (walk(comp, ["stranger"], lambda c: c.method == "GET") for comp in copies)
    assert differences(these, those) == set()
    assert not any(admitted(got) for _, call, got in these if "leaderboard" in call.url)
    assert any("<bdi>ada</bdi>" in got.text for _, call, got in these if BOARDS[1] in call.url)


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
