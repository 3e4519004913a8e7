"""A team after the release, through a server: a late entry, its consent, and its system back."""

import subprocess

import pytest

from blindrun.competition.rankings.release import release
from blindrun.competition.teams.teams import add_team
from blindrun.storage.folders import tree_digest
from support.command import blindrun, blindrun_json
from support.served import ANSWER, BOARD, COMMAND, ORGANIZER, set_up
from support.server import serving

pytestmark = pytest.mark.needs("bwrap")


def test_a_team_that_joins_after_the_release_is_scored_and_gets_its_system_back(tmp_path):
    served = set_up(tmp_path)
    served.configure("afterwards = false", 'afterwards = true\ndeadline = "2020-01-01 UTC"')
    release(served.comp, ORGANIZER, force=True)
    token = add_team(served.comp, ORGANIZER, "new").token
    (folder := tmp_path / "guess" / "empty").mkdir(parents=True)
    folder = folder.parent
    (folder / "answer.py").write_text(ANSWER)
    (folder / "answer.py").chmod(0o755)
    (folder / "link").symlink_to("/usr/bin/python3")
    with serving(served.comp.folder) as server, server.client(token) as pages:
        env = server.env(token)
        given = ("--board", BOARD, "--folder", folder, "--command", COMMAND, "--share")
        assert "late entry" in blindrun("submit", "guess", *given, env=env).stderr
        assert f"Score on {BOARD}" in pages.get("/systems").text
        [run] = blindrun_json("run", "--dataset", "blind", env=env)
        assert (run["verdict"], run["score"], run["late"]) == ("ok", 5 / 7, True)
        assert f"Score on {BOARD}" not in pages.get("/systems").text
        assert pages.get(f"/api/v1/runs/{run['id']}/log").status_code == 403
        with server.client(served.tokens["bo"]) as other:
            [standing] = other.get("/api/v1/standings", params={"board": BOARD}).json()
            assert "Late entries" in other.get(f"/results/{BOARD}").text
            for path in ("/systems/export", "/api/v1/system/files"):
                assert other.get(path, params={"system": "new/guess"}).status_code == 404
        assert (standing["rows"], standing["late"][0]["score"]) == ([], 5 / 7)

        done = blindrun_json("export", "--system", "guess", "--out", tmp_path / "back", env=env)
        assert done["system"]["shared"]
        assert not blindrun_json("share", "guess", "--withdraw", env=env)["shared"]
        packed = pages.get("/systems/export", params={"system": "guess"}).content
    subprocess.run(["tar", "x"], input=packed, cwd=tmp_path, check=True)
    assert (
        tree_digest(tmp_path / "back") == tree_digest(tmp_path / "guess-v1") == tree_digest(folder)
    )
