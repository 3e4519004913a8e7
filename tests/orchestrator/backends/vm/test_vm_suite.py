"""The checks that every backend passes, on the base image. Each job boots a VM."""

import signal

import psutil
import pytest

from blindrun.backends.interface import BackendError
from blindrun.backends.vm.backend import VmBackend
from blindrun.backends.vm.guest import guest_folder
from blindrun.backends.vm.qemu import running_pid
from blindscore.units import MB
from support.backend_checks import IsolationChecks, VerdictChecks
from support.bench import Bench, log_of, output_of
from support.vms import PROGRAMS, vm_leftovers, vm_settings

pytestmark = pytest.mark.needs(*PROGRAMS)


@pytest.fixture
def bench(base, tmp_path):
    return Bench(VmBackend(vm_settings(), tmp_path), tmp_path, vm_leftovers, cpus=1)


class TestVm(VerdictChecks, IsolationChecks):
    short_time = 2.0

    # To save boots, one run below stands for these four.
    test_resources_can_be_read = None
    test_a_system_can_change_its_own_files_but_not_the_stored_ones = None
    test_a_system_within_its_limits_is_left_alone = None
    test_an_output_of_exactly_the_limit_is_taken = None

    # The ssh backend takes a whole output with the same code, and needs no boot.
    test_a_whole_output_that_is_empty_or_too_large_leaves_nothing = None

    def test_a_system_may_use_all_that_it_is_given(self, bench):
        resources = bench.private / "resources"
        resources.mkdir()
        (resources / "brown.txt").write_text("0110 because\n")
        command = """set -e
            echo changed >>nested/model.txt; cat nested/model.txt "$resources"/*
            python3 eats_memory.py 50 0 && python3 forks.py 8 0
            head -c 100001 /dev/zero >"$outputDir/output.json"
        """
        limits = {"memory": 256 * MB, "processes": 32, "output": 100_001}
        job = bench.job(command, resources=resources, **limits)
        assert bench.run(job).verdict == "ok"
        assert log_of(job) == "as submitted\nchanged\n0110 because\n"
        assert len(output_of(job)) == 100_001
        assert (bench.system.path / "nested/model.txt").read_text() == "as submitted\n"

    def test_a_symlink_as_output_is_not_followed(self, bench):
        """One boot for the shared check's three: no path of the host exists in a guest."""
        outcome = bench.outcome('sh writes_symlink.sh "$inputDataset/question.txt"')
        assert outcome.verdict == "no_output"
        assert "symbolic link" in outcome.detail


@pytest.mark.parametrize("way", ["halt", "poweroff", "reboot"])
def test_a_guest_that_ends_itself_has_crashed_and_its_last_words_are_kept(bench, way):
    last_words = "echo farewell >/dev/console"
    job = bench.job(f"sh answers.sh; test -e /etc/blindrun-boot && {last_words} && {way} -f")
    outcome = bench.run(job)
    assert outcome.verdict == "crashed"
    assert outcome.detail == "the VM halted, restarted or ended its SSH server"
    assert "farewell" in log_of(job)


def test_root_that_leaves_its_cgroup_and_its_folders_still_meets_the_disk_limit(bench):
    escape = "test -e /etc/blindrun-boot && echo $$ >/sys/fs/cgroup/cgroup.procs"
    outcome = bench.outcome(f"{escape} && sh fills.sh /opt", disk=8 * MB)
    assert outcome.verdict == "output_limit"


def end_qemu(bench, number):
    job = bench.job("sh sleeps.sh")
    with bench.asleep(job) as (future, _):
        psutil.Process(running_pid(guest_folder(job.workspace))).send_signal(number)
        return future.result(60)


def test_a_qemu_that_aborts_as_a_guest_can_make_it_is_a_crash(bench):
    outcome = end_qemu(bench, signal.SIGABRT)
    assert outcome.verdict == "crashed"
    assert "emulator" in outcome.detail


def test_a_qemu_that_is_killed_is_our_fault(bench):
    with pytest.raises(BackendError, match="the VM died"):
        end_qemu(bench, signal.SIGKILL)
