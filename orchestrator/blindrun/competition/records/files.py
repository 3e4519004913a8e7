"""The tables of which stored files are whose, and what a team's take."""

from blindrun.storage.database import Database
from blindrun.storage.folders import BLOCK
from blindrun.storage.listing import distinct_files, structure_size
from blindrun.storage.pending import pending_name
from blindrun.storage.store import Store

_OWNED = """
    SELECT team_id, digest FROM systems WHERE withdrawn IS NULL
    UNION SELECT team_id, digest FROM kept_builds
"""
_NOTED = "SELECT team_id, digest FROM team_folders"

_USED = f"""
    SELECT (SELECT total(structure_size) FROM team_folders WHERE team_id = ?1)
    + (SELECT total((size + {BLOCK - 1}) / {BLOCK} * {BLOCK}) FROM team_files WHERE team_id = ?1)
    -- A system with no listing, such as one that was damaged before it could be pooled.
    + (SELECT total(size) FROM (
        SELECT max(disk_size) AS size FROM systems WHERE team_id = ?1 AND withdrawn IS NULL
        AND (team_id, digest) NOT IN ({_NOTED}) GROUP BY digest))
    + (SELECT total(size) FROM (
        SELECT max(disk_size) AS size FROM layers WHERE digest IN (
            SELECT json_extract(value, '$.digest') FROM systems, json_each(mounts)
            WHERE team_id = ?1 AND withdrawn IS NULL)
        GROUP BY digest))
    + (SELECT total({BLOCK} + length(CAST(command || entries.declaration AS BLOB)))
        FROM entries JOIN systems ON systems.id = system_id
        WHERE team_id = ?1 AND withdrawn IS NULL)
    + (SELECT total({BLOCK} + length(CAST(submission AS BLOB))) FROM builds
        WHERE team_id = ?1 AND state IN ('queued', 'running'))
"""


def note_files(db: Database, store: Store) -> None:
    """Bring the teams' folders and files in step with their systems and builds."""
    gone, new = f"{_NOTED} EXCEPT SELECT * FROM ({_OWNED})", f"{_OWNED} EXCEPT {_NOTED}"
    if not (db.all(gone) or db.all(new)):
        return
    with db.transaction():
        for team_id in {team_id for team_id, _ in db.all(gone)}:
            db.change("DELETE FROM team_folders WHERE team_id = ?", team_id)
            db.change("DELETE FROM team_files WHERE team_id = ?", team_id)
        for team_id, digest in db.all(new):
            if (listing := store.listing(digest)) is None:
                continue
            size, files = structure_size(listing), distinct_files(listing)
            db.insert("team_folders", team_id=team_id, digest=digest, structure_size=size)
            db.change(
                "INSERT OR IGNORE INTO team_files SELECT ?, key, value FROM json_each(?)",
                *(team_id, {key: item.size for key, item in files.items()}),
            )
            arrived = {pending_name(item.content, item.size) for item in files.values()}
            store.pending(team_id).drop(arrived)


def team_files(db: Database, team_id: int) -> dict[str, int]:
    """Each one's size, by its key in the pool."""
    return dict(map(tuple, db.all("SELECT key, size FROM team_files WHERE team_id = ?", team_id)))


def has_folder(db: Database, team_id: int, digest: str) -> bool:
    return bool(db.all(f"{_NOTED} WHERE team_id = ? AND digest = ?", team_id, digest))


def stored_size(db: Database, team_id: int) -> int:
    """Its files, folders and layers, and its entries as `entry_size` counts them."""
    return int(db.value(_USED, team_id))


def granted_storage(db: Database, team_id: int) -> int:
    return int(db.value("SELECT total(amount) FROM storage_grants WHERE team_id = ?", team_id))
