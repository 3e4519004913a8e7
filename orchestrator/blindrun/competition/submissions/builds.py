"""Builds as their teams see them, and what has been built before."""

from contextlib import suppress
from datetime import datetime

from msgspec import Struct

from blindrun.backends.interface import Mount
from blindrun.competition import audit
from blindrun.competition.access import Actor, NotFound, Refused, require_member
from blindrun.competition.config.datetimes import utc
from blindrun.competition.folder import Competition
from blindrun.competition.records.builds import (
    Build,
    BuildState,
    change_build,
    find_builds,
    forget_unused_layers,
    unfinished_builds,
)
from blindrun.competition.records.systems import find_systems, lock_of
from blindrun.competition.submissions.systems import Submitted, view_submitted
from blindrun.environments.lock import Lock


class BuildView(Struct, frozen=True, kw_only=True):
    """`ahead` counts the builds before a queued one. `system` is the version that it made."""

    id: int
    team: str
    name: str
    boards: tuple[str, ...]
    submitted: datetime
    state: BuildState
    ahead: int
    error: str | None
    system: str | None

    @property
    def unfinished(self) -> bool:
        return self.state in ("queued", "running")


def list_builds(comp: Competition, actor: Actor) -> list[BuildView]:
    require_member(actor)
    return _views(comp, find_builds(comp.db, team_id=actor.team_id))


def show_build(comp: Competition, actor: Actor, build_id: int) -> BuildView:
    return _views(comp, [_find(comp, actor, build_id)])[0]


def build_result(comp: Competition, actor: Actor, build_id: int) -> Submitted:
    """What `submit` gives for a system with no build. Refused unless the build ended well."""
    build = _find(comp, actor, build_id)
    if build.state == "failed":
        raise Refused(f"build {build_id} failed, so no version was made: {build.error}")
    made = find_systems(comp.db, id=build.system_id) if build.system_id else []
    if not made:
        raise Refused(f"build {build_id} is {build.state}, and has no version now")
    submission = build.submission
    return view_submitted(comp, actor, made[0], submission.request, list(submission.warnings))


def read_build_log(comp: Competition, actor: Actor, build_id: int, offset: int = 0) -> bytes:
    build = _find(comp, actor, build_id)
    path = comp.store.staging.root / str(build.job_id) / "log"
    if build.log_digest and build.state != "running":
        path = comp.store.checked(build.log_digest, f"the log of build {build_id}")
    with suppress(FileNotFoundError), path.open("rb") as log:
        log.seek(min(max(offset, 0), 2**40))
        return log.read()
    return b""


def cancel_build(comp: Competition, actor: Actor, build_id: int) -> None:
    """Its builder stops when it next looks."""
    with comp.db.transaction():
        build = _find(comp, actor, build_id)
        if not (build.unfinished or build.ours):
            raise Refused(f"build {build_id} has already ended")
        change_build(
            comp.db, build_id, state="failed", error="it was cancelled", lock=None, ours=False
        )
        forget_unused_layers(comp.db)
        audit.record(comp, actor, "cancelled", f"build {build_id}")
    comp.sweep()


def retry_build(comp: Competition, actor: Actor, build_id: int) -> None:
    """After a fault of ours. It still counts as handed in when it was."""
    with comp.db.transaction():
        if not _find(comp, actor, build_id).ours:
            raise Refused(f"build {build_id} did not fail through a fault of the organizer's side")
        change_build(comp.db, build_id, state="queued", faults=0, not_before=0, ours=False)
        audit.record(comp, actor, "retried", f"build {build_id}")


def built_before(
    comp: Competition, team_id: int, recipe_key: str | None
) -> tuple[Lock | None, tuple[Mount, ...]]:
    """A team's versions with one recipe share one lock, so that an edit changes no package."""
    for system in (
        find_systems(comp.db, team_id=team_id, recipe_key=recipe_key) if recipe_key else ()
    ):
        if not any(comp.store.fault(mount.digest) for mount in system.mounts):
            return lock_of(comp.db, system.id), system.mounts
    return None, ()


def building_for(comp: Competition, board: str, team_id: int | None = None) -> Build | None:
    """An unfinished build that was handed in for this board, and so may become a final."""
    builds = unfinished_builds(comp.db, team_id)
    return next((one for one in builds if board in one.submission.request.boards), None)


def _find(comp: Competition, actor: Actor, build_id: int) -> Build:
    require_member(actor)
    for build in find_builds(comp.db, id=build_id, team_id=actor.team_id):
        return build
    raise NotFound(f"there is no build {build_id}")


def _views(comp: Competition, builds: list[Build]) -> list[BuildView]:
    waiting = [one.id for one in unfinished_builds(comp.db)]
    teams = {build.team_id for build in builds}
    systems = (
        one for team in teams for one in find_systems(comp.db, withdrawn_too=True, team_id=team)
    )
    labels: dict[int | None, str] = {system.id: system.label for system in systems}
    return [
        BuildView(
            id=build.id,
            team=build.submission.team,
            name=build.submission.name,
            boards=build.submission.request.boards,
            submitted=utc(build.submission.at),
            state=build.state,
            ahead=sum(other < build.id for other in waiting) if build.state == "queued" else 0,
            error=build.error if build.state == "failed" else None,
            system=labels.get(build.system_id),
        )
        for build in builds
    ]
