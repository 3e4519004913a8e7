import json
import os
import signal
import subprocess
from contextlib import contextmanager

import psutil
import pytest

from blindrun.competition.folder import Competition
from blindrun.competition.maintenance.verify import verify
from blindrun.competition.runs.files import read_log
from blindrun.competition.runs.queue import fair_order
from blindrun.competition.runs.views import list_runs, show_run
from support.command import BLINDRUN, blindrun, blindrun_json
from support.contest import BOARD, COPY_ANSWERS, ORGANIZER
from support.processes import alive
from support.waiting import until


@contextmanager
def running(contest, *options):
    command = [*BLINDRUN, "-C", contest.folder, "run", "--dataset", "blind", *options]
    process = subprocess.Popen(
        command,
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        text=True,
        start_new_session=True,
    )
    with process:
        try:
            yield process
        finally:
            process.kill()


def gated(contest):
    """A command that waits until the returned file exists."""
    (contest.root / "gate").mkdir(mode=0o755)
    contest.configure("backends.sandbox", mounts=[str(contest.root / "gate")])
    gate = contest.root / "gate" / "open"
    wait = f"for i in $(seq 3000); do [ -e {gate} ] && break; sleep 0.1; done"
    return f"echo started; {wait}; {COPY_ANSWERS}", gate


def started(contest, run_id):
    known = any(view.id == run_id for view in list_runs(contest.comp, ORGANIZER))
    return known and read_log(contest.comp, ORGANIZER, run_id) == b"started\n"


def left_in_work(contest):
    return set(contest.comp.workspaces.root.rglob("*")) - {contest.comp.runners.root}


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM, signal.SIGKILL])
def test_the_next_run_resumes_after_a_signal_and_nothing_is_left(contest, number):
    command, gate = gated(contest)
    contest.submit("a")
    contest.submit("b", command=command)
    contest.submit("c")
    with running(contest) as process:
        until(lambda: started(contest, 2))
        children = psutil.Process(process.pid).children(recursive=True)
        assert alive(children)
        os.killpg(process.pid, number)
        _, errors = process.communicate(timeout=60)
    assert "Traceback" not in errors
    until(lambda: not alive(children))
    assert bool(left_in_work(contest)) == (number == signal.SIGKILL)

    gate.touch()
    resumed = blindrun_json("-C", contest.folder, "run", "--dataset", "blind")
    assert [(run["id"], run["verdict"]) for run in resumed] == [(2, "ok"), (3, "ok")]
    endings = [[a.ending for a in show_run(contest.comp, ORGANIZER, n).attempts] for n in (1, 2, 3)]
    assert endings == [["finished"], ["interrupted", "finished"], ["finished"]]
    assert not left_in_work(contest)


def test_two_run_commands_share_the_runs_and_repeat_none(contest):
    command, gate = gated(contest)
    for number in range(6):
        contest.submit(f"t{number}", command=command)
    with running(contest) as one, running(contest) as other:
        until(lambda: sum(started(contest, run_id) for run_id in range(1, 7)) == 2)
        gate.touch()
        assert (one.wait(120), other.wait(120)) == (0, 0)
    runs = [show_run(contest.comp, ORGANIZER, v.id) for v in list_runs(contest.comp, ORGANIZER)]
    assert [(run.verdict, len(run.attempts)) for run in runs] == [("ok", 1)] * 6


def test_cancel_stops_a_running_and_a_queued_run(contest):
    command, _ = gated(contest)
    contest.submit("a", command=command)
    contest.submit("b", command=command)
    with running(contest) as process:
        until(lambda: started(contest, 1))
        for run_id in (2, 1):
            assert blindrun_json("-C", contest.folder, "cancel", run_id)["state"] == "cancelled"
        assert process.wait(60) == 0
    assert [len(show_run(contest.comp, ORGANIZER, n).attempts) for n in (1, 2)] == [1, 0]


def test_an_unisolated_backend_needs_the_organizers_word_and_the_ranking_says_so(contest):
    contest.submit("a")
    for dataset in ("dev", "blind"):
        run = ["-C", contest.folder, "run", "--dataset", dataset, "--backend", "process"]
        assert "--allow-unisolated" in blindrun(*run, status=1).stderr
    assert list_runs(contest.comp, ORGANIZER) == []
    contest.run("blind")
    assert not any("isolated" in note for note in contest.standing().notes)
    contest.run("dev", backend="process", allow_unisolated=True)
    assert any("not isolated" in note for note in contest.standing().notes)


def test_our_fault_is_tried_three_times_gives_status_1_and_is_run_again_later(contest):
    # The backend refuses this name only as it starts the job.
    mounts = [{"name": "input", "digest": contest.submit("a").system.digest}]
    contest.comp.db.change("UPDATE systems SET mounts = ?", json.dumps(mounts))
    done = blindrun("-C", contest.folder, "run", "--dataset", "blind", status=1)
    assert "no fault of the system" in done.stderr
    run = show_run(contest.comp, ORGANIZER, 1)
    assert (run.verdict, len(run.attempts)) == ("infrastructure_error", 3)
    contest.comp.db.change("UPDATE systems SET mounts = '[]'")
    assert [run.verdict for run in contest.run("blind")] == ["ok"]


def test_teams_take_turns_however_many_runs_each_has_queued(contest):
    boards = (BOARD, "en-main-closed", "en-sense-open", "en-sense-closed")
    contest.submit("eager", boards=boards)
    contest.submit("b", boards=boards[:2])
    contest.submit("c")
    for team in ("eager", "b", "c"):
        run_ids = contest.queue("dev", team=team)
    expected = ["eager", "b", "c", "eager", "b", "eager", "eager"]
    assert [run.team for run in fair_order(contest.comp)] == expected
    contest.finish(range(1, run_ids[0] + 1), jobs=1)
    order = "SELECT team FROM run_details ORDER BY attempt_id"
    assert [row["team"] for row in contest.comp.db.all(order)] == expected


def test_a_full_disk_gives_a_clear_error_and_a_sound_store(contest):
    """The competition is copied onto a small file system that only this script can see."""
    contest.submit("a", command=f"head -c 900000 /dev/zero | tr '\\0' x; {COPY_ANSWERS}")
    big = contest.system()
    (big / "model").write_bytes(bytes(3_000_000))
    small, after = contest.root / "small", contest.root / "after"
    small.mkdir()
    contest.comp.db.close()
    script = f"""
        cp -a {contest.folder} {small}/c
        b() {{ {" ".join(BLINDRUN)} -C {small}/c "$@" >/dev/null; echo $?; }}
        free=$(df -B1 --output=avail {small} | tail -n 1)
        head -c $((free - 600000)) /dev/zero > {small}/filler
        b submit big --team a --board {BOARD} --command true --folder {big}
        b run --dataset blind
        cat /dev/zero >> {small}/filler 2>/dev/null
        b team add late
        rm {small}/filler
        b run --dataset blind
        cp -a {small}/c {after}
    """
    confined = ["bwrap", "--dev-bind", "/", "/", "--size", str(16 << 20), "--tmpfs", str(small)]
    done = subprocess.run([*confined, "sh", "-c", script], capture_output=True, text=True)
    assert done.stdout.split() == ["1", "1", "1", "0"], done.stderr
    errors = [line for line in done.stderr.splitlines() if line.startswith("error:")]
    assert len(errors) == 3
    assert all("space" in line.lower() or "full" in line for line in errors), errors
    assert "Traceback" not in done.stderr

    contest.comp = Competition(after)
    assert verify(contest.comp, ORGANIZER).faults == []
    assert [view.verdict for view in list_runs(contest.comp, ORGANIZER)] == ["ok"]
    assert not [*left_in_work(contest), *after.glob("store/staging/*")]
