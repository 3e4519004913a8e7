"""A team's own host: pinning, freezing, sealing, quarantine, and cleaning up without a restore."""

import shutil
import socket
import subprocess
import uuid
from concurrent.futures import ThreadPoolExecutor
from threading import Event

import pytest

from blindrun.backends.common.ssh_keys import fingerprint
from blindrun.backends.interface import BackendError, Payload, Stopped
from blindrun.backends.ssh.backend import SshBackend
from blindrun.backends.ssh.hosts import Hosts
from blindrun.backends.ssh.login import Login, parse_login
from blindrun.backends.ssh.settings import SshSettings
from blindscore.problems import InputError
from support.bench import MISBEHAVING, Bench, log_of, output_of, processes_naming
from support.ssh_host import PORT, USER, new_key, ssh_machine
from support.waiting import until

pytestmark = pytest.mark.needs("sshd", "bwrap")


class Site:
    """The team alpha's host, with the misbehaving programs installed and submitted."""

    def __init__(self, machine, folder, *steps, **settings):
        shutil.copytree(MISBEHAVING, machine.home, dirs_exist_ok=True)
        self.folder = folder
        self.settings = SshSettings(**machine.commands(*steps) | settings)
        self.hosts = Hosts(folder, self.settings)
        self.hosts.add("box", "alpha", machine.login, machine.identity.read_text())
        self.backend = SshBackend(self.settings, folder)
        self.bench = Bench(self.backend, folder, machine.leftovers)
        self.frozen = self.submit()

    def submit(self):
        target = self.folder / uuid.uuid4().hex
        target.mkdir()
        self.bench.system = Payload(kind="host", digest="", path=target)
        return self.hosts.freeze("box", target)


@pytest.fixture
def machine():
    with ssh_machine() as running:
        yield running


def test_without_seal_and_restore_a_host_runs_dev_data_but_no_hidden_data(machine, tmp_path):
    site = Site(machine, tmp_path, "seal")
    assert not site.frozen
    assert not site.backend.guarantees(site.bench.system).takes_hidden
    job = site.bench.job('sh answers.sh; echo "$PWD $HOME $inputRun"', hidden=False)
    assert site.bench.run(job).verdict == "ok"
    assert output_of(job) == b"what?"
    assert log_of(job).splitlines()[-1].split() == [f"/home/{USER}"] * 3
    with pytest.raises(BackendError, match="takes no hidden data"):
        site.bench.outcome("sh answers.sh")
    assert machine.history() == []


def test_only_a_hidden_run_is_sealed_off_and_undone(machine, tmp_path):
    site = Site(machine, tmp_path, "seal", "restore")
    with socket.create_server(("127.0.0.1", 0)) as listener:
        snoop = f"python3 snoops.py none {listener.getsockname()[1]}"
        command = f"{snoop}; sh saves_input.sh /var/tmp"
        dev = site.bench.job(command, question="the dev text", hidden=False)
        hidden = site.bench.job(command, question="the blind text")
        assert [site.bench.run(job).verdict for job in (dev, hidden)] == ["ok", "ok"]
    assert '["listener"]' in log_of(dev)
    assert "[]" in log_of(hidden)
    assert machine.history() == ["seal", "restore"]
    assert machine.files_with("the dev text")
    assert not machine.files_with("the blind text")


def test_a_hidden_run_uses_the_snapshot_of_its_submission(machine, tmp_path):
    (machine.home / "model").write_text("in time")
    site = Site(machine, tmp_path, "seal", "restore", "snapshot")
    assert site.frozen
    (machine.home / "model").write_text("after the deadline")
    job = site.bench.job('cp model "$outputDir/output.json"')
    assert "sealed at snapshot" in site.bench.run(job).runtime
    assert output_of(job) == b"in time"


def test_a_snapshot_command_that_gives_no_id_freezes_nothing(machine, tmp_path):
    assert not Site(machine, tmp_path, snapshot="true").frozen


def test_a_failed_restore_keeps_the_result_and_quarantines_the_host(machine, tmp_path):
    site = Site(machine, tmp_path, "seal", "restore", "snapshot")
    machine.failing("restore").touch()
    outcome = site.bench.outcome("sh answers.sh")
    assert outcome.verdict == "ok"
    assert "quarantined" in outcome.alerts[0]
    assert "the provider is down" in site.hosts.get("box").quarantine
    for refused in (
        lambda: site.backend.guarantees(site.bench.system),
        lambda: site.bench.outcome("sh answers.sh", hidden=False),
        lambda: site.hosts.lift_quarantine("box"),
    ):
        with pytest.raises(BackendError, match="quarantined"):
            refused()
    with pytest.raises(InputError, match="may still hold hidden data"):
        site.hosts.remove("box")
    submitted = site.bench.system
    with pytest.raises(InputError, match="not available"):
        site.submit()
    site.bench.system = submitted

    machine.failing("restore").unlink()
    assert site.hosts.lift_quarantine("box").quarantine is None
    assert site.bench.outcome("sh answers.sh", hidden=False).verdict == "ok"


def test_after_a_failed_seal_nothing_is_sent_and_the_host_is_restored(machine, tmp_path):
    site = Site(machine, tmp_path, "seal", "restore")
    machine.failing("seal").touch()
    job = site.bench.job("sh saves_input.sh /var/tmp", question="the blind text")
    with pytest.raises(BackendError, match="seal command exited with status 1: the provider"):
        site.bench.run(job)
    assert not machine.files_with("the blind text")
    assert machine.history() == ["seal", "restore"]


def test_a_restore_that_hangs_during_clean_up_is_reported_once(machine, tmp_path):
    site = Site(machine, tmp_path, seal="false", restore="sleep 60", command_time=1.0)
    job = site.bench.job("true")
    with pytest.raises(BackendError, match="seal"):
        site.backend.run(job, Event())
    with pytest.raises(BackendError, match=r"quarantined.*took over 1 s"):
        site.backend.clean_up(job.id, job.workspace)
    site.backend.clean_up(job.id, job.workspace)
    assert site.hosts.lift_quarantine("box", by_hand=True).quarantine is None


def test_a_host_serves_one_run_at_a_time(machine, tmp_path):
    bench = Site(machine, tmp_path).bench
    command = "mkdir /var/tmp/mine && sleep 0.5 && rmdir /var/tmp/mine && sh answers.sh"
    jobs = [bench.job(command, hidden=False) for _ in range(3)]
    with ThreadPoolExecutor(3) as pool:
        assert [outcome.verdict for outcome in pool.map(bench.run, jobs)] == ["ok"] * 3


@pytest.mark.parametrize(
    ("command", "verdict"),
    [
        ("env -i TIRA_OUTPUT_DIR=$outputDir /usr/bin/python3 leaves_daemon.py JOB", "ok"),
        ("env -i /bin/setsid sh sleeps.sh JOB", "time_limit"),
        ("sh sleeps.sh JOB >/dev/null 2>&1 & kill -KILL $PPID", "crashed"),
        ("cd $TMPDIR; mkdir -p a/b; touch a/b/c; chmod 0 a/b a", "no_output"),
    ],
)
def test_without_a_restore_a_run_leaves_nothing_and_spares_other_processes(
    machine, tmp_path, command, verdict
):
    bench, mark = Site(machine, tmp_path).bench, uuid.uuid4().hex
    known = tmp_path / "known_hosts"
    known.write_text(f"[{machine.address}]:{PORT} {machine.host_key.read_text()}")
    identity = tmp_path / "identity"
    identity.touch(mode=0o600)
    identity.write_text(machine.identity.read_text())
    ssh = ["ssh", "-F", "none", "-o", f"UserKnownHostsFile={known}", "-i", identity]
    teams_own = f"nohup sh sleeps.sh {mark} >/dev/null 2>&1 &"
    subprocess.run([*ssh, f"ssh://{machine.login}", teams_own], check=True, timeout=60)
    until(lambda: processes_naming(mark))

    time = 2.0 if verdict == "time_limit" else 100.0
    assert bench.outcome(command, hidden=False, time=time).verdict == verdict
    assert processes_naming(mark)


def test_a_stopped_dev_run_is_cleaned_up(machine, tmp_path):
    site = Site(machine, tmp_path)
    with site.bench.asleep(site.bench.job("sh sleeps.sh JOB", hidden=False)) as (future, stop):
        assert site.hosts.get("box").busy
        stop.set()
        with pytest.raises(Stopped):
            future.result(60)
    assert not site.hosts.get("box").busy


def test_a_host_that_goes_down_in_a_run_is_reported_and_is_cleaned_when_it_is_back(
    machine, tmp_path
):
    site = Site(machine, tmp_path)
    job = site.bench.job("sh sleeps.sh JOB", hidden=False)
    with ThreadPoolExecutor(1) as pool:
        future = pool.submit(site.backend.run, job, Event())
        until(lambda: "asleep" in log_of(job))
        machine.stop()
        outcome = future.result(60)
    assert outcome.verdict == "crashed"
    assert "broke off" in outcome.alerts[0]
    with pytest.raises(BackendError, match="not cleaned up"):
        site.backend.clean_up(job.id, job.workspace)
    machine.start("disk")
    site.backend.clean_up(job.id, job.workspace)
    site.bench.assert_clean(job)


def test_a_system_that_ends_its_ssh_server_has_crashed_and_the_host_is_restored(machine, tmp_path):
    site = Site(machine, tmp_path, "seal", "restore")
    outcome = site.bench.outcome("test -e /etc/organizer.pub && kill -9 -1")
    assert outcome.verdict == "crashed"
    assert "broke off" in outcome.alerts[0]
    assert machine.history() == ["seal", "restore"]


def test_a_host_with_another_key_than_the_pinned_one_gets_nothing(machine, tmp_path):
    site = Site(machine, tmp_path)
    assert site.hosts.get("box").fingerprint == fingerprint(machine.host_key.read_text())
    (machine.folder / "etc/host_key").write_text(new_key(tmp_path / "other").read_text())
    old_key = machine.host_key.read_text()
    machine.host_key.unlink()
    job = site.bench.job("sh saves_input.sh /var/tmp", question="the text", hidden=False)
    with pytest.raises(BackendError, match="another host key"):
        site.backend.run(job, Event())
    assert not machine.leftovers(job)
    site.hosts.remove("box")
    with pytest.raises(InputError, match="another host key"):
        site.hosts.add("box", "alpha", machine.login, machine.identity.read_text(), old_key)


def test_a_host_that_cannot_be_used_is_not_added(machine, tmp_path):
    hosts, identity = Hosts(tmp_path, SshSettings()), machine.identity.read_text()
    for name, key, cause in [
        ("box", new_key(tmp_path / "other").read_text(), "refused the key"),
        ("box", machine.host_key.read_text(), "not a private SSH key"),
        ("../box", identity, "cannot name a host"),
    ]:
        with pytest.raises(InputError, match=cause):
            hosts.add(name, None, machine.login, key)
    machine.stop()
    with pytest.raises(InputError, match="cannot be reached"):
        hosts.add("box", None, machine.login, identity)
    assert hosts.list() == []


def test_a_system_runs_only_on_the_host_that_it_came_from(machine, tmp_path):
    site = Site(machine, tmp_path, host="box")
    with pytest.raises(BackendError, match="may not run others' folders"):
        site.backend.guarantees()
    with pytest.raises(InputError, match="already the host 'box'"):
        site.hosts.add("again", "beta", machine.login, machine.identity.read_text())
    site.hosts.remove("box")
    site.hosts.add("box", "beta", machine.login, machine.identity.read_text())
    with pytest.raises(BackendError, match="was replaced"):
        site.backend.guarantees(site.bench.system)


@pytest.mark.parametrize("shared_with_host", [False, True])
def test_only_an_account_that_cannot_read_the_competition_hides_it(machine, shared_with_host):
    home, settings = machine.folder / "competition", SshSettings(host="box")
    home.mkdir()
    if shared_with_host:
        machine.stop()
        machine.start("disk", sharing=home)
    Hosts(home, settings).add("box", None, machine.login, machine.identity.read_text())
    assert SshBackend(settings, home).guarantees().hides_host != shared_with_host


def test_logins_are_read_in_the_usual_spellings():
    assert parse_login("ann@gpu.example.org") == Login("ann", "gpu.example.org", 22)
    assert parse_login("ssh://ann@[2001:db8::1]:2200") == Login("ann", "2001:db8::1", 2200)
    for text in ("gpu.example.org", "ann@-oProxyCommand=x", "ann@gpu:0", "ann@gpu:99999"):
        with pytest.raises(InputError, match="not a login"):
            parse_login(text)
