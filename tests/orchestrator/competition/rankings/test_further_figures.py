"""Macro-F1 beside the sense task's accuracy, and who sees the counts of each unit."""

import pytest

from blindrun.competition.folder import Competition
from blindrun.competition.maintenance.verify import verify
from blindrun.competition.runs.views import show_run
from blindscore.tasks.conll16.tasks import SenseTask
from support.contest import ORGANIZER, UnsandboxedContest

BOARD = "senses"


@pytest.fixture(scope="module")
def scored(tmp_path_factory):
    """A dev run that was scored as the first release did, with no figures."""
    contest = UnsandboxedContest(tmp_path_factory.mktemp("senses"))
    contest.configure(f"boards.{BOARD}", task="conll16-sense", language="en")
    gold = contest.gold("dev")
    lines = [{"ID": one["ID"], "Sense": gold[0]["Sense"][:1]} for one in gold]
    contest.submit("ada", lines=lines, boards=(BOARD,))
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(SenseTask, "figures", lambda task, counts: {})
        (run,) = contest.run("dev")
    assert not run.scores.counts.figures
    return contest, run.id


def test_scores_stored_without_macro_f1_get_it_from_their_counts_and_still_verify(scored):
    contest, run_id = scored
    shown = show_run(contest.comp, ORGANIZER, run_id).scores.to_dict()
    by_sense = [one["f1"] for one in shown["labels"]["all"].values()]
    standing = contest.standing(board=BOARD, dataset="dev")
    assert 0 < shown["figures"]["macro-f1"] == pytest.approx(sum(by_sense) / len(by_sense))
    assert standing.rows[0].other_metrics["macro-f1"] == shown["figures"]["macro-f1"]
    assert "macro-f1" in standing.other_fractions
    assert not verify(Competition(contest.folder), ORGANIZER).faults


@pytest.mark.parametrize("shared", [False, True])
def test_a_team_sees_counts_by_unit_only_if_it_may_have_the_labels(shared, scored):
    contest, run_id = scored
    contest.configure("rules", share_dev_data=shared)
    scores = show_run(contest.comp, contest.team("ada"), run_id).scores
    assert (bool(scores.counts.units), scores.value > 0) == (shared, True)
