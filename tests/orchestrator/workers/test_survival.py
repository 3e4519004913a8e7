import subprocess

import pytest

from blindrun.competition.maintenance.backups import restore_backup, write_backup
from blindrun.competition.maintenance.verify import verify
from blindrun.competition.runs.views import show_run
from support.cluster import running_cluster, without
from support.command import BLINDRUN
from support.contest import BOARD, COPY_ANSWERS, ORGANIZER
from support.processes import alive
from support.waiting import until

pytestmark = pytest.mark.needs("redis-server")


def result(run):
    return run.state, run.verdict, run.scores, run.attempts[-1].digests["output"]


def test_200_runs_survive_a_killed_and_a_paused_worker_and_restarts_of_redis_and_the_server(
    contest,
):
    contest.configure("server", lease=10)
    for number in range(100):
        command = {7: "exit 1", 8: "echo x > $outputDir/output.json"}.get(number % 25, COPY_ANSWERS)
        boards = (BOARD, "en-main-closed")
        contest.submit(
            f"t{number}", right=number % 30, command=f"sleep 0.3; {command}", boards=boards
        )
    write_backup(contest.comp, ORGANIZER, contest.root / "before.tar")
    listing = ["ls", str(contest.folder)]
    assert subprocess.check_output(listing)
    assert not subprocess.check_output([*without(contest.folder), *listing])

    def finished():
        return contest.comp.db.value("SELECT count(*) FROM runs WHERE state = 'finished'")

    def progress(runs=5):
        goal = finished() + runs
        until(lambda: finished() >= goal, 180)
        assert finished() < 200, "the faults must strike while runs are going"

    def caught_working(worker):
        """Pause it while a system is running, and so before it can have handed in a result."""
        worker.process.suspend()
        if alive(worker.sleepers()):
            return True
        worker.process.resume()
        return False

    with running_cluster(contest) as cluster:
        killed, paused, _ = cluster.workers("w1", "w2", "w3")
        command = [*BLINDRUN, "-C", contest.folder, "run", "--dataset", "blind"]
        with subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as run:
            try:
                progress()
                until(lambda: caught_working(killed))
                killed.process.kill()
                until(lambda: caught_working(paused))
                until(lambda: not paused.view().runs and not killed.view().runs)
                paused.process.resume()
                until(lambda: "lease was lost" in paused.log.read_text())
                killed.wait()
                killed.start()
                progress()

                cluster.redis.kill()
                until(lambda: "cannot be reached" in cluster.server.log)
                cluster.redis.start()
                progress()

                cluster.server.kill()
                cluster.server.start()
                progress()
                assert run.wait(600) == 0
            finally:
                run.kill()
        until(lambda: not [*contest.root.glob("w?/*/work/*"), *contest.root.glob("w?/*/inputs/*")])

    spread = [show_run(contest.comp, ORGANIZER, run_id) for run_id in range(1, 201)]
    assert all([a.ending for a in run.attempts].count("finished") == 1 for run in spread)
    assert all(len(run.judgements) == (run.verdict != "crashed") for run in spread)
    assert {a.worker for run in spread for a in run.attempts} == {"w1", "w2", "w3"}
    assert {"w1", "w2"} <= {a.worker for run in spread for a in run.attempts if a.ending == "fault"}
    assert verify(contest.comp, ORGANIZER).faults == []

    contest.comp = restore_backup(contest.root / "before.tar", contest.root / "one-machine")
    alone = contest.finish(contest.queue("blind"), jobs=6, seconds=600)
    assert list(map(result, spread)) == list(map(result, alone))
    assert {run.verdict for run in alone} == {"ok", "crashed", "invalid_output"}
