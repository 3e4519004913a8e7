import subprocess
import sys

import pytest

from blindrun.backends.common.gpus import Holder, count_free, reserve, visible_gpus
from blindrun.backends.docker.settings import DockerSettings
from blindrun.backends.interface import BackendError
from blindrun.backends.settings import BackendSettings
from blindrun.jobs.gpus import gpu_pool
from support.stand_in_gpus import GPUS, install_gpus

FIRST, SECOND = GPUS

HOLD = """
from blindrun.backends.common.gpus import Holder, reserve, visible_gpus
held = reserve(2, visible_gpus(), print)
held.note(Holder(backend="docker", job_id="job", workspace="work"))
print(flush=True)
input()
"""


@pytest.fixture(autouse=True)
def nvidia_smi(tmp_path, monkeypatch):
    return install_gpus(tmp_path, monkeypatch)


def nothing_left(holder):
    pytest.fail(f"{holder} was not expected")


def test_gpus_are_found_with_their_minor_numbers():
    assert visible_gpus() == GPUS


@pytest.mark.parametrize(
    ("names", "expected"),
    [
        ("1", (SECOND,)),
        ("1, 0,1", (SECOND, FIRST)),
        (f"{SECOND.uuid},GPU-aaaa", (SECOND, FIRST)),
        ("0,-1,1", (FIRST,)),
        *((names, ()) for names in ("", "2", "NoDevFiles", "GPU-")),
    ],
)
def test_the_pool_is_what_cuda_visible_devices_names(monkeypatch, names, expected):
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", names)
    assert visible_gpus() == expected


def test_a_failing_nvidia_smi_is_quoted(nvidia_smi):
    nvidia_smi.write_text("#!/bin/sh\necho Driver/library version mismatch; exit 18\n")
    with pytest.raises(BackendError, match="version mismatch"):
        visible_gpus()


def test_gpu_devices_narrows_the_pool_of_docker_alone():
    settings = BackendSettings(docker=DockerSettings(gpu_devices=("1",)))
    assert gpu_pool("docker", 1, settings) == (SECOND,)
    assert gpu_pool("sandbox", 1, settings) == GPUS
    with pytest.raises(BackendError, match="gpus = 2: gpu_devices leaves 1"):
        gpu_pool("docker", 2, settings)


def test_a_reservation_takes_all_that_it_asks_for_or_nothing():
    one = reserve(1, GPUS, nothing_left)
    assert reserve(2, GPUS, nothing_left) is None
    other = reserve(1, GPUS, nothing_left)
    assert (one.gpus, other.gpus) == ((FIRST,), (SECOND,))
    assert reserve(1, GPUS, nothing_left) is None
    one.release()
    other.release()
    assert count_free(GPUS) == 2


def test_a_killed_holders_gpus_are_reused_only_once_its_job_is_cleaned_up():
    def engine_is_down(holder):
        raise BackendError("the engine does not answer")

    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen([sys.executable, "-c", HOLD], **pipes) as process:
        assert process.stdout.readline()
        assert reserve(1, GPUS, nothing_left) is None
        process.kill()
    assert reserve(1, GPUS, engine_is_down) is None
    cleaned = []
    held = reserve(1, GPUS, cleaned.append)
    assert held.gpus == (FIRST,)
    assert cleaned == [Holder(backend="docker", job_id="job", workspace="work")]
    held.release()
