"""The participant's and the organizer's whole paths, against a real server."""

import json
import os
import re
import shutil
import tarfile

import pytest
from playwright.sync_api import expect

from blindrun.competition.teams.teams import add_team
from blindrun.competition.teams.tokens import issue_token
from blindrun.server.pages.urls import PAGES
from blindscore.registry import get_task
from support.browser import chromium
from support.browsing import Person
from support.contest import BOARD, ORGANIZER, Contest
from support.package_index import PackageIndex
from support.served import COMMAND, set_up, zipped
from support.server import serving

pytestmark = pytest.mark.needs("chromium", "bwrap")

TEAM = "<script>alert(1)</script> 北大 a/b"
DOWNLOADS = {"/data/{dataset}", "/systems/export", "/runs/{run_id}/log", "/runs/{run_id}/output"}
DOWNLOADS |= {"/results/{board}/own/latex"}
TICKING = 'i=0; while :; do i=$((i+1)); echo "<b>第$i"; sleep 0.2; done'


@pytest.fixture(scope="module")
def browser():
    with chromium() as browser:
        yield browser


def test_a_participant_and_an_organizer_go_from_the_first_token_to_the_results(browser, tmp_path):
    contest = Contest(tmp_path)
    contest.configure("rules", deadline="2099-04-24 23:59 AoE", share_dev_data=True, text="Hi <i>")
    contest.submit("W" * 64, "M" * 64, command="echo SECRET-OF-THE-LOG; exit 3")
    token = issue_token(contest.comp, ORGANIZER, "organizer", "chair").token
    with PackageIndex() as index, serving(contest.folder, "--jobs", 1) as server:
        contest.configure("builds", hub=index.hub)
        chair = Person(browser, server.url, color_scheme="dark")
        team = Person(browser, server.url, timezone_id="Asia/Shanghai")
        _read_the_rules(team, _add_a_team(chair, token))
        _fail_to_build(team, tmp_path / "modelled")
        _submit(team, tmp_path)
        dev_score = _try_on_dev(team)
        _choose_the_final(team, dev_score)
        _run_the_finals(chair, team)
        _release(chair, team)
        chair.visit("/organizer/registrations")
        chair.visit("/organizer/mail")
        for name in ("Site", "Workers", "VMs", "Tokens", "Audit log"):
            chair.go(name)
        chair.sees(f"added team {TEAM}")
        team.go("Team")
        team.press("Sign out")
        team.visit("/runs")
        team.sees("Sign in")

    seen = chair.paths | team.paths
    patterns = {path: re.sub(r"{\w+}", "[^/]+", path) for path in PAGES.keys() - DOWNLOADS}
    assert not [p for p, like in patterns.items() if not any(re.fullmatch(like, s) for s in seen)]


def _add_a_team(chair, token):
    chair.visit("/organizer/teams")
    chair.sign_in(token)
    chair.type("Name", TEAM)
    chair.press("Add team")
    chair.sees(f"Token for {TEAM}")
    issued = chair.page.locator("#token").inner_text()
    chair.follow("Done")
    assert issued not in chair.page.content()
    return issued


def _read_the_rules(team, token):
    team.visit("/")
    team.sign_in("br_mistyped")
    team.sees("That token is not valid")
    team.sign_in(token)
    for text in ("25 Apr 2099, 19:59", "Asia/Shanghai", "2099-04-24 23:59:59 AoE", "Hi <i>"):
        team.sees(text)
    team.go("Boards and data")
    with tarfile.open(team.download("Download dev")) as archive:
        assert "dev/relations.json" in archive.getnames()


def _fail_to_build(team, folder):
    folder.mkdir()
    (folder / "blindrun.toml").write_text('command = "true"\nmodels = ["lab/absent"]')
    team.go("Submit")
    team.type("System name", "modelled")
    team.tick(BOARD)
    team.attach(shutil.make_archive(folder, "zip", folder))
    team.press("Submit system")
    team.sees("has no public model lab/absent")


def _submit(team, folder):
    [parser] = [one for one in get_task("conll16").examples() if one.name == "rule-parser"]
    team.go("Submit")
    team.type("System name", "=1+1")
    team.tick(BOARD)
    team.type("Command", parser.command)
    team.type("Third-party tools used (optional)", "tagger")
    team.attach(shutil.make_archive(folder / "parser", "gztar", parser.folder))
    team.press_and_stay(team.page.get_by_role("button", name="Submit system"))
    expect(team.page.get_by_role("alert")).to_contain_text("Tools must be public")
    expect(team.page.get_by_role("alert")).to_be_focused()
    team.type("Third-party tools used (optional)", "tagger=https://example.org/tagger")
    team.press("Submit system")
    team.sees(f"Submitted =1+1@1. It is on {BOARD}.")


def _try_on_dev(team):
    team.press("Run on dev")
    team.sees("The output is valid")
    team.inspect()
    score = re.search(r"Score\s+(0\.\d{4})", team.main.inner_text())[1]
    assert "Arg1" in json.loads(team.download("Download the output").read_text().splitlines()[0])
    team.follow("Error analysis", layout=False)
    team.sees("What to fix first")
    expect(team.page.locator("#figures")).to_contain_text(f"{float(score):.2%}")
    team.page.go_back()
    return score


def _choose_the_final(team, dev_score):
    team.go("Systems")
    team.follow("Add a board or change the command")
    team.tick("en-main-closed")
    team.press("Enter system")
    team.go("Finals")
    team.press(f"Make final on {BOARD}")
    team.sees(f"=1+1@1 is now your final on {BOARD}")
    team.go("Leaderboard")
    team.follow(BOARD)
    expect(team.page.get_by_role("row", name=TEAM)).to_contain_text(dev_score)


def _run_the_finals(chair, team):
    chair.go("Readiness")
    row = chair.page.get_by_role("row", name=TEAM)
    expect(row).to_contain_text(re.compile("untested.*ready", re.S))
    chair.press("Review the launch…")
    chair.sees("Teams may still submit")
    chair.press("Launch 3 runs")
    chair.go("Readiness")
    expect(chair.main.get_by_role("link", name="blind: ok")).to_have_count(2)
    chair.follow("blind: crashed")
    chair.sees("SECRET-OF-THE-LOG")
    chair.go("Readiness")
    chair.follow("blind: ok")
    chair.type("Note", "It ran <well>.")
    chair.press("Send note")

    team.go("Overview")
    team.follow("blind: pending")
    team.sees("It ran <well>.")
    chair.go("Teams")
    chair.follow(TEAM)
    chair.follow("View as this team")
    expect(chair.page.get_by_role("complementary")).to_contain_text(f"viewing as {TEAM}, read-only")
    chair.follow("blind: pending")
    chair.activate(chair.page.get_by_role("link", name="Back to the organizer’s pages"))


def _release(chair, team):
    chair.go("Release")
    chair.press("Review the release…")
    chair.press("Release the status")
    team.go("Overview")
    team.sees("blind: ok")
    team.go("Results")
    team.sees("The scores have not been released")

    chair.reach(chair.page.get_by_role("radio", name="Status"))
    chair.page.keyboard.press("ArrowDown")
    chair.press("Review the release…")
    chair.tick("Release before the deadline")
    chair.press("Release the scores")
    chair.sees("Released the scores of 3 runs")
    team.follow(BOARD)
    expect(team.page.get_by_role("row", name=TEAM)).to_contain_text(
        re.compile(r"^\s*1\s.*0\.\d{4}", re.S)
    )
    team.sees("M@1: failed")
    team.follow("Your figures in detail, and as LaTeX")
    team.sees("rank 1 of 1")
    assert r"\textless{}script" in team.download("Download LaTeX").read_text()

    team.go("Systems")
    team.follow("Describe")
    team.type("Description (optional)", "<i>Rules</i> alone.")
    team.type("Paper (optional)", "https://example.org/paper.pdf")
    team.press("Save description")
    chair.visit(f"/results/{BOARD}")
    chair.sees("<i>Rules</i> alone. Paper")


def test_the_log_and_the_queue_move_without_a_reload(browser, tmp_path):
    contest = Contest(tmp_path)
    token = add_team(contest.comp, ORGANIZER, "ada").token
    contest.submit("ada", "endless", command=TICKING)
    [endless] = contest.queue("dev")
    contest.submit("ada", "idle", command="echo at last")
    [waiting] = contest.queue("dev")
    with serving(contest.folder, "--jobs", 1) as server:
        first, second = Person(browser, server.url), Person(browser, server.url)
        for person, run_id in ((first, endless), (second, waiting)):
            person.visit(f"/runs/{run_id}")
            person.sign_in(token)
            person.page.evaluate("window.sameLoad = true")
        second.sees("Number 1 in the queue. It waits for a free slot")
        log = first.page.get_by_role("log")
        expect(log).to_contain_text(f"<b>第{len(log.text_content().split()) + 15}")
        ticks = log.text_content().split()
        assert ticks == [f"<b>第{number + 1}" for number in range(len(ticks))]
        assert first.page.evaluate("window.sameLoad")

        first.press("Cancel run")
        expect(first.page.locator("#state .badge")).to_have_text("cancelled")
        second.sees("left no output file")
        expect(second.page.get_by_role("log")).to_have_text("at last")
        assert second.page.evaluate("window.sameLoad")
        second.inspect()


def _fill_submission(person, file):
    person.page.get_by_label("System name").fill("guess")
    person.page.get_by_label("Command").fill(COMMAND)
    person.page.get_by_label("File", exact=True).set_input_files(file)
    person.page.get_by_role("button", name="Submit system").click()


def test_a_broken_upload_can_be_sent_again_and_a_slow_one_shows_its_progress(browser, tmp_path):
    comp, tokens = set_up(tmp_path)
    (tmp_path / "big.zip").write_bytes(zipped({"model": os.urandom(4 * 2**20)}))
    with serving(comp.folder, "--jobs", 0) as server:
        ada = Person(browser, server.url)
        ada.visit("/submit")
        ada.sign_in(tokens["ada"])
        server.stop()
        _fill_submission(ada, tmp_path / "big.zip")
        ada.sees("The connection broke")

        server.start()
        line = ada.context.new_cdp_session(ada.page)
        speed = {"offline": False, "latency": 0, "downloadThroughput": -1}
        line.send("Network.enable")
        line.send("Network.emulateNetworkConditions", speed | {"uploadThroughput": 40_000})
        button = ada.page.get_by_role("button", name="Submit system")
        button.click()
        ada.sees(re.compile(r"Sent \d\.\d of 4\.0 MB"))
        expect(button).to_be_disabled()
        line.send("Network.emulateNetworkConditions", speed | {"uploadThroughput": -1})
        ada.sees("Submitted guess@1")


def test_without_scripts_a_refused_submission_keeps_what_was_typed(browser, tmp_path):
    comp, tokens = set_up(tmp_path)
    (tmp_path / "notes.txt").write_text("no archive")
    (tmp_path / "system.zip").write_bytes(zipped())
    with serving(comp.folder, "--jobs", 0) as server:
        page = (ada := Person(browser, server.url, java_script_enabled=False)).page
        page.goto("/submit")
        page.get_by_label("Token").fill(tokens["ada"])
        page.get_by_role("button", name="Sign in").click()
        _fill_submission(ada, tmp_path / "notes.txt")
        ada.sees("notes.txt is not a folder, a zip or a tar archive")
        expect(page.get_by_label("System name")).to_have_value("guess")
        expect(page.get_by_label("Command")).to_have_value(COMMAND)
        page.get_by_label("File", exact=True).set_input_files(tmp_path / "system.zip")
        page.get_by_role("button", name="Submit system").click()
        page.get_by_role("button", name="Run on dev").click()
        ada.sees("nothing is taking runs from the queue")
        expect(page.get_by_role("link", name="Refresh")).to_be_visible()
