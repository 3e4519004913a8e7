import json
import shutil

import pytest

from blindrun.competition.folder import Competition
from blindrun.competition.rankings.standings import standings
from blindrun.competition.records import comparisons
from blindrun.competition.teams import teams
from blindrun.report.writing import write_report
from blindscore import significance
from support.contest import ORGANIZER
from support.reports import Quiz, compile_latex, read_csv


@pytest.fixture
def quiz(tmp_path):
    quiz = Quiz(tmp_path)
    quiz.score("a", range(30))
    quiz.score("b", range(20))
    return quiz


@pytest.fixture
def computed(monkeypatch):
    """The labels of each comparison that is really made."""
    calls, real = [], significance.compare_counts

    def counting(systems, **options):
        calls.append(list(systems))
        return real(systems, **options)

    monkeypatch.setattr(significance, "compare_counts", counting)
    return calls


@pytest.fixture(scope="module")
def crowd(tmp_path_factory):
    """101 teams. Two lead, and the one whose name comes last ran first."""
    quiz = Quiz(tmp_path_factory.mktemp("crowd"))
    quiz.score("z", range(35))
    quiz.score("a", range(5, 40))
    for number in range(99):
        quiz.score(f"t{number:02}", range(34 - number % 30))
    return quiz


def reopened(quiz):
    return standings(Competition(quiz.folder), ORGANIZER)[0]


def test_past_100_systems_each_is_tested_against_the_leader_and_the_place_above(crowd):
    standing = crowd.standing()
    tested, rows = standing.comparison, standing.rows
    assert not tested.every_pair
    assert 100 < len(tested.pairs) < 200
    assert any("only against the leader" in note for note in standing.notes)
    pairs = [{pair.a, pair.b} for pair in tested.pairs]
    assert all({"z/sys@1", row.label} in pairs for row in rows if row.team != "z")
    assert [row.like_leader for row in (*rows[:3], rows[-1])] == [True, True, True, False]
    assert all(row.like_above for row in rows[1:])


@pytest.mark.slow
def test_100_systems_keep_every_pair(crowd, tmp_path):
    comp = Competition(shutil.copytree(crowd.folder, tmp_path / "copy"))
    teams.disqualify(comp, ORGANIZER, "a", "late")
    [standing] = standings(comp, ORGANIZER)
    assert (standing.comparison.every_pair, len(standing.comparison.pairs)) == (True, 4950)
    assert (standing.rows[-1].like_leader, standing.notes) == (False, [])


@pytest.mark.needs("pdflatex")
def test_the_report_of_a_large_board_lists_the_pairs_tested_and_draws_no_matrix(crowd, tmp_path):
    write_report(crowd.comp, ORGANIZER, tmp_path)
    board, page = tmp_path / "boards/copa-en", (tmp_path / "index.html").read_text()
    assert len(read_csv(board / "pairs.csv")) == len(crowd.standing().comparison.pairs)
    assert "boards/copa-en/pairs.csv" in page
    assert {plot.stem for plot in board.glob("*.svg")} == {"intervals", "heat-map"}
    assert "only against the leader" in json.loads((board / "ranking.json").read_text())["notes"][0]
    assert "t98" in compile_latex(tmp_path)


def test_a_comparison_is_stored_until_a_score_or_the_method_changes(quiz, computed, monkeypatch):
    assert quiz.standing() == reopened(quiz)
    assert len(computed) == 1
    monkeypatch.setattr("blindrun.competition.rankings.significance.METHOD_VERSION", 0)
    reopened(quiz)
    assert len(computed) == 2
    quiz.score("c", range(10))
    assert len(reopened(quiz).comparison.pairs) == 3


def test_the_oldest_comparisons_make_room(quiz, computed, monkeypatch):
    monkeypatch.setattr(comparisons, "MOST_BYTES", 1000)
    quiz.standing()
    quiz.score("c", range(10))
    assert quiz.standing() == reopened(quiz)
    assert (len(computed), quiz.comp.db.value("SELECT count(*) FROM comparisons")) == (2, 1)


def test_a_ranking_that_cannot_be_stored_is_still_given(quiz):
    quiz.comp.db.all("PRAGMA query_only = ON")
    assert len(quiz.standing().comparison.pairs) == 1
    assert quiz.comp.db.value("SELECT count(*) FROM comparisons") == 0
