import pytest

from blindrun.competition.access import Forbidden
from blindrun.competition.data.importing import update_dataset
from blindrun.competition.data.resources import add_resource
from blindrun.competition.rankings.release import release
from blindrun.competition.rankings.standings import detailed_standings
from blindrun.competition.records.systems import EntryRequest
from blindrun.competition.runs.actions import supersede_run
from blindrun.competition.submissions.finals import reopen_final
from blindrun.competition.submissions.systems import enter
from blindrun.competition.teams import teams
from support.contest import ORGANIZER
from support.reports import ITEMS, Quiz


@pytest.fixture
def quiz(tmp_path):
    return Quiz(tmp_path)


def test_a_row_is_tested_against_the_leader_and_the_ranked_row_above(quiz):
    for team, right in {"a": 40, "b": 39, "c": 20, "d": 19}.items():
        quiz.score(team, range(right))
    quiz.score("org", range(21), baseline=True)
    assert [(r.rank, r.team, r.like_leader, r.like_above) for r in quiz.standing().rows] == [
        (1, "a", None, None),
        (2, "b", True, True),
        (None, "org", False, False),
        (3, "c", False, False),
        (4, "d", False, True),
    ]


def test_a_baseline_above_everyone_is_not_the_leader_but_is_tested_against_it(quiz):
    quiz.score("org", range(40), baseline=True)
    quiz.score("a", range(20))
    assert [(r.rank, r.like_leader) for r in quiz.standing().rows] == [(None, False), (1, None)]


@pytest.mark.parametrize(("nested", "apart"), ["ab", "ba"])
def test_the_names_of_tied_leaders_do_not_decide_who_is_like_the_leader(quiz, nested, apart):
    quiz.score(nested, range(20))
    quiz.score(apart, range(20, 40))
    quiz.score("c", range(11))
    standing = quiz.standing()
    assert [pair.a[0] for pair in standing.comparison.pairs if pair.significant] == [nested]
    assert [(r.rank, r.like_leader) for r in standing.rows] == [(1, True), (1, True), (3, True)]
    assert standing.rows[2].like_above


def test_a_board_of_40_teams_gets_enough_shuffles_to_tell_them_apart(quiz):
    for number in range(40):
        quiz.score(f"team{number}", range(ITEMS - number))
    standing = quiz.standing()
    assert standing.comparison.shuffles == 19_999
    assert standing.notes == ["Intervals may be too narrow for scores within 0.1 of 0 or 1."]
    assert (standing.rows[1].like_leader, standing.rows[-1].like_leader) == (True, False)


def test_one_system_can_be_both_an_entry_and_a_baseline(quiz):
    quiz.enter("a")
    request = EntryRequest(boards=("copa-en",), command="true", baseline=True)
    enter(quiz.comp, ORGANIZER, "a/sys", request)
    quiz.answer("a", range(30))
    rows = quiz.standing().rows
    assert [(row.rank, row.label) for row in rows] == [(1, "a/sys@1"), (None, "a/sys@1 (baseline)")]


def test_a_disqualified_team_loses_its_rank_and_is_left_out_of_the_tests(quiz):
    quiz.score("a", range(40))
    quiz.score("b", range(30))
    teams.disqualify(quiz.comp, ORGANIZER, "a", "trained on the blind set")
    standing = quiz.standing()
    assert [(row.rank, row.team) for row in standing.rows] == [(1, "b")]
    assert [(u.status, u.reason) for u in standing.unranked] == [
        ("disqualified", "trained on the blind set")
    ]
    assert standing.comparison.pairs == ()


def test_a_ranking_is_provisional_while_an_entry_has_not_run(quiz):
    quiz.score("a", range(30))
    quiz.enter("b")
    assert quiz.standing().notes == ["This ranking is provisional: 1 entry still lacks a result."]
    quiz.answer("b", range(20))
    assert quiz.standing().notes == []


def test_running_again_cannot_improve_a_score_and_every_exception_is_marked(quiz, tmp_path):
    quiz.score("again", range(30))
    quiz.answer("again", range(40), again=True)
    quiz.score("superseded", range(1))
    supersede_run(quiz.comp, ORGANIZER, quiz.standing().rows[-1].run, "a bad disk")
    quiz.answer("superseded", range(29))
    quiz.score("reopened", range(2))
    reopen_final(quiz.comp, ORGANIZER, "reopened", "copa-en", "the wrong upload")
    quiz.score("reopened", range(28))
    quiz.enter("slow")
    quiz.answer("slow", range(27), time_limit=99_999)
    quiz.enter("open")
    quiz.answer("open", range(26), isolated=False)
    standing = quiz.standing()
    assert [(row.score * ITEMS, row.marks) for row in standing.rows] == [
        (30, ()),
        (29, ("replaces an earlier run: a bad disk",)),
        (28, ("replaces an earlier final that had run on this data",)),
        (27, ("ran with other limits than the board's",)),
        (26, ("ran without isolation",)),
    ]
    assert any("not isolated" in note for note in standing.notes)
    (tmp_path / "words").write_text("late")
    add_resource(quiz.comp, ORGANIZER, "words", tmp_path / "words", language="en")
    assert quiz.standing().rows[0].marks == ("ran before the resources last changed",)


def test_public_labels_are_stated_for_the_blind_set_and_for_a_set_beside_it(quiz):
    quiz.add_dataset("old-test", "test", public=True)
    quiz.score("a", range(30))
    assert quiz.standing().notes == []
    quiz.answer("a", range(35), dataset="old-test")
    update_dataset(quiz.comp, ORGANIZER, "blind", None, public=True)
    standing = quiz.standing()
    assert (standing.rows[0].score, standing.rows[0].other_datasets) == (0.75, {"old-test": 0.875})
    assert [note.split(",")[0] for note in standing.notes] == [
        "The labels of blind are public",
        "The labels of old-test are public",
    ]


def test_a_team_gets_no_counts_no_facts_and_no_score_that_came_after_the_release(quiz):
    quiz.add_dataset("test", "test")
    quiz.score("a", range(30))
    team = teams.as_team(quiz.comp, ORGANIZER, "a")
    sealed = quiz.standing(team)
    assert (sealed.rows, sealed.unranked, sealed.comparison) == ([], [], None)
    release(quiz.comp, ORGANIZER)
    quiz.answer("a", range(35), dataset="test")
    [row] = quiz.standing(team).rows
    assert (row.score, row.run, row.facts, row.other_datasets) == (0.75, None, {}, {})
    with pytest.raises(Forbidden):
        detailed_standings(quiz.comp, team)
