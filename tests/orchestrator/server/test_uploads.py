import io
import socket
import tarfile
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from datetime import UTC, datetime

import httpx
import pytest

from blindrun.server.submissions import UPLOADS_PER_TOKEN
from support.served import ANSWER, BOARD, COMMAND, upload, zipped
from support.waiting import until

NO_DEADLINE = '# deadline = "2027-04-24 23:59 AoE"'


@pytest.fixture
def ada(served, server):
    with server.client(served.tokens["ada"]) as client:
        yield client


def names(client):
    return [system["name"] for system in client.get("/api/v1/systems").json()]


@contextmanager
def half_sent(client, **fields):
    """An upload that lacks its last bytes. Gives its connection, and those bytes."""
    fields = {"boards": BOARD, "command": COMMAND, **fields}
    file = ("system.zip", zipped({"weights": bytes(20_000)}))
    request = client.build_request("POST", "/api/v1/systems", data=fields, files={"file": file})
    head = "".join(f"{name}: {value}\r\n" for name, value in request.headers.items())
    whole = f"POST /api/v1/systems HTTP/1.1\r\n{head}\r\n".encode() + request.read()
    with socket.create_connection((request.url.host, request.url.port), 60) as connection:
        connection.sendall(whole[:-5000])
        yield connection, whole[-5000:]


def status_on(connection):
    return int(connection.recv(4096).split()[1])


def test_a_zip_and_a_wrapped_tar_gz_of_the_same_files_give_one_digest(ada, served):
    with tarfile.open(fileobj=(packed := io.BytesIO()), mode="w:gz") as archive:
        info = tarfile.TarInfo("my system/answer.py")
        info.size = len(ANSWER)
        archive.addfile(info, io.BytesIO(ANSWER.encode()))
    first, second = upload(ada), upload(ada, packed.getvalue(), "系统 (1).tgz")
    assert (first.status_code, second.status_code) == (201, 201)
    digest = first.json()["system"]["digest"]
    assert second.json()["system"]["digest"] == digest
    assert (served.comp.store.path(digest) / "answer.py").read_text() == ANSWER
    assert not served.staged()


def test_a_cut_upload_leaves_nothing(ada, served):
    objects = served.comp.store.digests()
    with half_sent(ada, name="cut"):
        until(served.staged)
    until(lambda: not served.staged())
    assert "cut" not in names(ada)
    assert served.comp.store.digests() == objects


def test_a_form_that_ends_early_is_refused_though_its_zip_is_whole(ada):
    fields = {"name": "short", "boards": BOARD, "command": COMMAND}
    form = httpx.Request("POST", "/", data=fields, files={"file": ("a.zip", zipped())})
    headers = {"content-type": form.headers["content-type"]}
    response = ada.post("/api/v1/systems", content=form.read()[:-10], headers=headers)
    assert "cut short" in response.json()["error"]
    assert "short" not in names(ada)


def test_a_submission_is_refused_on_its_fields_before_its_file_has_come(ada):
    with half_sent(ada, name="early", boards="no-such-board") as (connection, _):
        assert status_on(connection) == 404


@pytest.mark.parametrize(("grace", "status"), [("1 h", 201), ("0.001 s", 409)])
def test_an_upload_counts_from_its_start_but_only_within_the_grace(
    ada, served, settings, grace, status
):
    with half_sent(ada, name="slow") as (connection, rest):
        until(served.staged)
        deadline = int(time.time())
        moment = datetime.fromtimestamp(deadline, UTC)
        settings(NO_DEADLINE, f'deadline = "{moment:%Y-%m-%d %H:%M:%S} UTC"')
        settings('upload_grace = "1 h"', f'upload_grace = "{grace}"')
        until(lambda: time.time() > deadline + 1.1)
        assert "the deadline passed" in upload(ada).json()["error"]
        connection.sendall(rest)
        assert status_on(connection) == status


def test_an_upload_over_the_cap_is_refused_with_or_without_a_length(ada, served, settings):
    settings('upload_size = "10 GB"', 'upload_size = "1 MB"')
    fields = {"name": "large", "boards": BOARD, "command": COMMAND}
    form = httpx.Request("POST", "/", data=fields, files={"file": ("a.zip", bytes(2_000_000))})
    headers = {"content-type": form.headers["content-type"]}
    for response in (
        ada.post("/api/v1/systems", content=form.read(), headers=headers),
        ada.post("/api/v1/systems", content=iter([form.read()]), headers=headers),
        ada.post("/api/v1/systems/check", data={**fields, "size": 2_000_000}),
    ):
        assert response.status_code == 413
        assert "1 MB" in response.json()["error"]
    assert not served.staged()


def test_a_team_cannot_pass_its_storage(ada, settings):
    settings('team_storage = "100 GB"', 'team_storage = "1 MB"')
    assert "team_storage" in upload(ada, zipped({"a": bytes(2_000_000)})).json()["error"]


def test_one_token_has_few_uploads_at_once_and_holds_up_no_other(ada, served, server):
    with ExitStack() as stack:
        for _ in range(UPLOADS_PER_TOKEN):
            stack.enter_context(half_sent(ada, name="many"))
        until(lambda: sum(path.is_dir() for path in served.staged()) == UPLOADS_PER_TOKEN)
        assert upload(ada).status_code == 429
        assert upload(stack.enter_context(server.client(served.tokens["bo"]))).status_code == 201
    until(lambda: not served.staged())
    assert upload(ada).status_code == 201


@pytest.mark.parametrize(
    ("kind", "content", "message"),
    [
        ("folder", b"just text", "mine.zip is not a folder, a zip or a tar archive"),
        ("folder", zipped()[:-30], "mine.zip is damaged"),
        ("folder", zipped({"../up": "x"}), "mine.zip: the entry '../up' points outside"),
        ("image", zipped(), "mine.zip is cut short, or is not a file from `docker save`"),
    ],
    ids=["text", "cut", "outside", "image"],
)
def test_a_faulty_file_goes_by_its_senders_name(ada, served, kind, content, message):
    response = upload(ada, content, "../../mine.zip", kind=kind)
    assert response.status_code == 400
    assert response.json()["error"].startswith(message)
    assert not served.staged()


@pytest.mark.parametrize("who", ["ada", "organizer"])
@pytest.mark.parametrize("kind", ["folder", "image", "vm", "host"])
def test_nobody_names_a_path_on_the_server(served, server, tmp_path, who, kind):
    (tmp_path / "answer.py").write_text(ANSWER)
    places = dict.fromkeys(("file", "machine", "where", "folder", "image"), str(tmp_path))
    fields = {"name": "named", "team": "ada", "boards": BOARD, "command": COMMAND, "kind": kind}
    with server.client(served.tokens[who]) as client:
        response = client.post("/api/v1/systems", data=fields | places)
        assert response.status_code == (404 if kind in ("vm", "host") else 400)
        assert "named" not in names(client)


def test_requests_at_once_lose_no_version_and_pass_no_quota(served, server, settings):
    settings("dev_runs_per_day = 50", "dev_runs_per_day = 3")
    with server.client(served.tokens["bo"]) as bo, ThreadPoolExecutor(6) as pool:

        def submit_and_run(_):
            label = upload(bo, name="rushed").json()["system"]["label"]
            return label, bo.post("/api/v1/runs", json={"dataset": "dev", "system": label})

        labels, responses = zip(*pool.map(submit_and_run, range(6)), strict=True)
        assert sorted(labels) == [f"bo/rushed@{version}" for version in range(1, 7)]
        assert sorted(response.status_code for response in responses) == [200] * 3 + [409] * 3
        assert len(bo.get("/api/v1/runs").json()) == 3
