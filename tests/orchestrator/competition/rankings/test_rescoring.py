import sqlite3
import threading

import pytest

import blindscore
from blindrun.competition.audit import list_events
from blindrun.competition.data.importing import update_dataset
from blindrun.competition.maintenance.backups import restore_backup, write_backup
from blindrun.competition.maintenance.verify import verify
from blindrun.competition.rankings import rescoring
from blindrun.competition.rankings.release import release
from blindrun.competition.rankings.rescoring import rescore
from blindrun.competition.runs.actions import supersede_run
from blindrun.competition.runs.files import output_file
from blindrun.competition.runs.scoring import record_score
from blindrun.competition.runs.views import list_runs, show_run
from blindrun.storage.folders import MAX_DEPTH
from blindrun.workers.local import recover
from blindscore import InputError
from blindscore.registry import get_task
from support.contest import BOARD, COPY_ANSWERS, ORGANIZER, as_prediction
from support.waiting import until


def relabel_the_first_five(gold):
    for relation in gold[:5]:
        relation["Sense"] = ["Expansion.Exception"]


def correct(contest, change):
    update_dataset(contest.comp, ORGANIZER, "blind", contest.corrected(change))


def submit_classifier(contest, team):
    [example] = [e for e in get_task("conll16-sense").examples() if e.name == "sense-classifier"]
    contest.submit(team, folder=example.folder, command=example.command, boards=("en-sense-open",))


@pytest.fixture
def ranked(contest):
    """Team a leads with the first ten relations; b has the next eight."""
    contest.submit("a", right=10)
    contest.submit("b", lines=[as_prediction(gold) for gold in contest.gold()[10:18]])
    contest.run("blind")
    return contest


def test_a_gold_correction_moves_ranks_at_rescore_and_keeps_the_old_scores(ranked):
    correct(ranked, relabel_the_first_five)
    assert ranked.ranks() == [(1, "a"), (2, "b")]
    assert any("rescore" in note for note in ranked.standing().notes)

    result = rescore(ranked.comp, ORGANIZER)
    assert [(m.team, m.before.rank, m.after.rank) for m in result.moves] == [
        ("b", 2, 1),
        ("a", 1, 2),
    ]
    assert ranked.ranks() == [(1, "b"), (2, "a")]
    total = 10 + len(ranked.gold())
    history = show_run(ranked.comp, ORGANIZER, 1).judgements
    assert [judgement.score for judgement in history] == [20 / total, 10 / total]
    assert rescore(ranked.comp, ORGANIZER).rescored == []
    assert verify(ranked.comp, ORGANIZER).faults == []


def test_scores_on_old_and_new_gold_never_share_a_board(ranked):
    correct(ranked, relabel_the_first_five)
    ranked.submit("c")
    ranked.run("blind")
    assert ranked.ranks() == [(1, "a"), (2, "b")]
    assert [(one.team, one.status) for one in ranked.standing().unranked] == [("c", "outdated")]
    rescore(ranked.comp, ORGANIZER)
    assert ranked.ranks() == [(1, "b"), (2, "a"), (2, "c")]


def test_an_interrupted_rescore_leaves_every_old_score(ranked, monkeypatch):
    def interrupt_the_second(comp, run_id, score):
        if run_id == 2:
            raise KeyboardInterrupt
        record_score(comp, run_id, score)

    before = ranked.standing().rows
    correct(ranked, relabel_the_first_five)
    monkeypatch.setattr(rescoring, "record_score", interrupt_the_second)
    with pytest.raises(KeyboardInterrupt):
        rescore(ranked.comp, ORGANIZER)
    assert ranked.standing().rows == before


@pytest.mark.slow
def test_after_the_input_changes_the_old_board_stands_until_all_have_run_again(contest):
    def shown():
        standing = contest.standing(board="en-sense-open")
        return standing.gold_version, sorted(row.run for row in standing.rows)

    for team in "ab":
        submit_classifier(contest, team)
    contest.run("blind")
    correct(contest, lambda gold: gold.pop())
    contest.run("blind", team="a")
    assert shown() == (1, [1, 2])
    contest.run("blind")
    assert shown() == (2, [3, 4])
    correct(contest, lambda gold: gold.pop(0))
    assert shown() == (2, [3, 4])


@pytest.mark.slow
def test_teams_keep_a_released_board_until_its_new_runs_are_released(contest):
    def shown():
        standing = contest.standing(contest.team("a"), board="en-sense-open")
        return standing.gold_version, len(standing.rows)

    submit_classifier(contest, "a")
    contest.run("blind")
    release(contest.comp, ORGANIZER)
    correct(contest, lambda gold: gold.pop())
    assert any("`run`" in note for note in contest.standing(board="en-sense-open").notes)
    contest.run("blind")
    assert shown() == (1, 1)
    release(contest.comp, ORGANIZER)
    assert shown() == (2, 1)


@pytest.mark.slow
def test_a_board_waits_for_a_new_run_that_was_scored_on_gold_that_has_changed_since(contest):
    for team in "ab":
        submit_classifier(contest, team)
    contest.run("blind")
    correct(contest, lambda gold: gold.pop())
    contest.run("blind", team="a")
    correct(contest, lambda gold: (gold.pop(), relabel_the_first_five(gold)))
    contest.run("blind", team="b")
    assert sorted(row.run for row in contest.standing(board="en-sense-open").rows) == [1, 2]


def test_a_lost_output_holds_up_rescore_only_until_it_is_superseded(ranked):
    ranked.comp.store.discard(show_run(ranked.comp, ORGANIZER, 1).attempts[0].digests["output"])
    correct(ranked, relabel_the_first_five)
    with pytest.raises(InputError, match="`supersede`"):
        rescore(ranked.comp, ORGANIZER)
    supersede_run(ranked.comp, ORGANIZER, 1, "its output was lost")
    assert rescore(ranked.comp, ORGANIZER).rescored == [2]


@pytest.mark.slow
def test_an_output_made_from_other_input_is_stale_until_it_runs_again(ranked):
    submit_classifier(ranked, "a")
    [old] = ranked.run("blind")
    correct(ranked, lambda gold: gold.pop())
    result = rescore(ranked.comp, ORGANIZER)
    assert (result.stale, result.rescored) == ([old.id], [1, 2])
    assert [one.status for one in ranked.standing(board="en-sense-open").unranked] == ["stale"]
    [new] = ranked.run("blind")
    assert [row.run for row in ranked.standing(board="en-sense-open").rows] == [new.id]
    again = rescore(ranked.comp, ORGANIZER)
    assert (again.stale, again.moves) == ([], [])


def test_scores_of_two_versions_of_the_scorer_never_share_a_board(ranked):
    ranked.comp.db.change("DROP TRIGGER judgements_are_not_updated")
    ranked.comp.db.change("UPDATE judgements SET scorer_version = '0.0.1' WHERE run_id = 1")
    assert ranked.ranks() == [(1, "b")]
    assert rescore(ranked.comp, ORGANIZER).rescored == [1]
    assert ranked.ranks() == [(1, "a"), (2, "b")]


@pytest.mark.slow
def test_hidden_answers_map_back_to_the_gold_even_after_it_is_renumbered(contest):
    def renumber(gold):
        gold.reverse()
        for number, relation in enumerate(gold):
            relation["ID"] = 5000 + number

    submit_classifier(contest, "a")
    [run] = contest.run("blind")
    answers = output_file(contest.comp, ORGANIZER, run.id)
    assert blindscore.score(contest.gold(), answers, task="conll16-sense").value == run.score > 0.4
    correct(contest, renumber)
    assert rescore(contest.comp, ORGANIZER).rescored == [run.id]
    assert show_run(contest.comp, ORGANIZER, run.id).score == run.score


def test_leniency_rescues_an_output_with_one_stray_sense(contest):
    lines = [as_prediction(gold) for gold in contest.gold()[:10]]
    lines[0]["Sense"] = ["Expansion.List"]
    contest.configure("rules", lenient_on_hidden=False)
    contest.submit("a", lines=lines)
    [run] = contest.run("blind")
    assert run.verdict == "invalid_output"
    assert run.problems[0].places[0].file == "output.json"
    contest.configure(f"boards.{BOARD}", lenient=True)
    assert [one.status for one in contest.standing().unranked] == ["outdated"]
    [move] = rescore(contest.comp, ORGANIZER).moves
    assert (move.before.status, move.after.rank) == ("invalid_output", 1)
    assert move.after.score == 18 / (10 + len(contest.gold()))


def test_a_new_competition_counts_a_stray_sense_as_wrong_on_hidden_data_and_says_so(contest):
    lines = [as_prediction(gold) for gold in contest.gold()[:10]]
    lines[0]["Sense"] = ["Expansion.List"]
    contest.submit("a", lines=lines)
    contest.submit("b", right=3)
    assert contest.run("dev")[0].verdict == "invalid_output"
    assert contest.run("blind")[0].score == 18 / (10 + len(contest.gold()))
    assert [len(row.marks) for row in contest.standing().rows] == [1, 0]
    assert "outside the inventory" in contest.standing().rows[0].marks[0]


def test_a_change_of_metric_takes_effect_at_rescore(contest):
    contest.submit("a", lines=[as_prediction(contest.gold()[0])] * 3)
    contest.run("blind")
    [before] = contest.standing().rows
    contest.configure(f"boards.{BOARD}", metric="scorer2016")
    assert contest.standing().metric == "rules"
    rescore(contest.comp, ORGANIZER)
    assert contest.standing().rows[0].score == before.other_metrics["scorer2016"] != before.score


@pytest.mark.slow
@pytest.mark.parametrize("part", ["system", "input", "output", "log"])
def test_verify_finds_a_changed_or_missing_object(ranked, part):
    digest = show_run(ranked.comp, ORGANIZER, 1).attempts[0].digests[part]
    path = ranked.comp.store.path(digest)
    (path / "extra" if path.is_dir() else path).write_text("x")
    assert f"{digest} has changed" in verify(ranked.comp, ORGANIZER).faults[0]
    path.rename(ranked.root / "gone")
    assert f"{digest} is missing" in verify(ranked.comp, ORGANIZER).faults[0]


def test_verify_finds_a_changed_score(ranked):
    ranked.comp.db.change("DROP TRIGGER judgements_are_not_updated")
    ranked.comp.db.change("UPDATE judgements SET value = 0.99 WHERE run_id = 2")
    [fault] = verify(ranked.comp, ORGANIZER).faults
    assert "run 2 has the stored score 0.99" in fault


@pytest.mark.parametrize("table", ["audit", "attempts", "judgements"])
@pytest.mark.parametrize("statement", ["DELETE FROM {}", "UPDATE {} SET id = id + 1000"])
def test_the_record_is_append_only(ranked, table, statement):
    with pytest.raises(sqlite3.IntegrityError, match="append-only"):
        ranked.comp.db.change(statement.format(table))


def test_the_log_says_who_did_what(ranked):
    correct(ranked, relabel_the_first_five)
    rescore(ranked.comp, ORGANIZER)
    ranked.queue("dev", ranked.team("b"))
    done = {(event.actor, event.action) for event in list_events(ranked.comp, ORGANIZER)}
    by_organizer = {("organizer tester", action) for action in ("submitted", "ran", "rescored")}
    assert {*by_organizer, ("team b", "ran")} <= done


@pytest.mark.parametrize("name", ["backup.tar", "backup.tar.gz"])
def test_a_backup_taken_during_runs_restores_verifies_and_resumes(sandboxed, name):
    contest = sandboxed
    for number in range(6):
        contest.submit(f"t{number}", right=number + 1, command=f"sleep 0.5; {COPY_ANSWERS}")
    run_ids = contest.queue("blind")
    runner = threading.Thread(target=contest.finish, args=(run_ids,))
    runner.start()
    until(lambda: len(contest.unfinished(run_ids)) < 6)
    write_backup(contest.comp, ORGANIZER, contest.root / name)
    runner.join()
    assert (contest.root / name).stat().st_mode & 0o077 == 0
    expected = contest.ranks()

    contest.comp = restore_backup(contest.root / name, contest.root / "restored")
    assert verify(contest.comp, ORGANIZER).faults == []
    recover(contest.comp)
    assert "running" not in {view.state for view in list_runs(contest.comp, ORGANIZER)}
    contest.run("blind")
    assert contest.ranks() == expected


def test_the_deepest_system_that_is_accepted_can_be_restored(contest):
    folder = contest.system()
    folder.joinpath(*"d" * MAX_DEPTH).mkdir(parents=True)
    contest.submit("a", folder=folder)
    write_backup(contest.comp, ORGANIZER, contest.root / "backup.tar")
    restored = restore_backup(contest.root / "backup.tar", contest.root / "restored")
    assert verify(restored, ORGANIZER).faults == []


def test_a_cut_backup_is_refused_and_leaves_nothing(ranked):
    backup = ranked.root / "backup.tar"
    write_backup(ranked.comp, ORGANIZER, backup)
    backup.write_bytes(backup.read_bytes()[:300_000])
    with pytest.raises(InputError, match="damaged"):
        restore_backup(backup, ranked.root / "restored")
    assert not (ranked.root / "restored").exists()
