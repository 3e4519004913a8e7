"""Streaming a request's file to the store's staging folder."""

import re
from collections.abc import AsyncIterator, Callable, Iterator
from contextlib import asynccontextmanager, contextmanager
from functools import partial
from pathlib import Path
from typing import IO, NamedTuple

from anyio import CancelScope, to_thread
from fastapi import Request

from blindrun.competition.folder import Competition
from blindrun.server.auth import competition_of
from blindrun.server.forms import read_form
from blindrun.server.middleware import BODY_LIMIT, allow_body, too_large
from blindscore.problems import InputError
from blindscore.units import KB

_WRITE_AT = 512 * KB


class ReceivedFile(NamedTuple):
    """`name` is the sender's own, tidied. The file lies alone in a folder of its own."""

    path: Path
    name: str


@asynccontextmanager
async def received(
    request: Request, limit: int, spend: Callable[[int], None] = lambda _: None
) -> AsyncIterator[ReceivedFile]:
    """A multipart form's file, or else the raw body, on disk for the length of a block.

    `spend` is given each piece's size before it is written, and may refuse it.
    """
    if request.headers.get("content-type", "").lower().startswith("multipart/"):
        form = await read_form(request)
        if form.file_name is None:
            raise InputError("choose a file to upload")
        name, chunks = _tidy_name(form.file_name), form.file_chunks()
    else:
        name, chunks = "upload", request.stream()
    if int(request.headers.get("content-length", 0)) > limit + BODY_LIMIT:
        raise too_large(limit)
    allow_body(request, limit + BODY_LIMIT)
    staged = _staged_file(competition_of(request), name)
    in_thread = partial(to_thread.run_sync, limiter=request.app.state.intake.writing)
    file = await in_thread(staged.__enter__)
    try:
        async for piece in _pieces(chunks, limit):
            spend(len(piece))
            await in_thread(file.write, piece)
        await in_thread(file.flush)
        yield ReceivedFile(Path(file.name), name)
    finally:
        with CancelScope(shield=True):
            await in_thread(staged.__exit__, None, None, None)


@contextmanager
def _staged_file(comp: Competition, name: str) -> Iterator[IO[bytes]]:
    with comp.store.staging.temporary() as folder, (folder / name).open("xb") as file:
        yield file


async def _pieces(chunks: AsyncIterator[bytes], limit: int) -> AsyncIterator[bytes]:
    """Large enough to be worth handing to a thread."""
    waiting: list[bytes] = []
    size = given = 0
    async for chunk in chunks:
        size += len(chunk)
        if size > limit:
            raise too_large(limit)
        waiting.append(chunk)
        if size - given >= _WRITE_AT or len(waiting) >= 1000:
            yield b"".join(waiting)
            waiting, given = [], size
    yield b"".join(waiting)


def _tidy_name(name: str) -> str:
    """Fit to be a file's name, since messages about a file quote that."""
    last = re.split(r"[/\\]", name)[-1]
    return re.sub(r"[^\w.+@() -]", "_", last)[-60:].lstrip(". ") or "upload"
