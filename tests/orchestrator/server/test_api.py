import jsonschema
import pytest

from blindrun.competition.teams.teams import disqualify, reinstate
from support.served import BOARD, COMMAND, ORGANIZER, upload


@pytest.fixture(scope="module")
def ada(served, server):
    with server.client(served.tokens["ada"]) as client:
        upload(client)
        client.post("/api/v1/runs", json={"dataset": "dev"})
        yield client


def test_real_requests_and_answers_fit_the_description(ada):
    description = ada.get("/api/v1/openapi.json").json()

    def check(value, part):
        schema = part["content"]["application/json"]["schema"]
        assert schema.get("items", schema)["$ref"]
        jsonschema.validate(value, {**schema, "components": description["components"]})

    for method, path, body in [
        *(("get", path, None) for path in ("me", "datasets", "systems", "runs", "standings")),
        ("get", "runs/{run_id}", None),
        ("post", "runs", {"dataset": "dev"}),
        ("post", "finals", {"system": "guess"}),
        ("post", "entries", {"system": "guess", "boards": [BOARD], "command": COMMAND}),
    ]:
        operation = description["paths"][f"/api/v1/{path}"][method]
        response = ada.request(method, f"/api/v1/{path.format(run_id=1)}", json=body)
        assert response.json()
        check(response.json(), operation["responses"][str(response.status_code)])
        if body:
            check(body, operation["requestBody"])
    check(ada.get("/api/v1/runs/99").json(), operation["responses"]["default"])


@pytest.mark.parametrize(
    ("path", "body", "status", "cause"),
    [
        ("runs/99", None, 404, "there is no run 99"),
        ("runs/one", None, 400, "run_id"),
        (f"runs/{10**30}", None, 400, "too large"),
        ("runs?team=bo", None, 403, "your token is for the team 'ada'"),
        ("runs?dataset=%ff%00", None, 404, "there is no dataset"),
        ("nothing", None, 404, "Not Found"),
        ("me", b"", 405, "Method Not Allowed"),
        ("runs", b"", 400, "body is faulty"),
        ("runs", b'{"dataset": 3}', 400, "$.dataset"),
        ("runs", b'{"dataset": "\xff"}', 400, "body is faulty"),
        ("runs", b'{"x": ' + b"[" * 100_000, 400, "body is faulty"),
        ("runs", b" " * 300_000, 413, "256 kB"),
        ("runs", b'{"dataset": "blind"}', 403, "only the organizer may start runs on hidden"),
        ("runs", b'{"dataset": "dev", "backend": "process"}', 403, "choose a backend"),
        ("runs", b'{"dataset": "dev", "allow_unisolated": true}', 403, "choose a backend"),
        ("runs", b'{"dataset": "dev", "time_limit": 1e9}', 403, "or limits"),
        ("finals", b'{"system": "guess", "board": "x"}', 400, "unknown field `board`"),
        ("systems", b"", 400, "missing required field `name`"),
    ],
    ids=lambda value: str(value)[:30],
)
def test_a_faulty_request_gets_its_status_and_cause(ada, path, body, status, cause):
    response = ada.request("GET" if body is None else "POST", f"/api/v1/{path}", content=body)
    assert response.status_code == status
    assert cause in response.json()["error"]


@pytest.mark.parametrize(
    ("boundary", "body", "status"),
    [
        ("", b"text", 400),
        ("b", b"--b\r\nno colon\r\n\r\n", 400),
        ("b", b'--b\r\nContent-Disposition: form-data; name="name"\r\n\r\n\xff\r\n--b--', 400),
        ("b", b"--b\r\nA: b\r\n\r\n" + bytes(400_000), 413),
        ("b", b"--b\r\nA: b\r\n\r\n\r\n" * 5000, 413),
    ],
    ids=["no boundary", "header", "not UTF-8", "long field", "many fields"],
)
def test_a_faulty_form_is_refused(ada, boundary, body, status):
    headers = {"content-type": f"multipart/form-data; boundary={boundary}"}
    assert ada.post("/api/v1/systems", content=body, headers=headers).status_code == status


def test_a_body_without_a_length_is_capped_too(ada):
    assert ada.post("/api/v1/runs", content=iter([b" " * 100_000] * 3)).status_code == 413


def test_an_organizers_faulty_backend_is_refused_and_not_queued(ada, served, server):
    with server.client(served.tokens["organizer"]) as organizer:
        response = organizer.post("/api/v1/runs", json={"dataset": "blind", "backend": "/bin/sh"})
        assert response.status_code == 400
        assert organizer.get("/api/v1/runs?dataset=blind").json() == []


def test_a_team_that_queues_late_does_not_wait_behind_all_of_another(ada, served, server):
    for _ in range(2):
        upload(ada)
        ada.post("/api/v1/runs", json={"dataset": "dev"})
    with server.client(served.tokens["bo"]) as bo:
        upload(bo)
        bo.post("/api/v1/runs", json={"dataset": "dev"})
        assert [run["position"] for run in bo.get("/api/v1/runs").json()] == [2]
    assert [run["position"] for run in ada.get("/api/v1/runs").json()] == [1, 3, 4]


def test_a_leaderboard_is_each_callers_own_and_follows_every_change(ada, served, server, settings):
    def board(client):
        return client.get("/api/v1/standings?dataset=dev").json()[0]

    def unranked(client):
        return {one["team"]: one["status"] for one in board(client)["unranked"]}

    with (
        server.client(served.tokens["bo"]) as bo,
        server.client(served.tokens["organizer"]) as all_,
    ):
        upload(bo)
        views = [set(unranked(client)) for client in (all_, ada, bo, all_)]
        assert views == [{"ada", "bo"}, {"ada"}, {"bo"}, {"ada", "bo"}]
        disqualify(served.comp, ORGANIZER, "bo", "from another process")
        assert unranked(bo) == {"bo": "disqualified"}
        reinstate(served.comp, ORGANIZER, "bo", "it was a test")
        assert unranked(bo) == {"bo": "not run"}
        settings('language = "en"', 'language = "en"\ntrack = "open"')
        assert board(bo)["track"] == "open"
