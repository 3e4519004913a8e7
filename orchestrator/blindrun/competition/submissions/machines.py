"""Who may do what with teams' VMs and with SSH hosts."""

from pathlib import Path

from msgspec.structs import replace

from blindrun.backends.ssh.hosts import Host, Hosts
from blindrun.backends.vm.team_vms import TeamVms, Vm
from blindrun.competition import audit
from blindrun.competition.access import (
    Actor,
    NotFound,
    Refused,
    require_member,
    require_organizer,
)
from blindrun.competition.data.datasets import all_datasets, dev_data, may_read_dev_data
from blindrun.competition.data.inputs import input_folder
from blindrun.competition.folder import Competition
from blindrun.competition.teams.teams import as_team, find_team
from blindscore.problems import did_you_mean


def create_vm(comp: Competition, actor: Actor, name: str, team: str, public_key: str) -> Vm:
    require_organizer(actor, "create VMs")
    vm = _team_vms(comp).create(name, find_team(comp, actor, team).name, public_key)
    audit.record(comp, actor, "created VM", f"{name} for {vm.team}")
    return vm


def list_vms(comp: Competition, actor: Actor) -> list[Vm]:
    require_member(actor)
    return [vm for vm in _team_vms(comp).list() if _is_theirs(actor, vm.team)]


def start_vm(comp: Competition, actor: Actor, name: str) -> Vm:
    owner = _find_vm(comp, actor, name).team
    if not actor.is_organizer and find_team(comp, actor, None).disqualified:
        raise Refused("the team is disqualified, so only the organizer may start its VM")
    vm = _team_vms(comp).start(name, dev_folders(comp, actor, owner))
    audit.record(comp, actor, "started VM", name)
    return vm


def stop_vm(comp: Competition, actor: Actor, name: str) -> Vm:
    vm = _team_vms(comp).stop(_find_vm(comp, actor, name).name)
    audit.record(comp, actor, "stopped VM", name)
    return vm


def set_vm_key(comp: Competition, actor: Actor, name: str, public_key: str) -> Vm:
    vm = _team_vms(comp).set_key(_find_vm(comp, actor, name).name, public_key)
    audit.record(comp, actor, "replaced the key of VM", name)
    return vm


def delete_vm(comp: Competition, actor: Actor, name: str) -> None:
    """What was submitted from it stays, and can still be run."""
    require_organizer(actor, "delete VMs")
    _team_vms(comp).delete(name)
    audit.record(comp, actor, "deleted VM", name)


def add_host(
    comp: Competition,
    actor: Actor,
    name: str,
    login: str,
    *,
    team: str | None,
    identity: str,
    host_key: str | None = None,
) -> Host:
    require_organizer(actor, "add hosts")
    owner = find_team(comp, actor, team).name if team is not None else None
    host = _hosts(comp).add(name, owner, login, identity, host_key)
    audit.record(
        comp, actor, "added host", f"{name} at {host.login} for {owner or 'folder systems'}"
    )
    return host


def list_hosts(comp: Competition, actor: Actor) -> list[Host]:
    """A team is not shown its host's state, which would tell it how a hidden run went."""
    require_member(actor)
    hosts = [host for host in _hosts(comp).list() if _is_theirs(actor, host.team)]
    return hosts if actor.is_organizer else [replace(h, busy=False, quarantine=None) for h in hosts]


def remove_host(comp: Competition, actor: Actor, name: str) -> None:
    require_organizer(actor, "remove hosts")
    _hosts(comp).remove(name)
    audit.record(comp, actor, "removed host", name)


def restore_host(comp: Competition, actor: Actor, name: str, *, by_hand: bool = False) -> Host:
    require_organizer(actor, "lift a quarantine")
    host = _hosts(comp).lift_quarantine(name, by_hand=by_hand)
    audit.record(comp, actor, "lifted quarantine", f"{name}, restored by hand" if by_hand else name)
    return host


def dev_folders(comp: Competition, actor: Actor, team: str) -> dict[str, Path]:
    """What a VM shows in /data: the dev data as its team may see it, whoever starts the VM."""
    member = as_team(comp, actor, team) if actor.is_organizer else actor
    folders = {}
    for dataset in all_datasets(comp):
        if dataset.hidden:
            continue
        for task in dataset.tasks:
            folders[f"{dataset.name}/{task}"] = input_folder(comp, dataset, task)
        if may_read_dev_data(comp, member):
            folders[f"{dataset.name}/gold"] = dev_data(comp, member, dataset.name)
    return folders


def _find_vm(comp: Competition, actor: Actor, name: str) -> Vm:
    vms = {vm.name: vm for vm in list_vms(comp, actor)}
    if name not in vms:
        raise NotFound(f"there is no VM {name!r}{did_you_mean(name, vms)}")
    return vms[name]


def _is_theirs(actor: Actor, team: str | None) -> bool:
    return actor.is_organizer or team == actor.name


def _team_vms(comp: Competition) -> TeamVms:
    return TeamVms(comp.machines, comp.config.backends.vm)


def _hosts(comp: Competition) -> Hosts:
    return Hosts(comp.machines, comp.config.backends.ssh)
