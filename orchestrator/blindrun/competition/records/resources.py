"""The tables of resources, and of the folder that `$resources` names in each language."""

from pathlib import Path

from msgspec import Struct
from msgspec.structs import asdict

from blindrun.storage.database import Database


class Resource(Struct, frozen=True, kw_only=True):
    """A file's checksum is its SHA-256; a folder's is the store's digest of it."""

    name: str
    language: str
    checksum: str
    size: int
    about: str
    licence: str | None = None


class Copied(Struct, frozen=True):
    """A path on this machine whose content was stored, at `below` in the object `digest`."""

    kind: str
    name: str
    source: Path
    digest: str
    below: str


def find_resources(db: Database, language: str | None = None) -> list[Resource]:
    return db.select(Resource, "resources", "language, name", language=language)


def copied_resources(db: Database) -> list[Copied]:
    columns = "'resource' AS kind, name, source, digest, name AS below"
    return db.records(
        Copied, f"SELECT {columns} FROM resources JOIN resource_folders USING (language)"
    )


def insert_resource(db: Database, resource: Resource, source: Path) -> None:
    db.insert("resources", source=source, **asdict(resource))


def delete_resource(db: Database, name: str, language: str) -> None:
    db.change("DELETE FROM resources WHERE name = ? AND language = ?", name, language)


def resources_digest(db: Database, language: str) -> str | None:
    latest = "SELECT digest FROM resource_folders WHERE language = ? ORDER BY id DESC LIMIT 1"
    digest: str | None = db.value(latest, language)
    return digest


def set_resources_digest(db: Database, language: str, digest: str) -> None:
    db.insert("resource_folders", language=language, digest=digest)
