import pytest

from blindrun.competition.access import Forbidden
from blindrun.competition.dashboard.readiness import hidden_progress, readiness_grid, ready_by_board
from blindrun.competition.rankings.release import release
from blindrun.competition.runs.actions import supersede_run
from blindrun.competition.teams.teams import disqualify
from support.contest import BOARD, ORGANIZER, Contest

EMPTY_OUTPUT = 'echo "[]" >"$outputDir/output.json"'


def cells(contest, actor=ORGANIZER):
    rows = readiness_grid(contest.comp, actor)
    return {row.team.name: cell for row in rows for cell in row.cells[BOARD]}


def progress(contest):
    return next(one for one in hidden_progress(contest.comp, ORGANIZER) if one.board == BOARD)


def test_readiness_is_that_of_the_final_and_not_of_the_latest_entry(tmp_path):
    contest = Contest(tmp_path)
    contest.submit("works", command=EMPTY_OUTPUT)
    contest.submit("fails", command="exit 1")
    contest.run("dev")
    contest.submit("works", command="exit 1")
    contest.submit("waits")
    contest.queue("dev")
    contest.submit("new")
    assert {team: (cell.version, cell.readiness) for team, cell in cells(contest).items()} == {
        "works": (1, "ready"),
        "fails": (1, "failing"),
        "waits": (1, "testing"),
        "new": (1, "untested"),
    }
    disqualify(contest.comp, ORGANIZER, "fails", "withdrew")
    assert ready_by_board(readiness_grid(contest.comp, ORGANIZER))[BOARD] == (1, 3)


def test_hidden_runs_are_counted_for_the_organizer_and_sealed_for_their_team(tmp_path):
    contest = Contest(tmp_path)
    contest.submit("works")
    contest.submit("fails", command="exit 1")
    worked, _ = contest.run("blind")
    contest.submit("late")
    [(team, cell)] = cells(contest, contest.team("fails")).items()
    assert (team, [(run.state, run.verdict) for run in cell.hidden]) == (
        "fails",
        [("pending", None)],
    )
    with pytest.raises(Forbidden):
        hidden_progress(contest.comp, contest.team("fails"))
    release(contest.comp, ORGANIZER, status_only=True)
    now = progress(contest)
    assert (now.ok, now.failed, now.status_shown, now.finals_without_run) == (1, 1, 2, 1)
    supersede_run(contest.comp, ORGANIZER, worked.id, "a full disk")
    assert progress(contest).finals_without_run == 2
