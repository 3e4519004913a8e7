"""A base image that the organizer brings."""

import subprocess

import msgspec
import pytest

from blindrun.backends.interface import BackendError, Payload
from blindrun.backends.vm.backend import VmBackend
from blindrun.backends.vm.team_vms import TeamVms
from support.bench import Bench, log_of, output_of
from support.cloud_image import cloud_image
from support.ssh_host import new_key
from support.vms import PROGRAMS, ssh, vm_leftovers, vm_settings

pytestmark = pytest.mark.needs(*PROGRAMS, "grub-mkimage")


@pytest.mark.timeout(1800)
def test_a_team_works_in_a_cloud_init_image_and_its_system_runs(home, tmp_path):
    settings, key = vm_settings(cloud_image=cloud_image()), new_key(tmp_path / "key")
    team_vms, frozen = TeamVms(home, settings), tmp_path / "frozen"
    team_vms.create("box", "alpha", key.with_suffix(".pub").read_text())
    vm = msgspec.to_builtins(team_vms.start("box", {}))
    said = ssh(vm, key, "echo trained >model; cat /proc/1/comm /run/cloud-init/cloud-id")
    assert said.split() == ["systemd", "nocloud"]
    frozen.mkdir()
    team_vms.freeze("box", frozen)
    team_vms.delete("box")

    bench = Bench(VmBackend(vm_settings(), home), tmp_path, vm_leftovers, cpus=1)
    bench.system = Payload(kind="vm", digest="", path=frozen)
    job = bench.job('interfaces; cat model "$inputDataset"/* >"$outputDir/output.json"')
    mounts = bench.mount("env", {"bin/interfaces": "#!/bin/sh\nls /sys/class/net"})
    outcome = bench.run(msgspec.structs.replace(job, mounts=mounts))
    assert outcome.verdict == "ok", (outcome, log_of(job))
    assert (output_of(job), log_of(job)) == (b"trained\nwhat?", "lo\n")


@pytest.mark.parametrize("reference", ["backing_fmt=raw,backing_file", "data_file"])
def test_a_disk_that_refers_to_a_file_of_the_host_is_never_booted(tmp_path, reference):
    disk, other = tmp_path / "disk.qcow2", tmp_path / "labels"
    other.write_bytes(bytes(2**20))
    create = ["qemu-img", "create", "-qf", "qcow2", "-o", f"{reference}={other}", disk, "1M"]
    subprocess.run(create, check=True)
    with pytest.raises(BackendError, match="refers to another file"):
        VmBackend(vm_settings(cloud_image=disk), tmp_path).guarantees()
