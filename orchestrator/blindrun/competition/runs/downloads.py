"""What a team may take home: training and dev sets, resources, and its trained models."""

import re
from functools import lru_cache
from pathlib import Path
from typing import NamedTuple

from msgspec import Struct

from blindrun.competition.access import Actor, Forbidden, NotFound, require_member
from blindrun.competition.data.datasets import (
    all_datasets,
    find_dataset,
    why_unlicensed,
    why_withheld,
)
from blindrun.competition.folder import Competition
from blindrun.competition.records.resources import Resource, find_resources, resources_digest
from blindrun.competition.runs.files import model_digest
from blindrun.storage.listing import Item, Listing, list_folder

_MODEL = re.compile(r"model:([0-9]{1,15})")


class Download(Struct, frozen=True, kw_only=True):
    """`path` is where it goes in the user's folder. `withheld` says why they may not have it."""

    id: str
    path: str
    withheld: str | None = None


class Stored(NamedTuple):
    """It lies at `below` in the object `digest`, and is handed out under the name `path`."""

    path: str
    digest: str
    below: str = ""


def list_downloads(comp: Competition, actor: Actor) -> list[Download]:
    """A hidden set is no download, not even for the organizer."""
    require_member(actor)
    datasets = [
        Download(id=one.name, path=one.name, withheld=why_withheld(comp, actor.team_id, one))
        for one in all_datasets(comp)
        if not one.hidden
    ]
    return datasets + [_of_resource(comp, actor, one) for one in find_resources(comp.db)]


def model_download(run_id: int) -> Download:
    """A model's files go straight into the folder, which then serves as $modelDir."""
    return Download(id=f"model:{run_id}", path="")


def find_download(comp: Competition, actor: Actor, download: str) -> Stored:
    """Every byte that is handed out passes this check."""
    require_member(actor)
    if model := _MODEL.fullmatch(download):
        return Stored("", model_digest(comp, actor, int(model[1])))
    if ":" not in download:
        dataset = find_dataset(comp, download)
        if reason := why_withheld(comp, actor.team_id, dataset):
            raise Forbidden(reason)
        return Stored(dataset.name, dataset.digest)
    for resource in find_resources(comp.db):
        if (one := _of_resource(comp, actor, resource)).id == download:
            if one.withheld:
                raise Forbidden(one.withheld)
            digest = resources_digest(comp.db, resource.language) or ""
            return Stored(one.path, digest, resource.name)
    raise NotFound(f"there is no download {download!r}")


def checked_path(comp: Competition, stored: Stored) -> Path:
    return comp.store.checked(stored.digest, stored.path or "the model") / stored.below


def manifest_of(comp: Competition, stored: Stored) -> Listing:
    """Its entries as they lie in the user's folder, with the folders that lead to them."""
    checked_path(comp, stored)
    steps = stored.path.split("/") if stored.path else []
    leading = steps[:-1] if stored.below else steps
    folders = [Item("/".join(leading[: count + 1]), "folder") for count in range(len(leading))]
    entries = _entries(comp, stored)
    return folders + [item._replace(name="/".join([*leading, item.name])) for item in entries]


def download_file(comp: Competition, actor: Actor, download: str, checksum: str) -> Path:
    """The caller checks it against the manifest: digesting a folder for each file is too slow."""
    stored = find_download(comp, actor, download)
    for item in _entries(comp, stored):
        if item.size and item.content == checksum:
            return comp.store.path(stored.digest) / item.name
    raise NotFound(f"{download} holds no such file; it may have just changed, so try again")


def _of_resource(comp: Competition, actor: Actor, resource: Resource) -> Download:
    return Download(
        id=f"resource:{resource.language}:{resource.name}",
        path=f"resources/{resource.language}/{resource.name}",
        withheld=why_unlicensed(comp, actor.team_id, [resource.licence]),
    )


@lru_cache(maxsize=32)
def _entries(comp: Competition, stored: Stored) -> Listing:
    """Stored folders never change, so each is listed once."""
    folder = comp.store.checked(stored.digest, stored.path or "the model")
    listing = comp.store.listing(stored.digest) or list_folder(folder)
    return [item for item in listing if stored.below in ("", item.name.partition("/")[0])]
