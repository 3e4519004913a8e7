"""Who may do what with teams' VMs and with SSH hosts."""

from collections.abc import Iterator
from contextlib import contextmanager

from msgspec.structs import replace

from blindrun.backends.ssh.hosts import Host, Hosts
from blindrun.backends.vm.network import has_direct_port
from blindrun.backends.vm.team_vms import TeamVms, Unavailable
from blindrun.backends.vm.view import Vm
from blindrun.competition import audit
from blindrun.competition.access import (
    Actor,
    NotFound,
    Refused,
    require_member,
    require_organizer,
)
from blindrun.competition.folder import Competition
from blindrun.competition.submissions.vm_contents import dev_folders, provisions_for
from blindrun.competition.teams.teams import find_team
from blindrun.competition.teams.tokens import actor_of_token
from blindscore.problems import InputError, did_you_mean


def may_make_vms(comp: Competition, actor: Actor) -> bool:
    """And rebuild and delete them."""
    return actor.is_organizer or (actor.role == "team" and comp.config.backends.vm.per_team > 0)


def create_vm(comp: Competition, actor: Actor, name: str, team: str | None, public_key: str) -> Vm:
    _require_maker(comp, actor, "create")
    _require_standing(comp, actor, "create a VM for it")
    owner = find_team(comp, actor, team).name
    with _within_limits():
        vm = team_vms(comp).create(name, owner, public_key, by_team=not actor.is_organizer)
    audit.record(comp, actor, "created VM", f"{vm.id} for {vm.team}")
    return _as_seen(comp, actor, vm)


def list_vms(comp: Competition, actor: Actor) -> list[Vm]:
    require_member(actor)
    return [_as_seen(comp, actor, vm) for vm in team_vms(comp).list() if _is_theirs(actor, vm.team)]


def find_vm(comp: Competition, actor: Actor, name: str) -> Vm:
    """By its id, or by a name that only one of the actor's VMs has."""
    vms = list_vms(comp, actor)
    found = [vm for vm in vms if vm.id == name] or [vm for vm in vms if vm.name == name]
    if not found:
        raise NotFound(f"there is no VM {name!r}{did_you_mean(name, [vm.name for vm in vms])}")
    if len(found) > 1:
        ids = ", ".join(f"{vm.id} of {vm.team}" for vm in found)
        raise InputError(f"several teams have a VM {name!r}; say which: {ids}")
    return found[0]


def start_vm(comp: Competition, actor: Actor, name: str) -> Vm:
    vm = find_vm(comp, actor, name)
    _require_standing(comp, actor, "start its VM")
    with _within_limits(), provisions_for(comp, actor, vm) as provisions:
        vm = team_vms(comp).start(vm.id, dev_folders(comp, actor, vm.team), provisions)
    audit.record(comp, actor, "started VM", vm.id)
    return _as_seen(comp, actor, vm)


def stop_vm(comp: Competition, actor: Actor, name: str, notice: str = "") -> Vm:
    vm = team_vms(comp).stop(find_vm(comp, actor, name).id, notice)
    audit.record(comp, actor, "stopped VM", f"{vm.id}: {notice}" if notice else vm.id)
    return _as_seen(comp, actor, vm)


def set_vm_key(comp: Competition, actor: Actor, name: str, public_key: str) -> Vm:
    vm = team_vms(comp).set_key(find_vm(comp, actor, name).id, public_key)
    audit.record(comp, actor, "replaced the key of VM", vm.id)
    return _as_seen(comp, actor, vm)


def rebuild_vm(comp: Competition, actor: Actor, name: str) -> Vm:
    """It is left stopped, with a fresh disk. What was submitted from it stays."""
    _require_maker(comp, actor, "rebuild")
    _require_standing(comp, actor, "rebuild its VM")
    vm = team_vms(comp).rebuild(find_vm(comp, actor, name).id)
    audit.record(comp, actor, "rebuilt VM", vm.id)
    return _as_seen(comp, actor, vm)


def delete_vm(comp: Competition, actor: Actor, name: str) -> None:
    """What was submitted from it stays, and can still be run."""
    _require_maker(comp, actor, "delete")
    _require_standing(comp, actor, "delete its VM")
    vm = find_vm(comp, actor, name)
    team_vms(comp).delete(vm.id)
    audit.record(comp, actor, "deleted VM", vm.id)


def enter_vm(comp: Competition, actor: Actor, name: str) -> tuple[str, int]:
    """The address of its SSH port, for a tunnel. A run's VM has no port, and no name here."""
    vm = find_vm(comp, actor, name)
    require_entry(comp, actor)
    if not vm.running:
        notice = f" {vm.notice}" if vm.notice else ""
        raise Refused(f"the VM is stopped; `blindrun vm start {name}` boots it.{notice}")
    team_vms(comp).activity(vm.id).mark_used()
    return team_vms(comp).ssh_address(vm.id)


def require_entry(comp: Competition, actor: Actor) -> None:
    """What must hold for as long as a tunnel is open."""
    if actor.token_id is not None and actor_of_token(comp, actor.token_id) is None:
        raise Refused("the token has been revoked")
    _require_standing(comp, actor, "log in to its VM")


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


@contextmanager
def renaming_owner(comp: Competition, old: str, new: str) -> Iterator[None]:
    """VMs and hosts know their team by name. They keep the new one if the block succeeds."""
    hosts = _hosts(comp)
    own = [host.name for host in hosts.list() if host.team == old]
    with team_vms(comp).renaming_team(old, new), hosts.records.changing(own, team=new):
        yield


def team_vms(comp: Competition) -> TeamVms:
    return TeamVms(comp.machines, comp.config.backends.vm)


def _as_seen(comp: Competition, actor: Actor, vm: Vm) -> Vm:
    """A loopback address serves only at the competition's own command line."""
    is_here = actor.is_organizer and actor.token_id is None
    if is_here or has_direct_port(comp.config.backends.vm):
        return vm
    return replace(vm, ssh_command=vm.tunnel_command, known_hosts=f"{vm.id} {vm.host_key}")


def _require_maker(comp: Competition, actor: Actor, verb: str) -> None:
    if not may_make_vms(comp, actor):
        require_organizer(actor, f"{verb} VMs in this competition")


def _require_standing(comp: Competition, actor: Actor, to: str) -> None:
    if not actor.is_organizer and find_team(comp, actor, None).disqualified:
        raise Refused(f"the team is disqualified, so only the organizer may {to}")


@contextmanager
def _within_limits() -> Iterator[None]:
    try:
        yield
    except Unavailable as error:
        raise Refused(str(error)) from None


def _is_theirs(actor: Actor, team: str | None) -> bool:
    return actor.is_organizer or team == actor.name


def _hosts(comp: Competition) -> Hosts:
    return Hosts(comp.machines, comp.config.backends.ssh)
