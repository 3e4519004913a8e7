from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime, timedelta

import pytest

from blindrun.competition.access import Forbidden, Refused
from blindrun.competition.data.resources import add_resource
from blindrun.competition.rankings.release import release
from blindrun.competition.records.systems import EntryRequest
from blindrun.competition.runs.actions import cancel_run
from blindrun.competition.runs.queue import ATTEMPTS, claim, end_attempt, fair_order
from blindrun.competition.submissions.finals import reopen_final
from blindrun.competition.submissions.rules import grant, quota_of
from blindrun.competition.submissions.snapshot import Origin
from blindrun.competition.submissions.submit import submit
from blindrun.competition.submissions.systems import choose_final, enter
from blindrun.competition.teams.teams import extend_deadline
from blindrun.jobs.assignment import fault
from support.contest import BOARD, ORGANIZER

CLOSED = ("en-main-closed",)


def in_hours(hours, zone="UTC"):
    return f"{datetime.now(UTC) + timedelta(hours=hours):%Y-%m-%d %H:%M} {zone}"


def fail_on_our_side(contest):
    for number in range(ATTEMPTS):
        [run] = fair_order(contest.comp)
        job_id = f"{run.id}-{number}"
        claim(contest.comp, run, job_id, isolated=True)
        end_attempt(contest.comp, job_id, "fault", fault("the engine is down"))


def test_nothing_is_accepted_before_the_opening(contest):
    contest.configure("rules", opens=in_hours(1))
    with pytest.raises(Refused, match="opens at"):
        contest.submit("a")


def test_anywhere_on_earth_is_twelve_hours_behind(contest):
    contest.configure("rules", deadline=in_hours(-11, "AoE"))
    contest.submit("a")
    contest.configure("rules", deadline=in_hours(-13, "AoE"))
    with pytest.raises(Refused, match=r"deadline passed at .* AoE"):
        contest.submit("a")


def test_the_deadline_closes_every_way_in_but_for_an_extended_team_and_baselines(contest):
    contest.submit("a")
    team = contest.team("a")
    contest.configure("rules", deadline=in_hours(-1))
    late = [
        lambda: contest.submit("a"),
        lambda: enter(contest.comp, team, "sys", EntryRequest(boards=CLOSED, command="true")),
        lambda: choose_final(contest.comp, team, "sys", (BOARD,)),
        lambda: contest.queue("dev", team),
    ]
    for attempt in late:
        with pytest.raises(Refused, match="deadline passed"):
            attempt()
    contest.submit("org", baseline=True)
    extend_deadline(contest.comp, ORGANIZER, "a", in_hours(1))
    assert all(attempt() for attempt in late)
    with pytest.raises(Refused, match="deadline passed"):
        contest.submit("b")


def test_a_reopened_final_can_be_replaced_after_the_deadline_until_it_runs(contest):
    contest.submit("a")
    contest.run("dev")
    contest.configure("rules", deadline=in_hours(-1))
    contest.run("blind")
    reopen_final(contest.comp, ORGANIZER, "a", BOARD, "it crashed on a long sentence")
    contest.submit("a")
    assert [run.version for run in contest.run("blind")] == [2]
    with pytest.raises(Refused, match="deadline passed"):
        contest.submit("a")


def test_running_all_finals_leaves_a_team_its_extension(contest):
    contest.submit("a")
    contest.submit("b")
    contest.configure("rules", deadline=in_hours(-1))
    extend_deadline(contest.comp, ORGANIZER, "a", in_hours(1))
    assert contest.queue("blind") == [None, 1]
    contest.submit("a")
    assert [run.version for run in contest.run("blind", team="a")] == [2]


def test_a_release_closes_a_place_that_was_reopened_and_left_empty(contest):
    contest.team("a")
    reopen_final(contest.comp, ORGANIZER, "a", BOARD, "joined late")
    release(contest.comp, ORGANIZER, force=True)
    with pytest.raises(Refused, match="closed"):
        contest.submit("a")


def test_scores_are_not_released_while_a_team_may_still_submit(contest):
    contest.submit("a")
    contest.configure("rules", deadline=in_hours(-1))
    extend_deadline(contest.comp, ORGANIZER, "a", in_hours(1))
    with pytest.raises(Refused, match="--early"):
        release(contest.comp, ORGANIZER)
    assert release(contest.comp, ORGANIZER, status_only=True)


def test_the_dev_quota_counts_a_day_and_a_grant_adds_to_it_once(contest):
    contest.configure("rules", dev_runs_per_day=1)
    contest.submit("a")
    team = contest.team("a")
    contest.run("dev", team)
    with pytest.raises(Refused, match="quota of 1 dev runs a day"):
        contest.queue("dev", team, again=True)
    contest.run("dev", again=True)
    grant(contest.comp, ORGANIZER, "a", dev_runs=1)
    contest.run("dev", team, again=True)
    assert quota_of(contest.comp, team.team_id).left == 0
    contest.comp.db.change("UPDATE runs SET created = created - 24 * 3600")
    assert quota_of(contest.comp, team.team_id).left == 1


def test_a_run_cancelled_before_its_start_and_our_own_fault_cost_nothing(contest):
    contest.configure("rules", dev_runs_per_day=1)
    contest.submit("a", command="exit 1")
    team = contest.team("a")
    cancel_run(contest.comp, team, *contest.queue("dev", team))
    contest.queue("dev", team)
    fail_on_our_side(contest)
    assert [run.verdict for run in contest.run("dev", team)] == ["crashed"]
    assert quota_of(contest.comp, team.team_id).left == 0


def test_simultaneous_requests_cannot_pass_a_quota(contest):
    contest.configure("rules", hidden_attempts=2)
    contest.submit("a")
    team = contest.team("a")
    with ThreadPoolExecutor(8) as pool:
        futures = [pool.submit(contest.queue, "blind", team, again=True) for _ in range(8)]
    assert (
        sorted(type(future.exception()) is Refused for future in futures)
        == [False] * 2 + [True] * 6
    )


def test_only_the_organizer_starts_hidden_runs_unless_attempts_are_granted(contest):
    contest.submit("a", boards=(BOARD, *CLOSED))
    team = contest.team("a")
    with pytest.raises(Forbidden):
        contest.queue("blind", team)
    grant(contest.comp, ORGANIZER, "a", hidden_attempts=1, board=BOARD)
    with pytest.raises(Refused, match="no hidden attempts left on en-main-closed"):
        contest.queue("blind", team)
    assert len(contest.queue("blind", team, boards=(BOARD,))) == 1


def test_our_fault_on_hidden_data_is_refunded_only_with_the_status(contest):
    contest.configure("rules", hidden_attempts=1)
    contest.submit("a")
    team = contest.team("a")
    contest.queue("blind", team)
    fail_on_our_side(contest)
    assert quota_of(contest.comp, team.team_id, BOARD).left == 0
    release(contest.comp, ORGANIZER, status_only=True)
    assert quota_of(contest.comp, team.team_id, BOARD).left == 1


def test_the_closed_track_takes_only_the_tasks_data_and_its_resources(contest):
    add_resource(contest.comp, ORGANIZER, "brown", contest.system(), language="en")
    add_resource(contest.comp, ORGANIZER, "hanzi", contest.system(), language="zh")
    contest.submit("a", boards=CLOSED, data=("train", "dev", "Brown"))
    for other in ("Gigaword=https://example.org/gigaword", "hanzi", "blind"):
        with pytest.raises(Refused, match="closed track"):
            contest.submit("a", boards=CLOSED, data=(other,))


def test_a_declaration_follows_a_system_onto_another_board(contest):
    contest.submit("a", data=("Gigaword=https://example.org/gigaword",))
    with pytest.raises(Refused, match="Gigaword"):
        enter(contest.comp, ORGANIZER, "a/sys", EntryRequest(boards=CLOSED, command="true"))


@pytest.mark.parametrize("declared", [{"data": ("our crawl",)}, {"tools": ("our tagger",)}])
def test_open_track_data_and_all_tools_must_be_public(contest, declared):
    with pytest.raises(Refused, match="must be public"):
        contest.submit("a", **declared)


@pytest.mark.parametrize(
    "choice", [{"backend": "process"}, {"time_limit": 9}, {"allow_unisolated": True}]
)
def test_a_team_chooses_no_backend_or_limit(contest, choice):
    with pytest.raises(Forbidden):
        contest.queue("dev", contest.team("a"), **choice)


@pytest.mark.parametrize("kind", ["folder", "image"])
def test_a_team_names_no_path_on_the_competitions_machine(contest, kind):
    origin, request = Origin(kind, str(contest.system())), EntryRequest(boards=CLOSED, command="ls")
    with pytest.raises(Forbidden):
        submit(contest.comp, contest.team("a"), "sys", None, origin, request)


def test_a_declaration_for_two_languages_may_name_a_resource_of_one(contest, tmp_path):
    (tmp_path / "clusters").write_text("a 01\n")
    add_resource(contest.comp, ORGANIZER, "clusters", tmp_path / "clusters", language="en")
    contest.submit("a", boards=(*CLOSED, "zh-main-closed"), data=("clusters",))
    contest.submit("b", boards=CLOSED, data=("clusters",))
    request = EntryRequest(boards=("zh-main-closed",), command="true")
    assert len(enter(contest.comp, ORGANIZER, "b/sys", request).system.entries) == 2
    with pytest.raises(Refused, match="closed track"):
        contest.submit("c", boards=("zh-main-closed",), data=("clusters",))


def test_after_the_deadline_a_team_runs_on_dev_only_where_it_was_reopened(contest):
    contest.submit("a", boards=(BOARD, *CLOSED))
    contest.configure("rules", deadline=in_hours(-1))
    reopen_final(contest.comp, ORGANIZER, "a", BOARD, "our fault")
    with pytest.raises(Refused, match="deadline passed"):
        contest.queue("dev", contest.team("a"), boards=(BOARD, *CLOSED))
    assert len(contest.queue("dev", contest.team("a"))) == 1
