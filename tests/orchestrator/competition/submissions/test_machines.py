"""Who may do what with VMs and hosts."""

import pytest

from blindrun.backends.common.ssh_keys import new_private_key, public_half
from blindrun.competition.access import Actor, Forbidden, NotFound, Refused
from blindrun.competition.audit import list_events
from blindrun.competition.records.systems import EntryRequest
from blindrun.competition.submissions import machines
from blindrun.competition.submissions.snapshot import Origin
from blindrun.competition.submissions.submit import submit
from blindrun.competition.teams.teams import disqualify
from support.contest import BOARD, ORGANIZER, Contest
from support.ssh_host import ssh_machine

KEY = public_half(new_private_key())


@pytest.fixture
def contest(tmp_path):
    """Its VMs have a blank disk, as none is booted here."""
    contest = Contest(tmp_path)
    (tmp_path / "blank.raw").write_bytes(bytes(2**20))
    contest.configure("backends.vm", cloud_image=str(tmp_path / "blank.raw"))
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


def test_only_the_organizer_makes_and_removes_machines(contest):
    comp, alpha = contest.comp, contest.team("alpha")
    worker = Actor(role="worker", name="alpha")
    for attempt in (
        lambda: machines.create_vm(comp, alpha, "box", "alpha", KEY),
        lambda: machines.delete_vm(comp, alpha, "box"),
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
    inputs = machines.dev_folders(contest.comp, ORGANIZER, "alpha")
    assert set(inputs) == {"dev/conll16", "dev/conll16-sense"}
    assert not any((folder / "relations.json").exists() for folder in inputs.values())

    contest.configure("rules", share_dev_data=True)
    shared = machines.dev_folders(contest.comp, ORGANIZER, "alpha")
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
