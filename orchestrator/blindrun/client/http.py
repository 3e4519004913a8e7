"""Calling a server's API, with its refusals raised as the errors that they were."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, TypeVar

import httpx
import msgspec

from blindrun.client.protocol import API, STATUS_OF, Failure
from blindscore.problems import InputError
from blindscore.version import __version__

_Record = TypeVar("_Record")

_KIND_OF = {status: kind for kind, status in STATUS_OF.items()}
_LOOPBACK = re.compile(r"localhost|127(\.\d+){3}|::1")


class Unreachable(InputError):
    """No answer came from the server itself. Trying again later may work."""


def server_url(text: str) -> str:
    """One spelling for each server. Without a scheme it is https, or http on this machine."""
    text = text.strip()
    try:
        url = httpx.URL(text if "://" in text else f"https://{text}")
        if "://" not in text and _LOOPBACK.fullmatch(url.host):
            url = url.copy_with(scheme="http")
        usable = url.scheme in ("http", "https") and url.host and (url.port or 0) < 2**16
    except (httpx.InvalidURL, UnicodeError):
        usable = False
    if not usable or url.userinfo:
        raise InputError("that is not a server's address; write it as https://HOST[:PORT]")
    return str(url.copy_with(query=None, fragment=None)).rstrip("/").removesuffix(API)


def is_exposed(url: str) -> bool:
    """Whether a token sent there would cross a network unencrypted."""
    return url.startswith("http:") and not _LOOPBACK.fullmatch(httpx.URL(url).host)


class Client:
    """Paths are below /api/v1. Safe to share between threads. It follows no redirect."""

    def __init__(self, url: str, token: str) -> None:
        self.url, token = server_url(url), token.strip()
        if not re.fullmatch(r"[!-~]+", token):
            raise InputError("that is not a token: one is a single word that starts with br_")
        local = _LOOPBACK.fullmatch(httpx.URL(self.url).host)
        self._http = httpx.Client(
            base_url=self.url + API,
            headers={"authorization": f"Bearer {token}", "user-agent": f"blindrun/{__version__}"},
            timeout=httpx.Timeout(120, connect=15),
            # A proxy named in the environment cannot reach this machine's loopback.
            transport=httpx.HTTPTransport() if local else None,
        )

    def get(self, path: str, kind: type[_Record], **query: Any) -> _Record:
        given = {name: value for name, value in query.items() if value is not None}
        return self.decode(self.request("GET", path, params=given), kind)

    def post(self, path: str, body: object, kind: type[_Record], **options: Any) -> _Record:
        with self._translated():
            content = msgspec.json.encode(body)
        headers = {"content-type": "application/json"}
        return self.decode(
            self.request("POST", path, content=content, headers=headers, **options), kind
        )

    def request(self, method: str, path: str, **options: Any) -> httpx.Response:
        """`options` are httpx's."""
        with self.stream(method, path, **options) as response:
            response.read()
        return response

    @contextmanager
    def stream(self, method: str, path: str, **options: Any) -> Iterator[httpx.Response]:
        with self._translated(), self._http.stream(method, path, **options) as response:
            if not response.is_success:
                raise self._refusal(response)
            yield response

    def decode(self, response: httpx.Response, kind: type[_Record]) -> _Record:
        try:
            return msgspec.json.decode(response.content or b"null", type=kind)
        except (msgspec.DecodeError, UnicodeDecodeError) as error:
            raise InputError(
                f"{self.url} is not a blindrun server that fits version {__version__}: {error}"
            ) from error

    def _refusal(self, response: httpx.Response) -> InputError:
        status = response.status_code
        kind = Unreachable if status in (502, 503, 504) else _KIND_OF.get(status, InputError)
        try:
            return kind(msgspec.json.decode(response.read(), type=Failure).error)
        except (msgspec.DecodeError, UnicodeDecodeError):
            answer = f"{self.url} answered {status} {response.reason_phrase}"
        if kind is Unreachable:
            return kind(f"{answer}: the server behind it seems to be down")
        if response.has_redirect_location:
            return InputError(f"{answer}, pointing to {response.headers['location']}")
        if status == 413:
            return InputError(f"{answer}: the organizer's proxy takes no upload of this size")
        return InputError(f"{answer}; is that the address of a blindrun server?")

    @contextmanager
    def _translated(self) -> Iterator[None]:
        try:
            yield
        except UnicodeEncodeError as error:
            raise InputError(f"{error.object!a} is not valid UTF-8 text") from error
        except (httpx.ConnectError, httpx.ConnectTimeout) as error:
            raise Unreachable(f"cannot reach {self.url}: {error}") from error
        except httpx.RequestError as error:
            cause = str(error) or type(error).__name__
            raise Unreachable(f"the connection to {self.url} broke: {cause}") from error
