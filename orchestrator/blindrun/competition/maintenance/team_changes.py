"""Editing, renaming and removing a team, along with all that refers to it."""

import time
from contextlib import nullcontext

from msgspec.structs import replace

from blindrun.competition import audit
from blindrun.competition.access import Actor, Refused, require_organizer
from blindrun.competition.config.mail import addresses_in
from blindrun.competition.folder import Competition
from blindrun.competition.mail.outbox import readdress
from blindrun.competition.names import display_name, folded, shown_text
from blindrun.competition.records.builds import change_build, find_builds, forget_unused_layers
from blindrun.competition.records.runs import find_runs
from blindrun.competition.records.systems import change_system, find_systems
from blindrun.competition.submissions.machines import list_hosts, list_vms, renaming_owner
from blindrun.competition.teams.sign_in_links import drop_links_of
from blindrun.competition.teams.teams import (
    LONGEST_AFFILIATION,
    Team,
    TeamEdit,
    find_team,
    lookup_team,
)
from blindrun.competition.teams.tokens import revoke_tokens_of
from blindscore.problems import InputError
from blindscore.units import counted

_GONE_WITH_A_TEAM = ("finals", "uploads", "team_licences", "registrations", "outbox")


def edit_team(comp: Competition, actor: Actor, edit: TeamEdit) -> Team:
    """The contact gets sign-in links, so a stolen token must not be able to change it."""
    if actor.is_organizer and edit.team is None:
        raise InputError("name the team to edit")
    team = find_team(comp, actor, edit.team)
    changes = _changes(team, edit)
    if not changes:
        return team
    if changes.keys() & {"name", "contact"}:
        require_organizer(actor, "change a team's name or contact")
    if "affiliation" in changes and team.disqualified and not actor.is_organizer:
        raise Refused("the team is disqualified, so only the organizer may change its affiliation")
    edited = replace(team, **changes)
    if (
        "contact" in changes
        and comp.config.mail
        and edited.contact
        and not addresses_in(edited.contact)
    ):
        raise InputError(f"{edited.contact[:80]!r} has no mail address, such as ada@example.org")
    _check_name(comp, edited)
    renamed = edited.name != team.name
    machines = renaming_owner(comp, team.name, edited.name) if renamed else nullcontext()
    with machines, comp.db.transaction():
        if find_team(comp, actor, team.name) != team:
            raise Refused(f"the team {team.name!r} was changed meanwhile; try again")
        _check_name(comp, edited)
        comp.db.update("teams", team.id, folded=folded(edited.name), **changes)
        if renamed:
            _rename_records(comp, edited)
            audit.record(comp, actor, "renamed team", f"{team.name}: now {edited.name}")
        if "contact" in changes:
            drop_links_of(comp, team.id)
            readdress(comp, team.id, team.contact, edited.contact)
        if others := [key for key in changes if key != "name"]:
            audit.record(comp, actor, "edited team", f"{edited.name}: {', '.join(others)}")
    return edited


def remove_team(comp: Competition, actor: Actor, name: str) -> Team:
    """Its systems are withdrawn, its address is forgotten, and its name is free again."""
    require_organizer(actor, "remove teams")
    now = time.time()
    with comp.db.transaction():
        team = find_team(comp, actor, name)
        _check_removable(comp, actor, team)
        revoke_tokens_of(comp, actor, team.id)
        for build in find_builds(comp.db, team_id=team.id):
            if build.state != "ok":
                ended = {"state": "failed", "error": "its team was removed", "lock": None}
                change_build(comp.db, build.id, ours=False, **ended)
        for system in find_systems(comp.db, team_id=team.id):
            change_system(comp.db, system.id, withdrawn=now)
        forget_unused_layers(comp.db)
        for table in _GONE_WITH_A_TEAM:
            comp.db.change(f"DELETE FROM {table} WHERE team_id = ?", team.id)
        # No name folds to one with capitals.
        comp.db.update("teams", team.id, removed=now, folded=f"REMOVED {team.id}", contact="")
        audit.record(comp, actor, "removed team", team.name)
    comp.store.pending(team.id).drop((), others=True)
    comp.sweep()
    return team


def _changes(team: Team, edit: TeamEdit) -> dict[str, object]:
    given: dict[str, object] = {}
    if edit.name is not None:
        given["name"] = display_name(edit.name, "a team")
    if edit.contact is not None:
        given["contact"] = shown_text(edit.contact, "the contact")
    if edit.affiliation not in (None, team.affiliation):
        given["affiliation"] = shown_text(
            edit.affiliation or "", "the affiliation", LONGEST_AFFILIATION
        )
    if edit.mail_failures is not None:
        given["mail_failures"] = edit.mail_failures
    return {key: value for key, value in given.items() if value != getattr(team, key)}


def _check_name(comp: Competition, team: Team) -> None:
    if (other := lookup_team(comp, team.name)) and other.id != team.id:
        raise Refused(f"there is already a team {other.name!r}")


def _rename_records(comp: Competition, team: Team) -> None:
    comp.db.change("UPDATE tokens SET name = ? WHERE team_id = ?", team.name, team.id)
    for build in find_builds(comp.db, team_id=team.id):
        by = build.submission.actor
        by = by if by.is_organizer else replace(by, name=team.name)
        submission = replace(build.submission, team=team.name, actor=by)
        change_build(comp.db, build.id, submission=submission)


def _check_removable(comp: Competition, actor: Actor, team: Team) -> None:
    if runs := find_runs(comp.db, team_id=team.id):
        raise Refused(
            f"{team.name} has {counted(len(runs), 'run')}, so it stays on record; you can "
            "disqualify it, or revoke its token"
        )
    machines = [f"the VM {vm.id}" for vm in list_vms(comp, actor) if vm.team == team.name]
    machines += [f"the host {one.name}" for one in list_hosts(comp, actor) if one.team == team.name]
    if machines:
        raise Refused(f"{team.name} still has {' and '.join(machines)}; delete that first")
