"""What one request may cost, and that pages offer only what would be taken."""

import asyncio
import io
import shutil
import tarfile
import unicodedata

import httpx
import pytest

from blindrun.competition.submissions.finals import is_closed, reopen_final
from blindrun.competition.teams.teams import disqualify
from support.page_reader import client_of, submit
from support.route_walk import calls, send
from support.served import BOARD, COMMAND, ORGANIZER, upload, zipped

NO_DEADLINE, LATE = '# deadline = "2027-04-24 23:59 AoE"', 'deadline = "2020-01-01 12:00 UTC"'
FIELDS = {
    **dict.fromkeys(["run_id", "team_id", "token_id"], 1),
    **dict.fromkeys(["board", "boards"], BOARD),
    **dict.fromkeys(["name", "system"], "guess"),
    "team": "ada",
    "dataset": "dev",
    "command": "true",
}


@pytest.fixture
def api(served, app):
    client = client_of(app)
    client.headers["authorization"] = f"Bearer {served.tokens['ada']}"
    return client


@pytest.fixture
def one_megabyte(served):
    served.configure('team_storage = "100 GB"', 'team_storage = "1 MB"')


@pytest.fixture
def written(monkeypatch):
    """The size of each file that is unpacked."""
    sizes, copy = [], shutil.copyfileobj

    def counting(reader, writer, *size):
        copy(reader, writer, *size)
        if str(getattr(writer, "name", "")).endswith(".bin"):
            sizes.append(writer.tell())

    monkeypatch.setattr(shutil, "copyfileobj", counting)
    return sizes


def tar_gz(sizes):
    with tarfile.open(fileobj=(packed := io.BytesIO()), mode="w:gz") as archive:
        for name, size in sizes.items():
            info = tarfile.TarInfo(name)
            info.size = size
            archive.addfile(info, io.BytesIO(name.encode().ljust(size, b"\0")))
    return packed.getvalue()


@pytest.mark.parametrize(
    "field", ["name", "system", "team", "contact", "affiliation", "data", "tools", "until", "board"]
)
def test_no_route_normalizes_a_long_value(served, app, api, monkeypatch, field):
    upload(api)
    lengths, normalize = [], unicodedata.normalize
    monkeypatch.setattr(
        unicodedata, "normalize", lambda form, s: lengths.append(len(s)) or normalize(form, s)
    )
    values = {name: [value] for name, value in {**FIELDS, field: "a" + "\u0301" * 1200}.items()}
    values |= {name: [0] for name in ("offset", "statistics", "job_id", "part")}
    asked = [
        (call, {"authorization": f"Bearer {served.tokens['organizer']}"})
        for call in calls(app, values)
        if "%CC%81" in call.url or "\u0301" in call.url + str(call.body)
        if not call.route.endswith("/revoke")
    ]
    assert [got.status_code for got in send(app, asked) if got.status_code >= 500] == []
    assert 0 < max(lengths) <= 1000


def test_long_and_many_values_are_refused_wherever_they_come(api):
    for response, reason in [
        (upload(api, name="a" + "\u0301" * 50_000), "at most 16,000 characters"),
        (upload(api, data=[f"http://{n}{'.' * 490} x" for n in range(120)]), "at most 100 data"),
        (upload(api, tools="x\n" * 2000), "at most 1,000 values"),
        (api.post("/api/v1/runs", json={"dataset": "x" * 20_000}), "at most 16,000 characters"),
        (api.post("/api/v1/runs", json={"dataset": "dev", "boards": [BOARD] * 2000}), "1,000"),
        (api.get("/api/v1/runs", params={"team": "x" * 9000}), "at most 8,000 characters"),
        (api.post("/api/v1/systems", headers={"content-type": 'a;b="' + ";" * 9000}), "header"),
    ]:
        assert reason in response.json()["error"]


def test_a_repeated_parameter_that_takes_one_value_is_refused(api):
    for response in [
        api.get("/api/v1/runs?dataset=dev&dataset=blind"),
        api.get(f"/api/v1/runs?board={BOARD}&board={BOARD}"),
        api.get(f"/runs?board={BOARD}&board={BOARD}"),
        api.post("/systems/run", data={"system": "guess", "dataset": ["blind", "dev"]}),
        api.post("/api/v1/runs", content='{"dataset": "blind", "dataset": "dev"}'),
        upload(api, command=["true", "false"]),
    ]:
        assert response.status_code == 400
        assert "more than once" in response.text
    assert api.get(f"/api/v1/standings?board={BOARD}&board={BOARD}").status_code == 200


@pytest.mark.usefixtures("one_megabyte")
@pytest.mark.parametrize(
    "names",
    [[f"{n}/" for n in range(300)], map(str, range(300)), [f"{n}{'/a' * 80}" for n in range(4)]],
    ids=["folders", "empty files", "implied folders"],
)
def test_what_holds_no_bytes_counts_against_storage(api, names):
    assert "team_storage" in upload(api, zipped(dict.fromkeys(names, ""))).json()["error"]


def test_entries_count_against_storage(api, served):
    served.configure('team_storage = "100 GB"', 'team_storage = "30 kB"')
    upload(api)
    entry = {"system": "guess", "boards": [BOARD], "command": "x" * 4000}
    assert [api.post("/api/v1/entries", json=entry).status_code for _ in "abc"] == [201, 201, 409]


@pytest.mark.usefixtures("one_megabyte")
def test_unpacking_stops_at_the_room_that_uploads_share(app, api, written):
    archives = [tar_gz({f"{one}-{n}.bin": 100_000 for n in range(7)}) for one in range(4)]

    async def at_once():
        options = {"base_url": api.base_url, "headers": api.headers}
        async with httpx.AsyncClient(transport=httpx.ASGITransport(app), **options) as client:
            return await asyncio.gather(*(upload(client, archive) for archive in archives))

    assert sorted(got.status_code for got in asyncio.run(at_once())) == [201, 409, 409, 409]
    assert sum(written) == 700_000 + 3 * 300_000


@pytest.mark.usefixtures("one_megabyte")
def test_an_image_is_unpacked_no_further_than_the_room(api):
    response = upload(api, tar_gz({"layer.tar": 3_000_000}), kind="image")
    assert "team_storage" in response.json()["error"]


@pytest.mark.parametrize("why", ["deadline", "disqualified"])
def test_a_barred_team_is_offered_nothing(served, ada, why):
    submit(ada)
    ada.post("/systems/run", system="guess", dataset="dev")
    ada.post("/runs/1/cancel")
    offers = {
        "/systems": "Run on dev",
        "/runs/1": "Run again",
        "/finals": "Make final",
        "/submit": "Submit system",
        "/systems/enter?system=ada/guess@1": "Enter system",
    }
    assert all(offer in ada.read(page) for page, offer in offers.items())
    if why == "deadline":
        served.configure(NO_DEADLINE, LATE)
    else:
        disqualify(served.comp, ORGANIZER, "ada", "late")
    assert [offer for page, offer in offers.items() if offer in ada.read(page)] == []


def test_a_reopened_team_may_try_its_new_final_after_the_deadline(served, ada):
    served.configure(NO_DEADLINE, LATE)
    reopen_final(served.comp, ORGANIZER, "ada", BOARD, "our fault")
    submit(ada, command=COMMAND)
    assert "Run on dev" in ada.read("/systems")
    assert "Queued 1 run" in ada.send("/systems/run", system="guess", dataset="dev")


def test_scores_are_released_with_no_hidden_result_only_on_request(served, chair, ada):
    page = chair.read(f"/organizer/release/confirm?what=scores&board={BOARD}")
    assert "No hidden run has ended" in page
    chair.post("/organizer/release", 409, what="scores", board=BOARD)
    assert not is_closed(served.comp, BOARD)
    chair.post("/organizer/release", what="scores", board=BOARD, force="yes")
    assert "Submit system" not in ada.read("/submit")
