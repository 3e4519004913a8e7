"""Fetching from an allowed origin. No error tells where its mirror is, or its password."""

import hashlib
import os
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import cache
from pathlib import Path

import httpx

from blindrun.backends.interface import BackendError
from blindrun.environments.context import BuildContext, BuildFailed, scratch, waited
from blindrun.environments.origins import Origin, redacted
from blindscore.units import MB, format_size

_PAGE_SIZE = 128 * MB
_BUILDS_CACHED = 3
_SECONDS_BETWEEN_LINES = 5


class Missing(BuildFailed):
    """The origin answered that it has no such file."""


@cache
def _client() -> httpx.Client:
    timeout = httpx.Timeout(120, connect=20, pool=None)
    return httpx.Client(follow_redirects=True, timeout=timeout)


@contextmanager
def _response(
    url: str, origin: Origin, what: str, context: BuildContext, accept: str = "*/*"
) -> Iterator[httpx.Response]:
    try:
        home, address = httpx.URL(origin.url), httpx.URL(url).copy_with(userinfo=b"")
        at_home = (address.scheme, address.netloc) == (home.scheme, home.netloc)
        auth = (home.username, home.password) if home.userinfo and at_home else None
        with _client().stream("GET", address, auth=auth, headers={"Accept": accept}) as response:
            status = response.status_code
            # An index that is kept in S3, as PyTorch's is, answers 403 for what it lacks.
            if status in (403, 404, 410):
                raise Missing(f"{origin.name} does not have {what} (HTTP {status})")
            if status != 200:
                raise BackendError(f"{origin.name} answered HTTP {status} for {what}")
            yield response
    except (httpx.HTTPError, httpx.InvalidURL) as error:
        reason = redacted(str(error), context.settings) or type(error).__name__
        raise BackendError(f"{what} could not be fetched from {origin.name}: {reason}") from None


def read(
    url: str, origin: Origin, what: str, context: BuildContext, accept: str = "*/*"
) -> tuple[bytes, str]:
    """A page, and the address at which it was found."""

    def fetch() -> tuple[bytes, str]:
        content = bytearray()
        with _response(url, origin, what, context, accept) as response:
            for chunk in response.iter_bytes():
                content += chunk
                if len(content) > _PAGE_SIZE:
                    raise BackendError(f"{origin.name} sent an endless page for {what}")
            return bytes(content), str(response.url)

    return waited(context, fetch)


def save(
    url: str, origin: Origin, what: str, target: Path, context: BuildContext, spent: int = 0
) -> str:
    """Write a file and return its SHA-256. `spent` is how much of the size limit is used up."""
    whole = f"with {what}, the download"

    def fetch() -> str:
        digest = hashlib.sha256()
        with _response(url, origin, what, context) as response, target.open("wb") as file:
            total = int(response.headers.get("Content-Length", 0))
            context.check_size(spent + total, whole)
            context.log(f"Downloading {what}" + (f" ({format_size(total)})" if total else ""))
            last_line = time.monotonic()
            for chunk in response.iter_bytes():
                context.check()
                context.check_size(spent + file.tell() + len(chunk), whole)
                file.write(chunk)
                digest.update(chunk)
                if time.monotonic() - last_line > _SECONDS_BETWEEN_LINES:
                    context.log(f"  {format_size(file.tell())} of {what}")
                    last_line = time.monotonic()
        return digest.hexdigest()

    return waited(context, fetch)


def cache_path(sha256: str, context: BuildContext) -> Path:
    return context.cache.absolute() / "downloads" / bytes.fromhex(sha256).hex()


def cached(
    url: str, origin: Origin, what: str, sha256: str, context: BuildContext, spent: int = 0
) -> Path:
    """A public file, named by its digest. Nothing from a system's folder is ever kept here."""
    if sha256 and cache_path(sha256, context).exists():
        os.utime(cache_path(sha256, context))
        return cache_path(sha256, context)
    with scratch(context) as folder:
        found = save(url, origin, what, folder / "file", context, spent)
        if sha256 and found != sha256:
            raise BackendError(f"{origin.name} sent {what} with another SHA-256 than it lists")
        path = cache_path(found, context)
        path.parent.mkdir(exist_ok=True)
        (folder / "file").chmod(0o644)
        _make_room(path.parent, context)
        return (folder / "file").replace(path)


def _make_room(downloads: Path, context: BuildContext) -> None:
    """The least recently used go, past what a few builds at once can need."""
    with suppress(FileNotFoundError):
        files = sorted(
            ((one.stat(), one) for one in downloads.iterdir()), key=lambda f: -f[0].st_mtime
        )
        room = _BUILDS_CACHED * context.settings.size
        for status, file in files:
            room -= status.st_size
            if room < 0:
                file.unlink()
