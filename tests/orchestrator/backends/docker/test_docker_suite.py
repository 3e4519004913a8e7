import os
import socket
import socketserver
import threading
from contextlib import suppress
from itertools import islice

import pytest
from msgspec.structs import replace

from blindrun.backends.docker.backend import DockerBackend
from blindrun.backends.docker.settings import DockerSettings
from blindrun.backends.interface import BackendError, Gpu, Stopped
from blindrun.backends.sandbox.backend import SandboxBackend
from blindrun.backends.sandbox.settings import SandboxSettings
from blindrun.storage.archives import tree_entries
from blindscore.units import MB
from support.backend_checks import IsolationChecks, VerdictChecks
from support.bench import Bench, log_of, output_of, processes_naming
from support.images import built_base, leftovers_of
from support.orchestrator_process import killed_while_asleep
from support.waiting import until

pytestmark = pytest.mark.needs("mmdebstrap")


@pytest.fixture
def bench(tmp_path, docker_engine):
    built_base(docker_engine)
    return Bench(DockerBackend(DockerSettings()), tmp_path, leftovers_of(docker_engine))


@pytest.fixture
def engine_over_tcp(docker_engine):
    """A port of our own that relays to the engine, as a remote one is reached."""
    path = os.environ.get("DOCKER_HOST", "/var/run/docker.sock").removeprefix("unix://")

    def pour(source, target):
        with suppress(OSError):
            while data := source.recv(MB):
                target.sendall(data)
            target.shutdown(socket.SHUT_WR)

    class Relay(socketserver.BaseRequestHandler):
        def handle(self):
            with socket.socket(socket.AF_UNIX) as engine:
                engine.connect(path)
                threading.Thread(target=pour, args=(self.request, engine), daemon=True).start()
                pour(engine, self.request)

    with socketserver.ThreadingTCPServer(("127.0.0.1", 0), Relay) as server:
        server.daemon_threads = True
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield f"tcp://127.0.0.1:{server.server_address[1]}"
        server.shutdown()


class TestDocker(VerdictChecks, IsolationChecks):
    pass


def test_a_container_has_no_privilege_network_or_path_of_this_machine(bench, docker_engine):
    job = bench.job("cat /proc/self/status /proc/net/dev; sh sleeps.sh JOB", cpus=1)
    with bench.asleep(job):
        config = docker_engine.api.inspect_container(f"blindrun-{job.id}")
        users = {user for process in processes_naming(job.id) for user in process.uids()}
    assert users == {65523}
    assert "CapBnd:\t0000000000000000" in log_of(job)
    assert "NoNewPrivs:\t1" in log_of(job)
    assert "eth0" not in log_of(job)
    assert [mount["Type"] for mount in config["Mounts"]] == ["volume"]
    assert config["HostConfig"]["CpuQuota"] == config["HostConfig"]["CpuPeriod"]


def test_the_input_cannot_be_changed(bench):
    command = '! touch "$inputDataset/x" && ! rm -f "$inputDataset"/* && sh answers.sh'
    assert bench.outcome(command).verdict == "ok"


def test_a_system_that_hangs_after_losing_a_child_for_memory_meets_the_memory_limit(bench):
    job = bench.job(
        "dd if=/dev/zero of=/dev/null bs=64M count=1; sleep 100", memory=16 * MB, time=4.0
    )
    assert bench.run(job).verdict == "memory_limit"


def test_a_system_cannot_pass_off_its_end_as_our_fault_by_killing_all_it_can(bench):
    assert bench.outcome("kill -INT 1; kill -9 1 -1; exit 4").exit_code == 4


def test_a_container_that_is_stopped_from_outside_is_our_fault(bench, docker_engine):
    job = bench.job("sh sleeps.sh JOB")
    with bench.asleep(job) as (future, _):
        docker_engine.api.stop(f"blindrun-{job.id}", timeout=0)
        with pytest.raises(BackendError, match="stopped its container"):
            future.result(timeout=60)


def test_the_system_dies_with_a_killed_orchestrator_and_a_new_one_cleans_up(bench, monkeypatch):
    job = bench.job("python3 leaves_daemon.py JOB; sh sleeps.sh JOB")
    try:
        killed_while_asleep("docker", job)
        until(lambda: not processes_naming(job.id), 60)
        assert len(bench.leftovers(job)) == 2
    finally:
        monkeypatch.setenv("DOCKER_HOST", f"unix://{bench.private}/another-engine")
        DockerBackend(DockerSettings()).clean_up(job.id, job.workspace)
    bench.assert_clean(job)


def test_a_job_runs_on_the_engine_that_docker_host_names(bench, engine_over_tcp, monkeypatch):
    monkeypatch.setenv("DOCKER_HOST", f"unix://{bench.private}/no-engine")
    with pytest.raises(BackendError, match=r"cannot reach a Docker engine at .*no-engine"):
        bench.outcome("true")
    monkeypatch.setenv("DOCKER_HOST", engine_over_tcp)
    job = bench.job("sh answers.sh")
    assert bench.run(job).verdict == "ok"
    assert output_of(job) == b"what?"


def test_a_chosen_runtime_is_used_and_an_unknown_one_is_named(bench, docker_engine):
    bench.backend = DockerBackend(DockerSettings(runtime="no-such-runtime"))
    with pytest.raises(BackendError, match=r"no runtime 'no-such-runtime', only .*runc"):
        bench.backend.guarantees()
    bench.backend = DockerBackend(DockerSettings(runtime="io.containerd.runc.v2"))
    job = bench.job("sh sleeps.sh")
    with bench.asleep(job):
        config = docker_engine.api.inspect_container(f"blindrun-{job.id}")
    assert config["HostConfig"]["Runtime"] == "io.containerd.runc.v2"


def test_a_gpu_that_the_engine_lacks_is_our_fault(bench):
    job = replace(bench.job("true", gpus=1), gpus=(Gpu(uuid="no-such-gpu", minor=0),))
    with pytest.raises(BackendError, match=r"(?i)gpu"):
        bench.run(job)


@pytest.mark.parametrize("uuids", [[], ["GPU-b", "GPU-d"]])
def test_the_engine_is_asked_for_the_runs_own_gpus_or_for_none(bench, docker_engine, uuids):
    gpus = tuple(Gpu(uuid=uuid, minor=0) for uuid in uuids)
    job = replace(bench.job("true", gpus=len(gpus)), gpus=gpus)
    try:
        # Where there is no such GPU the container is made, but does not start.
        with suppress(BackendError):
            bench.backend.run(job, threading.Event())
        config = docker_engine.api.inspect_container(f"blindrun-{job.id}")
    finally:
        bench.backend.clean_up(job.id, job.workspace)
    requests = config["HostConfig"]["DeviceRequests"] or []
    assert [(one["Count"], one["DeviceIDs"]) for one in requests] == ([(0, uuids)] if gpus else [])
    visible = "GPU-b,GPU-d" if gpus else "void"
    assert f"NVIDIA_VISIBLE_DEVICES={visible}" in config["Config"]["Env"]


def test_a_mount_is_sent_once_is_never_used_in_part_and_counts_against_no_limit(
    bench, docker_engine, monkeypatch
):
    mounts = bench.mount("model", {"a": str(bench.private), "b": "w" * 40 * MB}, "model")
    ((mount, folder),) = mounts.items()

    def volumes():
        found = docker_engine.api.volumes(filters={"label": f"blindrun.digest={mount.digest}"})
        return sorted(volume["Name"] for volume in found["Volumes"] or [])

    def size_seen():
        command = 'cat "$model/b" | wc -c; exit 1'
        job = replace(bench.job(command, disk=1 * MB, memory=32 * MB), mounts=mounts)
        assert bench.run(job).verdict == "crashed"
        return int(log_of(job))

    def cut_short(*arguments, **options):
        yield from islice(tree_entries(*arguments, **options), 8)
        raise Stopped

    with monkeypatch.context() as patch:
        patch.setattr("blindrun.backends.docker.volumes.tree_entries", cut_short)
        with pytest.raises(Stopped):
            size_seen()
    assert volumes() == []
    try:
        assert size_seen() == 40 * MB
        (folder / "b").write_text("changed")
        assert size_seen() == 40 * MB
        docker_engine.api.remove_volume(volumes()[1])
        assert size_seen() == len("changed")
    finally:
        for name in volumes():
            docker_engine.api.remove_volume(name)


def test_a_base_image_that_is_not_built_is_named_with_its_command(bench):
    backend = DockerBackend(DockerSettings(packages=("never-built",)))
    with pytest.raises(BackendError, match="image build docker --package never-built"):
        backend.guarantees(bench.system)
    assert "Only images can run" in backend.guarantees().advice[0]


@pytest.mark.needs("bwrap")
def test_the_sandbox_can_use_the_same_base(bench):
    command = "(ls /usr/bin; cksum /usr/bin/python3; python3 -V) > $outputDir/output.json"
    results = []
    for backend in (bench.backend, SandboxBackend(SandboxSettings(base_image=True))):
        bench.backend = backend
        job = bench.job(command)
        results.append((bench.run(job).runtime, output_of(job)))
    assert results[0] == results[1]
    assert results[0][0].startswith("base image")


def test_an_output_that_the_engine_fails_to_fetch_alerts_the_organizer(bench):
    assert (
        "If the machine was at fault" in bench.outcome("sh writes_symlink.sh output.json").alerts[0]
    )
    assert bench.outcome("sh writes_nothing.sh").alerts == ()
