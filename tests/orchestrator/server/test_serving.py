"""A server's life, as its users see it."""

import json
import os
import subprocess

import psutil
import pytest

from blindrun.competition.runs.queue import set_obstacle
from blindrun.competition.runs.views import list_runs, show_run
from support.command import BLINDRUN, blindrun
from support.processes import alive
from support.served import COMMAND, ORGANIZER, set_up, upload
from support.server import serving
from support.waiting import until

pytestmark = pytest.mark.needs("bwrap")


def test_a_kill_loses_nothing_and_a_waiting_run_command_outlasts_it(tmp_path):
    served = set_up(tmp_path)
    with serving(served.comp.folder, "--jobs", 0) as server:
        with server.client(served.tokens["ada"]) as ada:
            assert upload(ada).status_code == 201
        with (tmp_path / "stderr").open("w") as stderr:
            waiting = subprocess.Popen(
                [*BLINDRUN, "run", "--dataset", "dev", "--format", "json"],
                env=os.environ | server.env(served.tokens["ada"]),
                stdout=subprocess.PIPE,
                stderr=stderr,
            )
        try:
            until(lambda: list_runs(served.comp, ORGANIZER))
            # The command mentions an obstacle, which shows that it has begun to wait.
            set_obstacle(served.comp, 1, "a test")
            until(lambda: "waits" in (tmp_path / "stderr").read_text())
            server.kill()
            set_obstacle(served.comp, 1, None)
            until(lambda: "Waiting for it to come back" in (tmp_path / "stderr").read_text())
            server.start("--jobs", 1)
            [run] = json.loads(waiting.communicate(timeout=90)[0])
        finally:
            waiting.kill()
    assert (waiting.returncode, run["verdict"], run["score"]) == (0, "ok", 5 / 7)


def test_sigterm_stops_the_running_system_and_queues_its_run_again(tmp_path):
    served = set_up(tmp_path)
    with serving(served.comp.folder) as server, server.client(served.tokens["ada"]) as ada:
        upload(ada, command=f"echo begun; sleep 600; {COMMAND}")
        ada.post("/api/v1/runs", json={"dataset": "dev"})
        until(lambda: ada.get("/api/v1/runs/1/log").text == "begun\n")
        assert ada.get("/api/v1/runs/1/log?offset=3").text == "un\n"
        children = psutil.Process(server.process.pid).children(recursive=True)
        assert children
        taken = blindrun("-C", served.comp.folder, "serve", "--port", server.port, status=1)
        assert f"port {server.port}: Address already in use" in taken.stderr
        assert server.stop() == 0
    run = show_run(served.comp, ORGANIZER, 1)
    assert (run.state, [attempt.ending for attempt in run.attempts]) == ("queued", ["interrupted"])
    assert not alive(children)
    assert set(served.comp.workspaces.root.rglob("*")) <= {served.comp.runners.root}


def test_the_queue_goes_on_after_a_fault_of_the_disk(tmp_path):
    served = set_up(tmp_path)
    served.comp.workspaces.root.write_text("in the way")
    with serving(served.comp.folder) as server, server.client(served.tokens["ada"]) as ada:
        upload(ada)
        ada.post("/api/v1/runs", json={"dataset": "dev"})
        until(lambda: "the queue rests" in server.log)
        served.comp.workspaces.root.unlink()
        assert until(lambda: ada.get("/api/v1/runs/1").json()["verdict"]) == "ok"
