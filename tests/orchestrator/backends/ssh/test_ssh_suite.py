"""The checks that every backend passes, on a host that is sealed and restored for each run."""

import pytest

from blindrun.backends.ssh.backend import SshBackend
from blindrun.backends.ssh.hosts import Hosts
from blindrun.backends.ssh.settings import SshSettings
from support.backend_checks import IsolationChecks, VerdictChecks
from support.bench import Bench
from support.ssh_host import ssh_machine

pytestmark = pytest.mark.needs("sshd", "bwrap")


@pytest.fixture(scope="module")
def machine():
    with ssh_machine() as running:
        yield running


@pytest.fixture
def bench(machine, tmp_path):
    settings = SshSettings(host="shared", **machine.commands("seal", "restore"))
    Hosts(tmp_path, settings).add("shared", None, machine.login, machine.identity.read_text())
    return Bench(SshBackend(settings, tmp_path), tmp_path, machine.leftovers)


class TestSsh(VerdictChecks, IsolationChecks):
    short_time = 2.0
