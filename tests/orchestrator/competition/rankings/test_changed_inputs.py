"""A board moves to a new input once every entry that `run` starts has run on it."""

from blindrun.backends.interface import Outcome
from blindrun.competition.data.importing import add_dataset, update_dataset
from blindrun.competition.runs import queue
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


def test_a_dev_board_waits_for_a_teams_ranked_entry_not_for_an_older_one(tmp_path):
    contest = EditedContest(tmp_path, "labels")
    contest.enter("a", "keywords")
    contest.enter("b", "keywords", writes={"nothing": ""})
    contest.enter_again("b", "keywords", "other")
    contest.run("dev")
    contest.change("data/dev.csv", "I ", "We ")
    contest.update("dev")
    assert contest.run("dev", system="b/sys")[0].verdict == "no_output"
    for team in "ab":
        contest.run("dev", team=team)
        assert [row.team for row in contest.standing(dataset="dev").rows] == ["a", "b"]
    assert "predate" not in " ".join(contest.standing(dataset="dev").notes)


def test_a_training_that_fails_does_not_keep_a_board_on_its_old_input(labels):
    comp, folder = labels.comp, labels.folder / "systems/keywords"
    source = labels.folder / "data/dev.csv"
    add_dataset(comp, ORGANIZER, "train", source, tasks=("stance",), role="train")
    settings = folder / "blindrun.toml"
    settings.write_text('train = "true"\n' + settings.read_text())
    labels.enter("c", "keywords")

    def run_after_training(verdict):
        run_ids = labels.queue("blind")
        [job] = [run for run in queue.ready_runs(comp) if run.training]
        queue.claim(comp, job, f"job-{job.id}", isolated=True)
        (model := labels.root / f"model-{job.id}").mkdir()
        queue.end_attempt(comp, f"job-{job.id}", "finished", Outcome(verdict=verdict), output=model)
        return {run.team: run.score for run in labels.finish(run_ids) if run.verdict == "ok"}

    assert list(run_after_training("ok")) == ["c"]
    labels.change("data/dev.csv", "I ", "We ")
    update_dataset(comp, ORGANIZER, "train", source)
    labels.change("data/blind.csv", "I am glad about", "Consider")
    labels.update("blind")
    assert run_after_training("crashed") == labels.scores()
