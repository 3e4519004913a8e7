"""Exactly what a system's environment and models consist of. A lock holds no URL."""

import hashlib
from typing import Literal

import msgspec
from msgspec import Struct

ENVIRONMENT = "env"
PREFIX = f"/blindrun/{ENVIRONMENT}"


class Package(Struct, frozen=True, kw_only=True):
    """`origin` is the label of its index or channel, and `file` its path there or in the folder."""

    name: str
    version: str
    source: Literal["conda", "index", "folder"]
    origin: str = ""
    file: str
    sha256: str


class Model(Struct, frozen=True, kw_only=True):
    """`name` is the hub's present name for it, and `refs` the revisions by which it loads."""

    name: str
    commit: str
    parameters: int | None = None
    refs: tuple[str, ...] = ("main",)
    files: tuple[str, ...] = ()


class Layer(Struct, frozen=True, kw_only=True):
    """A folder that a run sees at /blindrun/`name`. Layers with one `key` have one content.

    A model that the hub knows by two names has two layers, with the same key.
    """

    name: str
    key: str


class Lock(Struct, frozen=True, kw_only=True):
    """`import_paths` are the parts of the system's folder that Python imports from."""

    platform: str
    packages: tuple[Package, ...] = ()
    import_paths: tuple[str, ...] = ()
    models: tuple[Model, ...] = ()
    layers: tuple[Layer, ...] = ()

    @property
    def python(self) -> str | None:
        return python_among(self.packages)


def python_among(packages: tuple[Package, ...]) -> str | None:
    return next((p.version for p in packages if (p.source, p.name) == ("conda", "python")), None)


def environment_key(
    platform: str, packages: tuple[Package, ...], import_paths: tuple[str, ...]
) -> str:
    files = sorted((package.file.split("/")[-1], package.sha256) for package in packages)
    return digest_of("environment 1", platform, files, import_paths)


def digest_of(*description: object) -> str:
    return hashlib.sha256(msgspec.json.encode(description, order="deterministic")).hexdigest()
