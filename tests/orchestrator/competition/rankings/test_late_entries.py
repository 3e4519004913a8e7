"""Entries after the release: what they get, and that the ranking takes no notice of them."""

import json
from concurrent.futures import ThreadPoolExecutor
from threading import Event

import pytest
from msgspec.structs import replace

from blindrun.backends.interface import Outcome
from blindrun.competition.access import Forbidden, Refused
from blindrun.competition.dashboard.readiness import hidden_progress
from blindrun.competition.data.importing import add_dataset, update_dataset
from blindrun.competition.data.resources import add_resource
from blindrun.competition.maintenance.verify import verify
from blindrun.competition.rankings.release import release
from blindrun.competition.rankings.rescoring import rescore
from blindrun.competition.rankings.standings import detailed_standings
from blindrun.competition.records.runs import find_runs
from blindrun.competition.runs import queue, views
from blindrun.competition.runs.actions import cancel_run
from blindrun.competition.runs.files import error_analysis, output_file, read_log
from blindrun.competition.runs.requests import request_runs
from blindrun.competition.runs.selection import RunRequest
from blindrun.competition.submissions import building, submit
from blindrun.competition.submissions.finals import name_final, reopen_final
from blindrun.competition.submissions.late import late_quota
from blindrun.competition.submissions.rules import grant
from blindrun.competition.submissions.systems import list_systems, withdraw
from blindrun.competition.teams.teams import disqualify
from blindrun.report.contents import gather
from support import means
from support.contest import BOARD, ORGANIZER

SISTER = "en-main-closed"


@pytest.fixture
def released(contest):
    contest.submit("a", right=10)
    contest.submit("b", right=5)
    contest.run("blind")
    contest.configure("rules", deadline="2020-01-01 UTC", afterwards=True, late_entries=2)
    release(contest.comp, ORGANIZER, (BOARD,))
    return contest


def f1(contest, right):
    return pytest.approx(2 * right / (right + len(contest.gold())))


def play(contest, team, **system):
    contest.submit(team, **system)
    [run] = contest.run("blind", contest.team(team))
    return views.show_run(contest.comp, contest.team(team), run.id)


def late(contest, actor=ORGANIZER):
    return [(row.label, row.score) for row in contest.standing(actor).late]


def left(contest, team):
    return late_quota(contest.comp, contest.team(team).team_id, BOARD).left


def official(contest):
    """All that is said of the ranking, to the organizer, to a team and in the report."""
    comp = contest.comp
    [detailed] = detailed_standings(comp, ORGANIZER, (BOARD,))
    tables = gather(comp, ORGANIZER, (BOARD,)).tables_by_stem()
    return (
        replace(detailed, standing=replace(detailed.standing, late=[])),
        replace(contest.standing(contest.team("b")), late=[]),
        replace(contest.standing(dataset="dev"), late=[]),
        {stem: table for stem, table in tables.items() if table.name != "late"},
        hidden_progress(comp, ORGANIZER),
    )


def test_late_entries_are_scored_at_once_and_change_nothing_of_the_ranking(released):
    before = official(released)
    assert play(released, "b", right=15).score == f1(released, 15)
    assert play(released, "new", right=12).score == f1(released, 12)
    assert play(released, "new", command="exit 1").verdict == "failed"
    released.submit("a", "base", right=1, baseline=True)
    released.run("dev", released.team("b"))
    released.run("dev")
    released.run("blind", again=True)
    disqualify(released.comp, ORGANIZER, "new", "It is not a team.")
    release(released.comp, ORGANIZER, (BOARD,))
    assert official(released) == before
    assert late(released, released.team("a")) == [
        ("b/sys@2", f1(released, 15)),
        ("a/base@1", f1(released, 1)),
    ]
    assert verify(released.comp, ORGANIZER).faults == []


def test_a_late_run_shows_its_team_only_what_a_released_run_does(released):
    run = play(
        released, "a", command='cat "$inputDataset"/parses.json; echo 1 > $outputDir/output.json'
    )
    assert (run.verdict, run.attempts, run.problems, run.scores) == ("failed", [], [], None)
    for read in (read_log, output_file, error_analysis, cancel_run):
        with pytest.raises(Forbidden):
            read(released.comp, released.team("a"), run.id)


def test_an_unisolated_late_run_is_marked_on_its_own_row_alone(released):
    before = official(released)
    released.submit("a")
    [run] = find_runs(released.comp.db, id=released.queue("blind")[0])
    queue.claim(released.comp, run, "job", isolated=False)
    output = (released.system() / "answers.json").rename(released.root / "output.json")
    outcome = Outcome(verdict="ok", output_name=output.name)
    queue.end_attempt(released.comp, "job", "finished", outcome, output=output)
    assert released.standing().late[0].marks == ("ran without isolation",)
    assert official(released) == before


def test_the_quota_counts_failures_but_not_runs_that_never_started(released):
    team = released.team("a")
    released.submit("a")
    cancel_run(released.comp, ORGANIZER, *released.queue("blind", team))
    assert left(released, "a") == 2
    released.run("blind", team)
    with pytest.raises(Refused, match="only once"):
        released.queue("blind", team, again=True)
    play(released, "a", command="exit 1")
    with pytest.raises(Refused, match="no late entry left"):
        play(released, "a")
    [planned] = request_runs(released.comp, ORGANIZER, RunRequest(dataset="blind"))
    assert (planned.id, "no late entry left" in planned.refused) == (None, True)
    grant(released.comp, ORGANIZER, "a", hidden_attempts=1, board=BOARD)
    released.run("blind", team)
    assert (len(late(released)), left(released, "a"), left(released, "b")) == (2, 0, 2)


def test_after_our_own_failure_the_organizer_runs_the_entry_again_at_no_cost(released):
    team = released.team("a")
    released.submit("a")
    [run] = find_runs(released.comp.db, id=released.queue("blind", team)[0])
    for number in range(queue.ATTEMPTS):
        queue.claim(released.comp, run, f"job{number}", isolated=True)
        assert views.show_run(released.comp, team, run.id).state == "running"
        failure = Outcome(verdict="infrastructure_error")
        queue.end_attempt(released.comp, f"job{number}", "fault", failure)
    assert views.show_run(released.comp, team, run.id).state == "pending"
    assert released.queue("blind", team) == []
    released.run("blind")
    assert (late(released, team), left(released, "a")) == ([("a/sys@2", f1(released, 10))], 1)


def test_requests_at_once_cannot_pass_the_quota(released):
    def ask(name):
        try:
            return released.queue("blind", team, system=name)
        except Refused:
            return []

    team, names = released.team("a"), [f"try{number}" for number in range(6)]
    for name in names:
        released.submit("a", name)
    with ThreadPoolExecutor(12) as pool:
        assert len({run for runs in pool.map(ask, names * 2) for run in runs}) == 2


def test_a_late_entry_never_becomes_a_final(released):
    released.submit("b", right=15)
    with pytest.raises(Refused, match="late entry"):
        name_final(released.comp, ORGANIZER, "b/sys@2", (BOARD,))
    reopen_final(released.comp, ORGANIZER, "b", BOARD, "A mistake.")
    release(released.comp, ORGANIZER, (BOARD,))
    assert [row.label for row in released.standing().rows] == ["a/sys@1", "b/sys@1"]
    released.run("blind")
    with pytest.raises(Refused, match="could inform a new final"):
        reopen_final(released.comp, ORGANIZER, "b", SISTER, "A mistake.")


def test_a_board_with_the_same_hidden_data_is_not_informed_by_late_scores(released):
    with pytest.raises(Refused, match="deadline passed"):
        released.submit("a", boards=(SISTER,))
    reopen_final(released.comp, ORGANIZER, "a", SISTER, "A mistake.")
    with pytest.raises(Refused, match=f"final on {SISTER}"):
        play(released, "a", boards=(BOARD,))
    assert play(released, "b").verdict == "ok"
    released.configure("boards.second-round", task="conll16", language="en")
    with pytest.raises(Refused, match="final on second-round"):
        play(released, "b")


def test_late_entries_run_only_on_the_set_that_was_released(released):
    for name, role in (("next", "blind"), ("reference", "test")):
        source = released.corrected(lambda gold: gold.pop())
        add_dataset(released.comp, ORGANIZER, name, source, tasks=("conll16",), role=role)
    released.submit("new")
    team = released.team("new")
    assert released.queue("next", team) == released.queue("reference", team="new") == []
    plan = request_runs(released.comp, team, RunRequest(role="blind", system="sys"))
    assert [planned.dataset for planned in plan] == ["blind"]


def test_late_scores_keep_to_the_rankings_basis_through_a_correction(released):
    def relabel(gold):
        gold[0]["Sense"] = ["Expansion.Exception"]

    play(released, "b", right=15)
    update_dataset(released.comp, ORGANIZER, "blind", released.corrected(relabel))
    before = official(released)
    play(released, "new", right=15)
    assert official(released) == before
    assert [row.status for row in released.standing().late] == ["ok", "outdated"]
    assert {move.version for move in rescore(released.comp, ORGANIZER).moves} == {1}
    corrected = pytest.approx(28 / (15 + len(released.gold())))
    assert late(released) == [("b/sys@2", corrected), ("new/sys@1", corrected)]
    assert released.ranks() == [(1, "a"), (2, "b")]


def test_turning_it_off_stops_new_late_entries_and_keeps_the_old(released):
    play(released, "b", right=15)
    released.submit("new")
    before = released.standing()
    released.configure("rules", afterwards=False)
    with pytest.raises(Refused, match="deadline passed"):
        released.submit("a")
    with pytest.raises(Refused, match="deadline passed"):
        released.queue("blind", released.team("new"))
    assert (released.queue("blind"), released.standing()) == ([], before)
    withdraw(released.comp, released.team("new"), "sys")
    with pytest.raises(Refused, match="must stay"):
        withdraw(released.comp, released.team("b"), "sys@2")


def test_a_disqualified_team_makes_no_late_entry(released):
    released.submit("a")
    disqualify(released.comp, ORGANIZER, "a", "It read the gold.")
    for act in (lambda: released.submit("a"), lambda: released.queue("blind", released.team("a"))):
        with pytest.raises(Refused, match="disqualified"):
            act()


def test_a_build_that_a_forced_release_left_out_becomes_a_late_entry(contest, monkeypatch):
    contest.configure("rules", afterwards=True)
    contest.submit("a")
    contest.run("blind")
    monkeypatch.setattr(submit, "unfinished_builds", lambda *_: ["an earlier build"])
    build = contest.submit("b", right=15)
    release(contest.comp, ORGANIZER, force=True)
    with contest.comp.store.staging.temporary() as scratch:
        claimed = building.claim_build(contest.comp, build.id, scratch.name)
        building.carry_out_build(contest.comp, claimed, scratch, Event())
    contest.run("blind")
    assert [one.entries[0].late for one in list_systems(contest.comp, ORGANIZER)] == [False, True]
    assert (contest.ranks(), late(contest)) == ([(1, "a")], [("b/sys@1", f1(contest, 15))])


def test_one_late_entry_covers_every_set_of_a_mean(tmp_path):
    corpora = means.Corpora(tmp_path)
    corpora.play("a", b1=1, b2=1, b3=1)
    corpora.configure("rules", afterwards=True, late_entries=1)
    release(corpora.comp, ORGANIZER)
    corpora.enter("b")
    team = corpora.team("b")
    corpora.finish(corpora.queue(team, dataset="b1"), 4)
    assert corpora.standing(team).late == []
    corpora.finish(corpora.queue(team, role="blind"), 4)
    [row] = corpora.standing(team).late
    assert (row.by_dataset, row.score) == ({"b1": 1, "b2": 0.5, "b3": 0.2}, pytest.approx(1.7 / 3))
    corpora.enter("b")
    with pytest.raises(Refused, match="no late entry left"):
        corpora.queue(team, role="blind")


def test_new_training_data_trains_late_entries_and_no_released_final(sandboxed):
    def trainable(team, train='cp answers.json "$modelDir"'):
        folder = contest.system()
        (folder / "blindrun.toml").write_text(f"train = {json.dumps(train)}")
        contest.submit(team, folder=folder, command="cp $modelDir/* $outputDir/output.json")

    contest = sandboxed
    source = contest.sources["dev"]
    add_dataset(contest.comp, ORGANIZER, "train", source, tasks=("conll16",), role="train")
    contest.configure(f"boards.{BOARD}", training="required")
    contest.configure("rules", afterwards=True)
    trainable("b")
    contest.run("blind")
    release(contest.comp, ORGANIZER)
    before = official(contest)[:2]
    update_dataset(contest.comp, ORGANIZER, "train", contest.corrected(lambda gold: gold.pop()))
    add_resource(contest.comp, ORGANIZER, "words", contest.system(), language="en")
    contest.configure("limits", time="2 h")
    with pytest.raises(Refused, match="needs a line"):
        contest.submit("c")
    trainable("c")
    trainable("d", "exit 1")
    assert [(run.team, run.verdict) for run in contest.run("blind")] == [
        ("c", "ok"),
        ("d", "crashed"),
    ]
    assert official(contest)[:2] == before
    assert [(row.team, row.trained) for row in contest.standing().late] == [("c", True)]
    assert (left(contest, "c"), left(contest, "d")) == (4, 5)
