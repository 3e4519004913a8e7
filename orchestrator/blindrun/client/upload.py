"""A system on this machine, as the bytes of a form that uploads it."""

import re
import secrets
import stat
import tempfile
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import NamedTuple

from blindrun.competition.submissions.snapshot import Origin
from blindrun.storage.archives import is_archive, stream_tree
from blindrun.storage.folders import tree_size, walk
from blindscore.problems import InputError
from blindscore.units import MB

Fields = dict[str, list[str]]


class Upload(NamedTuple):
    """For a folder, `size` leaves out the tar's headers."""

    name: str
    size: int
    chunks: Iterator[bytes]


@contextmanager
def packed(origin: Origin) -> Iterator[Upload]:
    """A folder is packed as it is sent. An image is first saved to a temporary file."""
    path = Path(origin.where)
    if origin.kind == "image" and not path.is_file():
        from blindrun.backends.docker.image_import import save_image

        with tempfile.TemporaryDirectory(prefix="blindrun-") as folder:
            save_image(origin.where, saved := Path(folder) / "image.tar")
            yield _file(saved)
    elif path.is_dir():
        yield Upload(f"{path.resolve().name}.tar", tree_size(path), _folder_chunks(path))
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
        yield from _with_progress_bar(upload)
        yield f"\r\n--{boundary}--\r\n".encode()

    return f"multipart/form-data; boundary={boundary}", _in_large_pieces(body())


def _file(path: Path) -> Upload:
    def chunks() -> Iterator[bytes]:
        with path.open("rb") as file:
            yield from iter(partial(file.read, MB), b"")

    return Upload(path.name, path.stat().st_size, chunks())


def _folder_chunks(folder: Path) -> Iterator[bytes]:
    def state() -> dict[str, tuple[int, int]]:
        files = ((name, one) for name, one in walk(folder) if stat.S_ISREG(one.st_mode))
        return {name: (one.st_size, one.st_mtime_ns) for name, one in files}

    before = state()
    # The server takes off one wrapping folder, unless the command names it. None names this one.
    yield from stream_tree(folder, f"upload-{secrets.token_hex(8)}")
    if changed := sorted(before.items() ^ state().items()):
        raise InputError(f"{folder / changed[0][0]} changed during the upload; submit again")


def _with_progress_bar(upload: Upload) -> Iterator[bytes]:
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
        bar, sent = shown.add_task("", total=upload.size), 0
        for chunk in upload.chunks:
            yield chunk
            sent += len(chunk)
            shown.update(bar, completed=min(sent, upload.size))


def _in_large_pieces(chunks: Iterable[bytes]) -> Iterator[bytes]:
    waiting = bytearray()
    for chunk in chunks:
        waiting += chunk
        if len(waiting) >= MB // 16:
            yield bytes(waiting)
            waiting.clear()
    yield bytes(waiting)
