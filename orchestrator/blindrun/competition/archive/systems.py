"""A stored system in the form in which it was handed in, and which other tools take."""

import re
import shutil
import unicodedata
from collections.abc import Iterator
from pathlib import Path

from blindrun.backends.interface import SystemKind
from blindrun.backends.vm.chunks import CHUNKS, join_chunks, sparse_entry
from blindrun.competition import audit
from blindrun.competition.access import Actor, Refused
from blindrun.competition.folder import Competition
from blindrun.competition.records.systems import System
from blindrun.competition.submissions.entries import find_system
from blindrun.storage.archives import folder_entry, stream_tar, stream_tree, tree_entries

IMAGE_FILE, RAW_DISK = "image.tar", "disk.raw"

ON_A_HOST = "it lives on its team's host, and the competition has no copy of its files"


def stored_system(comp: Competition, actor: Actor, label: str) -> tuple[System, Path]:
    """The actor's own system, and its folder in the store."""
    system = find_system(comp, actor, label)
    if system.kind == "host":
        raise Refused(f"{system.label} cannot be exported: {ON_A_HOST}")
    folder = whole_folder(comp, system)
    if actor.is_organizer:
        audit.record(comp, actor, "exported", system.label)
    return system, folder


def whole_folder(comp: Competition, system: System) -> Path:
    """Every byte is read, since a copy that leaves the store is never checked against it again."""
    comp.store.fault(system.digest, thorough=True)
    return comp.store.checked(system.digest, f"the system {system.label}")


def write_system(kind: SystemKind, digest: str, stored: Path, target: Path) -> None:
    """Fill the empty folder `target`. An image is a file for `docker load`; a disk is sparse."""
    if kind == "image":
        with (target / IMAGE_FILE).open("xb") as file:
            file.writelines(_saved_image(digest, stored))
        return
    chunked = kind == "vm" and (stored / CHUNKS).is_dir()
    ignore = shutil.ignore_patterns(CHUNKS) if chunked else None
    shutil.copytree(stored, target, symlinks=True, ignore=ignore, dirs_exist_ok=True)
    if chunked:
        join_chunks(stored / CHUNKS, target / RAW_DISK, lambda: None)


def system_tar(system: System, stored: Path, name: str) -> Iterator[bytes]:
    """The same as one file: a tar of the folder `name`, or an image's own."""
    if system.kind == "image":
        return _saved_image(system.digest, stored)
    if system.kind == "vm" and (stored / CHUNKS).is_dir():
        return stream_tar(_vm_entries(stored, name))
    return stream_tree(stored, name)


def folder_name(text: str) -> str:
    """A name is any text. This is a part of a path on every system."""
    letters = unicodedata.normalize("NFKD", text).encode("ascii", "ignore").decode()
    return "-".join(re.findall(r"[a-z0-9]+", letters.lower())) or "unnamed"


def _saved_image(digest: str, stored: Path) -> Iterator[bytes]:
    from blindrun.backends.docker.system_images import as_saved

    return stream_tar(as_saved(stored, f"blindrun-export:{digest[:12]}"))


def _vm_entries(stored: Path, name: str) -> Iterator[bytes]:
    yield folder_entry(name)
    for path in sorted(one for one in stored.iterdir() if one.is_file()):
        yield from tree_entries(path, f"{name}/{path.name}")
    yield from sparse_entry(stored / CHUNKS, f"{name}/{RAW_DISK}")
