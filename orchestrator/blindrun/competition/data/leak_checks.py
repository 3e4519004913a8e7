"""Keeping the competition and the datasets' source files out of what a run can read."""

import os
from pathlib import Path

from blindrun.competition.access import Refused
from blindrun.competition.folder import Competition
from blindrun.competition.records.datasets import find_versions, latest_versions
from blindrun.competition.records.resources import Copied, copied_resources
from blindrun.competition.records.systems import find_systems


def refuse_exposure(comp: Competition, path: Path, what: str) -> None:
    """`path` is about to be shown to runs, as a mount, a resource or a system."""
    path = path.resolve()
    if comp.folder.is_relative_to(path):
        raise Refused(f"{what} {path} contains the competition, so runs could read its gold")
    private = (comp.store.objects.parent, comp.workspaces.root, comp.machines)
    if any(path.is_relative_to(folder) for folder in private):
        raise Refused(f"{what} {path} is part of the competition's own files")
    for dataset in find_versions(comp.db):
        source = dataset.source
        if source.is_relative_to(path) or (dataset.hidden and path.is_relative_to(source)):
            raise Refused(
                f"{what} {path} overlaps {source}, the source of the dataset {dataset.name!r}, "
                "so runs could read its labels; keep the two apart"
            )


def refuse_exposed_source(comp: Competition, source: Path) -> None:
    """The other order: a hidden set's source may have been copied in with a system or resource."""
    systems = [
        Copied("system", one.name, one.source, one.digest, "")
        for one in find_systems(comp.db)
        if one.source
    ]
    for copied in systems + copied_resources(comp.db):
        origin, stored = copied.source, comp.store.path(copied.digest) / copied.below
        if source.is_relative_to(origin) and os.path.lexists(stored / source.relative_to(origin)):
            raise Refused(
                f"{source} was copied in with the {copied.kind} {copied.name!r}, "
                "whose runs could read its labels"
            )


def holds_hidden_data(comp: Competition) -> bool:
    return any(dataset.hidden for dataset in latest_versions(comp.db))
