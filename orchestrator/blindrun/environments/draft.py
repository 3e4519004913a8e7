"""What the readers of environment files collect, and their one way into the system's folder."""

import os
import re
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path, PurePosixPath, PureWindowsPath

from msgspec import Struct
from packaging.requirements import InvalidRequirement, Requirement
from packaging.utils import InvalidWheelFilename, canonicalize_name, parse_wheel_filename

from blindrun.backends.interface import BackendError
from blindrun.environments.origins import label_for, without_credentials
from blindrun.environments.settings import BuildSettings
from blindrun.storage.folders import file_digest, resolved_within
from blindscore.problems import InputError
from blindscore.reading.text import decode
from blindscore.units import MB, format_size

WHEELS = "wheels"
"""The wheels in this part of a system's folder are used in place of an index's."""
OWN_PROJECT = "if this is the system's own project, write `-e .` in its place"

_FILE_SIZE, _MOST_PINS = 16 * MB, 5000
# `pip freeze` lists these with no marker, and Linux has no use for them.
_OF_OTHER_SYSTEMS = re.compile(
    r"pywin32|pypiwin32|pywinpty|windows-curses|pyreadline3?|pyobjc(-.*)?|tensorflow-metal"
    r"|tensorflow-intel|pkg-resources"
)


class Pin(Struct, frozen=True, kw_only=True):
    """A requirement with no URL. `index` is the label of the only index that may serve it."""

    name: str
    text: str
    hashes: tuple[str, ...] = ()
    index: str | None = None


class LocalWheel(Struct, frozen=True, order=True):
    path: str
    sha256: str


def wheel_remedy(name: str) -> str:
    return (
        f"build its wheel yourself, on Linux and with the same Python, by `pip wheel --no-deps "
        f"-w {WHEELS} {name}`, and submit the folder {WHEELS}/ with the system"
    )


@contextmanager
def at(place: str) -> Iterator[None]:
    """Say where a refused line stands."""
    try:
        yield
    except BackendError:
        raise
    except InputError as error:
        raise InputError(without_credentials(f"{place}: {error}")) from None


class Draft:
    """A recipe while it is being read. Paths are relative to the system's folder."""

    def __init__(self, folder: Path, settings: BuildSettings, python: str | None) -> None:
        self.folder = Path(os.path.realpath(folder))
        self.settings = settings
        self.python = python
        self.conda: list[str] = []
        self.channels: list[str] = []
        self.exported = False
        self.requirements: list[Pin] = []
        self.constraints: list[Pin] = []
        self.overrides: list[Pin] = []
        self.complete = False
        self.prereleases = False
        self.index: str | None = None
        self.extra_indexes: list[str] = []
        self.no_index = False
        self.wheels: dict[str, LocalWheel] = {}
        self.folder_only: set[str] = set()
        self.import_paths: list[str] = []
        self.projects: dict[str, str] = {}
        self.notes: list[str] = []
        self.seen: set[tuple[str, object]] = set()

    def inside(self, name: str, base: str = ".") -> str:
        """Refuses before it looks, so that nothing is told about a path outside."""
        if "\0" in name or len(name) > 1000:
            raise InputError(f"{name[:80]!r} is not a path")
        if re.match(r"[\w+]{2,}:|git@", name):
            raise InputError(f"{name} is a URL, which is not fetched; put the file in the folder")
        path = resolved_within(self.folder, self.folder / base / name.replace("\\", "/"))
        if PureWindowsPath(name).anchor or path is None:
            raise InputError(
                f"{name} lies outside the system's folder; copy it in, and give a relative path"
            )
        return path.relative_to(self.folder).as_posix()

    def file(self, path: str) -> Path:
        file = self.folder / self.inside(path)
        if not os.path.isfile(file):
            raise InputError(f"the system's folder has no file {path}")
        return file

    def has(self, path: str) -> bool:
        return os.path.exists(self.folder / self.inside(path))

    def text(self, path: str) -> str:
        file = self.file(path)
        if file.stat().st_size > _FILE_SIZE:
            raise InputError(f"{path} is larger than {format_size(_FILE_SIZE)}")
        text = decode(file.read_bytes())
        if text is None:
            raise InputError(f"{path} is not text; save it as UTF-8")
        return "\n".join(str(text).lstrip("\ufeff").splitlines())

    def is_new(self, path: str, role: object) -> bool:
        """False the second time, so that files which include each other are read once."""
        known = (path, role) in self.seen
        self.seen.add((path, role))
        return not known

    def index_label(self, name: str) -> str:
        return label_for("index", name, self.settings)

    def pin(self, text: str, hashes: tuple[str, ...] = (), index: str | None = None) -> Pin:
        requirement = parse_requirement(text)
        name = canonicalize_name(requirement.name)
        if requirement.url:
            self.need_wheel(name, requirement.url)
            requirement.url, hashes = None, ()
        for digest in hashes:
            if not re.fullmatch("sha256:[0-9a-f]{64}", digest):
                raise InputError(f"{digest} is not a hash of the form sha256:DIGEST")
        if len(self.requirements) + len(self.constraints) > _MOST_PINS:
            raise InputError(f"there are more than {_MOST_PINS:,} requirements")
        requirement.name = name
        digests = tuple(sorted(digest.removeprefix("sha256:") for digest in hashes))
        return Pin(name=name, text=str(requirement), hashes=digests, index=index)

    def require(self, text: str, hashes: tuple[str, ...] = (), index: str | None = None) -> None:
        pin = self.pin(text, hashes, index)
        if _OF_OTHER_SYSTEMS.fullmatch(pin.name):
            self.notes.append(f"Leaving out {pin.name}, which is not for Linux")
        else:
            self.requirements.append(pin)

    def need_wheel(self, name: str, url: str) -> None:
        """A package that is named by a URL can only come as a wheel in the folder."""
        if name in map(wheel_name, self.wheels):
            self.folder_only.add(name)
        elif url.startswith("file:"):
            raise InputError(
                f"{name} comes from {url}, outside the system's folder; {OWN_PROJECT}. Otherwise "
                "name it with its version, as `pip list --format=freeze` does, or put its wheel "
                f"in {WHEELS}/"
            )
        else:
            raise InputError(f"{name} comes from {url}, which is not fetched; {wheel_remedy(url)}")

    def add_wheel(self, path: str) -> str:
        name = wheel_name(path)
        if path not in self.wheels:
            self.wheels[path] = LocalWheel(path, file_digest(self.file(path)))
        return name

    def add_wheels_in(self, path: str) -> None:
        for file in sorted((self.folder / self.inside(path)).glob("*.whl")):
            self.add_wheel(str(PurePosixPath(path, file.name)))

    def require_wheel(self, path: str, extras: str = "", marker: str = "") -> None:
        name = self.add_wheel(path)
        self.folder_only.add(name)
        version = parse_wheel_filename(PurePosixPath(path).name)[1]
        self.require(f"{name}{extras}=={version}" + (f" ; {marker}" if marker else ""))

    def import_from(self, path: str) -> None:
        """Stands for installing a project of the folder, which would run its set-up code."""
        source = str(PurePosixPath(path, "src"))
        if not path.isprintable():
            raise InputError(f"{path!r} is not a path")
        # src/ may itself be the package, or hold other code beside a package at the top.
        for chosen in [source, path] if self.has(source) else [path]:
            if chosen not in self.import_paths:
                self.import_paths.append(chosen)


def parse_requirement(text: str) -> Requirement:
    try:
        if not text.replace("\t", " ").isprintable():
            raise InvalidRequirement
        return Requirement(text)
    except (InvalidRequirement, RecursionError):
        raise InputError(
            f"{text[:200]!r} is not a requirement; write, for example, numpy==2.1.0"
        ) from None


def wheel_name(path: str) -> str:
    try:
        return parse_wheel_filename(PurePosixPath(path).name)[0]
    except InvalidWheelFilename:
        raise InputError(f"{path} is not named as a wheel is; give it its first name") from None


def parent(path: str) -> str:
    return str(PurePosixPath(path).parent)
