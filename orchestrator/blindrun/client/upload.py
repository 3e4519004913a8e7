"""A system on this machine, sent file by file or as the bytes of one form."""

import logging
import re
import secrets
import stat
import tempfile
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import NamedTuple

import httpx
import msgspec

from blindrun.backends.images.cache import cache_folder
from blindrun.client.http import Client, Unreachable
from blindrun.competition.access import NotFound
from blindrun.competition.submissions import uploads
from blindrun.competition.submissions.snapshot import Origin
from blindrun.competition.submissions.uploads import BATCH_SIZE, Piece
from blindrun.storage.archives import is_archive, is_macos_metadata, stream_tree
from blindrun.storage.digest_cache import scan_folder
from blindrun.storage.folders import Ignores, open_regular, walk
from blindrun.storage.listing import Item, encode_listing
from blindscore.limits import ReadLimits
from blindscore.problems import InputError
from blindscore.units import MB

Fields = dict[str, list[str]]

_log = logging.getLogger(__name__)

_WAITS = (1, 2, 4, 8, 15)
_HEADING = 200
# The server digests a file when its last piece comes.
_WHILE_DIGESTING = httpx.Timeout(3600, connect=15, write=300)


class Upload(NamedTuple):
    """For a folder, `size` leaves out the tar's headers."""

    name: str
    size: int
    chunks: Iterator[bytes]


def send_folder(
    client: Client,
    team: str | None,
    folder: Path,
    ignores: Ignores,
    check: Callable[[str], object] = bool,
) -> str | None:
    """Send the files that the team has not sent before, and give the upload's id.

    None if the server takes only whole archives. After a cut, a call goes on where the last ended.
    `check` is given the id before any file is sent, and may refuse the upload.
    """
    try:
        limits = client.get("/uploads/limits", ReadLimits)
    except NotFound:
        return None
    listing = scan_folder(
        folder, lambda path: is_macos_metadata(path) or ignores(path), cache_folder(), limits
    )
    manifest, files = encode_listing(listing), {item.content: item for item in listing if item.size}

    def post(path: str, content: bytes, **fields: str) -> httpx.Response:
        form = {"data": {"team": team or "", **fields}, "files": {"file": ("upload", content)}}
        return client.request("POST", path, timeout=_WHILE_DIGESTING, **form)

    failures = 0
    while True:
        try:
            upload = client.decode(post("/uploads", manifest), uploads.Upload)
            check(upload.id)
            wanted = [
                (item, upload.missing[key]) for key, item in files.items() if key in upload.missing
            ]
            with _progress_bar(sum(item.size - offset for item, offset in wanted)) as advance:
                for batch, size in _batches(folder, wanted):
                    post("/uploads/pieces", batch, upload=upload.id)
                    advance(size)
                    failures = 0
            return upload.id
        except Unreachable as error:
            if failures == len(_WAITS):
                raise Unreachable(f"{error}. Submit again: what has arrived is kept") from error
            _log.warning("%s. Going on in %d s.", error, _WAITS[failures])
            time.sleep(_WAITS[failures])
            failures += 1


def _batches(folder: Path, wanted: list[tuple[Item, int]]) -> Iterator[tuple[bytes, int]]:
    """Each request's body, and how many bytes of files it holds."""
    batch, size = bytearray(), 0
    for item, offset in wanted:
        with open_regular(folder / item.name) as file:
            file.seek(offset)
            while (at := file.tell()) < item.size:
                data = file.read(min(item.size - at, BATCH_SIZE - _HEADING - len(batch)))
                if not data:
                    raise _changed(folder / item.name)
                batch += msgspec.json.encode(Piece(item.content, item.size, at, len(data)))
                batch += b"\n" + data
                size += len(data)
                if len(batch) >= BATCH_SIZE - 2 * _HEADING:
                    yield bytes(batch), size
                    batch, size = bytearray(), 0
    if batch:
        yield bytes(batch), size


def _changed(path: Path) -> InputError:
    return InputError(f"{path} changed during the upload; submit again")


@contextmanager
def packed(origin: Origin, ignores: Ignores | None = None) -> Iterator[Upload]:
    """A folder is packed as it is sent. An image is first saved to a temporary file."""
    path = Path(origin.where)
    if origin.kind == "image" and not path.is_file():
        from blindrun.backends.docker.image_import import save_image

        with tempfile.TemporaryDirectory(prefix="blindrun-") as folder:
            save_image(origin.where, saved := Path(folder) / "image.tar")
            yield _file(saved)
    elif path.is_dir():
        size = sum(size for size, _ in _files_of(path, ignores).values())
        yield Upload(f"{path.resolve().name}.tar", size, _folder_chunks(path, ignores))
    elif not path.exists():
        raise InputError(f"the folder {origin.where} does not exist")
    elif origin.kind == "image" or is_archive(path):
        yield _file(path)
    else:
        raise InputError(f"{origin.where} is not a folder, a zip or a tar archive")


def form_body(fields: Fields, upload: Upload) -> tuple[str, Iterator[bytes]]:
    """The content type and the body. httpx encodes only a file that it can measure and rewind."""
    boundary = secrets.token_hex(20)

    def heading(name: str, more: str = "") -> bytes:
        line = f'Content-Disposition: form-data; name="{name}"{more}'
        return f"--{boundary}\r\n{line}\r\n\r\n".encode()

    def body() -> Iterator[bytes]:
        for name, values in fields.items():
            yield from (heading(name) + value.encode() + b"\r\n" for value in values)
        file_name = re.sub(r"[^\w.+@() -]", "_", upload.name)
        yield heading("file", f'; filename="{file_name}"')
        with _progress_bar(upload.size) as advance:
            for chunk in upload.chunks:
                yield chunk
                advance(len(chunk))
        yield f"\r\n--{boundary}--\r\n".encode()

    return f"multipart/form-data; boundary={boundary}", _in_large_pieces(body())


def _file(path: Path) -> Upload:
    def chunks() -> Iterator[bytes]:
        with path.open("rb") as file:
            yield from iter(partial(file.read, MB), b"")

    return Upload(path.name, path.stat().st_size, chunks())


def _files_of(folder: Path, ignores: Ignores | None) -> dict[str, tuple[int, int]]:
    files = ((name, one) for name, one in walk(folder, ignores) if stat.S_ISREG(one.st_mode))
    return {name: (one.st_size, one.st_mtime_ns) for name, one in files}


def _folder_chunks(folder: Path, ignores: Ignores | None) -> Iterator[bytes]:
    before = _files_of(folder, ignores)
    # The server takes off one wrapping folder, unless the command names it. None names this one.
    yield from stream_tree(folder, f"upload-{secrets.token_hex(8)}", ignores)
    if changed := sorted(before.items() ^ _files_of(folder, ignores).items()):
        raise _changed(folder / changed[0][0])


@contextmanager
def _progress_bar(total: int) -> Iterator[Callable[[int], None]]:
    from rich import progress
    from rich.console import Console

    columns = (
        progress.TextColumn("Uploading"),
        progress.BarColumn(),
        progress.DownloadColumn(binary_units=True),
        progress.TransferSpeedColumn(),
        progress.TimeRemainingColumn(),
    )
    with progress.Progress(*columns, console=Console(stderr=True), redirect_stdout=False) as shown:
        bar = shown.add_task("", total=total)
        yield lambda size: shown.advance(bar, min(size, shown.tasks[0].remaining or 0))


def _in_large_pieces(chunks: Iterable[bytes]) -> Iterator[bytes]:
    waiting = bytearray()
    for chunk in chunks:
        waiting += chunk
        if len(waiting) >= MB // 16:
            yield bytes(waiting)
            waiting.clear()
    yield bytes(waiting)
