import json

import pytest

from blindrun.competition.data.importing import add_dataset
from blindrun.competition.runs.files import model_folder, read_log
from blindrun.competition.runs.views import show_run
from support.cluster import running_cluster
from support.contest import ORGANIZER
from support.own_tasks import OwnContest
from support.waiting import until

pytestmark = pytest.mark.needs("redis-server")


def test_a_worker_trains_a_model_which_a_hidden_run_then_uses(contest):
    comp, folder = contest.comp, contest.system(right=7)
    add_dataset(comp, ORGANIZER, "train", contest.sources["dev"], tasks=("conll16",), role="train")
    train = "ls $trainDataset; mkdir $modelDir/deep; cp answers.json $modelDir/deep/learnt"
    (folder / "blindrun.toml").write_text(f"train = {json.dumps(train)}")
    contest.submit("a", folder=folder, command="cp $modelDir/deep/learnt $outputDir/output.json")
    with running_cluster(contest) as cluster:
        cluster.workers("w")
        [run_id] = contest.queue("blind")
        until(lambda: not contest.unfinished([run_id]))
    run = show_run(comp, ORGANIZER, run_id)
    job = show_run(comp, ORGANIZER, run.trained_by)
    assert [attempt.worker for attempt in job.attempts + run.attempts] == ["w", "w"]
    assert run.score == 14 / (7 + len(contest.gold()))
    assert b"relations.json" in read_log(comp, ORGANIZER, job.id)
    model = model_folder(comp, ORGANIZER, job.id)
    assert (model / "deep/learnt").read_bytes() == (folder / "answers.json").read_bytes()


def test_a_workers_output_folder_reaches_the_scoring_program_on_the_server(tmp_path):
    contest = OwnContest(tmp_path)
    contest.enter("twos", "always-two")
    with running_cluster(contest) as cluster:
        cluster.workers("w")
        [run_id] = contest.queue("blind")
        until(lambda: not contest.unfinished([run_id]))
    run = show_run(contest.comp, ORGANIZER, run_id)
    truth = (contest.folder / "data/blind/reference_data/syllables.txt").read_text().split()
    assert run.attempts[0].worker == "w"
    assert run.score == sum(abs(2 - int(count)) for count in truth) / len(truth)
