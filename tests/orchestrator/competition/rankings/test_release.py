import pytest
from msgspec.structs import replace

from blindrun.backends.process import ProcessBackend
from blindrun.competition.access import NotFound, Refused
from blindrun.competition.audit import list_events
from blindrun.competition.data.importing import add_dataset, remove_dataset, update_dataset
from blindrun.competition.rankings.release import release
from blindrun.competition.rankings.rescoring import rescore
from blindrun.competition.records.runs import change_run
from blindrun.competition.runs.views import list_runs, show_run
from blindrun.workers.local import Runner
from support.command import blindrun
from support.contest import BOARD, ORGANIZER


@pytest.fixture
def released(contest):
    contest.submit("a", right=10)
    contest.submit("b", right=5)
    contest.run("blind")
    release(contest.comp, ORGANIZER)
    return contest


def relabel(gold):
    gold[0]["Sense"] = ["Expansion.Exception"]


def test_a_release_pins_its_blind_set(released):
    source = released.corrected(relabel)
    add_dataset(released.comp, ORGANIZER, "next", source, tasks=("conll16",), role="blind")
    assert released.ranks(released.team("a")) == [(1, "a"), (2, "b")]
    released.configure(f"boards.{BOARD}", dataset="next")
    standing = released.standing()
    assert (standing.dataset, len(standing.rows)) == ("blind", 2)
    assert any("next does not rank" in note for note in standing.notes)
    with pytest.raises(Refused, match="released ranking"):
        remove_dataset(released.comp, ORGANIZER, "blind")


def test_a_ranking_says_that_its_gold_was_corrected_after_the_release(released):
    def shown():
        standing = released.standing(released.team("a"))
        return standing.gold_version, any("after the release" in note for note in standing.notes)

    update_dataset(released.comp, ORGANIZER, "blind", released.corrected(relabel))
    assert shown() == (1, False)
    rescore(released.comp, ORGANIZER)
    assert shown() == (2, True)


def test_a_ranking_says_that_another_metric_changed_it_after_the_release(contest):
    contest.submit("a", command='cat answers.json answers.json > "$outputDir/output.json"')
    contest.run("blind")
    release(contest.comp, ORGANIZER)
    contest.configure(f"boards.{BOARD}", metric="scorer2016")
    rescore(contest.comp, ORGANIZER)
    assert any("after the release" in note for note in contest.standing().notes)


def test_with_no_hidden_result_a_release_closes_nothing_unless_forced(contest):
    contest.submit("a")
    assert "--force" in blindrun("-C", contest.folder, "release", status=1).stderr
    contest.submit("b")
    assert "2 finals not yet run" in blindrun("-C", contest.folder, "release", "--force").stderr
    with pytest.raises(Refused, match="closed"):
        contest.submit("c")


def test_a_change_to_the_settings_is_in_the_audit_log_once(contest):
    server = contest.comp
    contest.configure("rules", deadline="2099-01-01 UTC", dev_runs_per_day=3)
    assert server.config.rules.dev_runs_per_day == 3
    events = list_events(contest.comp, ORGANIZER)
    assert [event.detail for event in events if event.actor == "competition.toml"] == [
        'rules.deadline: from not set to "2099-01-01 UTC"',
        "rules.dev_runs_per_day: from 50 to 3",
    ]


def test_a_team_learns_of_the_organizers_second_hidden_run_only_at_the_release(contest):
    contest.submit("a")
    team = contest.team("a")
    contest.run("blind")
    before = list_runs(contest.comp, team)
    [second] = contest.run("blind", again=True)
    assert list_runs(contest.comp, team) == before
    with pytest.raises(NotFound):
        show_run(contest.comp, team, second.id)
    release(contest.comp, ORGANIZER)
    assert [run.id for run in list_runs(contest.comp, team)] == [1, second.id]


def test_a_run_is_next_only_while_a_server_takes_runs(contest):
    def waiting():
        return list_runs(contest.comp, contest.team("a"))[0].waiting

    contest.submit("a")
    contest.queue("dev")
    assert "nothing is taking runs" in waiting()
    with Runner(contest.comp, 1):
        assert "it is next" in waiting()
    with Runner(contest.comp, 0), Runner(contest.comp, 1, lambda run: run.hidden):
        assert "nothing is taking runs" in waiting()


def test_our_own_failure_is_not_released_as_a_result(contest):
    contest.submit("a")
    [run_id] = contest.queue("blind")
    change_run(contest.comp.db, run_id, state="finished", verdict="infrastructure_error")
    with pytest.raises(Refused, match="no score to release"):
        release(contest.comp, ORGANIZER)
    [done] = release(contest.comp, ORGANIZER, boards=(BOARD,), force=True)
    assert (done.runs, done.without_result) == (0, 1)
    assert [one.status for one in contest.standing(contest.team("a")).unranked] == ["pending"]


def test_a_failure_that_may_be_the_machines_is_pointed_out_to_the_organizer_alone(
    contest, monkeypatch
):
    run = ProcessBackend.run
    monkeypatch.setattr(
        ProcessBackend, "run", lambda *given: replace(run(*given), alerts=("the host went down",))
    )
    contest.submit("a", command="exit 1")
    contest.run("blind")
    release(contest.comp, ORGANIZER)
    for actor in (ORGANIZER, contest.team("a")):
        told = any("machine may have caused" in note for note in contest.standing(actor).notes)
        assert told == actor.is_organizer
