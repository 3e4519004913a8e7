"""The site's results and dev leaderboard, and how often they are computed."""

import csv
import re

import pytest

from blindrun.competition import audit
from blindrun.competition.maintenance.team_changes import TeamEdit, edit_team
from blindrun.competition.rankings.release import release
from blindrun.competition.site import rationing
from blindrun.competition.teams.teams import add_team, disqualify
from blindrun.competition.teams.tokens import issue_token
from blindrun.server.app import create_app
from blindrun.server.pages import site_results
from support.contest import BOARD, ORGANIZER, UnsandboxedContest
from support.page_reader import Reader, client_of, words

TEAM = "=<b>北大"
RESULTS = f"/site/results/{BOARD}"


@pytest.fixture
def contest(tmp_path):
    contest = UnsandboxedContest(tmp_path)
    contest.configure("site", public=True)
    add_team(contest.comp, ORGANIZER, TEAM, "lead@example.org", "<i>Uni")
    contest.submit(TEAM, right=20, description="<u>Rules", paper="https://example.org/p.pdf")
    contest.submit("bo", right=10)
    contest.run("blind")
    return contest


def test_released_results_have_the_reports_tables_and_plots_and_no_address(contest):
    visitor = client_of(create_app(contest.comp))
    assert "Not released yet" in words(visitor.get(RESULTS))
    assert visitor.get(f"{RESULTS}/tables/ranking.csv").status_code == 404
    release(contest.comp, ORGANIZER, (BOARD,))

    page, rows = visitor.get(f"/results/{BOARD}"), contest.standing().rows
    assert re.search(
        rf"1 {TEAM} <i>Uni sys@1 <u>Rules Paper .*{rows[0].score:.4f}.* 2 bo .*{rows[1].score:.4f}",
        words(page),
    )
    linked = {one: visitor.get(one) for one in re.findall(rf'"({RESULTS}/[^"]+)"', page.text)}
    assert {answer.status_code for answer in linked.values()} == {200}
    assert any("<svg" in answer.text for answer in linked.values())
    for answer in (page, visitor.get("/results"), *linked.values()):
        assert "lead@example.org" not in answer.text
        assert "html" not in answer.headers["content-type"] or not re.search("<[biu]>", answer.text)
    table = list(csv.DictReader(linked[f"{RESULTS}/tables/ranking.csv"].text.splitlines()))
    assert [float(row["score"]) for row in table] == pytest.approx([row.score for row in rows])
    assert not table[0]["team"].startswith("=")

    (contest.folder / "pages" / "venue.md").touch()
    assert "Venue" in visitor.get(RESULTS).text
    contest.configure(f"boards.{BOARD}", title="Retitled")
    assert words(visitor.get(RESULTS)).startswith("Retitled")
    edit_team(contest.comp, ORGANIZER, TeamEdit(team="bo", name="cy"))
    assert " 2 cy " in words(visitor.get(RESULTS))
    disqualify(contest.comp, ORGANIZER, "cy", "a private reason")
    for path in (RESULTS, f"{RESULTS}/tables/unranked.json"):
        assert "disqualified" in visitor.get(path).text
        assert "a private reason" not in visitor.get(path).text


def test_dev_scores_are_public_only_with_the_leaderboard_and_the_same_for_all(contest):
    contest.submit("failing", command="exit 1")
    contest.run("dev")
    release(contest.comp, ORGANIZER, (BOARD,))
    app = create_app(contest.comp)
    visitor, path = client_of(app), f"/site/leaderboard/{BOARD}"
    chair = Reader(app, issue_token(contest.comp, ORGANIZER, "organizer", "chair").token)
    first = chair.read(path)
    assert visitor.get(path).url.path == "/sign-in"
    assert "dev: 0." not in words(visitor.get(RESULTS))

    contest.configure("site", leaderboard=True)
    assert chair.read(path) == words(visitor.get(path)) == first
    assert TEAM in first
    assert not re.search(r"failing|run \d", first)
    assert "dev: 0." in words(visitor.get(RESULTS))


def test_visitors_cannot_have_the_results_computed_beyond_their_ration(contest, monkeypatch):
    release(contest.comp, ORGANIZER, (BOARD,))
    computed, published = [], site_results.published
    monkeypatch.setattr(
        site_results, "published", lambda *a, **k: computed.append(1) or published(*a, **k)
    )
    visitor = client_of(create_app(contest.comp))

    def visits(*, write):
        before = len(computed)
        for number in range(3):
            if write:
                audit.record(contest.comp, ORGANIZER, "wrote", "")
            assert TEAM in words(visitor.get(f"{RESULTS}/tables/ranking?{number}"))
        return len(computed) - before

    monkeypatch.setattr(rationing, "FREE", 1000)
    visits(write=False)
    assert [visits(write=False), visits(write=True)] == [0, 3]
    monkeypatch.setattr(rationing, "FREE", 0)
    monkeypatch.setattr(rationing, "RESERVE", 0)
    monkeypatch.setattr(rationing, "SHARE", 1e-9)
    assert visits(write=True) == 1
    assert visits(write=True) == 0
    contest.configure("site", leaderboard=True)
    assert visits(write=False) == 1
