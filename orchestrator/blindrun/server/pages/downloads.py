"""Downloads in the browser: a file as it is, a folder as a tar, and its checksums."""

import re
from collections.abc import Iterable, Iterator
from functools import lru_cache
from pathlib import Path

from fastapi import Response
from fastapi.responses import FileResponse, StreamingResponse

from blindrun.competition.archive.systems import folder_name, stored_system, system_tar
from blindrun.competition.runs.downloads import checked_path, find_download, manifest_of
from blindrun.server.openapi import BYTES
from blindrun.server.pages.context import PageContext
from blindrun.storage.archives import stream_tree
from blindrun.storage.listing import checksum_lines

# The one form of range with which a browser resumes. Any other gets the whole file.
_REST = re.compile(r"bytes=([0-9]{1,18})-")


def download(context: PageContext) -> Response:
    """The address names a dataset, or any other download by its id."""
    stored = find_download(context.comp, context.actor, context.named("dataset"))
    stored = stored._replace(path=stored.path or context.named("dataset").replace(":", "-"))
    if context.text("checksums"):
        lines = checksum_lines(manifest_of(context.comp, stored))
        return Response(lines, media_type="text/plain; charset=utf-8")
    path, name = checked_path(context.comp, stored), stored.path.rpartition("/")[2]
    if path.is_file():
        return FileResponse(path, media_type=BYTES, filename=name)
    size, tag = _tar_size(path, stored.path), f'"{stored.digest}"'
    asked = context.request.headers
    rest = _REST.fullmatch(asked.get("range", "")) if asked.get("if-range", tag) == tag else None
    start = int(rest[1]) if rest else 0
    if start >= size:
        return Response(status_code=416, headers={"content-range": f"bytes */{size}"})
    headers = {
        "content-disposition": f'attachment; filename="{name}.tar"',
        "content-length": str(size - start),
        "accept-ranges": "bytes",
        "etag": tag,
    }
    if rest:
        headers["content-range"] = f"bytes {start}-{size - 1}/{size}"
    pieces = _from_byte(start, stream_tree(path, stored.path))
    return StreamingResponse(pieces, 206 if rest else 200, headers, "application/x-tar")


def export_system(context: PageContext) -> Response:
    system, folder = stored_system(context.comp, context.actor, context.text("system"))
    name = f"{folder_name(system.name)}-v{system.version}"
    headers = {"content-disposition": f'attachment; filename="{name}.tar"'}
    return StreamingResponse(system_tar(system, folder, name), 200, headers, "application/x-tar")


@lru_cache(maxsize=256)
def _tar_size(folder: Path, name: str) -> int:
    return sum(map(len, stream_tree(folder, name)))


def _from_byte(start: int, pieces: Iterable[bytes]) -> Iterator[bytes]:
    for piece in pieces:
        if start < len(piece):
            yield piece[start:]
        start = max(0, start - len(piece))
