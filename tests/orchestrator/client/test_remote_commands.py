"""The everyday commands against a real server. They run in this process, which is quicker."""

import json
import os
import socket
import stat
import uuid

import pytest
from click.testing import CliRunner

from blindrun.cli.main import cli
from blindrun.client.credentials import login_file
from blindrun.client.http import server_url
from blindrun.client.upload import packed
from blindrun.competition.submissions.snapshot import Origin
from blindscore.problems import InputError
from support.images import building, saved_files, tar_of
from support.served import ANSWER, BOARD, COMMAND, set_up, zipped
from support.server import serving

ENTRY = ("--board", BOARD, "--command", COMMAND)


@pytest.fixture(scope="module")
def served(tmp_path_factory):
    return set_up(tmp_path_factory.mktemp("served"))


@pytest.fixture(scope="module")
def server(served):
    with serving(served.comp.folder) as server:
        yield server


@pytest.fixture(autouse=True)
def _own_login(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CONFIG_HOME", str(tmp_path / "config"))


@pytest.fixture
def folder(tmp_path):
    (tmp_path / "system").mkdir()
    (tmp_path / "system" / "answer.py").write_text(ANSWER)
    return tmp_path / "system"


def command(*arguments, status=0, **options):
    done = CliRunner().invoke(cli, list(map(str, arguments)), catch_exceptions=False, **options)
    assert done.exit_code == status, done.output
    return done


def result(*arguments, **options):
    return json.loads(command(*arguments, "--format", "json", **options).stdout)


@pytest.mark.needs("bwrap")
def test_a_team_goes_from_submitting_to_its_released_rank(served, server, folder):
    served.configure("hidden_attempts = 0", "hidden_attempts = 1")
    ada, here = {"env": server.env(served.tokens["ada"])}, ("-C", served.comp.folder)
    submitted = command("submit", "guess", "--folder", folder, *ENTRY, **ada)
    assert "ada/guess@1" in submitted.stdout
    assert "Uploading" in submitted.stderr
    [run] = result("run", "--dataset", "dev", **ada)
    assert (run["verdict"], run["score"]) == ("ok", 5 / 7)
    assert command("logs", run["id"], "--follow", **ada).stdout == "answered\n"
    assert "0.7143" in command("show", run["id"], **ada).stdout

    command("enter", "guess", "--board", BOARD, "--command", "sleep 600", **ada)
    [asleep] = result("run", "--dataset", "dev", "--no-wait", **ada)
    assert result("cancel", asleep["id"], **ada)["state"] == "cancelled"
    command("enter", "guess", *ENTRY, **ada)
    assert result("final", "guess", **ada)["entries"][-1]["final"] == "named"

    [hidden] = result("run", "--dataset", "blind", **ada)
    assert hidden["state"] == "pending"
    assert "only the organizer" in command("logs", hidden["id"], status=1, **ada).stderr
    organizer = {"env": server.env(served.tokens["organizer"])}
    command("run", "--dataset", "blind", **organizer)
    assert result("rank", **ada)[0]["rows"] == []
    command(*here, "release")
    [row] = result("rank", "--board", BOARD, **ada)[0]["rows"]
    assert (row["rank"], row["team"], row["score"], row["run"]) == (1, "ada", 5 / 7, None)
    assert row["low"] < 5 / 7 < row["high"]
    for arguments in (["runs"], ["systems"], ["show", hidden["id"]], ["rank"]):
        assert result(*arguments, **organizer) == result(*here, *arguments)


@pytest.fixture
def baseline(served, server):
    """Submits from afar. A baseline is taken even once the board is closed."""

    def submit(*arguments, here=False):
        where = ("-C", served.comp.folder) if here else ()
        entry = ("--board", BOARD) if "--command" in arguments else ENTRY
        options = ("--team", "bo", "--baseline", *entry, *arguments)
        return result(
            *where, "submit", '甲 "b"', *options, env=server.env(served.tokens["organizer"])
        )

    return submit


def test_a_folder_arrives_as_it_would_be_submitted_in_place(baseline, tmp_path):
    only = tmp_path / "top" / "only"
    (only / "empty").mkdir(parents=True)
    (only / f"{'长' * 60} name").write_bytes(os.urandom(1_500_000))
    (only / "run").touch(0o755)
    (only / "link").symlink_to("run")
    arguments = (
        "--folder",
        only.parent,
        "--command",
        'cd top\necho "é" --',
        "--tool",
        "a=https://example.org/a",
    )
    remote, local = baseline(*arguments), baseline(*arguments, here=True)
    assert remote["digest"] == local["digest"]
    assert [{**one, "final": 0} for one in remote["entries"]] == [
        {**one, "final": 0} for one in local["entries"]
    ]


def test_an_archive_is_sent_as_it_is(baseline, folder, tmp_path):
    (tmp_path / 'my "best".zip').write_bytes(zipped())
    sent = baseline("--folder", tmp_path / 'my "best".zip')
    assert sent["digest"] == baseline("--folder", folder)["digest"]


def test_an_image_on_the_senders_engine_is_saved_and_sent(baseline, folder, docker_engine):
    (folder / "Dockerfile").write_text(f"FROM scratch\nCOPY . /{uuid.uuid4().hex}\n")
    with building(docker_engine) as build:
        name = build(folder)
        sent, local = baseline("--image", name), baseline("--image", name, here=True)
    assert (sent["kind"], sent["digest"]) == ("image", local["digest"])


def test_a_saved_image_is_sent_as_it_is(baseline, tmp_path):
    saved = tmp_path / "image.tar"
    saved.write_bytes(tar_of(saved_files(tar_of({"model": b"weights"}))))
    assert baseline("--image", saved)["digest"] == baseline("--image", saved, here=True)["digest"]


def test_a_folder_that_changes_while_it_is_sent_is_refused(folder):
    with packed(Origin("folder", str(folder))) as upload:
        next(upload.chunks)
        (folder / "answer.py").write_text("half writ")
        with pytest.raises(InputError, match=r"answer\.py changed during the upload"):
            list(upload.chunks)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_a_login_is_private_and_lasts_until_logout(served, server, encoding):
    assert "not valid" in command("login", server.url, input="br_wrong\n", status=1).stderr
    assert not login_file().exists()
    saved = f"{served.tokens['bo']}\r\n".encode(encoding)
    done = command("login", f"127.0.0.1:{server.port}/", input=saved)
    assert "Logged in to Trial as the team bo" in done.stdout
    assert stat.S_IMODE(login_file().stat().st_mode) == 0o600
    assert result("runs") == result("runs", env={"BLINDRUN_SERVER": f"{server.url}/"}) == []
    command("logout")
    assert "blindrun login URL" in command("runs", status=2).stderr


def test_a_saved_token_is_not_sent_to_another_server(served, server):
    command("login", server.url, "--token", served.tokens["bo"])
    with socket.create_server(("127.0.0.1", 0)) as other:
        other.setblocking(False)
        elsewhere = {"BLINDRUN_SERVER": f"http://127.0.0.1:{other.getsockname()[1]}"}
        assert "set BLINDRUN_TOKEN" in command("runs", env=elsewhere, status=1).stderr
        with pytest.raises(BlockingIOError):
            other.accept()


def test_a_server_that_is_down_or_is_not_one_is_named(served, server):
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        url = f"http://127.0.0.1:{closed.getsockname()[1]}"
        down = command("runs", env={"BLINDRUN_SERVER": url, "BLINDRUN_TOKEN": "br_x"}, status=1)
    assert f"cannot reach {url}" in down.stderr
    wrong = command("login", f"{server.url}/leaderboard", "--token", "br_x", status=1)
    assert "is that the address of a blindrun server?" in wrong.stderr


@pytest.mark.parametrize(
    ("written", "meant"),
    [
        (" Task.Example.org ", "https://task.example.org"),
        ("https://task.example.org:443/api/v1/", "https://task.example.org"),
        ("localhost:8000", "http://localhost:8000"),
        ("http://[::1]:8000/?a#b", "http://[::1]:8000"),
    ],
)
def test_an_address_has_one_spelling(written, meant):
    assert server_url(written) == meant


@pytest.mark.parametrize(
    "written", ["", "ftp://a", "http://", "a:port", "a:99999", "https://u:p@a"]
)
def test_what_is_not_an_address_is_refused(written):
    with pytest.raises(InputError, match="not a server's address"):
        server_url(written)
