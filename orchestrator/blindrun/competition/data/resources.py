"""The closed track's allowed resources, which runs find under `$resources`."""

import shutil
from pathlib import Path
from typing import NamedTuple

from blindrun.competition import audit
from blindrun.competition.access import Actor, NotFound, Refused, require_member, require_organizer
from blindrun.competition.data.compositions import Part, composed
from blindrun.competition.data.leak_checks import refuse_exposure
from blindrun.competition.folder import Competition
from blindrun.competition.names import folded, plain_name, tidy
from blindrun.competition.records.licences import lacking
from blindrun.competition.records.resources import (
    Resource,
    delete_resource,
    find_resources,
    insert_resource,
    resources_digest,
    set_resources_digest,
)
from blindrun.storage.folders import copy_tree, link_or_copy, tree_size
from blindrun.storage.store import Damaged, digest_of
from blindscore.problems import InputError, did_you_mean


def list_resources(comp: Competition, actor: Actor) -> list[Resource]:
    require_member(actor)
    return find_resources(comp.db)


def resource_names(comp: Competition, language: str) -> list[str]:
    return [resource.name for resource in find_resources(comp.db, language)]


class Given(NamedTuple):
    """The folder that a team's runs find as $resources, and the licences of what it holds."""

    digest: str | None
    licences: tuple[str, ...]


def resources_for(comp: Competition, team_id: int, language: str) -> Given:
    """It lacks the resources for which the team holds no licence."""
    digest, every = resources_digest(comp.db, language), find_resources(comp.db, language)
    missing = lacking(comp.db, team_id, (one.licence for one in every))
    allowed = [one for one in every if one.licence not in missing]
    if digest and missing:
        digest = composed(comp, {one.name: Part(digest, one.name) for one in allowed})
    return Given(digest, tuple(sorted({one.licence for one in allowed if one.licence})))


def add_resource(
    comp: Competition,
    actor: Actor,
    name: str,
    source: Path,
    *,
    language: str,
    checksum: str | None = None,
    about: str = "",
    licence: str | None = None,
) -> Resource:
    require_organizer(actor, "add resources")
    plain_name(name, "a resource")
    licence = None if licence is None else plain_name(folded(licence), "a licence")
    languages = {board.language for board in comp.config.boards.values()}
    if language not in languages and "" not in languages:
        raise InputError(f"no board has the language {language!r}, only {', '.join(languages)}")
    plain_name(language, "a language")
    if not (source.is_dir() or source.is_file()):
        raise InputError(f"{source} is not a file or folder")
    refuse_exposure(comp, source, "the resource")
    base, others = resources_digest(comp.db, language), resource_names(comp, language)
    repairing = name in others and base is not None and bool(comp.store.fault(base))
    if folded(name) in map(folded, others) and not repairing:
        raise Refused(f"there is already a resource {name!r} for {language}")
    with comp.store.staging.temporary() as scratch:
        folder = _linked(comp, language, base, name, scratch)
        if source.is_dir():
            (folder / name).mkdir()
            copy_tree(source, folder / name, comp.config.reading)
        else:
            shutil.copyfile(source, folder / name)
        staged, actual = comp.store.stage_pooled(folder), digest_of(folder / name)
        if checksum and checksum.strip().lower().removeprefix("sha256:") != actual:
            raise InputError(f"{source} has the checksum {actual}, not {checksum}")
        size = tree_size(folder / name) if source.is_dir() else (folder / name).stat().st_size
        added = Resource(
            name=name,
            language=language,
            checksum=actual,
            size=size,
            about=tidy(about),
            licence=licence,
        )
        if repairing and staged.digest != base:
            raise Refused(f"{source} is not what the damaged resource {name!r} held")
        with comp.storing(staged):
            if not repairing:
                _replace_folder(comp, language, base, staged.digest)
                insert_resource(comp.db, added, source.resolve())
            action = "repaired resource" if repairing else "added resource"
            kind = f"{language}, licence {licence}" if licence else language
            audit.record(comp, actor, action, f"{name} ({kind}): {actual}")
    return added


def remove_resource(comp: Competition, actor: Actor, name: str, language: str) -> None:
    require_organizer(actor, "remove resources")
    base, names = resources_digest(comp.db, language), resource_names(comp, language)
    if name not in names:
        raise NotFound(f"there is no resource {name!r} for {language}{did_you_mean(name, names)}")
    with comp.store.staging.temporary() as scratch:
        staged = comp.store.stage_pooled(_linked(comp, language, base, name, scratch))
        with comp.storing(staged):
            _replace_folder(comp, language, base, staged.digest)
            delete_resource(comp.db, name, language)
            audit.record(comp, actor, "removed resource", f"{name} ({language})")


def _linked(comp: Competition, language: str, base: str | None, but: str, scratch: Path) -> Path:
    """A new folder with the other resources hard-linked: embeddings can take gigabytes."""
    folder = scratch / "resources"
    folder.mkdir()
    damaged = base is not None and comp.store.fault(base)
    for resource in (one for one in find_resources(comp.db, language) if one.name != but):
        stored = comp.store.path(base or "") / resource.name
        if damaged and not (stored.exists() and digest_of(stored) == resource.checksum):
            raise Damaged(
                f"the resource {resource.name!r} is damaged in the store: {damaged}. To repair it, "
                "add it again, or run `blindrun verify --repair-from BACKUP`"
            )
        if stored.is_dir():
            shutil.copytree(
                stored, folder / resource.name, symlinks=True, copy_function=link_or_copy
            )
        else:
            link_or_copy(stored, folder / resource.name)
    return folder


def _replace_folder(comp: Competition, language: str, base: str | None, digest: str) -> None:
    if resources_digest(comp.db, language) != base:
        raise Refused(f"the resources for {language} changed meanwhile; try again")
    set_resources_digest(comp.db, language, digest)
