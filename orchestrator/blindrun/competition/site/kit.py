"""The starter kit: the boards' example systems, and the files in the competition's kit/ folder.

Nothing in it comes from the store, so it holds no dataset unless the organizer copies one there.
"""

import io
import os
import stat
import zipfile
from collections.abc import Iterable, Iterator
from functools import lru_cache
from itertools import accumulate
from pathlib import Path
from tempfile import TemporaryDirectory

from msgspec import Struct

from blindrun.competition.access import Actor, NotFound
from blindrun.competition.cache import cached
from blindrun.competition.config.examples import copy_example
from blindrun.competition.config.settings import KIT_FOLDER
from blindrun.competition.data.datasets import why_withheld
from blindrun.competition.folder import Competition
from blindrun.competition.pages import files_within, require_site
from blindrun.competition.records.datasets import find_inputs, find_versions
from blindrun.competition.records.resources import find_resources, resources_digest
from blindrun.storage.folders import file_digest
from blindscore.task import Example
from blindscore.units import MB

LARGEST_ZIP = 20 * MB

_NO_TEAM = 0


class KitFile(Struct, frozen=True, kw_only=True):
    """`stamp` changes with the file."""

    name: str
    path: Path
    size: int
    stamp: tuple[int, int]


class Kit(Struct, frozen=True, kw_only=True):
    """`examples` have their boards. The `large` files do not fit in the zip.

    `withheld` says why each other file of kit/ is not offered, and is for the organizer.
    """

    examples: dict[Example, list[str]]
    files: tuple[KitFile, ...]
    large: tuple[KitFile, ...]
    withheld: dict[str, str]


def starter_kit(comp: Competition, actor: Actor) -> Kit:
    require_site(comp, actor)
    found = files_within(comp.folder / KIT_FOLDER)
    guarded = cached(comp, _guarded_files, lambda: _guarded_files(comp)) if found else {}
    offered, withheld = [], {}
    for name, path in found.items():
        if path is None:
            withheld[name] = f"it is not a file within {KIT_FOLDER}/"
            continue
        status = path.stat()
        stamp = _stamp(status)
        twins = guarded.get(status.st_size, {}).items()
        if whose := [of for twin, of in twins if _has_digest(twin, _digest(path, stamp))]:
            withheld[name] = f"it is a copy of a file of {whose[0]}, which is not for everyone"
        else:
            offered.append(KitFile(name=name, path=path, size=status.st_size, stamp=stamp))
    offered.sort(key=lambda file: file.size)
    fitting = sum(total <= LARGEST_ZIP for total in accumulate(file.size for file in offered))
    return Kit(
        examples=board_examples(comp),
        files=tuple(sorted(offered[:fitting], key=lambda file: file.name)),
        large=tuple(offered[fitting:]),
        withheld=withheld if actor.is_organizer else {},
    )


def board_examples(comp: Competition) -> dict[Example, list[str]]:
    boards: dict[Example, list[str]] = {}
    for board in comp.config.boards.values():
        for example in comp.config.task(board.task).examples():
            boards.setdefault(example, []).append(board.name)
    return boards


def kit_zip(comp: Competition, actor: Actor) -> bytes:
    kit = starter_kit(comp, actor)
    return _kit_zip(tuple(kit.examples), kit.files)


def example_zip(comp: Competition, actor: Actor, name: str) -> bytes:
    """It can be submitted as it is."""
    require_site(comp, actor)
    for example in board_examples(comp):
        if example.name == name:
            return _example_zip(example)
    raise NotFound(f"there is no example {name!r}")


def kit_file(comp: Competition, actor: Actor, name: str) -> Path:
    kit = starter_kit(comp, actor)
    for file in (*kit.files, *kit.large):
        if file.name == name:
            return file.path
    raise NotFound("the starter kit has no such file")


def _guarded_files(comp: Competition) -> dict[int, dict[Path, str]]:
    """By size, the files that not every team may have, and what each belongs to.

    A dataset's are the gold, the inputs and the imported files of each version that it has had.
    """
    places = {}
    for version in (one for one in find_versions(comp.db) if why_withheld(comp, _NO_TEAM, one)):
        inputs = find_inputs(comp.db, version_id=version.version_id)
        stored = map(comp.store.path, (version.digest, *(one.digest for one in inputs)))
        for place in (*stored, version.source):
            places[place] = f"the dataset {version.name}", version.version_id
    for one in find_resources(comp.db):
        if one.licence and (digest := resources_digest(comp.db, one.language)):
            places[comp.store.path(digest) / one.name] = f"the resource {one.name}", 0
    guarded: dict[int, dict[Path, str]] = {}
    for place, (whose, version_id) in places.items():
        for path, size in _sizes(place, version_id):
            guarded.setdefault(size, {})[path] = whose
    return guarded


@lru_cache(maxsize=1024)
def _sizes(place: Path, _version_id: int) -> list[tuple[Path, int]]:
    below = (Path(parent, name) for parent, _, names in os.walk(place) for name in names)
    files = filter(os.path.isfile, [place, *below])
    return [(path, size) for path in files if (size := path.stat().st_size)]


def _stamp(status: os.stat_result) -> tuple[int, int]:
    return status.st_ino, status.st_ctime_ns


def _has_digest(path: Path, digest: str) -> bool:
    """An imported file may have been moved since."""
    try:
        return _digest(path, _stamp(path.stat())) == digest
    except OSError:
        return False


@lru_cache(maxsize=4096)
def _digest(path: Path, _stamp: object) -> str:
    return file_digest(path)


@lru_cache(maxsize=1)
def _kit_zip(examples: tuple[Example, ...], files: tuple[KitFile, ...]) -> bytes:
    own = {f"starter-kit/{file.name}": file.path for file in files}
    with TemporaryDirectory() as scratch:
        return _zipped(dict(_copies(examples, Path(scratch), "starter-kit/examples/")) | own)


@lru_cache(maxsize=64)
def _example_zip(example: Example) -> bytes:
    with TemporaryDirectory() as scratch:
        return _zipped(dict(_copies([example], Path(scratch), "")))


def _copies(examples: Iterable[Example], scratch: Path, top: str) -> Iterator[tuple[str, Path]]:
    for example in examples:
        copy_example(example, scratch / example.name)
    for path in sorted(filter(Path.is_file, scratch.rglob("*"))):
        yield f"{top}{path.relative_to(scratch)}", path


def _zipped(files: dict[str, Path]) -> bytes:
    """With no times, so that the same files give the same bytes."""
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w") as archive:
        for name, path in files.items():
            member = zipfile.ZipInfo(name)
            member.external_attr = (stat.S_IFREG | 0o644 | path.stat().st_mode & 0o111) << 16
            archive.writestr(member, path.read_bytes(), zipfile.ZIP_DEFLATED)
    return buffer.getvalue()
