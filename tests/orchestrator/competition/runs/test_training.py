import json
import shutil

import pytest

from blindrun.competition.access import Forbidden, NotFound, Refused
from blindrun.competition.data.datasets import find_dataset, gold_folder
from blindrun.competition.data.importing import add_dataset, update_dataset
from blindrun.competition.data.resources import add_resource
from blindrun.competition.maintenance.verify import verify
from blindrun.competition.records.licences import set_licence
from blindrun.competition.records.systems import EntryRequest
from blindrun.competition.runs.actions import cancel_run
from blindrun.competition.runs.files import model_folder, read_log
from blindrun.competition.runs.views import RunFilter, list_runs, show_run
from blindrun.competition.submissions.dataset_files import dataset_warnings
from blindrun.competition.submissions.rules import quota_of
from blindrun.competition.submissions.snapshot import Origin
from blindrun.competition.submissions.submit import submit
from blindrun.competition.submissions.systems import enter, withdraw
from blindrun.storage.listing import list_folder
from blindscore import InputError
from support.command import blindrun
from support.contest import BOARD, ORGANIZER

LEARN = 'cp answers.json "$modelDir"; ls "$trainDataset" "$resources"; echo "dev: $devDataset"'
ANSWER = 'cp "$modelDir/answers.json" "$outputDir/output.json"'


@pytest.fixture
def contest(sandboxed):
    add_dataset(
        sandboxed.comp,
        ORGANIZER,
        "train",
        sandboxed.sources["dev"],
        tasks=("conll16",),
        role="train",
    )
    return sandboxed


def trainable(contest, team="a", train=LEARN, boards=(BOARD,), more=""):
    folder = contest.system()
    (folder / "blindrun.toml").write_text(f"train = {json.dumps(train)}\n{more}")
    return contest.submit(team, folder=folder, command=ANSWER, boards=boards)


def trainings(contest, actor=ORGANIZER):
    return list_runs(contest.comp, actor, RunFilter(training=True))


def test_one_training_serves_every_board_and_dev_and_hidden_runs(contest):
    trainable(contest, boards=(BOARD, "en-main-closed"))
    contest.submit("b", right=3)
    team = contest.team("a")
    dev, blind = contest.run("dev", team), contest.run("blind")
    [job] = trainings(contest, team)
    assert {run.trained_by for run in dev + blind if run.team == "a"} == {job.id}
    assert b"relations.json" in read_log(contest.comp, team, job.id)
    assert [path.name for path in model_folder(contest.comp, team, job.id).iterdir()] == [
        "answers.json"
    ]
    rows = contest.standing().rows
    assert [(row.team, row.trained) for row in rows] == [("a", True), ("b", False)]
    assert rows[0].score == 20 / (10 + len(contest.gold()))
    assert quota_of(contest.comp, team.team_id).left == 48
    assert verify(contest.comp, ORGANIZER).faults == []
    with pytest.raises(NotFound):
        model_folder(contest.comp, contest.team("b"), job.id)


def test_a_training_set_is_never_run_on_or_ranked_and_its_overlap_is_told(contest):
    with pytest.raises(InputError, match="never run on"):
        contest.queue("train")
    with pytest.raises(InputError, match="never ranked"):
        contest.standing(dataset="train")
    source = contest.sources["blind"]
    added = add_dataset(contest.comp, ORGANIZER, "more", source, tasks=("conll16",), role="train")
    assert any("hidden set 'blind' and the training set 'more'" in one for one in added.warnings)


@pytest.mark.parametrize(("word", "found"), [("footbridge", False), ("in the training set", True)])
def test_a_training_job_that_searches_all_it_can_read_finds_no_hidden_text(contest, word, found):
    texts = {
        role: "".join(p.read_text() for p in contest.sources[role].glob("raw/*"))
        for role in ("dev", "blind")
    }
    word = max(texts["dev"].split(), key=len) if found else word
    assert (word in texts["dev"], found or word in texts["blind"]) == (found, True)
    contest.configure("rules", share_dev_data=True)
    skipped = " ".join(f"--exclude-dir={name}" for name in ("proc", "sys", "dev", "usr"))
    search = f"grep -rlsF {skipped} -f wanted / $devDataset/. | grep -v system/wanted"
    search += " > $modelDir/found; env > $modelDir/env"
    folder = contest.system()
    (folder / "wanted").write_text(word)
    (folder / "blindrun.toml").write_text(f"train = {json.dumps(search)}")
    contest.submit("a", folder=folder)
    contest.run("blind")
    model = model_folder(contest.comp, ORGANIZER, trainings(contest)[0].id)
    assert bool((model / "found").read_text()) == found
    assert str(contest.folder) not in (model / "env").read_text()


@pytest.mark.parametrize("shared_with_teams", [True, False])
def test_a_job_gets_dev_labels_only_where_its_team_may_have_them(contest, shared_with_teams):
    contest.configure("rules", share_dev_data=shared_with_teams)
    trainable(contest)
    contest.run("dev")
    log = read_log(contest.comp, ORGANIZER, trainings(contest)[0].id)
    assert (b"dev: /blindrun/dev" in log) == shared_with_teams


@pytest.mark.parametrize("change", ["training set", "resources"])
def test_a_new_training_set_or_resource_makes_the_model_stale(contest, change):
    trainable(contest)
    contest.run("blind")
    if change == "resources":
        (contest.root / "words").write_text("brown")
        add_resource(contest.comp, ORGANIZER, "words", contest.root / "words", language="en")
    else:
        update_dataset(contest.comp, ORGANIZER, "train", contest.corrected(lambda gold: gold.pop()))
    assert [job.stale for job in trainings(contest)] == [True]
    assert any("trained before" in mark for mark in contest.standing().rows[0].marks)
    [again] = contest.run("blind")
    assert [job.stale for job in trainings(contest)] == [True, False]
    assert [(row.run, row.marks) for row in contest.standing().rows] == [(again.id, ())]


def test_a_failed_training_is_its_runs_verdict(contest):
    trainable(contest, train="exit 3")
    [run] = contest.run("blind")
    assert (run.verdict, run.attempts, trainings(contest)[0].verdict) == ("crashed", [], "crashed")
    assert [one.status for one in contest.standing().unranked] == ["crashed"]
    assert contest.queue("blind") == []


def test_training_has_its_own_limits_and_quota(contest):
    contest.configure("training", jobs_per_day=1)
    contest.configure("training.limits", output="1 MB")
    trainable(contest, train="head -c 3000000 /dev/zero > $modelDir/weights")
    team = contest.team("a")
    assert contest.run("dev", team)[0].verdict == "output_limit"
    with pytest.raises(Refused, match="1 training jobs a day"):
        contest.queue("dev", team, again=True)


def test_cancelling_a_training_cancels_its_runs_unless_a_hidden_one_needs_it(contest):
    trainable(contest)
    team = contest.team("a")
    [run_id] = contest.queue("dev", team)
    cancel_run(contest.comp, team, trainings(contest)[0].id)
    assert show_run(contest.comp, team, run_id).state == "cancelled"
    contest.queue("blind")
    with pytest.raises(Forbidden):
        cancel_run(contest.comp, team, trainings(contest)[1].id)


def test_withdrawing_a_system_frees_its_model(contest):
    trainable(contest, train=f"{LEARN}; echo weights > $modelDir/weights")
    contest.run("dev")
    model = model_folder(contest.comp, ORGANIZER, trainings(contest)[0].id)
    withdraw(contest.comp, contest.team("a"), "sys")
    assert (model.exists(), verify(contest.comp, ORGANIZER).faults) == (False, [])


def test_licensed_data_reaches_no_job_and_no_log_of_a_team_without_its_licence(contest):
    def add(name, licence):
        (contest.root / name).write_text(name)
        add_resource(
            contest.comp, ORGANIZER, name, contest.root / name, language="en", licence=licence
        )

    add("verbnet", None)
    add("wordlist", "ldc")
    trainable(contest)
    team = contest.team("a")
    contest.run("dev", team)
    log = read_log(contest.comp, team, trainings(contest)[0].id)
    assert (b"verbnet" in log, b"wordlist" in log) == (True, False)

    set_licence(contest.comp.db, team.team_id, "ldc", held=True)
    [run] = contest.run("dev", team)
    assert b"wordlist" in read_log(contest.comp, team, run.trained_by)

    set_licence(contest.comp.db, team.team_id, "ldc", held=False)
    for read in (read_log, model_folder):
        with pytest.raises(Forbidden, match="ldc"):
            read(contest.comp, team, run.trained_by)
    assert show_run(contest.comp, team, run.id).attempts == []


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"train": ""}, "needs a line"),
        ({"more": "#" * 9000}, "at most 8 kB"),
        ({"more": 'models = ["lab/large"]'}, "only lab/small"),
        ({"more": 'models = ["lab/small@refs/pr/1"]'}, "only lab/small"),
    ],
)
def test_a_board_that_requires_training_takes_only_a_small_trainable_folder(
    contest, options, cause
):
    contest.configure(
        f"boards.{BOARD}", training="required", source_size="8 kB", models=["lab/small"]
    )
    with pytest.raises(Refused, match=cause):
        trainable(contest, **options)
    trainable(contest)


def test_a_board_that_requires_training_has_no_side_door(contest):
    contest.submit("a", boards=(BOARD, "en-main-closed"))
    contest.configure(f"boards.{BOARD}", training="required")
    request = EntryRequest(boards=(BOARD,), command="true")
    for kind in ("image", "vm", "host"):
        with pytest.raises(Refused, match="only a small folder"):
            submit(contest.comp, ORGANIZER, "other", "a", Origin(kind, "any"), request)
    with pytest.raises(Refused, match="needs a line"):
        enter(contest.comp, ORGANIZER, "sys", request)
    assert contest.queue("blind", boards=(BOARD,)) == [None]


def test_names_and_link_targets_count_towards_the_source_size(contest):
    contest.configure(f"boards.{BOARD}", training="required", source_size="8 kB")
    folder = contest.system()
    (folder / "blindrun.toml").write_text('train = "true"')
    for number in range(50):
        (folder / f"link{number}").symlink_to("x" * 200)
    with pytest.raises(Refused, match="at most 8 kB"):
        contest.submit("a", folder=folder)


def test_a_model_is_not_shared_with_a_board_that_has_another_size_limit(contest):
    contest.configure("boards.en-main-closed", max_parameters=10)
    trainable(contest, boards=(BOARD, "en-main-closed"))
    assert len({run.trained_by for run in contest.run("blind")}) == 2


@pytest.mark.parametrize("held", [True, False])
def test_no_warning_confirms_a_guess_at_licensed_data(contest, held):
    source = contest.corrected(lambda gold: gold.pop())
    add_dataset(
        contest.comp, ORGANIZER, "ldc", source, tasks=("conll16",), role="train", licence="ldc"
    )
    team, folder = contest.team("a"), contest.system()
    set_licence(contest.comp.db, team.team_id, "ldc", held=held)
    shutil.copy(
        gold_folder(contest.comp, find_dataset(contest.comp, "ldc")) / "relations.json",
        folder / "guess",
    )
    assert bool(dataset_warnings(contest.comp, team, list_folder(folder))) == held


@pytest.mark.parametrize(("name", "step"), [("train", "`run`"), ("dev", "`rescore`")])
def test_an_update_names_the_command_that_applies_it(contest, name, step):
    done = blindrun("-C", contest.folder, "dataset", "update", name, contest.sources["dev"])
    assert done.stderr.splitlines()[-1].startswith(step)


@pytest.mark.parametrize("training", ["optional", "required"])
def test_a_board_with_no_training_set_names_only_remedies_that_work(contest, training):
    contest.configure("boards.en-sense-closed", training=training)
    trainable(contest, boards=(BOARD, "en-sense-closed"))
    done = blindrun("-C", contest.folder, "run", "--dataset", "dev", "--dry-run", status=1)
    assert "--role train --task conll16-sense" in done.stderr
    assert ("--train ''" in done.stderr) == (training == "optional")
    assert BOARD in done.stdout
    assert "en-sense-closed" not in done.stdout


def test_an_earlier_models_score_stands_with_a_mark_if_the_next_training_fails(contest):
    trainable(contest, train=f'test ! -e "$resources/words" && {{ {LEARN}; }}')
    [first] = contest.run("blind")
    (contest.root / "words").write_text("brown")
    add_resource(contest.comp, ORGANIZER, "words", contest.root / "words", language="en")
    assert [run.verdict for run in contest.run("blind")] == ["crashed"]
    [row] = contest.standing().rows
    assert row.run == first.id
    assert any("trained before" in mark for mark in row.marks)


def test_a_wrong_training_set_does_not_rank_once_the_earlier_one_is_back(contest):
    trainable(contest)
    contest.run("blind")
    for source in (contest.corrected(lambda gold: gold.pop()), contest.sources["dev"]):
        update_dataset(contest.comp, ORGANIZER, "train", source)
        [latest] = contest.run("blind")
    assert [(row.run, row.marks) for row in contest.standing().rows] == [(latest.id, ())]
    assert contest.run("blind") == []


def test_a_score_beside_the_ranking_is_marked_while_it_is_another_models(contest):
    source = contest.sources["blind"]
    add_dataset(contest.comp, ORGANIZER, "extra", source, tasks=("conll16",), role="test")
    trainable(contest)
    contest.run("extra")
    update_dataset(contest.comp, ORGANIZER, "train", contest.corrected(lambda gold: gold.pop()))
    contest.run("blind")
    [row] = contest.standing().rows
    assert list(row.other_datasets) == ["extra"]
    assert row.marks == ("its score on extra is from another trained model",)
    contest.run("extra")
    assert contest.standing().rows[0].marks == ()
