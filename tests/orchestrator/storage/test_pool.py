"""The store keeps each file once, and a user's cache reads only what has changed."""

import errno
import os
import sqlite3
import subprocess
import sys
import time
from contextlib import closing

import pytest

from blindrun.competition.data.datasets import find_dataset, gold_folder
from blindrun.competition.folder import Competition, pooled_digests, referenced_digests
from blindrun.competition.maintenance.backups import repair_from, restore_backup, write_backup
from blindrun.competition.maintenance.verify import verify
from blindrun.competition.records.files import team_files
from blindrun.competition.submissions.team_storage import storage_used
from blindrun.storage import digest_cache, mirror, store
from blindrun.storage.folders import tree_digest
from blindrun.storage.listing import list_folder
from blindrun.storage.pool import STORED_TIME
from blindscore import ReadLimits
from promises.stored import RELEASES, unpack
from support.contest import ORGANIZER
from support.served import zipped

MODEL = bytes(range(256)) * 4000


@pytest.fixture(autouse=True)
def _own_cache(monkeypatch, tmp_path):
    monkeypatch.setenv("BLINDRUN_CACHE", str(tmp_path / "cache"))


def filled(folder, files):
    for name, content in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(content if isinstance(content, bytes) else content.encode())
    return folder


def submit(contest, team, edit):
    folder = filled(contest.root / "mine", {"model": MODEL, "main.py": edit})
    return contest.comp.store.path(contest.submit(team, folder=folder).system.digest)


def names_in(folder):
    return {item.name for item in list_folder(folder)}


def test_systems_share_their_files_and_nothing_else_does(contest):
    first, second = submit(contest, "a", "1"), submit(contest, "b", "2")
    assert (first / "model").samefile(second / "model")
    assert (tree_digest(first), (first / "model").stat().st_mtime) == (first.name, STORED_TIME)
    contest.submit("c", folder=contest.corrected(lambda gold: None))
    contest.submit("d")
    contest.run("blind")
    comp = contest.comp
    private = map(comp.store.path, referenced_digests(comp.db) - pooled_digests(comp.db))
    files = [one for path in private for one in (path, *path.rglob("*")) if one.is_file()]
    assert {one.stat().st_nlink for one in files} == {1}


@pytest.mark.parametrize("how", ["written", "silent", "silent in a large system"])
def test_the_right_bytes_repair_every_system_that_shares_a_file(contest, monkeypatch, how):
    if "large" in how:
        monkeypatch.setattr(store, "_ALWAYS_DIGEST", 0)
    first, second = submit(contest, "a", "1"), submit(contest, "b", "2")
    (first / "model").write_bytes(bytes(len(MODEL)))
    if "silent" in how:
        os.utime(first / "model", (STORED_TIME, STORED_TIME))
    if "large" in how:
        assert contest.comp.store.fault(first.name, thorough=True)
    assert contest.comp.store.fault(second.name)
    submit(contest, "c", "3")
    assert verify(contest.comp, ORGANIZER).faults == []


@pytest.mark.parametrize("limit", [1, 3])
def test_a_file_system_with_few_hard_links_or_none_serves(contest, monkeypatch, limit):
    def link(source, target, real=os.link):
        if os.stat(source).st_nlink >= limit and not os.path.exists(target):
            raise OSError(errno.EMLINK if limit > 1 else errno.EPERM, "no link")
        real(source, target)

    monkeypatch.setattr(os, "link", link)
    models = [submit(contest, "a", str(edit)) / "model" for edit in range(6)]
    assert len({one.stat().st_ino for one in models}) == (6 if limit == 1 else 3)
    if limit > 1:
        models[0].write_text("rubbish")
        (contest.root / "s.zip").write_bytes(zipped({"model": MODEL}))
        contest.submit("a", folder=contest.root / "s.zip")
    assert verify(contest.comp, ORGANIZER).faults == []


def test_a_sweep_frees_what_only_withdrawn_systems_held(contest):
    comp = contest.comp
    submit(contest, "a", "1")
    submit(contest, "a", "2")
    assert len(MODEL) < storage_used(comp, 1) < len(MODEL) + 30_000
    for version, left in ((1, len(MODEL) + 1), (2, 0)):
        comp.db.change("UPDATE systems SET withdrawn = 1 WHERE version = ?", version)
        comp.sweep()
        assert comp.store.pool.size() == sum(team_files(comp.db, 1).values()) == left
    assert storage_used(comp, 1) == 0


def test_a_backup_holds_each_file_once_restores_pooled_and_repairs(contest):
    paths = [submit(contest, "a", edit) for edit in "1234"]
    write_backup(contest.comp, ORGANIZER, backup := contest.root / "backup.tar")
    assert backup.read_bytes().count(MODEL) == 1
    restored = restore_backup(backup, contest.root / "restored")
    models = [(restored.store.path(path.name) / "model").stat() for path in paths]
    assert {(one.st_nlink, one.st_mtime) for one in models} == {(5, STORED_TIME)}
    (paths[0] / "model").write_text("rubbish")
    assert repair_from(contest.comp, ORGANIZER, backup) == 4
    assert verify(contest.comp, ORGANIZER).faults == []


KILLED_AT_A_LINK = """
import os, signal, sys, pathlib
from blindrun.competition.folder import Competition
def link(source, target, real=os.link, made=[]):
    real(source, target)
    made.append(target)
    if len(made) == 2:
        os.kill(os.getpid(), signal.SIGKILL)
os.link = link
Competition(pathlib.Path(sys.argv[1]))
"""


def test_a_format_1_folder_is_pooled_though_its_migration_is_killed(tmp_path):
    folder = unpack(RELEASES[0] / "folder.tar.gz", tmp_path / "contest")
    with closing(sqlite3.connect(folder / "competition.sqlite")) as database:
        owned = database.execute("SELECT team_id, digest FROM systems").fetchall()
    for _ in range(2):
        assert subprocess.run([sys.executable, "-c", KILLED_AT_A_LINK, folder]).returncode == -9
        assert all(tree_digest(folder / "store/objects" / one) == one for _, one in owned)
    comp = Competition(folder)
    assert not any(comp.store.fault(one, thorough=True) for one in referenced_digests(comp.db))
    for team_id, digest in owned:
        for item in (one for one in list_folder(comp.store.path(digest)) if one.size):
            assert (comp.store.path(digest) / item.name).samefile(comp.store.pool.path(item.key))
            assert item.key in team_files(comp.db, team_id)


@pytest.mark.parametrize("packed", [False, True])
def test_what_is_ignored_is_left_out_but_never_the_description(contest, packed):
    files = {
        "blindrun.toml": 'ignore = ["*.toml", "notes/"]',
        **dict.fromkeys(["notes/a", ".git/HEAD", "other.toml", "main.py"], "x"),
    }
    source = contest.root / "top"
    if packed:
        source.write_bytes(zipped({f"top/{name}": text for name, text in files.items()}))
    else:
        os.mkfifo(filled(source, files) / "notes/pipe")
    digest = contest.submit("a", folder=source, command="sh top/run").system.digest
    assert names_in(contest.comp.store.path(digest)) == {"blindrun.toml", "main.py"}


def test_warnings_name_the_line_that_mends_them_and_know_nothing_of_hidden_data(contest):
    def gold(name):
        folder = gold_folder(contest.comp, find_dataset(contest.comp, name))
        return (folder / "relations.json").read_bytes()

    files = {
        **dict.fromkeys([".git/HEAD", ".env", ".env.example", "venv/pyvenv.cfg", "ca.pem"], "x"),
        "my.pem": "-----BEGIN EC " + "PRIVATE KEY-----",
        "copy": gold("dev"),
        "data/relations.json": "x",
        "guess": gold("blind"),
    }
    warnings = contest.submit("a", folder=filled(contest.root / "mine", files)).warnings
    assert [one.partition("ignore = ")[2].partition(" in ")[0] for one in warnings] == [
        '["/.git"]',
        '["/.env", "/my.pem"]',
        '["/venv"]',
        '["/copy", "/data/relations.json"]',
    ]


def mirrored(folder):
    return mirror.mirror_folder(folder, lambda _: False, folder.with_name("cache"), ReadLimits())


def test_a_mirror_reads_only_what_changed_and_links_no_file_of_the_user(tmp_path, monkeypatch):
    monkeypatch.setattr(digest_cache, "_COARSE_TICK", digest_cache._FINE_TICK)
    folder, read = filled(tmp_path / "mine", {"model": MODEL, "main.py": "1"}), set()
    time.sleep(0.1)
    with mirrored(folder) as first:
        for module in (digest_cache, store):
            monkeypatch.setattr(module, "open_regular", lambda p: read.add(p.name) or p.open("rb"))
        before = (folder / "main.py").stat()
        (folder / "main.py").write_text("2")
        os.utime(folder / "main.py", ns=(before.st_atime_ns, before.st_mtime_ns))
        with mirrored(folder) as second:
            assert [(one.path / "main.py").read_text() for one in (first, second)] == ["1", "2"]
            assert (second.digest, read) == (tree_digest(folder), {"main.py"})
    assert (folder / "model").stat().st_nlink == 1


def test_a_file_that_could_change_within_its_clock_tick_is_not_remembered(tmp_path, monkeypatch):
    folder = filled(tmp_path / "mine", {"main.py": "1"})
    monkeypatch.setattr(digest_cache, "_stamp", lambda status: "the same")
    monkeypatch.setattr(time, "time_ns", lambda: (folder / "main.py").stat().st_ctime_ns + 1000)
    for edit in "12":
        (folder / "main.py").write_text(edit)
        with mirrored(folder) as copy:
            assert (copy.path / "main.py").read_text() == edit


def test_old_mirrors_are_deleted_unless_they_are_in_use(tmp_path, monkeypatch):
    monkeypatch.setattr(mirror, "MOST_BYTES", 2 * len(MODEL))
    folder = filled(tmp_path / "mine", {"model": MODEL})
    with mirrored(folder) as held:
        for edit in b"123":
            with mirrored(filled(folder, {"model": bytes([edit]) * len(MODEL)})) as last:
                pass
        assert set(held.path.parent.iterdir()) == {held.path, last.path}
