import pytest

from blindrun.competition.access import Refused
from blindrun.competition.maintenance.verify import verify
from blindrun.competition.rankings.rescoring import rescore
from blindrun.competition.runs.views import list_runs
from blindrun.competition.submissions.systems import choose_final, list_systems, withdraw
from support.contest import ORGANIZER


def test_a_withdrawn_version_leaves_the_dev_board_but_its_run_stays_on_record(contest):
    contest.submit("a", right=3)
    contest.submit("a", lines=[])
    contest.run("dev")
    withdraw(contest.comp, contest.team("a"), "sys")
    assert [system.version for system in list_systems(contest.comp, ORGANIZER)] == [1]
    assert [run.version for run in list_runs(contest.comp, ORGANIZER)] == [2]
    assert contest.standing(dataset="dev").rows == []
    assert [run.version for run in contest.run("blind")] == [1]
    assert (rescore(contest.comp, ORGANIZER).moves, verify(contest.comp, ORGANIZER).faults) == (
        [],
        [],
    )


@pytest.mark.parametrize(
    ("need", "cause"),
    [
        (lambda contest: contest.run("blind"), "hidden data"),
        (lambda contest: contest.queue("dev"), "queued or running"),
        (lambda contest: choose_final(contest.comp, ORGANIZER, "sys", ()), "named final"),
        (lambda contest: contest.configure("rules", deadline="2020-01-01 UTC"), "deadline passed"),
    ],
)
def test_a_version_that_a_result_or_final_needs_stays(contest, need, cause):
    contest.submit("a")
    need(contest)
    with pytest.raises(Refused, match=cause):
        withdraw(contest.comp, contest.team("a"), "sys")
    assert len(list_systems(contest.comp, ORGANIZER)) == 1
