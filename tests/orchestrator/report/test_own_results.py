import json
import re

import msgspec
import pytest
from starlette.testclient import TestClient

from blindrun.competition.access import Forbidden
from blindrun.competition.rankings.own_results import own_results
from blindrun.competition.rankings.release import release
from blindrun.competition.teams.teams import lookup_team
from blindrun.competition.teams.tokens import issue_token
from blindrun.report.own import own_tables
from blindrun.server.app import create_app
from support.contest import BOARD, ORGANIZER
from support.means import Corpora
from support.papers import TEST_SIZE, Overview, command, in_one_column


@pytest.fixture(scope="module")
def released(tmp_path_factory):
    contest = Overview(tmp_path_factory.mktemp("released"))
    contest.run("wsj")
    release(contest.comp, ORGANIZER)
    return contest


def sets(contest, actor, **options):
    found = own_results(contest.comp, actor, **options)
    return [(one.dataset, one.cutoff) for result in found for one in result.sets]


def test_a_team_gets_each_set_only_once_it_is_released(tmp_path):
    contest = Overview(tmp_path)
    bo = contest.team("bo")
    assert sets(contest, bo) == []
    release(contest.comp, ORGANIZER, status_only=True)
    assert sets(contest, bo) == sets(contest, ORGANIZER, team="bo") == []
    assert (
        "no released score" in command(contest.folder, "results", "--team", "bo", status=1).output
    )
    release(contest.comp, ORGANIZER)
    contest.run("wsj")
    blind = [("blind", None), ("blind", 0.7)]
    assert sets(contest, bo) == sets(contest, ORGANIZER, team="bo") == blind
    release(contest.comp, ORGANIZER)
    assert sets(contest, bo) == [*blind, ("wsj", None), ("wsj", 0.7)]


def test_it_gets_its_own_figures_and_no_count_and_nothing_of_another_team(released):
    [result] = own_results(released.comp, released.team("bo"))
    size = len(released.gold())
    assert [(one.figures.precision, one.figures.recall) for one in result.sets] == [
        (5 / 11, 5 / size),
        (1.0, 11 / size),
        (5 / 11, 5 / TEST_SIZE),
        (1.0, 11 / TEST_SIZE),
    ]
    assert (result.standing.rows[0].rank, result.ranked) == (2, 2)
    assert not re.search(rb'(?i)\bada\b|"gold"|"predicted"|hedged', msgspec.json.encode(result))
    with pytest.raises(Forbidden):
        own_results(released.comp, released.team("bo"), team="ada")


@pytest.mark.needs("pdflatex", "pdftotext")
def test_the_api_the_page_and_the_command_agree_and_the_latex_fits_a_column(released, tmp_path):
    token = issue_token(released.comp, ORGANIZER, "team", "bo", lookup_team(released.comp, "bo").id)
    headers = {"authorization": f"Bearer {token.token}"}
    client = TestClient(create_app(released.comp), headers=headers)
    asked = (released.folder, "results", "--team", "bo")
    assert client.get("/api/v1/results").json() == json.loads(
        command(*asked, "--format", "json").stdout
    )
    for text in (client.get(f"/results/{BOARD}/own").text, command(*asked).stdout):
        assert "rank 2 of 2" in text
        assert "0.4545" in text
    latex = client.get(f"/results/{BOARD}/own/latex?percent=yes").text
    assert latex == command(*asked, "--latex", "--percent").stdout
    text, faults = in_one_column(latex, tmp_path)
    assert faults == []
    assert re.search(r"2 +bo†? +45.45 ", text)


def test_on_a_mean_it_gets_each_dataset(tmp_path):
    corpora = Corpora(tmp_path)
    corpora.play("ada", b1=1, b2=4, b3=15)
    release(corpora.comp, ORGANIZER)
    [result] = own_results(corpora.comp, corpora.team("ada"))
    row, datasets = own_tables(result)[:2]
    assert next(row.texts())[:3] == ["1", "ada", "0.5000"]
    assert list(datasets.texts()) == [["b1", "0.2500"], ["b2", "0.5000"], ["b3", "0.7500"]]
