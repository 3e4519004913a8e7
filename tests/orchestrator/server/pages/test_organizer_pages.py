import re
from urllib.parse import urlencode

import pytest

from blindrun.competition.audit import list_events
from blindrun.competition.runs import leases
from blindrun.competition.runs.requests import request_runs
from blindrun.competition.runs.selection import RunRequest
from blindrun.competition.runs.views import list_runs
from blindrun.competition.submissions.finals import scores_released
from blindrun.competition.teams.tokens import authenticate
from blindrun.jobs.messages import CheckIn, Offer, OfferedBackend
from blindrun.server.pages.urls import FORMS, ORGANIZERS, PAGES
from blindrun.storage.scratch import holding
from blindscore.units import GB
from blindscore.version import __version__
from support.page_reader import Reader, finish, submit, words
from support.served import BOARD, ORGANIZER

ADA = "/organizer/teams/1"
IDS = dict.fromkeys(("run_id", "team_id", "token_id", "build_id"), 1)
NAMES = {**IDS, "board": BOARD, "dataset": "dev", "name": "x"}
NAMES |= dict.fromkeys(("announcement_id", "mail_id", "registration_id"), 1)


def token_on(page):
    return re.search(r"br_[\w-]{40,}", page.text)[0]


@pytest.mark.parametrize(
    "name", ["<script>", "=1+1", "a/b", "北京大学", "a&b?c=#d%20", "{0}", ".."]
)
def test_a_team_of_any_name_stays_text_and_can_do_its_work(served, app, chair, name):
    team = Reader(app, token_on(chair.post("/organizer/teams", name=name)))
    submit(team)
    system = f"{name}/guess@1"
    team.get(f"/systems/enter?{urlencode({'system': system})}")
    team.post("/finals", system=system, board=BOARD)
    team.post("/systems/run", system=system, dataset="dev")
    filtered = f"/runs?{urlencode({'team': name})}"
    for path in ("/organizer", "/organizer/teams/3", "/organizer/tokens", "/runs/1", filtered):
        page = chair.get(path)
        assert name in words(page)
        assert page.text.count("<script") == 1
    assert "guess@1" in chair.read("/as/3/systems")


def test_viewing_as_a_team_shows_just_what_it_sees_and_offers_no_form(served, ada, chair):
    submit(ada)
    chair.post("/launch", dataset="blind")
    for path in (path.format_map(NAMES) for path in PAGES if not path.startswith(ORGANIZERS)):
        own, viewed = ada.client.get(path), chair.client.get(f"/as/1{path}")
        assert (viewed.status_code, words(viewed)) == (own.status_code, words(own))
        assert "You are viewing as" in viewed.text
        assert 'name="csrf"' not in viewed.text
        assert viewed.text.count("<fieldset disabled>") == viewed.text.count('method="post"')
        leaving = re.findall(r'<a [^>]*href="(/(?!as/1/)[^"]*)', viewed.text)
        assert leaving == [ADA]


def test_no_form_can_be_sent_as_a_team_and_no_team_can_view_as_another(served, ada, chair):
    before = list_events(served.comp, ORGANIZER)
    for path in ("/submit", *FORMS):
        assert chair.client.post(f"/as/1{path.format_map(NAMES)}").status_code in (404, 405)
    assert list_events(served.comp, ORGANIZER) == before
    ada.get("/as/2/", 403)


def test_replacing_and_revoking_a_token_sign_its_team_out(served, app, ada, chair):
    token = token_on(chair.post(f"{ADA}/token"))
    assert ada.read("/").startswith("Sign in")
    again = Reader(app, token)
    token_id = authenticate(served.comp, token).token_id
    assert "no valid token" in chair.send(f"{ADA}/tokens/{token_id}/revoke")
    assert again.read("/").startswith("Sign in")


@pytest.mark.parametrize("role", ["worker", "organizer"])
def test_a_token_is_issued_for_the_chosen_role(served, chair, role):
    token = token_on(chair.post("/organizer/tokens", name="new", role=role))
    assert authenticate(served.comp, token).role == role
    assert token not in chair.get("/organizer/tokens").text


def test_an_extension_needs_a_zone_and_then_reaches_the_team(served, ada, chair):
    served.configure('# deadline = "2027', 'deadline = "2020')
    refused = chair.post(f"{ADA}/extend", 400, until="2099-01-01 12:00")
    assert "has no time zone" in words(refused)
    assert 'value="2099-01-01 12:00"' in refused.text
    assert "The deadline passed" in ada.read("/submit")
    chair.post(f"{ADA}/extend", until="2099-01-01 12:00 AoE")
    assert "2099-01-01 12:00:59 AoE" in ada.read("/")
    assert "The deadline passed" not in ada.read("/submit")


def test_granted_runs_show_on_the_teams_overview(ada, chair):
    assert "whole number" in chair.send(f"{ADA}/grant", 400, dev_runs="-1")
    chair.post(f"{ADA}/grant", dev_runs="5", hidden_attempts="")
    assert "Dev runs left 55" in ada.read("/")
    assert "2 hidden attempts left on each board" in chair.send(f"{ADA}/grant", hidden_attempts="2")


def test_a_disqualified_team_is_told_why_until_it_is_reinstated(ada, chair):
    chair.post(f"{ADA}/disqualify", reason="Used the test labels")
    assert "Used the test labels" in ada.read("/")
    chair.post(f"{ADA}/reinstate", reason="A mix-up")
    assert "disqualified" not in ada.read("/")


def test_a_launch_starts_nothing_until_confirmed_and_its_final_can_be_reopened(served, ada, chair):
    assert "Nothing to launch" in chair.read("/launch?dataset=blind")
    submit(ada)
    assert f"ada guess@1 {BOARD} untested" in chair.read("/launch?dataset=blind")
    assert list_runs(served.comp, ORGANIZER) == []
    chair.post("/launch", dataset="blind")
    assert "Make final" not in ada.read("/finals")
    chair.post("/runs/1/cancel")
    chair.post(f"{ADA}/reopen", board=BOARD, why_reopen="Launched too soon")
    assert "Make final" in ada.read("/finals")


@pytest.mark.needs("bwrap")
def test_a_superseded_run_makes_its_final_due_again(served, ada, chair):
    submit(ada)
    chair.post("/launch", dataset="blind")
    finish(served, 1)
    assert "Nothing to launch" in chair.read("/launch?dataset=blind")
    assert "Superseded A full disk" in chair.send(
        "/organizer/runs/1/supersede", reason="A full disk"
    )
    assert "Launch 1 run" in chair.read("/launch?dataset=blind")


def test_scores_are_released_only_for_chosen_boards_and_early_only_if_asked(served, chair):
    served.configure('# deadline = "2027', 'deadline = "2099')
    chair.post("/organizer/release", 400, what="scores", early="yes")
    refused = chair.send("/organizer/release", 409, what="scores", board=BOARD)
    assert "Release before the deadline" in refused
    assert not scores_released(served.comp, BOARD)
    chair.post("/organizer/release", what="scores", board=BOARD, early="yes", force="yes")
    assert scores_released(served.comp, BOARD)


def test_the_workers_page_shows_health_offer_and_current_work(served, ada, chair):
    comp, worker = served.comp, authenticate(served.comp, served.tokens["worker"])
    assert "the worker never seen" in chair.read("/organizer/workers")
    submit(ada)
    request_runs(comp, ORGANIZER, RunRequest(dataset="dev"))
    sandbox = OfferedBackend(kinds=("folder",), hides_host=True, takes_hidden=True)
    offer = Offer(backends={"sandbox": sandbox}, jobs=2, memory=16 * GB, cpus=8, gpus=1)
    with holding(comp.dispatcher_lock):
        leases.check_in(comp, worker, CheckIn(version=__version__, offer=offer, holding=()))
    leases.claim_run(comp, worker, 1)
    page = chair.read("/organizer/workers")
    assert "the worker working" in page
    assert "sandbox 2 runs at once, 16 GB of memory, 8 CPUs, 1 GPU Run 1" in page
