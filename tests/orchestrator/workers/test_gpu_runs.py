import os
import subprocess

import pytest

from blindrun.backends.common.gpus import reserve
from blindrun.competition.records.runs import find_runs
from blindrun.competition.runs.files import read_log
from blindrun.competition.runs.views import show_run
from blindrun.workers.local import Runner, working
from support.cluster import running_cluster
from support.command import BLINDRUN
from support.contest import COPY_ANSWERS, ORGANIZER
from support.stand_in_gpus import GPUS, install_gpus
from support.waiting import until

LIST_GPUS = "echo gpus: $(ls /dev | grep '^nvidia[0-9]')"


@pytest.fixture(autouse=True)
def gpus(tmp_path, monkeypatch):
    install_gpus(tmp_path, monkeypatch)


def queued(contest, team, gpus, then=COPY_ANSWERS):
    contest.configure("limits", gpus=gpus)
    contest.submit(team, command=f"{LIST_GPUS}; {then}")
    [run_id] = contest.queue("blind", team=team)
    return run_id


def seen(contest, run_id):
    return until(lambda: read_log(contest.comp, ORGANIZER, run_id)).decode().split()[1:]


def shown(contest, run_id):
    return show_run(contest.comp, ORGANIZER, run_id)


def test_runs_at_once_have_their_own_gpus_and_a_third_waits_without_blocking_others(contest):
    first, second, third = (queued(contest, team, 1, "sleep 300") for team in "abc")
    plain = queued(contest, "d", 0)
    with working(Runner(contest.comp, 3)):
        assert [seen(contest, run) for run in (first, second)] == [["nvidia3"], ["nvidia0"]]
        until(lambda: shown(contest, plain).verdict == "ok")
        assert seen(contest, plain) == []
        [waiting] = find_runs(contest.comp.db, id=third)
        assert (waiting.state, waiting.obstacle, waiting.attempt_id) == ("queued", None, None)
    held = reserve(2, GPUS, lambda holder: pytest.fail(f"{holder} was left"))
    held.release()


def test_a_run_takes_over_the_gpus_of_a_killed_command(contest):
    run_id = queued(contest, "a", 2, "sleep 300")
    with subprocess.Popen([*BLINDRUN, "-C", contest.folder, "run", "--dataset", "blind"]) as first:
        try:
            assert seen(contest, run_id) == ["nvidia0", "nvidia3"]
            later = queued(contest, "b", 1)
            with Runner(contest.comp, 1, lambda run: run.id == later) as runner:
                runner.step()
            assert not shown(contest, later).attempts
        finally:
            first.kill()
    [run] = contest.finish([later])
    assert (run.verdict, len(run.attempts), seen(contest, later)) == ("ok", 1, ["nvidia3"])


def test_a_run_that_asks_for_more_gpus_than_exist_says_so(contest):
    run_id = queued(contest, "a", 3)
    with Runner(contest.comp, 1) as runner:
        runner.step()
    [run] = find_runs(contest.comp.db, id=run_id)
    assert "too few GPUs for gpus = 3: nvidia-smi lists 2" in run.obstacle
    assert run.attempt_id is None


@pytest.mark.needs("redis-server")
def test_a_worker_takes_no_run_whose_gpus_another_process_has(contest):
    held = reserve(2, GPUS, print)
    with running_cluster(contest) as cluster:
        [worker] = cluster.workers("w", options=["--gpus", 2])
        wanting, plain = queued(contest, "a", 2), queued(contest, "b", 0)
        until(lambda: shown(contest, plain).verdict == "ok")
        assert not shown(contest, wanting).attempts
        held.release()
        until(lambda: shown(contest, wanting).verdict == "ok")
        assert seen(contest, wanting) == ["nvidia0", "nvidia3"]

        options = ["--broker", cluster.url, "--backend", "sandbox", "--gpus", "3"]
        greedy = subprocess.run(
            [*BLINDRUN, "worker", "start", *options, "--folder", contest.root / "greedy"],
            env={**os.environ, **cluster.server.env(worker.token)},
            capture_output=True,
            text=True,
            timeout=60,
        )
        assert greedy.returncode
        assert "too few GPUs" in greedy.stderr
