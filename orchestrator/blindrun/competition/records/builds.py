"""The tables of builds, and of the environments and models that they have built."""

from pathlib import Path
from typing import Literal

from msgspec import Struct
from msgspec.structs import replace

from blindrun.backends.interface import SystemKind
from blindrun.competition.access import Actor
from blindrun.competition.records.systems import EntryRequest, change_system, find_systems
from blindrun.environments.lock import Lock
from blindrun.jobs.system_file import SystemFile
from blindrun.storage.database import Database

BuildState = Literal["queued", "running", "ok", "failed"]


class Submission(Struct, frozen=True, kw_only=True):
    """A frozen system that is not a version yet. `at` is when its upload began.

    One that is `imported` from an archive brings its `lock`.
    """

    actor: Actor
    team: str
    name: str
    kind: SystemKind
    digest: str
    size: int
    disk_size: int
    frozen: bool
    host: str | None
    description: SystemFile
    recipe_key: str | None
    request: EntryRequest
    warnings: tuple[str, ...]
    at: float
    imported: bool = False
    lock: Lock | None = None


class Build(Struct, frozen=True, kw_only=True):
    """`job_id` names the scratch folder of whoever is building. `ours` marks our failure."""

    id: int
    team_id: int
    source: Path | None
    submission: Submission
    state: BuildState
    job_id: str | None
    faults: int
    ours: bool
    not_before: float
    lock: Lock | None
    error: str | None
    log_digest: str | None
    system_id: int | None

    @property
    def unfinished(self) -> bool:
        return self.state in ("queued", "running")


def find_builds(db: Database, **equal: object) -> list[Build]:
    return db.select(Build, "builds", "id", **equal)


def unfinished_builds(db: Database, team_id: int | None = None) -> list[Build]:
    source = "(SELECT * FROM builds WHERE state IN ('queued', 'running'))"
    return db.select(Build, source, "id", team_id=team_id)


def insert_build(db: Database, team_id: int, submission: Submission, source: Path | None) -> int:
    columns = {"digest": submission.digest, "submission": submission, "source": source}
    return db.insert("builds", team_id=team_id, **columns)


def change_build(db: Database, build_id: int, **columns: object) -> None:
    db.update("builds", build_id, **columns)


class StoredLayer(Struct, frozen=True):
    key: str
    digest: str
    disk_size: int


def stored_layers(db: Database) -> dict[str, StoredLayer]:
    return {layer.key: layer for layer in db.select(StoredLayer, "layers", "key")}


def set_layer(db: Database, layer: StoredLayer) -> None:
    """One that was built again, after damage, replaces the old one in every system."""
    old = stored_layers(db).get(layer.key)
    db.change(
        "INSERT OR REPLACE INTO layers VALUES (?, ?, ?)", layer.key, layer.digest, layer.disk_size
    )
    for system in find_systems(db) if old else ():
        mounts = tuple(
            replace(mount, digest=layer.digest) if old and mount.digest == old.digest else mount
            for mount in system.mounts
        )
        if mounts != system.mounts:
            change_system(db, system.id, mounts=mounts)


def forget_unused_layers(db: Database) -> None:
    used = {mount.digest for system in find_systems(db) for mount in system.mounts}
    wanted = {layer.key for one in unfinished_builds(db) if one.lock for layer in one.lock.layers}
    for layer in stored_layers(db).values():
        if layer.digest not in used and layer.key not in wanted:
            db.change("DELETE FROM layers WHERE key = ?", layer.key)
