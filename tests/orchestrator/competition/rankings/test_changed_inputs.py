"""A board moves to a new input once every entry that `run` starts has run on it."""

from blindrun.competition.submissions.finals import reopen_final
from blindrun.competition.submissions.systems import withdraw
from support.edited_contest import EditedContest
from support.own_tasks import ORGANIZER


def test_a_disqualified_team_does_not_keep_a_board_on_its_old_input(labels):
    labels.command("team", "disqualify", "b", "--reason", "withdrew")
    labels.change("data/blind.csv", "I am glad about", "Consider")
    labels.update("blind")
    [again] = labels.run("blind")
    assert labels.scores() == {"a": again.score}


def test_a_replaced_final_does_not_keep_a_board_on_its_old_input(labels):
    reopen_final(labels.comp, ORGANIZER, "b", labels.board, "wrong upload")
    labels.enter_again("b", "keywords", "other")
    labels.change("data/blind.csv", "I am glad about", "Consider")
    labels.update("blind")
    again = {run.team: run.score for run in labels.run("blind")}
    assert labels.scores() == again


def test_a_withdrawn_system_does_not_keep_a_dev_board_on_its_old_input(tmp_path):
    contest = EditedContest(tmp_path, "labels")
    contest.enter("a", "always-favor")
    contest.run("dev")
    contest.enter_again("a", "keywords", "other")
    withdraw(contest.comp, ORGANIZER, "a/sys@1")
    contest.change("data/dev.csv", "I ", "We ")
    contest.update("dev")
    [run] = contest.run("dev")
    assert [row.score for row in contest.standing(dataset="dev").rows] == [run.score]


def test_a_board_follows_an_update_that_is_undone(labels):
    shown = [labels.scores()]
    for old, new in (("I am glad about", "Consider"), ("Consider", "I am glad about")):
        labels.change("data/blind.csv", old, new)
        labels.update("blind")
        labels.run("blind")
        shown.append(labels.scores())
    assert shown[0] == shown[2] != shown[1]
