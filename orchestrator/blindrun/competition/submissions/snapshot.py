"""Freezing what a team hands in, whatever its kind, into one folder for the store."""

from pathlib import Path

from msgspec import Struct
from msgspec.structs import replace

from blindrun.backends.interface import SystemKind
from blindrun.competition.access import Actor, NotFound, require_organizer
from blindrun.competition.data.leak_checks import refuse_exposure
from blindrun.competition.folder import Competition
from blindrun.competition.submissions.rules import out_of_storage
from blindrun.competition.teams.teams import Team
from blindrun.storage.folders import NoRoom
from blindrun.storage.import_system import copy_system, link_warnings
from blindscore.problems import InputError
from blindscore.units import format_size


class Origin(Struct, frozen=True):
    """Where a system comes from: a path, an image's reference, or a VM's or host's name.

    `uploaded_as` marks a file that the server has just received, and gives its sender's name for
    it. Any other path or reference is on this machine, so only the organizer may give it.
    """

    kind: SystemKind
    where: str
    uploaded_as: str | None = None


class Frozen(Struct, frozen=True):
    """`pinned` is False for a host that cannot be frozen. `source` is a path on this machine."""

    folder: Path
    pinned: bool = True
    source: Path | None = None
    warnings: tuple[str, ...] = ()


def freeze(
    comp: Competition,
    actor: Actor,
    team: Team,
    origin: Origin,
    command: str,
    scratch: Path,
    room: int | None,
) -> Frozen:
    """Unpacking stops at `room`, which is what the team has left of its storage."""
    target, settings = scratch / "system", comp.config.backends
    target.mkdir()
    if origin.kind in ("folder", "image") and origin.uploaded_as is None:
        require_organizer(actor, "name a path or an image on the competition's machine")
    if origin.kind == "folder":
        return _freeze_folder(comp, origin, command, target, room)
    if origin.kind == "image":
        return _freeze_image(comp, origin, target, room)
    if origin.kind == "vm":
        from blindrun.backends.vm.team_vms import TeamVms

        team_vms = TeamVms(comp.machines, settings.vm)
        _require_own(
            "VM", origin.where, [vm.name for vm in team_vms.list() if vm.team == team.name]
        )
        team_vms.freeze(origin.where, target)
        return Frozen(target)
    from blindrun.backends.ssh.hosts import Hosts

    hosts = Hosts(comp.machines, settings.ssh)
    _require_own("host", origin.where, [one.name for one in hosts.list() if one.team == team.name])
    if hosts.freeze(origin.where, target):
        return Frozen(target)
    warning = "the system is not frozen: a later change on the host changes what runs"
    return Frozen(target, pinned=False, warnings=(warning,))


def _require_own(what: str, name: str, own: list[str]) -> None:
    if name not in own:
        raise NotFound(f"the team has no {what} {name!r}{f', only {own}' if own else ''}")


def _freeze_folder(
    comp: Competition, origin: Origin, command: str, target: Path, room: int | None
) -> Frozen:
    source, label = Path(origin.where), origin.uploaded_as or origin.where
    if origin.uploaded_as is None:
        refuse_exposure(comp, source, "the folder")
    try:
        folder = copy_system(source, label, command, target, comp.config.reading, room)
    except NoRoom:
        raise out_of_storage(comp) from None
    local = source.resolve() if origin.uploaded_as is None else None
    return Frozen(folder, source=local, warnings=link_warnings(folder))


def _freeze_image(comp: Competition, origin: Origin, target: Path, room: int | None) -> Frozen:
    from blindrun.backends.docker.image_import import freeze_image

    source = Path(origin.where) if Path(origin.where).is_file() else origin.where
    limits = comp.config.reading
    if room is not None and room < limits.archive_size:
        limits = replace(limits, archive_size=room)
    try:
        freeze_image(source, target, limits)
    except InputError as error:
        if limits.archive_size == room and str(error).endswith(f"over {format_size(room)}"):
            raise out_of_storage(comp) from None
        raise
    return Frozen(target)
