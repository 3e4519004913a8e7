"""Stored folders that are put together from parts of others, with no file copied."""

import hashlib
import shutil
from collections.abc import Mapping
from typing import NamedTuple

from blindrun.competition.folder import Competition
from blindrun.storage.folders import link_or_copy
from blindrun.storage.store import stage


class Part(NamedTuple):
    """What lies at `below` in a stored folder."""

    digest: str
    below: str = ""


def composed(comp: Competition, parts: Mapping[str, Part]) -> str:
    """The digest of a folder that holds each part under its name. Never for hidden data."""
    key = hashlib.sha256(ascii(sorted(parts.items())).encode()).hexdigest()
    digest: str | None = comp.db.value("SELECT digest FROM compositions WHERE key = ?", key)
    if digest and not comp.store.fault(digest):
        return digest
    with comp.store.staging.temporary() as scratch:
        (folder := scratch / "composed").mkdir()
        for name, part in parts.items():
            source = comp.store.checked(part.digest, name) / part.below
            if source.is_dir():
                shutil.copytree(source, folder / name, symlinks=True, copy_function=link_or_copy)
            else:
                link_or_copy(source, folder / name)
        staged = stage(folder)
        with comp.storing(staged):
            comp.db.change("INSERT OR REPLACE INTO compositions VALUES (?, ?)", key, staged.digest)
    return staged.digest
