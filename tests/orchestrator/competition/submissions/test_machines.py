"""Who may do what with VMs and hosts."""

from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

import pytest

from blindrun.backends.common.ssh_keys import new_private_key, public_half
from blindrun.competition.access import Actor, Forbidden, NotFound, Refused
from blindrun.competition.audit import list_events
from blindrun.competition.records.systems import EntryRequest
from blindrun.competition.submissions import machines
from blindrun.competition.submissions.snapshot import Origin
from blindrun.competition.submissions.submit import submit
from blindrun.competition.submissions.vm_contents import dev_folders
from blindrun.competition.teams.teams import disqualify
from blindscore.problems import InputError
from support.contest import BOARD, ORGANIZER, Contest
from support.ssh_host import ssh_machine
from support.vms import blank_disk

KEY = public_half(new_private_key())


@pytest.fixture
def contest(tmp_path):
    """Its VMs have a blank disk, as none is booted here."""
    contest = Contest(tmp_path)
    contest.configure("backends.vm", **blank_disk(tmp_path))
    return contest


def submit_from(contest, actor, kind, name):
    request = EntryRequest(boards=(BOARD,), command="true")
    return submit(contest.comp, actor, "system", None, Origin(kind, name), request)


@pytest.mark.needs("qemu-img")
def test_a_team_reaches_only_its_own_vm_and_cannot_tell_that_another_exists(contest):
    comp, alpha, beta = contest.comp, contest.team("Alpha"), contest.team("beta")
    machines.create_vm(comp, ORGANIZER, "box", "alpha", KEY)
    assert [vm.name for vm in machines.list_vms(comp, alpha)] == ["box"]
    assert machines.list_vms(comp, beta) == []
    for attempt in (
        lambda: machines.start_vm(comp, beta, "box"),
        lambda: machines.stop_vm(comp, beta, "box"),
        lambda: machines.set_vm_key(comp, beta, "box", KEY),
        lambda: submit_from(contest, beta, "vm", "box"),
    ):
        with pytest.raises(NotFound, match=r"no VM 'box'$"):
            attempt()

    machines.set_vm_key(comp, alpha, "box", KEY)
    event = list_events(comp, ORGANIZER)[-1]
    assert (event.actor, event.action) == ("team Alpha", "replaced the key of VM")
    disqualify(comp, ORGANIZER, "alpha", "cheating")
    with pytest.raises(Refused, match="disqualified"):
        machines.start_vm(comp, alpha, "box")


@pytest.mark.needs("qemu-img")
def test_a_team_makes_as_many_vms_as_it_may_even_at_one_moment(contest):
    contest.configure("backends.vm", per_team=2)
    comp, alpha = contest.comp, contest.team("alpha")

    def create(name):
        with suppress(Refused):
            machines.create_vm(comp, alpha, name, None, KEY)

    with ThreadPoolExecutor(5) as pool:
        list(pool.map(create, "aabcd"))
    first, second = machines.list_vms(comp, alpha)
    assert first.name != second.name
    machines.delete_vm(comp, alpha, first.name)
    with pytest.raises(Forbidden):
        machines.create_vm(comp, alpha, "box", contest.team("beta").name, KEY)
    with pytest.raises(InputError, match="cannot name a VM"):
        machines.create_vm(comp, alpha, "../box", None, KEY)
    assert machines.create_vm(comp, alpha, "x" * 64, None, KEY).name == "x" * 64


@pytest.mark.needs("qemu-img")
def test_teams_choose_names_apart_and_rebuild_only_their_own(contest, tmp_path):
    contest.configure("backends.vm", per_team=1)
    comp, alpha, beta = contest.comp, contest.team("alpha"), contest.team("beta")
    made = [machines.create_vm(comp, team, "box", None, KEY) for team in (alpha, beta)]
    with pytest.raises(InputError, match=f"say which: .*{made[0].id} of alpha"):
        machines.stop_vm(comp, ORGANIZER, "box")
    for act in (machines.rebuild_vm, machines.delete_vm, machines.enter_vm):
        with pytest.raises(NotFound):
            act(comp, beta, made[0].id)

    disks = [comp.machines / "vms" / vm.id / "disk.qcow2" for vm in made]
    for disk in disks:
        disk.write_text("worn")
    assert machines.rebuild_vm(comp, beta, "box") == made[1]
    assert [disk.read_bytes() == b"worn" for disk in disks] == [True, False]
    with pytest.raises(InputError, match="does not name one VM"):
        machines.team_vms(comp).freeze("box", tmp_path)


@pytest.mark.needs("qemu-img")
@pytest.mark.parametrize(
    ("settings", "shown"),
    [
        ({}, None),
        ({"address": "localhost"}, None),
        ({"listen": "0.0.0.0", "address": "::1"}, None),
        ({"listen": "0.0.0.0", "address": "vms.example.org"}, "vms.example.org"),
    ],
)
def test_a_team_is_shown_the_direct_port_unless_that_is_on_loopback(contest, settings, shown):
    alpha = contest.team("alpha")
    port = machines.create_vm(contest.comp, ORGANIZER, "box", "alpha", KEY).port
    contest.configure("backends.vm", **settings)
    [vm] = machines.list_vms(contest.comp, alpha)
    assert vm.ssh_command == (f"ssh -p {port} root@{shown}" if shown else "blindrun vm ssh box")
    assert vm.known_hosts.split()[0] == (f"[{shown}]:{port}" if shown else "box")


def test_only_the_organizer_makes_and_removes_machines(contest):
    comp, alpha = contest.comp, contest.team("alpha")
    worker = Actor(role="worker", name="alpha")
    for attempt in (
        lambda: machines.create_vm(comp, alpha, "box", "alpha", KEY),
        lambda: machines.delete_vm(comp, alpha, "box"),
        lambda: machines.rebuild_vm(comp, alpha, "box"),
        lambda: machines.add_host(comp, alpha, "box", "", team="alpha", identity=""),
        lambda: machines.remove_host(comp, alpha, "box"),
        lambda: machines.restore_host(comp, alpha, "box", by_hand=True),
        lambda: machines.list_vms(comp, worker),
        lambda: machines.list_hosts(comp, worker),
    ):
        with pytest.raises(Forbidden):
            attempt()


def test_a_vm_gets_dev_labels_only_if_they_are_shared_and_never_a_hidden_set(contest):
    contest.team("alpha")
    inputs = dev_folders(contest.comp, ORGANIZER, "alpha")
    assert set(inputs) == {"dev/conll16", "dev/conll16-sense"}
    assert not any((folder / "relations.json").exists() for folder in inputs.values())

    contest.configure("rules", share_dev_data=True)
    shared = dev_folders(contest.comp, ORGANIZER, "alpha")
    assert set(shared) == {*inputs, "dev/gold"}
    assert list(shared["dev/gold"].rglob("relations.json"))


@pytest.mark.needs("sshd", "bwrap")
def test_a_team_sees_its_own_host_but_not_how_a_hidden_run_left_it(contest):
    alpha, beta = contest.team("alpha"), contest.team("beta")
    with ssh_machine() as machine:
        contest.configure("backends.ssh", **machine.commands("seal"), restore="false")
        comp, identity = contest.comp, machine.identity.read_text()
        machines.add_host(comp, ORGANIZER, "box", machine.login, team="alpha", identity=identity)
        with pytest.raises(NotFound):
            submit_from(contest, beta, "host", "box")
        submit_from(contest, alpha, "host", "box")
        contest.run("blind")
    assert machines.list_hosts(comp, beta) == []
    assert machines.list_hosts(comp, ORGANIZER)[0].quarantine
    [own] = machines.list_hosts(comp, alpha)
    assert (own.name, own.busy, own.quarantine) == ("box", False, None)
