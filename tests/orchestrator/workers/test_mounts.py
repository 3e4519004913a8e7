import os

import msgspec
import pytest

from blindrun.backends.interface import Mount
from blindrun.competition.runs.files import read_log
from blindrun.competition.runs.views import show_run
from blindrun.storage.store import stage
from support.cluster import running_cluster
from support.contest import ORGANIZER
from support.waiting import until

pytestmark = pytest.mark.needs("redis-server")

STORED_TIME = 1577836800


def test_a_mount_gives_the_same_score_on_a_worker_which_fetches_it_once(contest):
    comp, folder = contest.comp, contest.system(right=7)
    os.utime(folder / "answers.json", (STORED_TIME, STORED_TIME))
    command = 'stat -c %Y $MODEL/answers.json; cp $MODEL/answers.json "$outputDir/output.json"'
    contest.submit("a", command=command)
    layer = stage(folder)
    with comp.storing(layer):
        mounts = [Mount(name="model", digest=layer.digest, variable="MODEL")]
        comp.db.change("UPDATE systems SET mounts = ?", msgspec.json.encode(mounts).decode())
    [local] = contest.run("blind")
    assert local.score == 14 / (7 + len(contest.gold()))

    def on_worker():
        [run_id] = contest.queue("blind", again=True)
        until(lambda: not contest.unfinished([run_id]))
        run = show_run(comp, ORGANIZER, run_id)
        assert (run.score, [attempt.worker for attempt in run.attempts]) == (local.score, ["w"])
        assert read_log(comp, ORGANIZER, run_id) == f"{STORED_TIME}\n".encode()

    with running_cluster(contest) as cluster:
        [worker] = cluster.workers("w")
        on_worker()
        assert worker.log.read_text().count(f"fetching the mount {layer.digest}") == 1
        on_worker()
        assert worker.log.read_text().count("fetching the mount") == 1
