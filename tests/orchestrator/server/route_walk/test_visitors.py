"""What visitors and applicants get from every route, before and after each release."""

import re

import pytest

from blindrun.competition.rankings.release import release
from blindrun.server.pages.urls import SITE_PAGES
from support.hidden_fates import BOARDS
from support.mail_server import Inbox
from support.route_checks import (
    OPEN_TO_STRANGERS,
    OWN_REQUEST,
    admitted,
    differences,
    disclosures,
    hidden_results,
    rows,
)
from support.served import ORGANIZER, Served

pytestmark = pytest.mark.needs("bwrap", "qemu-img")


def opened(comp, *settings):
    for setting in ("public", *settings):
        Served(comp, {}).configure(f"{setting} = false", f"{setting} = true")
    assert comp.config.site.public  # Reading the settings logs their change, before any walk.
    return comp


@pytest.mark.parametrize(
    ("released", "twin"), [(None, "queued"), ("status", "other score"), ("scores", "same score")]
)
def test_a_visitor_gets_the_site_and_what_was_released_and_nothing_else(
    fates, walk, released, twin
):
    copies = [opened(fates.copy(fate, released), "leaderboard") for fate in ("usual", twin)]
    before = rows(copies[0])
    these, those = (walk(comp, ["stranger"]) for comp in copies)
    assert disclosures(fates, these + those) == set()
    assert differences(these, those) == set()
    assert rows(copies[0]) == before
    assert [str(call) for _, call, got in these if got.status_code >= 500] == []

    site = {path.replace(":path", "") for path in SITE_PAGES}
    site |= {"/", "/results", "/results/{board}", "/leaderboard", "/leaderboard/{board}"}
    if released != "scores":
        site = {path for path in site if not re.search("/tables|/plots", path)}
    assert {call.route for _, call, got in these if admitted(got)} - OPEN_TO_STRANGERS == site
    score = f"{hidden_results(copies[0])[0][1]:.4f}"
    scored = {call.route for _, call, got in these if score in got.text}
    assert ("/site/results/{board}" in scored) == bool(scored) == (released == "scores")


@pytest.mark.parametrize("released", [None, "status", "scores"])
def test_an_applicant_gets_its_own_request_and_otherwise_what_a_visitor_gets(fates, walk, released):
    comp = opened(fates.copy("usual", released), "leaderboard")
    Served(comp, {}).configure('registration = "closed"', 'registration = "approval"')
    Served(comp, {}).configure("\n[limits]\n", f"{Inbox().toml(port=25)}\n[limits]\n")
    assert comp.config.mail
    before = rows(comp)
    visitor, browser, program = (
        walk(comp, [actor]) for actor in ("stranger", "applicant", "applicant's program")
    )
    assert disclosures(fates, browser + program) == set()
    assert rows(comp) == before
    assert [str(call) for _, call, got in browser + program if got.status_code >= 500] == []
    unlike = {one.partition("?")[0] for one in differences(browser, visitor)}
    assert unlike == {"applicant: GET /registration"}
    let_in = {call.route for _, call, got in program if admitted(got)}
    assert let_in == {OWN_REQUEST, "/api/v1/openapi.json", "/static"}
    own = {call.route for _, call, got in browser + program if "cy@example.org" in got.text}
    assert own == {"/registration", OWN_REQUEST}


def test_the_release_of_one_board_shows_a_visitor_nothing_of_the_others(fates, walk):
    copies = [opened(fates.copy(fate)) for fate in ("usual", "other score")]
    for comp in copies:
        release(comp, ORGANIZER, (BOARDS[1],))
    these, those = (walk(comp, ["stranger"], lambda c: c.method == "GET") for comp in copies)
    assert differences(these, those) == set()
    assert not any(admitted(got) for _, call, got in these if "leaderboard" in call.url)
    assert any("<bdi>ada</bdi>" in got.text for _, call, got in these if BOARDS[1] in call.url)
