"""Teams' own VMs. A boot is costly, so each test follows one VM through several steps."""

import os
import random
import shutil
import socket
import subprocess
import sys
from contextlib import contextmanager

import msgspec
import pytest

from blindrun.backends.images.vm import vm_image_path
from blindrun.backends.interface import BackendError, Payload
from blindrun.backends.vm.backend import VmBackend
from blindrun.backends.vm.team_vms import TeamVms
from blindscore.problems import InputError
from support.bench import Bench, log_of
from support.ssh_host import new_key
from support.vms import PROGRAMS, processes_in, reaches, ssh, vm_leftovers, vm_settings
from support.waiting import until

pytestmark = [pytest.mark.needs(*PROGRAMS), pytest.mark.usefixtures("base")]


@pytest.fixture
def key(tmp_path):
    return new_key(tmp_path / "key")


def public(key):
    return key.with_suffix(".pub").read_text()


def test_a_vm_outlives_the_cache_changes_its_key_and_answers_for_its_own_boot(
    base, home, key, tmp_path, monkeypatch
):
    monkeypatch.setenv("BLINDRUN_CACHE", str(tmp_path / "cache"))
    shutil.copytree(base, vm_image_path([]), copy_function=os.symlink)
    team_vms = TeamVms(home, vm_settings())
    assert not team_vms.create("box", "alpha", public(key)).running
    shutil.rmtree(tmp_path / "cache")

    data = home / "dev=data"
    data.mkdir()
    (data / "语料.txt").write_text("some text")
    vm = msgspec.to_builtins(team_vms.start("box", {"dev/copa": data}))
    assert team_vms.start("box", {}).running
    assert ssh(vm, key, "cat /data/dev/copa/语料.txt") == "some text"

    new = new_key(tmp_path / "new")
    team_vms.set_key("box", public(new))
    ssh(vm, key, "true", status=255)
    ssh(vm, new, "rm /usr/sbin/sshd && poweroff", status=None)
    until(lambda: not team_vms.get("box").running)
    with pytest.raises(BackendError, match=r"its last words: .*sshd: not found"):
        team_vms.start("box", {})
    assert not team_vms.stop("box").running

    frozen = tmp_path / "frozen"
    frozen.mkdir()
    team_vms.freeze("box", frozen)
    team_vms.delete("box")
    assert (team_vms.list(), processes_in(home)) == ([], [])
    bench = Bench(VmBackend(vm_settings(), home), tmp_path, vm_leftovers, cpus=1)
    bench.system = Payload(kind="vm", digest="", path=frozen)
    job = bench.job("true")
    outcome = bench.run(job)
    assert outcome.verdict == "crashed"
    assert "before the command could start" in outcome.detail
    assert "sshd: not found" in log_of(job)


@contextmanager
def another_machine():
    """Yield our address and a listener's, on a link to a namespace. RFC 2544 reserves the range."""
    prefix = f"198.18.{random.randrange(256)}"
    ours, theirs, link = f"{prefix}.1", f"{prefix}.2", f"brtest{os.getpid()}"
    listen = "import socket; s = socket.create_server(('', 80)); print(flush=True); input()"
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen(["unshare", "--net", sys.executable, "-c", listen], **pipes) as other:
        try:
            other.stdout.readline()
            script = f"""
                ip link add {link} type veth peer name eth0 netns {other.pid}
                ip address add {ours}/30 dev {link}; ip link set {link} up
                nsenter -n -t {other.pid} ip address add {theirs}/30 dev eth0
                nsenter -n -t {other.pid} ip link set eth0 up
            """
            subprocess.run(["sh", "-ec", script], check=True)
            yield ours, theirs
        finally:
            other.kill()


@pytest.mark.needs("slirp4netns", "ip")
@pytest.mark.skipif(os.geteuid() != 0, reason="only root can give a VM the internet")
def test_a_vm_with_internet_reaches_other_machines_but_not_this_one(home, key):
    team_vms = TeamVms(home, vm_settings(network="internet"))
    team_vms.create("box", "alpha", public(key))
    with (
        another_machine() as (ours, theirs),
        socket.create_server(("127.0.0.1", 0)) as on_loopback,
        socket.create_server((ours, 0)) as on_link,
    ):
        vm = msgspec.to_builtins(team_vms.start("box", {}))
        port = on_loopback.getsockname()[1]
        # Both user networks give the loopback of what is outside them an address.
        targets = [(theirs, 80), on_link.getsockname(), ("10.0.3.2", port), ("10.0.2.2", port)]
        assert reaches(vm, key, targets) == [(theirs, 80)]
    team_vms.delete("box")
    until(lambda: not processes_in(home))


def test_what_stands_in_a_vm_s_way_is_named_and_nothing_is_left(home, key):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        port = taken.getsockname()[1]
        narrow = vm_settings(first_port=port, last_port=port)
        for settings, name, text, cause in [
            (vm_settings(), "../box", public(key), "cannot name a VM"),
            (vm_settings(), "box", key.read_text(), "this is a private key"),
            (vm_settings(packages=("cowsay",)), "box", public(key), "build vm --package cowsay"),
            (vm_settings(listen="localhost"), "box", public(key), "must be an IPv4 address"),
            (narrow, "box", public(key), f"no port from {port} to {port} is free"),
        ]:
            with pytest.raises(InputError, match=cause):
                TeamVms(home, settings).create(name, "alpha", text)
    assert [path for path in home.glob("vms/*") if path.is_dir()] == []

    team_vms = TeamVms(home, vm_settings())
    vm = team_vms.create("box", "alpha", public(key))
    assert vm.ssh_command == f"ssh -p {vm.port} root@127.0.0.1"
    with pytest.raises(InputError, match="already a VM 'box'"):
        team_vms.create("box", "beta", public(key))
    with pytest.raises(InputError, match="did you mean 'box'"):
        team_vms.stop("bax")
    with socket.create_server(("127.0.0.1", vm.port)), pytest.raises(BackendError, match="in use"):
        team_vms.start("box", {})
    with pytest.raises(BackendError, match="did not boot within"):
        TeamVms(home, vm_settings(boot_time=0.1)).start("box", {})
    assert not team_vms.get("box").running
