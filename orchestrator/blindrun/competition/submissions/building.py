"""Carrying a build out. Its lock and each finished layer are kept, so a restart goes on."""

import logging
import time
from pathlib import Path
from threading import Event

from blindrun.backends.common.log import CappedLog
from blindrun.backends.images.cache import cache_folder
from blindrun.backends.interface import BackendError, Mount, Stopped
from blindrun.competition import audit
from blindrun.competition.folder import Competition
from blindrun.competition.mail.letters import mail_failed_build
from blindrun.competition.records.builds import (
    Build,
    StoredLayer,
    change_build,
    find_builds,
    forget_unused_layers,
    set_layer,
    stored_layers,
)
from blindrun.competition.records.systems import find_systems, lock_of
from blindrun.competition.submissions.rules import check_storage
from blindrun.competition.submissions.systems import add_version
from blindrun.environments.build import BuildContext, Lock, build_layer, resolve
from blindrun.environments.recipe import Wanted, read_recipe
from blindrun.storage.folders import remove
from blindrun.storage.store import Damaged, stage
from blindscore.problems import InputError
from blindscore.units import MB

_log = logging.getLogger(__name__)

_TRIES = 3
_RETRY_AFTER = 2.0
_OUR_FAULT = "the organizer's machine could not build it, and its log says why"


def claim_build(comp: Competition, build_id: int, job_id: str) -> Build | None:
    """Take a build that is queued, or whose builder has stopped or died."""
    with comp.db.transaction():
        [build] = find_builds(comp.db, id=build_id)
        if not build.unfinished or (build.job_id and comp.store.staging.in_use(build.job_id)):
            return None
        change_build(comp.db, build_id, state="running", job_id=job_id)
    return build


def holds_build(comp: Competition, build_id: int, job_id: str) -> bool:
    return bool(find_builds(comp.db, id=build_id, job_id=job_id, state="running"))


def carry_out_build(comp: Competition, build: Build, scratch: Path, stop: Event) -> None:
    """`scratch` is the folder under whose name the build was claimed."""
    log_file, error, ours = scratch / "log", None, False
    try:
        with CappedLog(log_file, MB) as log:
            context = BuildContext(
                comp.config.builds,
                cache_folder() / "builds",
                lambda line: log.write(_without_paths(comp, line).encode(errors="replace") + b"\n"),
                stop,
                time.monotonic() + comp.config.builds.time,
            )
            lock = _build(comp, build, scratch, context)
        kept_log = stage(log_file)
        with comp.storing(kept_log):
            if holds_build(comp, build.id, scratch.name):
                layers = stored_layers(comp.db)
                mounts = tuple(
                    Mount(name=layer.name, digest=layers[layer.key].digest)
                    for layer in (lock.layers if lock else ())
                )
                folder = comp.store.path(build.submission.digest)
                [build] = find_builds(comp.db, id=build.id)  # Its team may have a new name.
                system = add_version(comp, build.submission, folder, build.source, lock, mounts)
                ended = {"system_id": system.id, "log_digest": kept_log.digest, "lock": None}
                change_build(comp.db, build.id, state="ok", **ended)
                check_storage(comp, build.submission.actor, 0)
        return
    except Stopped:
        return
    except (BackendError, Damaged, OSError) as fault:
        error, ours = str(fault), True
    except InputError as fault:
        error = _without_paths(comp, str(fault))
    except Exception as fault:  # A bug must end as our fault, not hang the build.
        _log.exception("build %d", build.id)
        error, ours = f"{type(fault).__name__}: {fault}", True
    _fail(comp, build, scratch, error, ours=ours)


def _build(comp: Competition, build: Build, scratch: Path, context: BuildContext) -> Lock | None:
    submission, described = build.submission, build.submission.description
    if not submission.recipe_key:
        return None
    folder = comp.store.checked(submission.digest, f"the folder of build {build.id}")
    recipe = read_recipe(
        folder, Wanted(described.environment, described.python, described.models), context.settings
    )
    same = find_systems(comp.db, team_id=build.team_id, recipe_key=submission.recipe_key)
    earlier = lock_of(comp.db, same[0].id) if same else None
    lock = submission.lock or build.lock or earlier or resolve(recipe, folder, context)
    change_build(comp.db, build.id, lock=lock)
    for number, layer in enumerate(lock.layers, 1):
        context.log(f"Step {number} of {len(lock.layers)}: {layer.name}")
        stored = stored_layers(comp.db).get(layer.key)
        if stored is None or comp.store.fault(stored.digest):
            (target := scratch / "layer").mkdir()
            build_layer(lock, layer, folder, target, context)
            context.log("Storing it")
            staged = comp.store.stage_pooled(target)
            # Another team's build may have stored it meanwhile, and its runs may be using that.
            if stored_layers(comp.db).get(layer.key) == stored:
                with comp.storing(staged):
                    set_layer(comp.db, StoredLayer(layer.key, staged.digest, staged.disk_size))
            remove(target)
    return lock


def _fail(comp: Competition, build: Build, scratch: Path, error: str, *, ours: bool) -> None:
    """Our fault is tried again. Its message can name our files, so only the organizer gets it."""
    actor = build.submission.actor
    if ours:
        _log.warning("build %d: %s", build.id, error)
    kept_log = stage(scratch / "log") if (scratch / "log").is_file() else None
    with comp.storing(kept_log):
        if not holds_build(comp, build.id, scratch.name):
            return
        change_build(comp.db, build.id, log_digest=kept_log and kept_log.digest)
        if ours and build.faults + 1 < _TRIES:
            later = time.time() + _RETRY_AFTER * 4**build.faults
            change_build(
                comp.db, build.id, state="queued", faults=build.faults + 1, not_before=later
            )
            return
        shown = _OUR_FAULT if ours and not actor.is_organizer else error
        if ours:
            shown += f". It stays on time: `build retry {build.id}` tries again"
        change_build(comp.db, build.id, state="failed", error=shown, lock=None, ours=ours)
        forget_unused_layers(comp.db)
        audit.record(comp, actor, "failed build", f"{build.id}: {error}")
        mail_failed_build(comp, build)
    comp.sweep()


def _without_paths(comp: Competition, text: str) -> str:
    return text.replace(str(comp.folder), "…").replace(str(cache_folder()), "…")
