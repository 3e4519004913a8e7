"""The common checks, and the sandbox's own. test_ordinary_user.py runs them without root."""

import os
import signal
from pathlib import Path

import pytest
from msgspec.structs import replace

from blindrun.backends.interface import BackendError
from blindrun.backends.sandbox import cgroups
from blindrun.backends.sandbox.backend import SandboxBackend
from blindrun.backends.sandbox.settings import SandboxSettings
from blindscore.units import MB
from support.backend_checks import IsolationChecks, VerdictChecks
from support.bench import STORED_AT, Bench, log_of, output_of, processes_naming
from support.orchestrator_process import killed_while_asleep

pytestmark = pytest.mark.needs("bwrap")


def cgroups_of(job):
    return [path for path in cgroups.find_parents().child(job.id).paths if path.exists()]


def sandbox(folder, **settings):
    return Bench(SandboxBackend(SandboxSettings(**settings)), folder, cgroups_of)


@pytest.fixture
def bench(tmp_path):
    return sandbox(tmp_path)


class TestSandbox(VerdictChecks, IsolationChecks):
    pass


@pytest.mark.parametrize("method", ["overlay", "metacopy", "copy"])
def test_each_way_of_copying_gives_a_writable_folder_and_follows_no_link(tmp_path, method):
    bench = Bench(SandboxBackend(SandboxSettings(), (method, "copy")), tmp_path, cgroups_of)
    gold = bench.private / "relations.json"
    gold.write_text("the labels")
    (bench.system.path / "link").symlink_to(gold)
    job = bench.job(
        "! cat link && echo changed >> nested/model.txt && mv nested moved"
        ' && cp moved/model.txt "$outputDir/output.json"'
    )
    assert bench.run(job).verdict == "ok", log_of(job)
    assert output_of(job) == b"as submitted\nchanged\n"
    assert (bench.system.path / "nested/model.txt").read_text() == "as submitted\n"
    assert {gold.stat().st_uid, (bench.system.path / "nested").stat().st_uid} == {os.geteuid()}


@pytest.mark.parametrize("method", ["overlay", "metacopy", "copy"])
def test_changing_a_file_leaves_alone_its_twin_that_the_store_linked_to_it(tmp_path, method):
    bench = Bench(SandboxBackend(SandboxSettings(), (method, "copy")), tmp_path, cgroups_of)
    (bench.system.path / "twin").hardlink_to(bench.system.path / "nested/model.txt")
    job = bench.job('echo changed >> nested/model.txt && cp twin "$outputDir/output.json"')
    assert bench.run(job).verdict == "ok", log_of(job)
    assert output_of(job) == b"as submitted\n"


def test_reading_a_mount_leaves_no_access_time(bench):
    mounts = bench.mount("model", {"weights": "1"}, "model")
    (folder,) = mounts.values()
    os.utime(folder, (STORED_AT, STORED_AT))
    job = replace(bench.job('cat "$model"/* > "$outputDir/output.json"'), mounts=mounts)
    assert bench.run(job).verdict == "ok"
    assert {path.stat().st_atime for path in (folder, folder / "weights")} == {STORED_AT}


def test_a_system_larger_than_every_limit_runs_on_an_overlay(bench):
    with (bench.system.path / "model.bin").open("wb") as model:
        model.truncate(2000 * MB)
    job = bench.job("stat -f -c %T . && sh answers.sh", disk=1 * MB, memory=32 * MB)
    assert bench.run(job).verdict == "ok"
    assert log_of(job).startswith("overlay")


def test_only_the_runs_own_folders_are_writable(bench):
    job = bench.job(
        'for d in / /etc /usr /dev /blindrun "$inputDataset" "$resources" . /tmp /dev/shm; do'
        ' touch "$d/x" 2>/dev/null && echo "$d"; done; test -w /proc/sys/kernel/core_pattern'
    )
    assert bench.run(job).exit_code == 1
    assert log_of(job).split() == [".", "/tmp", "/dev/shm"]


def test_no_process_in_the_sandbox_holds_a_file_of_the_host_open(bench):
    job = bench.job("exec 7>/tmp/own; stat -L -c '%F %n' /proc/[0-9]*/fd/* 2>/dev/null")
    bench.run(job)
    files = [line for line in log_of(job).splitlines() if line.startswith(("regular", "directory"))]
    assert {line.rpartition("/")[2] for line in files} == {"7"}


def test_the_system_is_not_root_on_this_machine(bench):
    job = bench.job("sh sleeps.sh JOB")
    with bench.asleep(job):
        users = {user for process in processes_naming(job.id) for user in process.uids()}
    assert len(users) == 1
    assert 0 not in users


def test_proc_shows_no_path_of_the_competition_and_no_environment(bench):
    job = bench.job(
        "cat /proc/1/environ; echo; cat /proc/1/cmdline /proc/1/mountinfo /proc/1/cgroup"
    )
    bench.run(job)
    assert log_of(job).startswith("\n")
    assert "/blindrun/input" in log_of(job)
    assert bench.private.name not in log_of(job)


def test_namespaces_and_vsocks_cannot_be_made(bench):
    job = bench.job(
        "unshare --user true; echo $?;"
        " python3 -c 'import socket as s; s.socket(s.AF_UNIX); print(7); s.socket(s.AF_VSOCK)'"
    )
    bench.run(job)
    assert {"1", "7"} <= set(log_of(job).splitlines())
    assert "Address family not supported" in log_of(job)


def test_user_namespaces_are_refused_without_bubblewraps_option_for_that(bench):
    bench.backend._machine = replace(bench.backend._machine, can_disable_userns=False)
    job = bench.job(
        "unshare --user true; python3 -c 'import ctypes, os, threading;"
        " c = ctypes.CDLL(None, use_errno=True); stack = ctypes.create_string_buffer(65536);"
        " c.clone(c._exit, ctypes.byref(stack, 65536), 0x10000000, None);"
        " print(os.strerror(ctypes.get_errno())); threading.Thread(target=print, args=[7]).start()'"
    )
    bench.run(job)
    refusal = "Operation not permitted"
    assert log_of(job).splitlines() == [f"unshare: unshare failed: {refusal}", refusal, "7"]


def test_countless_empty_files_meet_the_output_limit(bench):
    assert bench.outcome('cd "$outputDir"; seq 11000 | xargs touch').verdict == "output_limit"


def test_files_that_fill_the_memory_are_blamed_on_the_output(bench):
    command = 'head -c 100M /dev/zero > "$outputDir/output.json"; sleep 20'
    outcome = bench.outcome(command, memory=64 * MB, output=200 * MB)
    assert outcome.verdict == "output_limit"
    assert "memory" in outcome.detail


def test_peak_memory_is_measured(bench):
    assert 100 * MB < bench.outcome("python3 eats_memory.py 100 1").peak_memory < 200 * MB


def test_without_cgroups_memory_is_polled_and_forks_are_still_refused(tmp_path):
    bench = sandbox(tmp_path, cgroups=False)
    outcome = bench.outcome("python3 eats_memory.py 300 20", memory=128 * MB)
    assert (outcome.verdict, outcome.enforced["memory"]) == ("memory_limit", "best-effort")
    assert bench.outcome("python3 forks.py 100 0 JOB", processes=32).verdict == "crashed"
    assert "cgroups" in bench.backend.guarantees().advice[0]


def test_an_added_mount_is_readable_from_a_private_folder_and_is_declared(tmp_path):
    tools = tmp_path / "私有 home/tools"
    tools.mkdir(parents=True)
    (tools / "version").write_text("3.13")
    tools.parent.chmod(0o700)
    bench = sandbox(tmp_path, mounts=(tools,))
    job = bench.job(f"! touch '{tools}/x' && cp '{tools}/version' $outputDir/output.json")
    assert bench.run(job).verdict == "ok", log_of(job)
    assert {tools, Path("/usr")} <= set(bench.backend.guarantees().mounts)


def test_a_mount_that_holds_the_workspace_is_refused(tmp_path):
    with pytest.raises(BackendError, match="every run can read"):
        sandbox(tmp_path, mounts=(tmp_path,)).outcome("true")


def test_a_sandbox_that_cannot_start_is_our_fault(bench):
    job = bench.job("true")
    (job.input / "question.txt").unlink()
    job.input.rmdir()
    with pytest.raises(BackendError, match="did not start"):
        bench.run(job)


def test_a_sandbox_killed_from_outside_is_our_fault(bench):
    job = bench.job("sh sleeps.sh JOB")
    with bench.asleep(job) as (future, _):
        (bwrap,) = (p for p in processes_naming(job.id) if p.ppid() == os.getpid())
        bwrap.send_signal(signal.SIGKILL)
        with pytest.raises(BackendError, match="outside"):
            future.result(timeout=60)


def test_a_new_process_cleans_up_after_a_killed_one(bench):
    job = bench.job("python3 leaves_daemon.py JOB; sh sleeps.sh JOB")
    killed_while_asleep("sandbox", job)
    assert bool(cgroups_of(job)) == bool(cgroups.find_parents().paths)
    SandboxBackend(SandboxSettings(cgroups=False)).clean_up(job.id, job.workspace)
    bench.assert_clean(job)


def test_two_runs_at_once_do_not_see_each_other(bench):
    with bench.asleep(bench.job("sh saves_input.sh . /tmp /dev/shm; sh sleeps.sh")):
        job = bench.job("sh saves_input.sh . /tmp /dev/shm; ! grep -l 'sleep[s]' /proc/*/cmdline")
        assert bench.run(job).verdict == "ok"
        assert output_of(job) == b""
