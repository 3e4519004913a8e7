"""A released ranking says so when it changes."""

import pytest

from blindrun.competition.data.importing import add_dataset, remove_dataset
from blindrun.competition.rankings.release import release
from blindrun.competition.rankings.rescoring import rescore
from blindrun.competition.submissions.finals import reopen_final
from blindrun.competition.teams.teams import disqualify, reinstate
from blindrun.report import writing
from support.edited_contest import SCRIPT
from support.means import BOARD, Corpora
from support.own_tasks import ORGANIZER


@pytest.mark.needs("bwrap")
def test_a_ranking_that_was_reversed_after_its_release_says_so(program):
    release(program.comp, ORGANIZER)
    program.edit("higher_is_better = false", "higher_is_better = true")
    rescore(program.comp, ORGANIZER)
    assert list(program.scores()) == ["b", "a"]
    assert "after the release" in program.notes()


@pytest.mark.needs("bwrap")
def test_a_ranking_that_lost_its_leader_after_its_release_says_so(program):
    release(program.comp, ORGANIZER)
    program.change(SCRIPT, "errors = [", "assert len(set(guesses)) == 1\nerrors = [")
    rescore(program.comp, ORGANIZER)
    assert list(program.scores()) == ["b"]
    assert "after the release" in program.notes()


def test_a_ranking_that_was_run_on_another_input_after_its_release_says_so(labels):
    released = labels.scores()
    labels.change("data/blind.csv", "I am glad about", "Consider")
    labels.update("blind")
    release(labels.comp, ORGANIZER)
    assert labels.scores() == released
    labels.run("blind")
    release(labels.comp, ORGANIZER)
    assert labels.scores() != released
    assert "after the release" in labels.notes()


def _import_the_blind_set_anew(labels):
    release(labels.comp, ORGANIZER)
    remove_dataset(labels.comp, ORGANIZER, "blind", force=True)
    labels.change("data/blind.csv", "bus.,favor", "bus.,none")
    source = labels.folder / "data/blind.csv"
    add_dataset(labels.comp, ORGANIZER, "blind", source, tasks=("stance",), role="blind")
    labels.run("blind")
    release(labels.comp, ORGANIZER)


def test_a_ranking_on_another_set_than_the_released_one_says_so(labels):
    _import_the_blind_set_anew(labels)
    assert labels.scores()
    assert "changed after the release" in labels.notes()


def test_a_second_release_pins_the_set_that_replaced_a_removed_one(labels):
    _import_the_blind_set_anew(labels)
    released, source = labels.scores(), labels.folder / "data/dev.csv"
    add_dataset(labels.comp, ORGANIZER, "next", source, tasks=("stance",), role="blind")
    assert labels.scores() == released


def test_neither_a_disqualification_nor_a_later_final_counts_as_a_change(labels):
    labels.enter("c", "keywords")
    release(labels.comp, ORGANIZER)
    labels.run("blind")
    release(labels.comp, ORGANIZER)
    labels.command("team", "disqualify", "a", "--reason", "withdrew")
    assert list(labels.scores()) == ["c", "b"]
    assert "after the release" not in labels.notes()


def test_a_report_warns_of_a_score_that_came_after_the_release(labels):
    labels.enter("c", "keywords")
    release(labels.comp, ORGANIZER)
    labels.run("blind")
    assert "c" in labels.scores()
    assert "c" not in [row.team for row in labels.standing(labels.team("c")).rows]
    assert "not been shown" in labels.command("report", "--out", labels.root / "report").stderr


def test_a_report_warns_of_a_test_score_that_came_after_the_release(labels, monkeypatch):
    release(labels.comp, ORGANIZER)
    source = labels.folder / "data/dev.csv"
    add_dataset(labels.comp, ORGANIZER, "extra", source, tasks=("stance",), role="test")
    labels.run("extra")
    monkeypatch.setattr(writing, "draw_plots", lambda *_: [])
    reported = writing.write_report(labels.comp, ORGANIZER, labels.root / "report")
    assert any("not been shown" in warning for warning in reported.warnings)


@pytest.mark.parametrize("way", ["run again", "new final", "first entry", "reinstated"])
def test_a_ranking_that_gained_a_leader_after_its_release_says_so(tmp_path, way):
    corpora = Corpora(tmp_path)
    comp, team = corpora.comp, corpora.team("b")
    corpora.play("a", b1=1, b2=1, b3=1)
    if way != "first entry":
        corpora.play("b", b1=4, b2=4, b3=4 if way == "reinstated" else None)
    if way == "reinstated":
        disqualify(comp, ORGANIZER, "b", "used the test set")
    release(comp, ORGANIZER)
    assert corpora.standing(team).notes == corpora.standing().notes
    released = corpora.standing(team).notes
    assert not any("after the release" in note or "provisional" in note for note in released)
    if way == "reinstated":
        reinstate(comp, ORGANIZER, "b", "an appeal")
    elif way == "run again":
        corpora.finish(corpora.queue(dataset="b3", team="b", again=True), 4)
        assert corpora.standing(team).notes == released
    else:
        reopen_final(comp, ORGANIZER, "b", BOARD, "an appeal")
        corpora.play("b", b1=4, b2=4, b3=4)
        assert not any("after the release" in note for note in corpora.standing(team).notes)
    release(comp, ORGANIZER)
    standing = corpora.standing(team)
    assert [row.team for row in standing.rows] == ["b", "a"]
    assert any("changed after the release" in note for note in standing.notes)
