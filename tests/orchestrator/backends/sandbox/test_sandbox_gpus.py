"""With stand-ins for the device files and the driver: no real GPU is used."""

import pytest
from msgspec.structs import replace

from blindrun.backends.images.rootfs import build_rootfs
from blindrun.backends.interface import BackendError, Gpu
from blindrun.backends.process import ProcessBackend
from blindrun.backends.sandbox.backend import SandboxBackend
from blindrun.backends.sandbox.settings import SandboxSettings
from support.bench import Bench, log_of

pytestmark = pytest.mark.needs("bwrap")


@pytest.fixture(autouse=True)
def devices(tmp_path, monkeypatch):
    folder = tmp_path / "devices"
    folder.mkdir()
    for name in ("ctl", "-uvm", "-uvm-tools", "-modeset", "0", "1", "3"):
        (folder / f"nvidia{name}").write_text(f"nvidia{name}\n")
        (folder / f"nvidia{name}").chmod(0o666)
    monkeypatch.setenv("BLINDRUN_DEVICES", str(folder))
    return folder


def printed(backend, folder, command, *minors):
    bench = Bench(backend, folder)
    gpus = tuple(Gpu(uuid=f"GPU-{minor}", minor=minor) for minor in minors)
    job = replace(bench.job(command, gpus=len(gpus)), gpus=gpus)
    bench.run(job)
    return log_of(job).split()


def test_a_sandbox_has_its_own_gpus_and_no_others(tmp_path):
    backend = SandboxBackend(SandboxSettings())
    command = "(cat /dev/nvidia*; ls /sys/class /sys/fs; echo >>/dev/nvidia3 && echo w) 2>/dev/null"
    assert printed(backend, tmp_path, command) == []
    found = set(printed(backend, tmp_path, command, 3))
    assert found == {"nvidiactl", "nvidia-uvm", "nvidia-uvm-tools", "nvidia3", "w"}


def test_a_missing_device_file_is_named(tmp_path):
    with pytest.raises(BackendError, match="nvidia2, which is missing"):
        printed(SandboxBackend(SandboxSettings()), tmp_path, "true", 2)


def test_a_process_is_told_its_gpus(tmp_path):
    command = 'echo "[${CUDA_VISIBLE_DEVICES-unset}]"'
    assert printed(ProcessBackend(), tmp_path, command) == ["[]"]
    assert printed(ProcessBackend(), tmp_path, command, 1, 3) == ["[GPU-1,GPU-3]"]


@pytest.mark.needs("mmdebstrap")
def test_a_base_image_gets_the_drivers_libraries_and_not_the_toolkits(tmp_path, monkeypatch):
    build_rootfs([])
    lines = []
    for number, (name, kind) in enumerate(
        [
            ("libcudart.so.12", "libc6,x86-64"),
            ("libcuda.so.1", "libc6"),
            ("libcuda.so.1", "libc6,x86-64"),
            ("libnvidia-ml.so.1", "libc6,x86-64"),
        ]
    ):
        (tmp_path / str(number)).write_text(f"{name}:{kind}\n")
        lines.append(f"\t{name} ({kind}) => {tmp_path}/{number}\n")
    (tmp_path / "ldconfig").write_text(f"#!/bin/sh\necho '{''.join(lines)}'")
    (tmp_path / "ldconfig").chmod(0o755)
    monkeypatch.setenv("PATH", str(tmp_path), prepend=":")
    backend = SandboxBackend(SandboxSettings(base_image=True))
    assert printed(backend, tmp_path, "ls /blindrun | grep driver") == []
    found = printed(backend, tmp_path, 'cat "${LD_LIBRARY_PATH:?}"/*', 0)
    assert found == ["libcuda.so.1:libc6,x86-64", "libnvidia-ml.so.1:libc6,x86-64"]
