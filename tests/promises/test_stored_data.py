"""What users stored with a release opens whole."""

import shutil
import sqlite3
from contextlib import closing

import pytest

from promises.recipe import ask, show
from promises.stored import DATABASE, lost_rows, lost_values, read_json, unpack
from support.server import serving
from support.waiting import until


@pytest.fixture(params=["folder", "backup"])
def opened(request, release, folder, tmp_path):
    """The folder or the restored backup, after today's product has opened it."""
    if request.param == "backup":
        folder = tmp_path / "restored"
        ask("restore", release / "backup.tar.gz", folder)
    ask("-C", folder, "runs")
    return folder


def lost(release, folder):
    printed = read_json(release / "printed.json.gz")
    return [
        line for view, old in printed.items() for line in lost_values(old, show(folder, view), view)
    ]


def test_every_value_and_row_is_kept(release, opened, tmp_path):
    original = unpack(release / "folder.tar.gz", tmp_path / "original")
    assert list(lost_rows(original / DATABASE, opened / DATABASE)) == []
    assert lost(release, opened) == []


def test_a_released_board_keeps_the_scores_that_it_showed_beside_an_older_one(release, folder):
    """As when a baseline ran before the gold was corrected, and was never scored again."""
    query = """SELECT id, judgement_id, board FROM run_details WHERE disclosed = 'score'
        AND role = 'blind' AND verdict = 'ok' AND superseded IS NULL ORDER BY judgement_id"""
    with closing(sqlite3.connect(folder / DATABASE)) as db, db:
        (_, oldest, board), *later = db.execute(query)
        db.execute("DROP TRIGGER judgements_are_not_updated")
        db.execute("UPDATE judgements SET scorer_version = '0.0.1' WHERE id = ?", (oldest,))
    [standing] = ask("-C", folder, "rank", "--board", board)
    ranked = {row["run"] for row in standing["rows"]}
    assert ranked
    assert ranked <= {run_id for run_id, *_ in later}


@pytest.mark.needs("bwrap")
def test_the_competition_goes_on(opened, tokens, tmp_path):
    queued = [run["id"] for run in show(opened, "runs") if run["state"] == "queued"]
    assert queued
    with serving(opened) as server:
        for name, role in {"organizer": "organizer", "alpha": "team", "Bêta": "team"}.items():
            with server.client(tokens[name]) as client:
                assert client.get("/api/v1/me").json()["role"] == role
        with server.client(tokens["revoked"]) as client:
            assert client.get("/api/v1/me").status_code == 401
        with server.client(tokens["worker"]) as client:
            # It gets as far as the check of its empty message.
            assert client.post("/api/v1/worker/check-in", json={}).status_code in (400, 422)
        with server.client(tokens["alpha"]) as client:
            for run in queued:
                verdict = until(lambda run=run: client.get(f"/api/v1/runs/{run}").json()["verdict"])
                assert verdict == "ok"
    assert show(opened, "verify")["faults"] == []


def test_a_report_is_written(folder, tmp_path):
    ask("-C", folder, "report", "--out", tmp_path / "report")
    page = (tmp_path / "report/index.html").read_text()
    assert "alpha" in page
    assert "The machine was busy." in page


def test_a_removed_column_or_row_is_noticed(folder, tmp_path):
    original = shutil.copy(folder / DATABASE, tmp_path)
    with closing(sqlite3.connect(folder / DATABASE)) as database:
        database.executescript("ALTER TABLE teams DROP contact; DELETE FROM grants WHERE id = 1")
    assert sorted(lost_rows(original, folder / DATABASE)) == [
        "grants: (1, 1, 'dev', None, 5)",
        "teams: no such column: contact",
    ]


def test_a_removed_field_or_changed_value_is_noticed(release):
    old, new = (read_json(release / "printed.json.gz")["runs"] for _ in range(2))
    noted = next(run for run in new if run["note"])
    noted["added"] = True
    assert list(lost_values(old, new, "runs")) == []
    del noted["verdict"]
    noted["note"] = "Other words."
    assert sorted(lost_values(old, new, "runs")) == [
        "runs[].note: 'It ended with status 3.' became 'Other words.'",
        "runs[].verdict is gone",
    ]
