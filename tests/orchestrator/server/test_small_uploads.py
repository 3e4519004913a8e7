"""A team sends each file once, and learns nothing of any file that it has not sent."""

import hashlib
import json
import os
import time

import pytest

from blindrun.client import upload as uploading
from blindrun.client.http import Client, Unreachable
from blindrun.competition.access import NotFound, Refused
from blindrun.competition.data.datasets import find_dataset
from blindrun.competition.records.systems import EntryRequest
from blindrun.competition.submissions import uploads
from blindrun.competition.submissions.rules import grant
from blindrun.competition.submissions.snapshot import Origin
from blindrun.competition.submissions.submit import submit
from blindrun.competition.submissions.team_storage import storage_used
from blindrun.competition.teams.teams import add_team, as_team
from blindrun.storage import pending
from blindrun.storage.folders import tree_digest
from support.served import BOARD, ORGANIZER, upload, zipped


class Member(Client):
    """A new team. `sent` counts the bytes of its pieces, and `cut` ends it after that many."""

    def __init__(self, served, server):
        name = f"team{len(served.tokens)}"
        served.tokens[name] = add_team(served.comp, ORGANIZER, name).token
        super().__init__(server.url, served.tokens[name])
        self.comp, self.actor = served.comp, as_team(served.comp, ORGANIZER, name)
        self.http, self.sent, self.cut = server.client(served.tokens[name]), 0, None

    def request(self, method, path, **options):
        if path == "/uploads/pieces":
            if self.cut is not None and self.sent >= self.cut:
                raise Unreachable("cut")
            self.sent += len(options["files"]["file"][1])
        return super().request(method, path, **options)

    def send(self, folder, ignores=lambda _: False):
        self.sent = 0
        return uploading.send_folder(self, None, folder, ignores)

    def submit(self, upload_id):
        origin = Origin("folder", upload_id, uploaded_as="mine", listed=True)
        request = EntryRequest(boards=(BOARD,), command="true")
        return submit(self.comp, self.actor, "s", None, origin, request).system

    def declare(self, *rows):
        manifest = "".join(json.dumps(row) + "\n" for row in rows)
        return self.http.post("/api/v1/uploads", files={"file": ("m", manifest.encode())})

    def piece(self, upload_id, heading, data):
        file = ("p", json.dumps(heading).encode() + b"\n" + data)
        path = "/api/v1/uploads/pieces"
        return self.http.post(path, data={"upload": upload_id}, files={"file": file})

    @property
    def used(self):
        return storage_used(self.comp, self.actor.team_id)


@pytest.fixture
def member(served, server, monkeypatch, tmp_path):
    monkeypatch.setenv("BLINDRUN_CACHE", str(tmp_path / "cache"))
    return lambda: Member(served, server)


@pytest.fixture
def folder(tmp_path):
    (tmp_path / "system" / "empty").mkdir(parents=True)
    (tmp_path / "system" / "model").write_bytes(os.urandom(300_000))
    (tmp_path / "system" / "main.py").write_text("print(1)")
    (tmp_path / "system" / os.fsdecode(b"caf\xe9")).touch()
    (tmp_path / "system" / "link").symlink_to("model")
    return tmp_path / "system"


def row(content, name="a"):
    return [name, "file", hashlib.sha256(content).hexdigest(), len(content)]


def test_after_an_edit_only_that_file_is_sent_and_charged(member, folder):
    team = member()
    assert team.submit(team.send(folder)).digest == tree_digest(folder)
    assert 300_000 < team.sent < team.used < 350_000
    (folder / "main.py").write_text("print(2)")
    version = team.submit(team.send(folder))
    assert tree_digest(team.comp.store.path(version.digest)) == tree_digest(folder)
    assert (team.sent < 200, team.used < 380_000) == (True, True)
    (folder / "model").chmod(0o755)
    assert (team.submit(team.send(folder)).digest, team.sent) == (tree_digest(folder), 0)


def test_files_that_came_in_an_archive_count_as_sent(member):
    team = member()
    assert upload(team.http, zipped({"w": "weights"})).status_code == 201
    assert team.declare(row(b"weights")).json()["missing"] == {}


def test_a_new_process_goes_on_in_the_middle_of_a_file(member, folder, monkeypatch):
    monkeypatch.setattr(uploading, "BATCH_SIZE", 100_000)
    monkeypatch.setattr(uploading, "_WAITS", (0,))
    team = member()
    team.cut = 150_000
    with pytest.raises(Unreachable, match="what has arrived is kept"):
        team.send(folder)
    team.cut = None
    assert team.submit(team.send(folder)).digest == tree_digest(folder)
    assert 100_000 < team.sent < 110_000


def test_a_damaged_file_is_asked_for_again_and_repaired_everywhere(member, folder):
    team = member()
    first = team.submit(team.send(folder)).digest
    (team.comp.store.path(first) / "model").write_text("rubbish")
    (folder / "main.py").write_text("print(2)")
    second = team.submit(team.send(folder)).digest
    assert [team.comp.store.fault(one, thorough=True) for one in (first, second)] == [None, None]
    assert team.comp.store.pending(team.actor.team_id).sizes() == {}


@pytest.mark.parametrize("whose", ["stored", "pending", "gold"])
def test_a_digest_gives_nothing_of_a_file_that_the_team_has_not_sent(member, folder, whose):
    owner = member()
    upload_id, content = owner.send(folder), (folder / "model").read_bytes()
    if whose == "stored":
        owner.submit(upload_id)
    if whose == "gold":
        gold = owner.comp.store.path(find_dataset(owner.comp, "blind").digest)
        content = max((one.read_bytes() for one in gold.iterdir()), key=len)

    def seen_by_a_new_team(content):
        team, (_, _, digest, size) = member(), row(content)
        answer = team.declare(row(content)).json()
        assert answer["missing"] == {digest: 0}
        seen = [
            team.piece(answer["id"], [digest, size, size - 1, 1], content[-1:]).text,
            team.piece(answer["id"], [digest, size, 0, size], bytes(size)).text,
            team.used,
        ]
        with pytest.raises(Refused, match="has not been sent"):
            team.submit(answer["id"])
        with pytest.raises(NotFound):
            team.submit(upload_id)
        assert team.piece(answer["id"], [digest, size, 0, size], content).status_code == 204
        team.submit(answer["id"])
        return str([*seen, team.used]).replace(digest, "")

    assert seen_by_a_new_team(content) == seen_by_a_new_team(os.urandom(len(content)))


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        ([row(b"a", "../a")], "points outside"),
        ([row(b"a", "/a")], "points outside"),
        ([["l", "link", "elsewhere", 0], row(b"a", "l/a")], "lies in no folder"),
        ([["a", "link", "elsewhere", 0], row(b"a")], "twice"),
        ([row(b"a", "a/" * 100 + "a")], "too long"),
        ([["a", "file", "../../competition.toml", 1]], "line 1"),
        ([[*row(b"a")[:3], -1]], "line 1"),
        ([[*row(b"a")[:3], 0]], "line 1"),
        ([row(b"a", "\ud800")], "line 1"),
        ([[*row(b"a")[:3], 10**15]], "archive_size"),
    ],
)
def test_a_faulty_manifest_is_refused(member, rows, message):
    response = member().declare(*rows)
    assert (response.status_code, message in response.json()["error"]) == (400, True)


def test_pending_files_count_until_they_expire_and_a_grant_makes_room(
    member, folder, settings, monkeypatch
):
    settings('team_storage = "100 GB"', 'team_storage = "200 kB"')
    team = member()
    with pytest.raises(Refused, match="team_storage"):
        team.send(folder)
    unlisted = [row(b"b")[2], 300_000, 0, 290_000]
    small = team.declare(row(b"a")).json()["id"]
    assert "team_storage" in team.piece(small, unlisted, bytes(290_000)).text
    grant(team.comp, ORGANIZER, team.actor.name, storage=200_000)
    team.send(folder)
    assert team.used > 300_000
    monkeypatch.setattr(pending, "LIFETIME", -1)
    assert team.used == 0


def test_an_upload_counts_from_its_start_unless_it_lay_idle_and_only_once(member, folder):
    team, now = member(), time.time()
    upload_id = team.send(folder)

    def minutes_ago(began, active):
        times = (now - 60 * began, now - 60 * active, team.actor.team_id)
        team.comp.db.change("UPDATE uploads SET began = ?, active = ? WHERE team_id = ?", *times)
        before = uploads.upload_began(team.comp, team.actor, None, upload_id)
        team.send(folder)
        after = uploads.upload_began(team.comp, team.actor, None, upload_id)
        return [round((time.time() - at) / 60) for at in (before, after)]

    assert [minutes_ago(30, 10), minutes_ago(90, 10), minutes_ago(90, 80)] == [
        [30, 30],
        [60, 60],
        [0, 0],
    ]
    team.submit(upload_id)
    with pytest.raises(NotFound):
        uploads.upload_began(team.comp, team.actor, None, upload_id)
