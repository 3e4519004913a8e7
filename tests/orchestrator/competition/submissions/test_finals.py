import pytest

from blindrun.competition.access import Forbidden, NotFound, Refused
from blindrun.competition.audit import list_events
from blindrun.competition.data.resources import add_resource
from blindrun.competition.records.systems import EntryRequest
from blindrun.competition.runs.actions import supersede_run
from blindrun.competition.submissions.finals import finals_by_slot, reopen_final
from blindrun.competition.submissions.systems import choose_final, enter
from blindrun.competition.teams.teams import disqualify, reinstate
from support.contest import BOARD, COPY_ANSWERS, ORGANIZER


def final_of(contest, board=BOARD):
    [final] = finals_by_slot(contest.comp, board=board).values()
    return final.entry.label


def test_the_final_is_the_named_entry_else_the_latest_that_passed_dev_else_the_latest(contest):
    contest.submit("a")
    contest.submit("a")
    assert final_of(contest) == "a/sys@2"
    contest.run("dev")
    contest.submit("a", command="exit 1")
    contest.run("dev")
    assert final_of(contest) == "a/sys@2"
    choose_final(contest.comp, contest.team("a"), "sys@1", (BOARD,))
    contest.submit("a")
    contest.run("dev")
    assert final_of(contest) == "a/sys@1"


def test_the_first_hidden_run_fixes_the_final_until_the_organizer_reopens_it(contest):
    contest.submit("a", right=5)
    [first] = contest.run("blind")
    assert "stays a/sys@1" in contest.submit("a", right=20).warnings[0]
    contest.run("dev")
    with pytest.raises(Refused, match="fixed"):
        choose_final(contest.comp, contest.team("a"), "sys@2", (BOARD,))
    with pytest.raises(Refused, match="not the final"):
        contest.queue("blind", system="a/sys@2")
    assert contest.queue("blind") == []
    with pytest.raises(Forbidden):
        reopen_final(contest.comp, contest.team("a"), "a", BOARD, "please")

    reopen_final(contest.comp, ORGANIZER, "a", BOARD, "wrong upload")
    assert final_of(contest) == "a/sys@1"
    choose_final(contest.comp, contest.team("a"), "sys@2", (BOARD,))
    [second] = contest.run("blind")
    assert [row.score for row in contest.standing().rows] == [second.score] != [first.score]
    assert any("wrong upload" in event.detail for event in list_events(contest.comp, ORGANIZER))


def test_a_dry_run_queues_and_fixes_nothing(contest):
    contest.submit("a")
    assert contest.queue("blind", dry_run=True) == [None]
    contest.submit("a")
    assert final_of(contest) == "a/sys@2"


def test_the_first_ok_run_ranks_unless_it_is_superseded(contest):
    # It writes as many answers as a resource has lines, so the two runs differ.
    command = (
        "head -n $(($(wc -l < $resources/lines || echo 2))) answers.json > $outputDir/output.json"
    )
    contest.submit("a", command=command)
    [first] = contest.run("blind")
    add_resource(
        contest.comp, ORGANIZER, "lines", contest.system(8) / "answers.json", language="en"
    )
    [second] = contest.run("blind", again=True, time_limit=99)
    assert second.score > first.score
    [row] = contest.standing().rows
    assert (row.score, row.marks) == (first.score, ("ran before the resources last changed",))

    supersede_run(contest.comp, ORGANIZER, first.id, "a resource was missing")
    [row] = contest.standing().rows
    assert row.score == second.score
    assert "other limits" in row.marks[0]
    assert "a resource was missing" in row.marks[1]


def test_ties_share_a_rank_and_baselines_and_failures_get_none(contest):
    for team, right in (("a", 20), ("b", 10), ("c", 10), ("d", 5)):
        contest.submit(team, right=right)
    contest.submit("e", command="exit 3")
    contest.submit("org", "high", right=30, baseline=True)
    contest.submit("org", "low", right=1, baseline=True)
    contest.run("blind")
    assert contest.ranks() == [(None, "org"), (1, "a"), (2, "b"), (2, "c"), (4, "d"), (None, "org")]
    standing = contest.standing()
    assert standing.rows[1].score == 2 * 20 / (20 + len(contest.gold()))
    assert [(one.team, one.status) for one in standing.unranked] == [("e", "crashed")]


def test_a_disqualified_team_is_listed_with_the_reason_and_takes_no_rank(contest):
    contest.submit("a", right=20)
    contest.submit("b")
    contest.run("blind")
    disqualify(contest.comp, ORGANIZER, "a", "trained on the test set")
    assert contest.ranks() == [(1, "b")]
    assert [one.reason for one in contest.standing().unranked] == ["trained on the test set"]
    with pytest.raises(Refused, match="disqualified"):
        contest.submit("a")
    reinstate(contest.comp, ORGANIZER, "a", "a misunderstanding")
    assert contest.ranks() == [(1, "a"), (2, "b")]


def test_one_upload_serves_several_boards_and_each_board_has_its_own_final(contest):
    contest.submit("a", "one")
    contest.submit("a", "two")
    request = EntryRequest(boards=("en-main-closed", "zh-sense-open"), command=COPY_ANSWERS)
    enter(contest.comp, contest.team("a"), "one", request)
    assert [final_of(contest, board) for board in (BOARD, *request.boards)] == [
        "a/two@1",
        "a/one@1",
        "a/one@1",
    ]
    with pytest.raises(NotFound):
        enter(contest.comp, contest.team("b"), "a/one", request)


def test_a_system_is_frozen_when_it_is_submitted(contest):
    folder = contest.system(10)
    contest.submit("a", folder=folder)
    (folder / "answers.json").write_text("")
    assert contest.run("blind")[0].scores.counts.totals["all"]["parser"].correct == 10


@pytest.mark.parametrize("name", ["</script>", "a/b@1", "=1+1", "北京 队", "'; DROP TABLE runs"])
def test_any_team_name_can_be_addressed(contest, name):
    label = contest.submit(name).system.label
    assert choose_final(contest.comp, ORGANIZER, label, ()).team == name
