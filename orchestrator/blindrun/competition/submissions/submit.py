"""Handing a system in. It becomes a version at once, or after its build."""

import time
from pathlib import Path

from msgspec.structs import replace

from blindrun.backends.interface import Mount
from blindrun.competition import audit
from blindrun.competition.access import Actor, Refused
from blindrun.competition.folder import Competition
from blindrun.competition.records.builds import (
    Submission,
    insert_build,
    stored_layers,
    unfinished_builds,
)
from blindrun.competition.records.systems import EntryRequest, System
from blindrun.competition.submissions.builds import BuildView, built_before, show_build
from blindrun.competition.submissions.declarations import parse_declaration
from blindrun.competition.submissions.required_training import (
    check_kind,
    check_trainable,
    source_size,
)
from blindrun.competition.submissions.rules import check_storage
from blindrun.competition.submissions.snapshot import Origin, freeze
from blindrun.competition.submissions.systems import (
    Submitted,
    add_version,
    check_submission,
    entries_size,
    view_submitted,
    with_command,
)
from blindrun.environments.lock import Lock
from blindrun.jobs.system_file import SystemFile
from blindrun.storage.store import Staged
from blindscore.problems import InputError

_MOST_BUILDS = 5
_NO_OPTIONS = SystemFile()


def submit(
    comp: Competition,
    actor: Actor,
    name: str,
    team: str | None,
    origin: Origin,
    request: EntryRequest,
    at: float | None = None,
    options: SystemFile = _NO_OPTIONS,
) -> Submitted | BuildView:
    """Freeze a system, and enter it or queue its build. `at` is when its upload began."""
    at = at or time.time()
    owner = check_submission(comp, actor, name, team, request, at)
    boards = comp.config.boards_named(request.boards)
    for board in boards:
        check_kind(board, origin.kind)
    options = replace(options, command=request.command or options.command)
    if origin.kind != "folder":
        request = with_command(request, options)
        if options.needs_build or options.train:
            raise InputError("only a folder can have an environment, models or a train command")
    for_entries = entries_size(request, parse_declaration(request.data, request.tools))
    room = check_storage(comp, actor, for_entries)
    with comp.store.staging.temporary() as scratch:
        frozen = freeze(comp, actor, owner, origin, options, scratch, room)
        for board in boards:
            check_trainable(
                board, origin.kind, source_size(frozen.staged.listing or ()), frozen.description
            )
        submission = Submission(
            actor=actor,
            team=owner.name,
            name=name,
            kind=origin.kind,
            digest=frozen.staged.digest,
            size=frozen.staged.size,
            disk_size=frozen.staged.disk_size,
            frozen=frozen.pinned,
            host=origin.where if origin.kind == "host" else None,
            description=frozen.description,
            recipe_key=_recipe_key(comp, frozen.staged.path, frozen.description),
            request=with_command(request, frozen.description),
            warnings=frozen.warnings,
            at=at,
        )
        built = built_before(comp, owner.id, submission.recipe_key)
        with comp.storing(frozen.staged):
            check_storage(comp, actor, for_entries, frozen.staged.listing)
            stored = store_submission(
                comp, submission, owner.id, frozen.staged, frozen.source, built
            )
    if isinstance(stored, BuildView):
        return stored
    return view_submitted(comp, actor, stored, submission.request, list(frozen.warnings))


def store_submission(
    comp: Competition,
    submission: Submission,
    team_id: int,
    staged: Staged,
    source: Path | None = None,
    built: tuple[Lock | None, tuple[Mount, ...]] = (None, ()),
) -> System | BuildView:
    """In the transaction that keeps `staged`. `built` is what `built_before` found for it."""
    actor, (lock, mounts) = submission.actor, built
    stored = {layer.digest for layer in stored_layers(comp.db).values()}
    if any(mount.digest not in stored for mount in mounts):  # Withdrawn meanwhile.
        lock, mounts = None, ()
    # A team's versions keep the order in which it handed them in.
    waiting = unfinished_builds(comp.db, team_id)
    if not waiting and (lock or not submission.recipe_key):
        return add_version(comp, submission, staged.path, source, lock, mounts)
    if len(waiting) >= _MOST_BUILDS:
        raise Refused(f"the team has {_MOST_BUILDS} builds waiting; let one end")
    check_submission(
        comp, actor, submission.name, submission.team, submission.request, submission.at
    )
    build_id = insert_build(comp.db, team_id, submission, source)
    audit.record(comp, actor, "queued build", f"{build_id}: {submission.team}/{submission.name}")
    return show_build(comp, actor, build_id)


def _recipe_key(comp: Competition, folder: Path, description: SystemFile) -> str | None:
    """Reading the recipe refuses what is not allowed, before anything is queued or fetched."""
    if not description.needs_build:
        return None
    from blindrun.environments.recipe import Wanted, read_recipe

    wanted = Wanted(description.environment, description.python, description.models)
    return read_recipe(folder, wanted, comp.config.builds).key
