"""Streaming a request's file to the store's staging folder."""

import re
from collections.abc import AsyncIterator, Iterator
from contextlib import AbstractContextManager, asynccontextmanager, contextmanager
from pathlib import Path
from typing import IO, NamedTuple

from anyio import CancelScope
from fastapi import Request
from starlette.concurrency import run_in_threadpool

from blindrun.competition.folder import Competition
from blindrun.server.callers import competition_of
from blindrun.server.forms import read_form
from blindrun.server.guard import BODY_LIMIT, allow_body, too_large
from blindscore.problems import InputError
from blindscore.quantities import KB

_WRITE_AT = 512 * KB


class Upload(NamedTuple):
    """`name` is the sender's own, tidied. The file lies alone in a folder of its own."""

    path: Path
    name: str


@asynccontextmanager
async def received(request: Request, limit: int) -> AsyncIterator[Upload]:
    """A multipart form's file, or else the raw body, on disk for the length of a block."""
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
    file = await run_in_threadpool(staged.__enter__)
    try:
        await _write(chunks, file, limit)
        yield Upload(Path(file.name), name)
    finally:
        await _leave(staged)


@contextmanager
def _staged_file(comp: Competition, name: str) -> Iterator[IO[bytes]]:
    with comp.store.staging.temporary() as folder, (folder / name).open("xb") as file:
        yield file


async def _leave(staged: AbstractContextManager[IO[bytes]]) -> None:
    with CancelScope(shield=True):
        await run_in_threadpool(staged.__exit__, None, None, None)


async def _write(chunks: AsyncIterator[bytes], file: IO[bytes], limit: int) -> None:
    waiting, size = bytearray(), 0
    async for chunk in chunks:
        size += len(chunk)
        if size > limit:
            raise too_large(limit)
        waiting += chunk
        if len(waiting) >= _WRITE_AT:
            await run_in_threadpool(file.write, waiting)
            waiting.clear()
    await run_in_threadpool(file.write, waiting)
    await run_in_threadpool(file.flush)


def _tidy_name(name: str) -> str:
    """Fit to be a file's name, since messages about a file quote that."""
    last = re.split(r"[/\\]", name)[-1]
    return re.sub(r"[^\w.+@() -]", "_", last)[-60:].lstrip(". ") or "upload"
