"""Boards that rank by a mean, from the request to the report."""

from statistics import fmean

import pytest

from blindrun.competition.access import Refused
from blindrun.competition.dashboard.readiness import hidden_progress, readiness_grid
from blindrun.competition.data.importing import remove_dataset, update_dataset
from blindrun.competition.rankings.release import release
from blindrun.competition.rankings.rescoring import rescore
from blindrun.competition.rankings.standings import dev_standings
from blindrun.competition.submissions.finals import finals_by_slot
from blindrun.competition.submissions.rules import quota_of
from blindscore import InputError
from support.contest import ORGANIZER, write_lines
from support.means import BOARD, Corpora
from support.two_choice import items


@pytest.fixture
def corpora(tmp_path):
    return Corpora(tmp_path)


def test_the_unweighted_mean_ranks_and_not_the_pooled_score(corpora):
    corpora.play("a", b1=4, b2=4, b3=10)
    corpora.play("b", b1=0, b2=4, b3=20)
    standing = corpora.standing()
    a, b = standing.rows
    assert (a.team, a.score, b.score) == ("a", pytest.approx(2 / 3), 0.5)
    assert a.by_dataset == {"b1": 1.0, "b2": 0.5, "b3": 0.5}
    assert a.by_group == {"language": {"en": 0.75, "id": 0.5}}
    assert a.low < a.score < a.high
    assert (standing.language, standing.dataset) == ("", "3 blind sets")
    assert standing.comparison.units == 32
    assert "|lang:en+id|" in standing.signature
    alone = corpora.standing(dataset="b3")
    assert (alone.ranks, [row.team for row in alone.rows]) == (False, ["b", "a"])


def test_an_entry_that_lacks_one_is_unranked_and_its_team_learns_only_what_was_released(corpora):
    corpora.play("a", b1=4, b2=None)
    [unranked] = corpora.standing().unranked
    assert (unranked.status, unranked.lacking) == ("crashed", {"b2": "crashed", "b3": "not run"})
    assert hidden_progress(corpora.comp, ORGANIZER)[0].finals_without_run == 1
    team = corpora.team("a")
    assert corpora.standing(team).unranked == []
    assert release(corpora.comp, ORGANIZER)[0].without_result == 1
    corpora.answer("a", b3=5)
    [seen] = corpora.standing(team).unranked
    assert (seen.status, seen.reason) == ("failed", "on b2: failed; on b3: pending")


def test_a_dev_mean_is_never_over_a_part(corpora):
    corpora.play("a", b1=1, b2=1, b3=1, d1=4, d2=2)
    corpora.play("b", b1=0, b2=0, b3=0, d1=4)
    standing = corpora.standing()
    assert [row.other_datasets for row in standing.rows] == [{"dev mean": 0.75}, {}]
    assert any("dev mean is given only" in note for note in standing.notes)
    [own], [others] = (dev_standings(corpora.comp, corpora.team(t), BOARD) for t in "ba")
    assert [(row.team, row.score) for row in own.rows] == [("a", 0.75)]
    assert ([one.lacking for one in own.unranked], others.unranked) == ([{"d2": "not run"}], [])
    rows = readiness_grid(corpora.comp, ORGANIZER)
    assert [row.cells[BOARD][0].readiness for row in rows] == ["ready", "untested"]


def test_a_misspelt_dataset_gives_no_ranking_and_one_left_out_is_named(corpora):
    corpora.play("a", b1=4, b2=4, b3=0)
    corpora.configure(f"boards.{BOARD}", datasets=["b1", "b22"])
    assert corpora.standing().rows == []
    assert "'b22' is not a blind set" in corpora.standing().notes[0]
    with pytest.raises(Refused, match="has no ranking"):
        release(corpora.comp, ORGANIZER)
    corpora.configure(f"boards.{BOARD}", datasets=["b1", "b2"])
    assert corpora.standing().rows[0].score == 0.75
    assert "The mean over the blind sets leaves out b3." in corpora.standing().notes


def test_a_set_removed_before_the_release_is_named(corpora):
    corpora.play("a", b1=4, b2=4, b3=0)
    remove_dataset(corpora.comp, ORGANIZER, "b3", force=True)
    assert "The mean over the blind sets leaves out b3 (removed)." in corpora.standing().notes


def test_a_release_pins_every_set_of_the_mean(corpora):
    corpora.play("a", b1=4, b2=4, b3=0)
    release(corpora.comp, ORGANIZER)
    corpora.add("b4", "blind", 4)
    release(corpora.comp, ORGANIZER)
    assert corpora.standing().rows[0].score == 0.5
    with pytest.raises(Refused, match="released ranking"):
        remove_dataset(corpora.comp, ORGANIZER, "b3")
    remove_dataset(corpora.comp, ORGANIZER, "b3", force=True)
    assert corpora.standing().rows == []
    assert "the released mean includes b3" in corpora.standing().notes[0]


def test_corrected_gold_moves_the_mean_only_at_rescore(corpora):
    corpora.play("a", b1=4, b2=4, b3=10)
    corpora.play("b", b1=0, b2=4, b3=10)
    write_lines(corpora.root / "fixed.jsonl", items([1] * 4))
    update_dataset(corpora.comp, ORGANIZER, "b1", corpora.root / "fixed.jsonl")
    assert [row.team for row in corpora.standing().rows] == ["a", "b"]
    moves = rescore(corpora.comp, ORGANIZER).moves
    assert [(m.team, m.before.rank, m.after.rank) for m in moves] == [("b", 2, 1), ("a", 1, 2)]
    assert moves[0].after.score == fmean([1, 0.5, 0.5])
    assert [one.gold_version for one in corpora.standing().datasets] == [2, 1, 1]


def test_a_mean_never_mixes_scores_from_before_and_after_a_change_of_terms(corpora):
    corpora.play("a", b1=4, b2=4)
    corpora.configure(f"boards.{BOARD}", lenient=False)
    corpora.answer("a", b3=10)
    assert [one.status for one in corpora.standing().unranked] == ["outdated"]
    rescore(corpora.comp, ORGANIZER)
    assert corpora.standing().rows[0].score == pytest.approx(2 / 3)


def test_one_unit_of_quota_covers_each_dev_set_once(corpora):
    corpora.configure("rules", dev_runs_per_day=2)
    corpora.enter("a")
    team = corpora.team("a")
    corpora.finish(corpora.queue(team, dataset="d1") + corpora.queue(team, dataset="d2"))
    assert quota_of(corpora.comp, team.team_id).left == 1
    assert len(corpora.finish(corpora.queue(team, role="dev", again=True))) == 2
    with pytest.raises(Refused, match="quota"):
        corpora.queue(team, dataset="d1", again=True)


def test_one_hidden_attempt_covers_every_blind_set(corpora):
    corpora.configure("rules", hidden_attempts=1)
    corpora.enter("a")
    assert len(corpora.queue(corpora.team("a"), role="blind")) == 3
    with pytest.raises(Refused, match="no hidden attempts"):
        corpora.queue(corpora.team("a"), role="blind", again=True)


def test_a_dev_set_without_its_licence_is_left_out_with_the_reason(corpora):
    corpora.add("d3", "dev", 4, licence="ldc")
    corpora.enter("a")
    plan = corpora.queue(corpora.team("a"), role="dev")
    assert {one.dataset: "ldc" in (one.refused or "") for one in plan} == {
        "d1": False,
        "d2": False,
        "d3": True,
    }


def test_the_default_final_has_passed_every_dev_set(corpora):
    corpora.play("a", d1=1, d2=1)
    corpora.enter("a", "newer")
    corpora.answer("a", d1=4)
    assert [final.entry.system for final in finals_by_slot(corpora.comp).values()] == ["sys"]
    corpora.answer("a", d2=4)
    assert [final.entry.system for final in finals_by_slot(corpora.comp).values()] == ["newer"]


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"task": "copa"}, "language"),
        ({"task": "copa", "language": "en", "datasets": ["b1"]}, "need aggregate"),
        ({"task": "copa", "aggregate": "mean", "dataset": "b1"}, "lists its sets"),
        ({"task": "copa", "aggregate": "median"}, "aggregate"),
        ({"task": "copa", "language": "en", "max_parameters": 0}, "max_parameters"),
        ({"task": "copa", "language": "en", "inputs.trees": True}, "inputs.trees"),
    ],
)
def test_a_board_that_makes_no_sense_is_refused(corpora, keys, message):
    with pytest.raises(InputError, match=message):
        corpora.configure("boards.odd", **keys)


def test_a_new_dev_set_does_not_make_an_entry_that_crashed_the_final(tmp_path):
    corpora = Corpora(tmp_path)
    corpora.play("a", d1=4, d2=4)
    corpora.enter("a", "broken")
    corpora.answer("a", d1=None, d2=None)
    corpora.configure("rules", deadline="2020-01-01 23:59 UTC")

    def final():
        [found] = finals_by_slot(corpora.comp).values()
        return found.entry.system

    assert final() == "sys"
    corpora.add("d3", "dev", 4)
    assert final() == "sys"


def test_a_new_dev_set_does_not_excuse_a_crash_on_the_one_added_before_it(tmp_path):
    corpora = Corpora(tmp_path)
    corpora.play("a", d1=4, d2=4)
    corpora.enter("a", "broken")
    corpora.answer("a", d1=4, d2=4)
    corpora.add("d3", "dev", 4)
    corpora.finish(corpora.queue(dataset="d3", system="a/sys"), 4)
    corpora.answer("a", d3=None)
    before = finals_by_slot(corpora.comp)
    assert [final.entry.system for final in before.values()] == ["sys"]
    corpora.add("d4", "dev", 4)
    assert finals_by_slot(corpora.comp) == before
