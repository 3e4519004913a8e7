"""Boards of a plug-in's task whose scores are unbounded, negative or better when lower."""

import json
from math import sqrt

import pytest

from blindrun.backends.interface import Outcome
from blindrun.competition.data.importing import add_dataset
from blindrun.competition.folder import Competition, create_competition
from blindrun.competition.rankings.rescoring import rescore
from blindrun.competition.rankings.results import shared_ranks
from blindrun.competition.rankings.standings import dev_standings, standings
from blindrun.competition.records.systems import EntryRequest
from blindrun.competition.runs import queue
from blindrun.competition.runs.requests import request_runs
from blindrun.competition.runs.selection import RunRequest
from blindrun.competition.submissions.snapshot import Origin
from blindrun.competition.submissions.submit import submit
from blindrun.competition.teams.teams import add_team
from blindscore import registry
from support.contest import ORGANIZER

BOARDS = {
    "rmse": 'dataset = "b1"',
    "gain": 'dataset = "b1"\nmetric = "gain"',
    "worst": 'dataset = "b1"\nmetric = "worst"',
    "mean": 'aggregate = "mean"',
}
# The gold is all zeros. Each team's last system is its final, and None crashes.
ERRORS = {
    ("far", "good"): [0.5] * 12,
    ("far", "bad"): [30, 40] * 6,
    ("near", "only"): [1, -2] * 6,
    ("twin", "crash"): None,
    ("twin", "only"): [2, 1] * 6,
}


@pytest.fixture(scope="module")
def comp(tmp_path_factory):
    root = tmp_path_factory.mktemp("regression")
    with pytest.MonkeyPatch.context() as patch:
        patch.setitem(registry._BUILT_IN, "regression", "support.open_metrics:Regression")
        create_competition(root / "contest", "copa")
        path = root / "contest/competition.toml"
        boards = (
            f'\n[boards.{name}]\ntask = "regression"\nlanguage = "en"\n{settings}\n'
            for name, settings in BOARDS.items()
        )
        path.write_text(path.read_text().partition("\n[boards.")[0] + "".join(boards))
        comp = Competition(root / "contest")
        (root / "system").mkdir()
        (gold := root / "zeros.json").write_text(json.dumps([0] * 12))
        for name, role in {"b1": "blind", "b2": "blind", "dev": "dev"}.items():
            add_dataset(comp, ORGANIZER, name, gold, tasks=("regression",), role=role)
        (root / "system/empty").touch()
        for team in ("far", "near", "twin"):
            add_team(comp, ORGANIZER, team)
        for (team, system), errors in ERRORS.items():
            request = EntryRequest(boards=tuple(BOARDS), command="true")
            submit(comp, ORGANIZER, system, team, Origin("folder", str(root / "system")), request)
            play(comp, root, errors, dataset="dev", team=team, boards=("rmse", "gain"))
        for team, errors in {team: errors for (team, _), errors in ERRORS.items()}.items():
            play(comp, root, errors, dataset="b1", team=team)
            play(comp, root, [3 * one for one in errors], dataset="b2", team=team, boards=("mean",))
        yield comp


def play(comp, root, errors, **request):
    request_runs(comp, ORGANIZER, RunRequest(**request))
    for run in queue.ready_runs(comp):
        (output := root / "output.json").write_text(json.dumps(errors))
        job = queue.claim(comp, run, f"job-{run.id}", isolated=True)
        outcome = Outcome(verdict="ok" if errors else "crashed", output_name=output.name)
        queue.end_attempt(comp, job.job_id, "finished", outcome, output=output)


def board(comp, name):
    return standings(comp, ORGANIZER, (name,))[0]


def places(standing):
    return [(row.rank, row.team, pytest.approx(row.score)) for row in standing.rows]


def test_the_lowest_error_leads_with_intervals_tests_and_other_figures(comp):
    standing = board(comp, "rmse")
    assert places(standing) == [
        (1, "near", sqrt(2.5)),
        (1, "twin", sqrt(2.5)),
        (3, "far", sqrt(1250)),
    ]
    assert (standing.higher_is_better, standing.figure) == (False, "RMSE")
    assert (standing.lowest, standing.highest, standing.is_fraction) == (0, None, False)
    assert "Lower scores are better." in standing.notes
    assert all(1 < row.low < row.score < row.high for row in standing.rows)
    assert [row.like_leader for row in standing.rows] == [True, True, False]
    assert standing.rows[0].other_metrics == {"gain": -1.5, "worst": 2, "bias": -6}


def test_negative_scores_rank_and_have_intervals(comp):
    standing = board(comp, "gain")
    assert places(standing) == [(1, "near", -1.5), (1, "twin", -1.5), (3, "far", -35)]
    assert all(row.low < row.score < row.high < 0 for row in standing.rows)


def test_a_mean_of_errors_ranks_the_lowest_first(comp):
    near, _, far = board(comp, "mean").rows
    assert (near.score, far.score) == pytest.approx((2 * sqrt(2.5), 2 * sqrt(1250)))
    assert near.low < near.score < near.high < far.low


def test_a_board_with_no_units_ranks_and_says_that_it_has_no_tests(comp):
    standing = board(comp, "worst")
    assert places(standing) == [(1, "near", 2), (1, "twin", 2), (3, "far", 40)]
    assert standing.comparison is None
    assert {(row.low, row.high, row.like_leader) for row in standing.rows} == {(None, None, None)}
    assert any("no intervals and no tests" in note for note in standing.notes)


@pytest.mark.parametrize("name", ["rmse", "gain"])
def test_each_teams_best_dev_entry_stands_for_it_and_never_one_that_failed(name, comp):
    (standing,) = dev_standings(comp, ORGANIZER, name)
    expected = [(1, "far", "good"), (2, "near", "only"), (2, "twin", "only")]
    assert [(row.rank, row.team, row.system) for row in standing.rows] == expected


def test_a_board_keeps_the_direction_of_its_scores_until_it_is_rescored(comp):
    path = comp.folder / "competition.toml"
    before = path.read_text()
    path.write_text(before.replace('metric = "gain"', 'metric = "rmse"'))
    try:
        edited = Competition(comp.folder)
        assert places(board(edited, "gain"))[0] == (1, "near", -1.5)
        assert not rescore(edited, ORGANIZER, ("gain",)).stale
        assert places(board(edited, "gain"))[0] == (1, "near", sqrt(2.5))
    finally:
        path.write_text(before)
        rescore(Competition(comp.folder), ORGANIZER, ("gain",))


def test_ties_allow_for_rounding_at_any_scale():
    assert shared_ranks([-2e-15, -1e-15, 0.0]) == [3, 2, 1]
    assert shared_ranks([(0.1 + 0.2) * 1e9, 0.3e9, 1.0, float("-inf")]) == [1, 1, 3, 4]
