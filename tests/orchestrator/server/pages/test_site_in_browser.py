"""One team's whole path, from the call for participation to a late entry."""

import re
import shutil
import tarfile
import zipfile

import pytest
from playwright.sync_api import expect

from blindrun.competition.teams.tokens import issue_token
from blindrun.server.pages.urls import SITE_PAGES
from support.browser import chromium
from support.browsing import Person
from support.served import BOARD, ORGANIZER, set_up
from support.server import serving

pytestmark = pytest.mark.needs("chromium", "bwrap")

TEAM = "<b>北大</b> & co"
TITLE = "COPA in English"
LOGO = (
    '<svg xmlns="http://www.w3.org/2000/svg" width="900" height="9"><script>alert(1)</script></svg>'
)
FILES = re.compile(r"/files/|\.zip$|\.svg$")


def test_a_team_goes_from_its_first_visit_to_a_late_entry(tmp_path):
    served = set_up(tmp_path)
    for setting in ("public", "leaderboard", "share_dev_data", "afterwards"):
        served.configure(f"{setting} = false", f"{setting} = true")
    served.configure('registration = "closed"', 'registration = "approval"')
    served.configure('# deadline = "2027', 'deadline = "2099')
    pages = served.comp.folder / "pages"
    (pages / "terms.draft.md").rename(pages / "terms.md")
    (pages / "logo.svg").write_text(LOGO)
    (pages / "index.md").write_text("# Causes 2099\n![Logo](logo.svg)\nSee [the task](task.md).")
    token = issue_token(served.comp, ORGANIZER, "organizer", "chair").token
    with chromium() as browser, serving(served.comp.folder, "--jobs", 1) as server:
        team, chair = Person(browser, server.url), Person(browser, server.url)
        reader = Person(browser, server.url, color_scheme="dark")
        example = _look_around(team, tmp_path)
        _register(team, chair, token)
        _submit(team, "on time", example)
        _try_on_dev(team, reader)
        _release(chair, reader)
        _enter_late(team, reader, example)

    seen = team.paths | reader.paths
    patterns = [re.sub(r"{\w+}", "[^/]+", path) for path in SITE_PAGES if not FILES.search(path)]
    assert not [like for like in patterns if not any(re.fullmatch(like, path) for path in seen)]


def _look_around(team, folder):
    team.visit("/")
    team.sees(re.compile(r"Causes 2099.*24 April 2099, 23:59 AoE", re.S))
    assert team.page.get_by_alt_text("Logo").evaluate("image => image.naturalWidth") == 900
    team.follow("the task")
    team.go("Boards")
    team.sees("questions.jsonl")
    team.go("Rules")
    team.go("Starter kit")
    names = zipfile.ZipFile(team.download("Download the starter kit")).namelist()
    assert "starter-kit/examples/always-first/first.py" in names
    return shutil.copy(team.download("always-first"), folder / "example.zip")


def _register(team, chair, token):
    team.go("Home")
    team.follow("Register your team")
    team.sees("By registering, your team agrees")
    team.type("Team name", TEAM)
    team.type("Email", "lead@example.org")
    team.tick("I accept these terms for my team")
    team.press("Register")
    team.sees("Your request is waiting")

    chair.visit("/organizer/registrations")
    chair.sign_in(token)
    chair.press(f"Approve {TEAM}")
    team.visit("/registration")
    team.press("Sign in")
    team.go("Boards and data")
    with tarfile.open(team.download("Download dev")) as archive:
        assert "dev/copa-gold.jsonl" in archive.getnames()


def _submit(team, name, example):
    team.go("Submit")
    team.type("System name", name)
    team.type("Description (optional)", f"<i>{name}</i>")
    team.attach(example)
    team.press("Submit system")
    team.sees(f"Submitted {name}@1")


def _try_on_dev(team, reader):
    team.press("Run on dev")
    team.sees("The output is valid")
    reader.visit("/site/leaderboard")
    reader.visit(f"/site/leaderboard/{BOARD}")
    expect(reader.page.get_by_role("row", name=TEAM)).to_contain_text("0.7143")


def _release(chair, reader):
    chair.go("Readiness")
    chair.press("Review the launch…")
    chair.press("Launch 1 run")
    chair.go("Readiness")
    chair.sees("blind: ok")
    reader.go("Results")
    reader.sees("Not released yet")

    chair.visit(f"/organizer/release/confirm?what=scores&board={BOARD}")
    chair.tick("Release before the deadline")
    chair.press("Release the scores")
    chair.go("Site")
    chair.type("Title", "Results <now>")
    chair.press("Announce")
    reader.go("News")
    reader.sees("Results <now>")
    reader.go("Results")
    reader.follow(TITLE)
    expect(reader.page.get_by_role("row", name=TEAM)).to_contain_text("0.7143")
    reader.follow("Plots")
    plot = reader.main.get_by_role("img").first
    plot.scroll_into_view_if_needed()
    assert plot.evaluate("image => image.decode().then(() => image.naturalWidth)")
    reader.follow(TITLE)
    reader.follow("Ranking on blind")


def _enter_late(team, reader, example):
    _submit(team, "afterwards", example)
    team.press(f"Score on {BOARD}")
    team.sees("0.7143")
    reader.follow(TITLE)
    ranking, late = (reader.page.get_by_role("region", name=n) for n in ("Ranking", "Late entries"))
    expect(late).to_contain_text(re.compile(r"\d{4}-\d\d-\d\d.*<i>afterwards</i>.*0\.7143", re.S))
    expect(ranking).to_contain_text("<i>on time</i>")
    expect(ranking).not_to_contain_text("afterwards")
    assert "lead@example.org" not in reader.page.content()
