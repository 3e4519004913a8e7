"""The files that a package index lists, and what a wheel says about itself."""

import json
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from html.parser import HTMLParser
from pathlib import Path
from urllib.parse import unquote, urldefrag, urljoin, urlsplit

from msgspec import Struct

from blindrun.backends.interface import BackendError
from blindrun.environments import download
from blindrun.environments.context import BuildContext, BuildFailed
from blindrun.environments.draft import Draft
from blindrun.environments.origins import Origin
from blindrun.storage.folders import file_digest
from blindscore.units import MB

JSON_PAGE = "application/vnd.pypi.simple.v1+json"
_METADATA_SIZE = 4 * MB


class Link(Struct, frozen=True, kw_only=True):
    """A file on a project's page (PEP 503 and 691)."""

    file: str
    url: str
    sha256: str
    requires_python: str | None
    yanked: bool
    has_metadata: bool


class _Anchors(HTMLParser):
    def __init__(self, page: str) -> None:
        super().__init__()
        self.found: list[dict[str, str | None]] = []
        self.feed(page)

    def handle_starttag(self, tag: str, attrs: list[tuple[str, str | None]]) -> None:
        if tag == "a":
            self.found.append(dict(attrs))


def links(name: str, origin: Origin, context: BuildContext) -> list[Link]:
    try:
        page, address = download.read(
            f"{origin.url}/{name}/", origin, name, context, f"{JSON_PAGE}, text/html;q=0.1"
        )
    except download.Missing:
        return []
    try:
        read = _json_links if page.lstrip().startswith(b"{") else _html_links
        return list(read(page.decode(errors="replace"), address))
    except (ValueError, LookupError, TypeError):
        raise BackendError(f"{origin.name} sent a page for {name} that cannot be read") from None


def _json_links(page: str, address: str) -> Iterator[Link]:
    for file in json.loads(page)["files"]:
        yield Link(
            file=file["filename"],
            url=urldefrag(urljoin(address, file["url"])).url,
            sha256=file["hashes"].get("sha256", ""),
            requires_python=file.get("requires-python"),
            yanked=bool(file.get("yanked")),
            has_metadata=bool(file.get("core-metadata")),
        )


def _html_links(page: str, address: str) -> Iterator[Link]:
    for anchor in _Anchors(page).found:
        url, fragment = urldefrag(urljoin(address, anchor.get("href") or ""))
        yield Link(
            file=unquote(urlsplit(url).path).split("/")[-1],
            url=url,
            sha256=fragment.removeprefix("sha256=") if fragment.startswith("sha256=") else "",
            requires_python=anchor.get("data-requires-python"),
            yanked="data-yanked" in anchor,
            has_metadata="data-core-metadata" in anchor or "data-dist-info-metadata" in anchor,
        )


@contextmanager
def _opened(wheel: Path, name: str) -> Iterator[zipfile.ZipFile]:
    try:
        with zipfile.ZipFile(wheel) as archive:
            yield archive
    except (zipfile.BadZipFile, zlib.error, EOFError, RuntimeError, UnicodeError) as error:
        raise BuildFailed(f"{name} is not a sound wheel ({error}); build it again") from None


def metadata_of(wheel: Path, name: str) -> bytes:
    with _opened(wheel, name) as archive:
        for member in archive.infolist():
            if member.filename.endswith(".dist-info/METADATA") and member.filename.count("/") == 1:
                # Other methods unpack without bound, however little is asked for.
                if member.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
                    raise zipfile.BadZipFile("its compression is not deflate")
                with archive.open(member) as file:
                    return file.read(_METADATA_SIZE)
        raise zipfile.BadZipFile("it has no METADATA")


def unpacked_size(wheel: Path, name: str) -> int:
    """As the wheel declares it, which may be a lie."""
    with _opened(wheel, name) as archive:
        return sum(member.file_size for member in archive.infolist())


def in_folder(folder: Path, path: str, sha256: str, context: BuildContext) -> Path:
    file = Draft(folder, context.settings, None).file(path)
    if file_digest(file) != sha256:
        raise BuildFailed(f"{path} has changed since it was read; try again")
    return file
