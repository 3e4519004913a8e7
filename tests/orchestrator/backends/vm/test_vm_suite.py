"""The checks that every backend passes, on the base image. Each job boots a VM."""

import pytest

from blindrun.backends.vm.backend import VmBackend
from blindscore.quantities import MB
from support.backend_checks import IsolationChecks, VerdictChecks
from support.bench import Bench
from support.vms import PROGRAMS, vm_leftovers, vm_settings

pytestmark = pytest.mark.needs(*PROGRAMS)


@pytest.fixture
def bench(base, tmp_path):
    return Bench(VmBackend(vm_settings(), tmp_path), tmp_path, vm_leftovers, cpus=1)


class TestVm(VerdictChecks, IsolationChecks):
    short_time = 2.0

    def test_a_symlink_as_output_is_not_followed(self, bench):
        """One boot for the shared check's three: no path of the host exists in a guest."""
        outcome = bench.outcome('sh writes_symlink.sh "$inputDataset/question.txt"')
        assert outcome.verdict == "no_output"
        assert "symbolic link" in outcome.detail


def test_a_guest_that_halts_itself_has_crashed(bench):
    # Unlike poweroff, this leaves QEMU running.
    outcome = bench.outcome("sh answers.sh; test -e /etc/blindrun-boot && halt -f")
    assert (outcome.verdict, outcome.detail) == ("crashed", "the VM halted")


def test_root_that_leaves_its_cgroup_and_its_folders_still_meets_the_disk_limit(bench):
    escape = "test -e /etc/blindrun-boot && echo $$ >/sys/fs/cgroup/cgroup.procs"
    outcome = bench.outcome(f"{escape} && sh fills.sh /opt", disk=8 * MB)
    assert outcome.verdict == "output_limit"
