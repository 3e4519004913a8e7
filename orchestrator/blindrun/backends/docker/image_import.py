"""Freezing a container image as a folder, from which any engine can load it.

The folder holds `config.json` and each layer as `SHA256.tar`. It names no tag. An engine skips a
layer whose digest it already has, so every digest is checked here: otherwise a file could claim
the layers of another team's image.
"""

import gzip
import hashlib
import io
import lzma
import posixpath
import shutil
import sys
import tarfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import islice
from pathlib import Path
from typing import IO, Annotated, TypeVar

import msgspec
from msgspec import Meta, Struct

from blindrun.backends.common.docker_engine import engine, engine_architecture, find_or_pull
from blindrun.backends.docker.download import ChunkReader
from blindscore.limits import ReadLimits
from blindscore.problems import InputError
from blindscore.units import MB, format_size

CONFIG = "config.json"
CACHE_LABEL = "blindrun.cache"

_MOST_ENTRIES = 10_000
_MOST_LAYERS = 125  # Docker's own limit
_MOST_MANIFESTS = 100
_LARGEST_JSON = 8 * MB
_GZIP, _ZSTD = b"\x1f\x8b", b"\x28\xb5\x2f\xfd"

# tarfile recurses on each extended header, and lets a bad number in one through as ValueError.
_DAMAGE = (
    tarfile.TarError,
    gzip.BadGzipFile,
    zlib.error,
    lzma.LZMAError,
    EOFError,
    RecursionError,
    ValueError,
)

_Record = TypeVar("_Record")
_Text = Annotated[str, Meta(pattern=r"^[^\x00]*$", max_length=100_000)]
_Word = Annotated[str, Meta(pattern=r"^[a-z0-9._]*\Z", max_length=20)]


class _Manifest(Struct, rename="pascal"):
    config: str
    layers: Annotated[list[str], Meta(min_length=1, max_length=_MOST_LAYERS)]


class _Blob(Struct):
    digest: str

    @property
    def file(self) -> str:
        return f"blobs/{self.digest.replace(':', '/')}"


class _OciNode(Struct):
    """An index, which has `manifests`, or one platform's manifest: see the OCI image-spec."""

    manifests: Annotated[list[_Blob], Meta(max_length=_MOST_MANIFESTS)] = []
    config: _Blob | None = None
    layers: Annotated[list[_Blob], Meta(max_length=_MOST_LAYERS)] = []


class Startup(Struct, rename="pascal"):
    env: list[_Text] | None = None
    working_dir: _Text | None = None
    labels: dict[str, str] | None = None


class Layers(Struct):
    diff_ids: list[Annotated[str, Meta(pattern=r"^sha256:[0-9a-f]{64}\Z")]]
    type: str = "layers"


class ImageConfig(Struct):
    """All that is kept of a configuration: no volume, user, entry point or health check."""

    rootfs: Layers
    architecture: _Word
    os: _Word
    variant: _Word = ""
    config: Startup | None = None


def freeze_image(source: str | Path, target: Path, limits: ReadLimits) -> None:
    """Fill the empty folder `target` from an image's name or an untrusted `docker save` file."""
    if isinstance(source, Path):
        with source.open("rb") as file:
            _freeze(file, source.name, target, limits)
    else:
        with _saved(source) as download:
            _freeze(download, source, target, limits)


def save_image(reference: str, file: Path) -> None:
    """Do as `docker save` does, pulling the image if the engine lacks it."""
    with _saved(reference) as download, file.open("wb") as target:
        shutil.copyfileobj(download, target, MB)


def layer_file(diff_id: str) -> str:
    return f"{diff_id.removeprefix('sha256:')}.tar"


@contextmanager
def _saved(reference: str) -> Iterator[IO[bytes]]:
    with engine() as api:
        yield io.BufferedReader(ChunkReader(api.get_image(find_or_pull(api, reference))))


def _freeze(file: IO[bytes], name: str, target: Path, limits: ReadLimits) -> None:
    scratch = target / "unpacked"
    scratch.mkdir()
    try:
        files = _unpack(file, scratch, _Allowance(limits))
        config, layers = _read_image(files, engine_architecture())
        allowance = _Allowance(limits)
        for layer, diff_id in zip(layers, config.rootfs.diff_ids, strict=True):
            _keep_layer(layer, diff_id, target, allowance)
        (target / CONFIG).write_bytes(msgspec.json.encode(_harmless(config)))
    except _DAMAGE:
        raise InputError(f"{name} is cut short, or is not a file from `docker save`") from None
    except _RefusedError as error:
        raise InputError(f"{name} {error}") from None
    finally:
        shutil.rmtree(scratch)


class _RefusedError(Exception):
    """The message continues the file's name."""


class _Allowance:
    def __init__(self, limits: ReadLimits) -> None:
        self._limits = limits
        self._size = self._files = 0

    def count_file(self, size: int) -> None:
        self._files += 1
        if self._files > self._limits.archive_files:
            raise _RefusedError(f"holds over {self._limits.archive_files:,} files")
        self._spend(size)

    def copy(self, source: io.BufferedIOBase | IO[bytes], path: Path) -> None:
        with path.open("wb") as target:
            while chunk := source.read(MB):
                self._spend(len(chunk))
                target.write(chunk)

    def _spend(self, size: int) -> None:
        self._size += size
        if self._size > self._limits.archive_size:
            raise _RefusedError(f"unpacks to over {format_size(self._limits.archive_size)}")


class _SmallHeaders(tarfile.TarInfo):
    """tarfile reads an extended header into memory whole, however long it claims to be."""

    def _proc_member(self, archive: tarfile.TarFile) -> tarfile.TarInfo:
        if self.size < 0 or (self.size > MB and not self.isreg()):
            raise tarfile.ReadError
        member: tarfile.TarInfo = super()._proc_member(archive)  # type: ignore[misc]
        return member


def _unpack(file: IO[bytes], scratch: Path, allowance: _Allowance) -> dict[str, Path]:
    """Files are stored under numbers, so that no name in the archive is ever used as a path."""
    files, links = {}, {}
    with tarfile.open(fileobj=file, mode="r|*", tarinfo=_SmallHeaders) as archive:
        for number, member in enumerate(archive):
            if number >= _MOST_ENTRIES:
                raise _RefusedError("has too many entries to be from `docker save`")
            name = posixpath.normpath(member.name)
            if member.isreg() and (content := archive.extractfile(member)):
                files[name] = scratch / str(number)
                allowance.copy(content, files[name])
            elif member.issym():
                # `docker save` stores a repeated layer as a link to the first.
                beside = posixpath.join(posixpath.dirname(name), member.linkname)
                links[name] = posixpath.normpath(beside)
    return files | {name: files[to] for name, to in links.items() if to in files}


def _part(files: dict[str, Path], name: str) -> Path:
    if path := files.get(posixpath.normpath(name)):
        return path
    raise _RefusedError(f"lacks {name[:100]}; make it with `docker save` (not `docker export`)")


def _decode(files: dict[str, Path], name: str, kind: type[_Record]) -> _Record:
    path = _part(files, name)
    if path.stat().st_size > _LARGEST_JSON:
        raise _RefusedError(f"has a {name[:100]} of over {format_size(_LARGEST_JSON)}")
    try:
        return msgspec.json.decode(path.read_bytes(), type=kind)
    except (msgspec.DecodeError, UnicodeDecodeError, RecursionError) as error:
        raise _RefusedError(f"has a faulty {name[:100]}: {error}") from None


def _platforms(files: dict[str, Path]) -> Iterator[_Manifest]:
    """manifest.json names only the platform of the machine that saved it. The index has all."""
    manifests = _decode(files, "manifest.json", list[_Manifest])
    if len(manifests) != 1:
        raise _RefusedError(f"holds {len(manifests)} images; save exactly one, as NAME:TAG")
    yield manifests[0]
    waiting = ["index.json"]
    # An index also lists the platforms that were never pulled.
    for name in islice(filter(files.__contains__, waiting), _MOST_MANIFESTS):
        node = _decode(files, name, _OciNode)
        waiting += [blob.file for blob in node.manifests]
        if node.config and node.layers and node.config.file in files:
            yield _Manifest(node.config.file, [blob.file for blob in node.layers])


def _read_image(files: dict[str, Path], architecture: str) -> tuple[ImageConfig, list[Path]]:
    offered = set()
    for manifest in _platforms(files):
        config = _decode(files, manifest.config, ImageConfig)
        if (config.os, config.architecture) == ("linux", architecture):
            if len(config.rootfs.diff_ids) != len(manifest.layers):
                raise _RefusedError("does not hold the layers that its configuration lists")
            return config, [_part(files, name) for name in manifest.layers]
        offered.add(f"{config.os}/{config.architecture}")
    # That is the platform of a build's attestations.
    names = " and ".join(sorted(offered - {"unknown/unknown"})) or "no known platform"
    raise _RefusedError(
        f"is an image for {names}, not for Linux on {architecture}, where it would run; "
        f"build it with `docker build --platform linux/{architecture}`"
    )


def _copy_zstd(file: IO[bytes], path: Path, allowance: _Allowance) -> None:
    if sys.version_info >= (3, 14):
        from compression import zstd
    else:
        import backports.zstd as zstd
    try:
        allowance.copy(zstd.ZstdFile(file), path)
    except (zstd.ZstdError, EOFError):
        raise _RefusedError("has a zstd layer that is damaged or cut short") from None


def _keep_layer(layer: Path, diff_id: str, target: Path, allowance: _Allowance) -> None:
    path = target / layer_file(diff_id)
    if path.exists():
        return
    with layer.open("rb") as file:
        start = file.peek(4)
        if start.startswith(_ZSTD):
            _copy_zstd(file, path, allowance)
        else:
            allowance.copy(gzip.GzipFile(fileobj=file) if start.startswith(_GZIP) else file, path)
    with path.open("rb") as file:
        if f"sha256:{hashlib.file_digest(file, 'sha256').hexdigest()}" != diff_id:
            raise _RefusedError("has a layer that does not match its digest")
    # An engine unpacks sparse files, and layers that are still compressed, to their full size.
    with tarfile.open(path, "r:", tarinfo=_SmallHeaders) as archive:
        for member in archive:
            allowance.count_file(member.size if member.issparse() else 0)


def _harmless(config: ImageConfig) -> ImageConfig:
    startup = config.config or Startup()
    # NVIDIA's runtime would give an image the GPUs that this variable asks for.
    env = [
        entry
        for entry in startup.env or []
        if entry.find("=") > 0 and not entry.startswith("NVIDIA_VISIBLE_DEVICES=")
    ]
    kept = Startup(env, startup.working_dir or "", {CACHE_LABEL: "system"})
    return msgspec.structs.replace(config, config=kept, rootfs=Layers(config.rootfs.diff_ids))
