"""Reading pyproject.toml and uv.lock."""

import os
import re
import tomllib
from pathlib import PurePosixPath
from typing import Any, TypeVar

import msgspec
from msgspec import Struct
from packaging.markers import Marker
from packaging.specifiers import InvalidSpecifier, SpecifierSet
from packaging.utils import canonicalize_name

from blindrun.environments.draft import Draft, at, parent, parse_requirement, wheel_remedy
from blindrun.environments.platforms import DEFAULT_PYTHON, marker_values
from blindscore.problems import InputError

Table = TypeVar("Table")

_MOST_PROJECTS = 50
_EXPORT = "run `uv lock`, and name uv.lock as the environment"
_POETRY = "run `poetry export -o requirements.txt`, and name requirements.txt as the environment"
_LOCKS = {"uv.lock": "name it as the environment", "poetry.lock": _POETRY}


class _Source(Struct):
    """Where a package comes from, in [tool.uv.sources] or in a lock."""

    index: str | None = None
    registry: str | None = None
    path: str | None = None
    editable: str | bool | None = None
    virtual: str | None = None
    directory: str | None = None
    git: str | None = None
    url: str | None = None
    marker: str = ""


class _Index(Struct):
    url: str
    name: str = ""
    explicit: bool = False
    default: bool = False


class _Uv(Struct, rename="kebab"):
    sources: dict[str, _Source | list[_Source]] = {}
    index: list[_Index] = []
    index_url: str | None = None
    extra_index_url: list[str] = []
    find_links: list[str] = []
    constraint_dependencies: list[str] = []
    override_dependencies: list[str] = []


class _Tools(Struct):
    uv: _Uv = msgspec.field(default_factory=_Uv)
    poetry: dict[str, Any] = {}


class _Project(Struct, rename="kebab"):
    name: str = ""
    requires_python: str = ""
    dependencies: list[str] | None = None
    optional_dependencies: dict[str, list[str]] = {}
    dynamic: list[str] = []


class _ProjectFile(Struct):
    project: _Project = msgspec.field(default_factory=_Project)
    tool: _Tools = msgspec.field(default_factory=_Tools)


class _Edge(Struct):
    name: str
    version: str | None = None
    source: _Source | None = None
    extra: list[str] = []
    marker: str = ""


class _File(Struct):
    hash: str | None = None


class _Locked(Struct, rename="kebab"):
    name: str
    source: _Source
    version: str = ""
    dependencies: list[_Edge] = []
    optional_dependencies: dict[str, list[_Edge]] = {}
    wheels: list[_File] = []


class _LockFile(Struct, rename="kebab"):
    version: int
    requires_python: str = ""
    package: list[_Locked] = []


def read_project(draft: Draft, path: str) -> None:
    file = _read_toml(draft, path, _ProjectFile)
    with at(path):
        _choose_python(draft, file.project.requires_python, parent(path))
        _read_dependencies(draft, file, parent(path), "")
    for lock, remedy in _LOCKS.items():
        if os.path.lexists(draft.folder / parent(path) / lock):
            draft.notes.append(f"Versions are chosen anew. To keep those in {lock}, {remedy}")


def require_path(draft: Draft, path: str, extras: str, marker: str) -> None:
    """Require a wheel or a project that is in the system's folder."""
    if path.endswith(".whl"):
        draft.require_wheel(path, extras, marker)
    elif not draft.has(path):
        raise InputError(f"the system's folder has no {path}")
    elif not (draft.folder / path).is_dir():
        raise InputError(f"{path} is not a wheel; {wheel_remedy(path)}")
    elif len(draft.seen) > _MOST_PROJECTS:
        raise InputError(f"more than {_MOST_PROJECTS} projects require each other")
    elif _holds(marker, draft) and draft.is_new(path, extras):
        project = str(PurePosixPath(path, "pyproject.toml"))
        file = _read_toml(draft, project, _ProjectFile) if draft.has(project) else _ProjectFile()
        if file.project.requires_python and not (draft.python or draft.conda):
            with at(project):
                _choose_python(draft, file.project.requires_python, path)
        if file.project.dependencies is None:
            draft.import_from(path)
            draft.projects[canonicalize_name(file.project.name)] = path
            draft.notes.append(f"The set-up code in {path}/ is not run: list what it requires")
        else:
            with at(project):
                _read_dependencies(draft, file, path, extras)


def take_projects_from_folder(draft: Draft) -> None:
    """A requirement that names a project of the folder means it, not its namesake in an index."""
    while own := [pin for pin in draft.requirements if pin.name in draft.projects]:
        draft.requirements = [pin for pin in draft.requirements if pin.name not in draft.projects]
        for pin in own:
            requirement = parse_requirement(pin.text)
            if requirement.extras:
                extras, marker = ",".join(sorted(requirement.extras)), str(requirement.marker or "")
                require_path(draft, draft.projects[pin.name], f"[{extras}]", marker)


def _read_dependencies(draft: Draft, file: _ProjectFile, base: str, extras: str) -> None:
    project, uv, poetry = file.project, file.tool.uv, file.tool.poetry
    if poetry.get("source") or (project.dependencies is None and "dependencies" in poetry):
        raise InputError(f"Poetry's own tables are not read; {_POETRY}")
    if "dependencies" in project.dynamic:
        raise InputError(f"its dependencies are dynamic, so only code can tell them; {_EXPORT}")
    draft.import_from(base)
    draft.projects[canonicalize_name(project.name)] = base
    indexes = _read_indexes(draft, uv, base)
    draft.constraints += map(draft.pin, uv.constraint_dependencies)
    draft.overrides += map(draft.pin, uv.override_dependencies)
    sources: dict[str, _Source] = {
        canonicalize_name(name): source
        for name, choices in uv.sources.items()
        for source in (choices if isinstance(choices, list) else [choices])
        if _holds(source.marker, draft)
    }
    lines = list(project.dependencies or [])
    optional = {canonicalize_name(key): more for key, more in project.optional_dependencies.items()}
    for extra in map(canonicalize_name, re.findall(r"[\w.-]+", extras)):
        if extra not in optional:
            draft.notes.append(f"The project in {base}/ has no extra {extra}")
        lines += optional.get(extra, [])
    for line in lines:
        requirement = parse_requirement(line)
        name = canonicalize_name(requirement.name)
        source = sources.get(name)
        if source is None:
            draft.require(line)
        elif source.index in indexes:
            draft.require(line, index=indexes[source.index])
        elif source.path:
            chosen = f"[{','.join(sorted(requirement.extras))}]" if requirement.extras else ""
            marker = str(requirement.marker or "")
            require_path(draft, draft.inside(source.path, base), chosen, marker)
        elif url := source.git or source.url:
            draft.need_wheel(name, f"git+{url}" if source.git else url)
            draft.require(line)
        else:
            raise InputError(f"the source of {name} cannot be told from this file; {_EXPORT}")
    # A source also holds for a package that only another one requires.
    for package, source in sources.items():
        if source.index in indexes:
            draft.constraints.append(draft.pin(package, index=indexes[source.index]))


def _read_indexes(draft: Draft, uv: _Uv, base: str) -> dict[str, str]:
    """Returns the labels of the indexes, by the names that the file gives them."""
    if uv.index_url:
        draft.index = draft.index_label(uv.index_url)
    draft.extra_indexes += map(draft.index_label, uv.extra_index_url)
    for folder in uv.find_links:
        draft.add_wheels_in(draft.inside(folder, base))
    used = {
        source.index
        for choices in uv.sources.values()
        for source in (choices if isinstance(choices, list) else [choices])
        if _holds(source.marker, draft)
    }
    labels = {}
    for index in uv.index:
        if index.name in used or not index.explicit:
            labels[index.name] = label = draft.index_label(index.url)
            if index.default:
                draft.index = label
            elif not index.explicit:
                draft.extra_indexes.append(label)
    return labels


def read_uv_lock(draft: Draft, path: str) -> None:
    """Takes what the project needs on Linux, without its extras and development groups."""
    file = _read_toml(draft, path, _LockFile)
    with at(path):
        if file.version != 1:
            raise InputError("this version of the format is not known; use `uv export`")
        _choose_python(draft, file.requires_python, parent(path))
        draft.complete = True
        for package in _needed(draft, file.package):
            _require_locked(draft, package, parent(path))


def _needed(draft: Draft, packages: list[_Locked]) -> list[_Locked]:
    by_name: dict[str, list[_Locked]] = {}
    for package in packages:
        by_name.setdefault(package.name, []).append(package)
    members = [p for p in packages if p.source.editable or p.source.virtual]
    roots = [p for p in members if "." in (p.source.editable, p.source.virtual)] or members
    if not roots:
        raise InputError("it locks no project; run `uv lock` again")
    waiting = [(root, "") for root in roots]
    found: dict[tuple[int, str], _Locked] = {}
    while waiting:
        package, extra = waiting.pop()
        if (id(package), extra) in found:
            continue
        found[id(package), extra] = package
        for edge in package.optional_dependencies.get(extra, []) if extra else package.dependencies:
            if _holds(edge.marker, draft):
                fitting = [
                    other
                    for other in by_name.get(edge.name, [])
                    if edge.version in (None, other.version) and edge.source in (None, other.source)
                ]
                if not fitting:
                    raise InputError(f"it lacks {edge.name}; run `uv lock` again")
                waiting += [(fitting[0], name) for name in ("", *edge.extra)]
    return [package for (_, extra), package in found.items() if not extra]


def _require_locked(draft: Draft, package: _Locked, base: str) -> None:
    source, pin = package.source, f"{package.name}=={package.version}"
    project = source.editable or source.virtual or source.directory
    if isinstance(project, str):
        draft.import_from(draft.inside(project, base))
    elif source.path:
        require_path(draft, draft.inside(source.path, base), "", "")
    elif source.registry and "://" in source.registry:
        hashes = tuple(wheel.hash for wheel in package.wheels if wheel.hash)
        draft.require(pin, hashes, draft.index_label(source.registry))
    else:
        if source.registry:
            draft.add_wheels_in(draft.inside(source.registry, base))
        url = f"git+{source.git}" if source.git else source.url or source.registry or "nowhere"
        draft.need_wheel(canonicalize_name(package.name), url)
        draft.require(pin)


def read_python_version(draft: Draft, base: str) -> None:
    """From the .python-version in `base`, or else the one at the folder's top."""
    for pinned in (str(PurePosixPath(base, ".python-version")), ".python-version"):
        if not draft.python and draft.has(pinned):
            match = re.search(r"(?m)^(?:cpython[-@])?(\d\.\d{1,2})\b", draft.text(pinned))
            draft.python = match[1] if match else None


def _choose_python(draft: Draft, requires: str, base: str) -> None:
    """The version asked for, else the one in .python-version, else the nearest to the default."""
    try:
        allowed = SpecifierSet(requires)
    except InvalidSpecifier:
        raise InputError(
            f'requires-python is {requires!r}, which is no range; write one like ">=3.11"'
        ) from None
    read_python_version(draft, base)
    default = int(DEFAULT_PYTHON.split(".")[1])
    minors = [f"3.{minor}" for minor in (*range(default, 40), *range(default - 1, 3, -1))]
    for version in [draft.python] if draft.python else [*minors, "2.7"]:
        if marker_values(version)["python_full_version"] in allowed:
            draft.python = version
            return
        for patch in range(40, -1, -1):
            if f"{version}.{patch}" in allowed:
                draft.python = f"{version}.{patch}"
                return
    asked = f"Python {draft.python}" if draft.python else "every Python"
    raise InputError(
        f"it requires Python {requires}, which rules out {asked}; "
        "change requires-python, or set python in blindrun.toml"
    )


def _holds(marker: str, draft: Draft) -> bool:
    try:
        return not marker or Marker(marker).evaluate(marker_values(draft.python or DEFAULT_PYTHON))
    except (ValueError, KeyError, RecursionError):
        raise InputError(f"{marker[:200]!r} is not a marker") from None


def _read_toml(draft: Draft, path: str, kind: type[Table]) -> Table:
    text = draft.text(path)
    try:
        return msgspec.convert(tomllib.loads(text), kind)
    except (ValueError, msgspec.ValidationError, RecursionError) as error:
        raise InputError(f"{path}: {error}") from None
