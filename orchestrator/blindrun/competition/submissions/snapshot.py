"""Freezing what a team hands in, whatever its kind, into one folder for the store."""

from pathlib import Path

from msgspec import Struct
from msgspec.structs import replace

from blindrun.backends.images.cache import cache_folder
from blindrun.backends.interface import SystemKind
from blindrun.competition.access import Actor, NotFound, require_organizer
from blindrun.competition.config.system_file import describe_system
from blindrun.competition.data.leak_checks import refuse_exposure
from blindrun.competition.folder import Competition
from blindrun.competition.submissions import uploads
from blindrun.competition.submissions.dataset_files import dataset_warnings
from blindrun.competition.submissions.rules import check_storage, out_of_storage
from blindrun.competition.teams.teams import Team
from blindrun.jobs.system_file import SYSTEM_FILE, SystemFile
from blindrun.storage.digest_cache import scan_folder
from blindrun.storage.folders import Ignores, NoRoom, leave_out, sparing
from blindrun.storage.import_system import copy_system
from blindrun.storage.listing import without
from blindrun.storage.store import Staged
from blindrun.storage.system_warnings import system_warnings
from blindscore.problems import InputError
from blindscore.units import format_size


class Origin(Struct, frozen=True):
    """Where a system comes from: a path, an image's reference, or a VM's or host's name.

    `uploaded_as` marks a file that the server has just received, and gives its sender's name for
    it. Any other path or reference is on this machine, so only the organizer may give it.
    With `listed`, `where` is the id of an upload whose files came one by one.
    """

    kind: SystemKind
    where: str
    uploaded_as: str | None = None
    listed: bool = False


class Frozen(Struct, frozen=True):
    """`pinned` is False for a host that cannot be frozen. `source` is a path on this machine."""

    staged: Staged
    description: SystemFile
    pinned: bool = True
    source: Path | None = None
    warnings: tuple[str, ...] = ()

    @property
    def folder(self) -> Path:
        return self.staged.path


def freeze(
    comp: Competition,
    actor: Actor,
    team: Team,
    origin: Origin,
    options: SystemFile,
    scratch: Path,
    room: int | None,
) -> Frozen:
    """Unpacking stops at `room`, which is what the team has left of its storage."""
    target, settings = scratch / "system", comp.config.backends
    target.mkdir()
    if origin.kind in ("folder", "image") and origin.uploaded_as is None and not origin.listed:
        require_organizer(actor, "name a path or an image on the competition's machine")
    if origin.kind == "folder":
        frozen = _freeze_folder(comp, actor, team, origin, options, target, room)
        listing = frozen.staged.listing or ()
        warnings = (*system_warnings(frozen.folder), *dataset_warnings(comp, actor, listing))
        return replace(frozen, warnings=warnings)
    if origin.kind == "image":
        _freeze_image(comp, team, origin, target, room)
        return Frozen(comp.store.stage_pooled(target), options)
    if origin.kind == "vm":
        from blindrun.backends.vm.image import split_image
        from blindrun.backends.vm.team_vms import TeamVms

        team_vms = TeamVms(comp.machines, settings.vm)
        _require_own(
            "VM", origin.where, [vm.name for vm in team_vms.list() if vm.team == team.name]
        )
        team_vms.freeze(origin.where, target, team=team.name)
        split_image(target)
        return Frozen(comp.store.stage_pooled(target), options)
    from blindrun.backends.ssh.hosts import Hosts

    hosts = Hosts(comp.machines, settings.ssh)
    _require_own("host", origin.where, [one.name for one in hosts.list() if one.team == team.name])
    if hosts.freeze(origin.where, target):
        return Frozen(comp.store.stage_pooled(target), options)
    warning = "the system is not frozen: a later change on the host changes what runs"
    return Frozen(comp.store.stage_pooled(target), options, pinned=False, warnings=(warning,))


def _require_own(what: str, name: str, own: list[str]) -> None:
    if name not in own:
        raise NotFound(f"the team has no {what} {name!r}{f', only {own}' if own else ''}")


def left_out(description: SystemFile) -> Ignores:
    """What it ignores, but never the files that say how it runs."""
    return sparing(description.ignores(), SYSTEM_FILE, description.environment)


def _freeze_folder(
    comp: Competition,
    actor: Actor,
    team: Team,
    origin: Origin,
    options: SystemFile,
    target: Path,
    room: int | None,
) -> Frozen:
    if origin.listed:
        return _freeze_listed(comp, actor, team, origin.where, options, target)
    source, label = Path(origin.where), origin.uploaded_as or origin.where
    limits, local = comp.config.reading, source.resolve() if origin.uploaded_as is None else None
    if local:
        refuse_exposure(comp, source, "the folder")
    if source.is_dir():
        description = describe_system(source, options)
        listing = scan_folder(source, left_out(description), cache_folder(), limits)
        staged = comp.store.assemble(listing, target, lambda item: source / item.name)
        return Frozen(staged, description, source=local)
    try:
        folder = copy_system(source, label, options.command or "", target, limits, room)
    except NoRoom:
        raise out_of_storage(comp, team.id) from None
    description = describe_system(folder, options)
    leave_out(folder, left_out(description))
    return Frozen(comp.store.stage_pooled(folder), description, source=local)


def _freeze_listed(
    comp: Competition, actor: Actor, team: Team, upload: str, options: SystemFile, target: Path
) -> Frozen:
    listing = uploads.uploaded_listing(comp, team, upload)
    (alone := target.with_name("description")).mkdir()
    uploads.assemble_upload(comp, team, [one for one in listing if one.name == SYSTEM_FILE], alone)
    description = describe_system(alone, options)
    listing = without(listing, left_out(description))
    check_storage(comp, actor, 0, listing)
    staged = uploads.assemble_upload(comp, team, listing, target)
    uploads.end_upload(comp, team, upload, listing)
    return Frozen(staged, description)


def _freeze_image(
    comp: Competition, team: Team, origin: Origin, target: Path, room: int | None
) -> None:
    from blindrun.backends.docker.image_import import freeze_image

    source = Path(origin.where) if Path(origin.where).is_file() else origin.where
    limits = comp.config.reading
    if room is not None and room < limits.archive_size:
        limits = replace(limits, archive_size=room)
    try:
        freeze_image(source, target, limits)
    except InputError as error:
        if limits.archive_size == room and str(error).endswith(f"over {format_size(room)}"):
            raise out_of_storage(comp, team.id) from None
        raise
