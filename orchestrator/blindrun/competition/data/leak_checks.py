"""Keeping the competition and the datasets' source files out of what a run can read."""

import os
from pathlib import Path

from blindrun.competition.access import Refused
from blindrun.competition.folder import Competition


def refuse_exposure(comp: Competition, path: Path, what: str) -> None:
    """`path` is about to be shown to runs, as a mount, a resource or a system."""
    path = path.resolve()
    if comp.folder.is_relative_to(path):
        raise Refused(f"{what} {path} contains the competition, so runs could read its gold")
    private = (comp.store.objects.parent, comp.workspaces.root, comp.machines)
    if any(path.is_relative_to(folder) for folder in private):
        raise Refused(f"{what} {path} is part of the competition's own files")
    rows = comp.db.all(
        "SELECT DISTINCT name, role, source FROM datasets"
        " JOIN dataset_versions ON dataset_id = datasets.id"
    )
    for row in rows:
        source = Path(os.fsdecode(row["source"]))
        if source.is_relative_to(path) or (row["role"] != "dev" and path.is_relative_to(source)):
            raise Refused(
                f"{what} {path} overlaps {source}, the source of the dataset {row['name']!r}, "
                "so runs could read its labels; keep the two apart"
            )


def refuse_exposed_source(comp: Competition, source: Path) -> None:
    """The other order: a hidden set's source may have been copied in with a system or resource."""
    rows = comp.db.all(
        "SELECT 'system' AS kind, name, source, digest, '' AS below FROM systems"
        " WHERE source IS NOT NULL"
        " UNION SELECT 'resource', name, source, digest, name FROM resources"
        " JOIN resource_folders USING (language)"
    )
    for row in rows:
        origin = Path(os.fsdecode(row["source"]))
        stored = comp.store.path(row["digest"]) / row["below"]
        if source.is_relative_to(origin) and os.path.lexists(stored / source.relative_to(origin)):
            raise Refused(
                f"{source} was copied in with the {row['kind']} {row['name']!r}, "
                "whose runs could read its labels"
            )


def holds_hidden_data(comp: Competition) -> bool:
    return bool(comp.db.one("SELECT 1 FROM datasets WHERE role != 'dev'"))
