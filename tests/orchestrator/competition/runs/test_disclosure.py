import msgspec
import pytest

from blindrun.competition.access import Forbidden, NotFound, Refused
from blindrun.competition.rankings.release import release
from blindrun.competition.rankings.standings import standings
from blindrun.competition.runs.actions import cancel_run, send_note
from blindrun.competition.runs.files import error_analysis, output_file, read_log
from blindrun.competition.runs.views import list_runs, show_run
from blindrun.competition.submissions.systems import choose_final, list_systems
from support.contest import BOARD, ORGANIZER


def all_that_is_seen(contest, team):
    views = list_runs(contest.comp, team)
    details = [show_run(contest.comp, team, view.id) for view in views]
    seen = [views, details, standings(contest.comp, team), list_systems(contest.comp, team)]
    return msgspec.json.encode(seen)


@pytest.mark.parametrize("command", ["exit 7", "true", "echo x > $outputDir/output.json", None])
def test_a_team_sees_the_same_before_and_after_its_hidden_run(contest, command):
    contest.submit("a", **({"command": command} if command else {}))
    team, run_ids = contest.team("a"), contest.queue("blind")
    before, to_the_organizer = all_that_is_seen(contest, team), all_that_is_seen(contest, ORGANIZER)
    contest.finish(run_ids)
    assert all_that_is_seen(contest, team) == before
    assert all_that_is_seen(contest, ORGANIZER) != to_the_organizer


def test_release_shows_the_status_and_then_the_score_but_never_the_verdict(contest):
    contest.submit("a")
    contest.submit("b", command="exit 7")
    ok, _ = contest.run("blind")

    def seen(name):
        [view] = list_runs(contest.comp, contest.team(name))
        return view.state, view.verdict, view.score

    assert seen("a") == seen("b") == ("pending", None, None)
    release(contest.comp, ORGANIZER, status_only=True)
    assert (seen("a"), seen("b")) == (("finished", "ok", None), ("finished", "failed", None))
    assert contest.ranks(contest.team("a")) == []
    release(contest.comp, ORGANIZER, ("en-main-closed",))
    assert seen("a") == ("finished", "ok", None)
    release(contest.comp, ORGANIZER, (BOARD,))
    release(contest.comp, ORGANIZER, status_only=True)
    assert seen("a") == ("finished", "ok", ok.score)
    assert contest.ranks(contest.team("b")) == [(1, "a")]
    assert b"crashed" not in all_that_is_seen(contest, contest.team("b"))
    assert b"crashed" in all_that_is_seen(contest, ORGANIZER)


def test_a_run_that_ends_after_a_release_waits_for_the_next(contest):
    contest.submit("a")
    run_ids = contest.queue("blind")
    assert release(contest.comp, ORGANIZER, (BOARD,), force=True)[0].unfinished == 1
    before = all_that_is_seen(contest, contest.team("a"))
    contest.finish(run_ids)
    assert all_that_is_seen(contest, contest.team("a")) == before
    release(contest.comp, ORGANIZER)
    assert contest.ranks(contest.team("a")) == [(1, "a")]


def test_releasing_a_score_fixes_the_finals_of_every_board_on_that_data(contest):
    contest.submit("a", boards=(BOARD, "en-main-closed", "zh-main-open"))
    release(contest.comp, ORGANIZER, (BOARD,), force=True)
    with pytest.raises(Refused, match="closed"):
        choose_final(contest.comp, contest.team("a"), "sys", ("en-main-closed",))
    with pytest.raises(Refused, match="closed"):
        contest.submit("latecomer", boards=("en-sense-open",))
    assert contest.submit("a", boards=("zh-main-open",))


@pytest.mark.parametrize("reach", [read_log, output_file, error_analysis, cancel_run])
def test_a_hidden_runs_parts_stay_shut_even_after_release_and_others_runs_do_not_exist(
    contest, reach
):
    contest.configure("rules", share_dev_data=True)
    contest.submit("a")
    [dev], [blind] = contest.run("dev"), contest.run("blind")
    release(contest.comp, ORGANIZER)
    with pytest.raises(Forbidden):
        reach(contest.comp, contest.team("a"), blind.id)
    with pytest.raises(NotFound):
        reach(contest.comp, contest.team("b"), dev.id)


def test_asking_again_tells_a_team_nothing_of_its_hidden_run(contest):
    contest.configure("rules", hidden_attempts=3)
    contest.submit("a")
    team = contest.team("a")
    first = contest.queue("blind", team)
    assert (contest.queue("blind", team), contest.queue("blind", team, again=True)) == ([], [2])
    contest.finish([*first, 2])
    assert (contest.queue("blind", team), contest.queue("blind", team, again=True)) == ([], [3])


def test_a_dev_runs_place_in_the_queue_does_not_move_with_hidden_runs(contest):
    contest.submit("a")
    hidden = contest.queue("blind")
    contest.queue("dev")
    before = all_that_is_seen(contest, contest.team("a"))
    contest.finish(hidden)
    assert all_that_is_seen(contest, contest.team("a")) == before


def test_the_organizers_note_reaches_the_team(contest):
    contest.submit("a")
    [run_id] = contest.queue("blind")
    send_note(contest.comp, ORGANIZER, run_id, "It needs more memory.")
    assert show_run(contest.comp, contest.team("a"), run_id).note == "It needs more memory."
