"""Caps, idleness and restarts. A small process stands in for QEMU."""

import socket
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from threading import Event

import pytest

from blindrun.backends.common.ssh_keys import new_private_key, public_half
from blindrun.backends.vm import team_vms
from blindrun.competition.access import Refused
from blindrun.competition.submissions import machines
from blindrun.competition.teams.teams import disqualify
from blindrun.workers import vm_keeper
from blindrun.workers.vm_keeper import VmKeeper, keeping_vms
from support.command import blindrun
from support.contest import ORGANIZER, Contest
from support.vms import blank_disk, processes_in, stand_in
from support.waiting import until

pytestmark = pytest.mark.needs("qemu-img")

KEY = public_half(new_private_key())


@pytest.fixture
def contest(tmp_path, monkeypatch):
    monkeypatch.setattr(team_vms.TeamVms, "_launch", lambda _, folder, *rest: stand_in(folder))
    monkeypatch.setattr(team_vms, "_await_login", lambda *_: None)
    contest = Contest(tmp_path)
    contest.configure("backends.vm", **blank_disk(tmp_path))
    yield contest
    for process in processes_in(tmp_path):
        process.kill()


def create(contest, *names, start=True):
    for name in names:
        contest.team(name)
        machines.create_vm(contest.comp, ORGANIZER, name, name, KEY)
        if start:
            machines.start_vm(contest.comp, ORGANIZER, name)


def find(contest, name):
    return machines.find_vm(contest.comp, ORGANIZER, name)


def running(contest):
    return [vm.name for vm in machines.list_vms(contest.comp, ORGANIZER) if vm.running]


def cut_power(contest):
    for process in processes_in(contest.root):
        process.kill()
    until(lambda: not running(contest))


@pytest.mark.parametrize("cap", [{"max_running": 2}, {"memory": "2 GB", "max_memory": "5 GB"}])
def test_starts_at_one_moment_do_not_pass_a_cap(contest, cap):
    contest.configure("backends.vm", **cap)
    create(contest, *"abcde", start=False)

    def start(name):
        with suppress(Refused):
            return machines.start_vm(contest.comp, contest.team(name), name)

    with ThreadPoolExecutor(5) as pool:
        assert len(list(filter(None, pool.map(start, "abcde")))) == len(running(contest)) == 2
    waiting = min(set("abcde") - set(running(contest)))
    with pytest.raises(Refused, match="no room now"):
        machines.start_vm(contest.comp, ORGANIZER, waiting)
    machines.stop_vm(contest.comp, ORGANIZER, running(contest)[0])
    assert start(waiting).running


def test_a_running_vm_counts_with_the_memory_that_it_was_started_with(contest):
    contest.configure("backends.vm", memory="4 GB", max_memory="5 GB")
    create(contest, "a")
    contest.configure("backends.vm", memory="2 GB")
    with pytest.raises(Refused, match="5 GB of memory"):
        create(contest, "b")


def test_an_idle_vm_stops_after_a_notice_but_one_that_trains_or_has_a_login_does_not(contest):
    contest.configure("backends.vm", idle_time=4)
    create(contest, "idle", "training", "visited")
    (contest.comp.machines / "vms/training/training").touch()
    address = ("127.0.0.1", find(contest, "visited").port)
    with keeping_vms(contest.comp):
        with socket.create_server(address) as port, socket.create_connection(address):
            until(lambda: "stops at" in find(contest, "idle").notice)
            assert find(contest, "idle").running
            until(lambda: "after 4 s idle" in find(contest, "idle").notice)
            time.sleep(1)
            assert running(contest) == ["training", "visited"]
            assert find(contest, "training").notice == find(contest, "visited").notice == ""
            port.close()
        until(lambda: find(contest, "visited").notice)
        machines.enter_vm(contest.comp, contest.team("visited"), "visited")
        assert find(contest, "visited").notice == ""
    assert "idle: It was stopped at" in blindrun("-C", contest.folder, "vm", "list").stderr
    assert machines.start_vm(contest.comp, ORGANIZER, "idle").notice == ""


def test_only_vms_that_were_running_come_back(contest):
    create(contest, "banned", "kept", "stopped")
    machines.stop_vm(contest.comp, ORGANIZER, "stopped")
    disqualify(contest.comp, ORGANIZER, "banned", "a test")
    cut_power(contest)
    VmKeeper(contest.comp).step()
    VmKeeper(contest.comp).resume(Event())
    assert running(contest) == ["kept"]

    cut_power(contest)
    contest.configure("backends.vm", max_running=0)
    VmKeeper(contest.comp).resume(Event())
    assert "did not come back" in find(contest, "kept").notice


def test_one_that_its_team_powered_off_stays_off_and_one_from_before_is_adopted(
    contest, monkeypatch
):
    monkeypatch.setattr(vm_keeper, "_OFF_FOR_GOOD", -1)
    create(contest, "off")
    cut_power(contest)
    create(contest, "old", start=False)
    stand_in(contest.comp.machines / "vms/old")
    VmKeeper(contest.comp).step()
    vms = machines.team_vms(contest.comp)
    until(lambda: vms.is_wanted("old") and not vms.is_wanted("off"))
