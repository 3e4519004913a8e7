"""What an edit to a declared task, its program or its gold does to the scores."""

import pytest

from blindrun.backends.interface import Outcome
from blindrun.competition.data.datasets import find_dataset
from blindrun.competition.data.importing import add_dataset
from blindrun.competition.maintenance.verify import verify
from blindrun.competition.rankings.release import release
from blindrun.competition.rankings.rescoring import rescore
from blindrun.competition.rankings.standings import detailed_standings
from blindrun.competition.runs import queue
from blindrun.competition.runs.views import list_runs, show_run
from blindrun.competition.teams.teams import add_team
from blindrun.report.gaps import measure_gaps
from blindscore import InputError
from support.edited_contest import REFERENCE, SCRIPT, EditedContest
from support.own_tasks import ORGANIZER


@pytest.mark.needs("bwrap")
def test_a_gap_is_never_between_the_scores_of_two_scoring_programs(tmp_path):
    boards = '[boards.x]\ntask = "syllables"\nvariant = "x"\n[boards.y]\nvariant = "y"'
    contest = EditedContest(tmp_path)
    contest.edit("[boards.syllables]", boards)
    comp, source = contest.comp, contest.folder / "data/blind"
    add_team(comp, ORGANIZER, "a")
    contest.enter_again("a", "vowels", boards=("x", "y"))
    for name in "xy":
        add_dataset(comp, ORGANIZER, name, source, tasks=("syllables",), role="blind", variant=name)
        contest.run(name)

    def differences():
        [gaps] = measure_gaps(comp, detailed_standings(comp, ORGANIZER))
        return [one.gap.a.score - one.gap.b.score for one in gaps.systems]

    assert differences() == [0]
    contest.change(SCRIPT, "[abs(", "[2 * abs(")
    rescore(comp, ORGANIZER, ("x",))
    assert differences() == []
    rescore(comp, ORGANIZER)
    assert differences() == [0]


@pytest.mark.parametrize("shown_in", ["report", "results"])
def test_a_test_sets_accuracy_is_never_headed_macro_f1(labels, shown_in):
    labels.edit('metric = "macro-f1"', 'metric = "accuracy"')
    source = labels.folder / "data/dev.csv"
    add_dataset(labels.comp, ORGANIZER, "extra", source, tasks=("stance",), role="test")
    scores = labels.run("extra", team="a")[0].scores
    assert (scores.value, round(scores.counts.figures["macro-f1"], 4)) == (0.75, 0.6861)
    release(labels.comp, ORGANIZER)
    if shown_in == "report":
        labels.command("report", "--out", out := labels.root / "report")
        text = "".join(path.read_text() for path in out.glob("boards/stance/overview.md"))
    else:
        text = labels.command("results", "--team", "a").stdout.partition("stance on extra")[2]
        text = text.partition("Labels:")[0]
    headed = "Macro-F1 (extra)" if shown_in == "report" else "Macro-F1"
    assert not (headed in text and "0.7500" in text), text
    assert "The scores on extra are left out" in labels.notes()


@pytest.mark.needs("bwrap")
def test_gold_that_is_damaged_during_a_run_never_becomes_its_score(program):
    comp = program.comp
    program.enter("c", "always-two")
    [run_id] = program.queue("blind")
    [run] = queue.ready_runs(comp)
    queue.check_objects(comp, run)
    job = queue.claim(comp, run, "job", isolated=True)
    stored = comp.store.path(find_dataset(comp, "blind").digest) / "reference_data/syllables.txt"
    stored.chmod(0o644)
    stored.write_text("2\n" * 40)
    (output := program.root / "output").mkdir()
    (output / "syllables.txt").write_text("2\n" * 40)
    queue.end_attempt(comp, job.job_id, "finished", Outcome(verdict="ok"), output=output)
    view = show_run(comp, ORGANIZER, run_id)
    assert (view.verdict, view.score) == (None, None)


@pytest.mark.needs("bwrap")
@pytest.mark.parametrize("slip", ["reference", "limits"])
def test_a_slip_of_ours_that_fails_every_output_changes_no_score(program, slip):
    if slip == "reference":
        program.change(REFERENCE, "1", "n/a")
        program.update("blind")
    else:
        program.edit('score = "error"', 'score = "error"\nlimits = { memory = "1 MB" }')
    with pytest.raises(InputError, match="now accepts no output on 'blind'"):
        rescore(program.comp, ORGANIZER)
    assert program.scores() == {"a": 0.375, "b": 0.525}


def test_verify_finds_no_fault_once_a_renamed_label_column_is_imported_again(labels):
    labels.edit('label = "stance"', 'label = "gold"')
    for name in ("blind", "dev"):
        labels.change(f"data/{name}.csv", "stance", "gold")
        labels.update(name)
    rescore(labels.comp, ORGANIZER)
    assert verify(labels.comp, ORGANIZER).faults == []


def test_results_outlast_a_change_of_the_tasks_kind(labels):
    before, text = labels.scores(), (labels.folder / "competition.toml").read_text()
    declared = text[text.index('kind = "labels"') : text.index("[boards.stance]")]
    labels.edit(declared, 'kind = "program"\nfolder = "program"\nscore = "macro-f1"\n')
    assert len(list_runs(labels.comp, ORGANIZER)) == 2
    assert labels.scores() == before
