"""Reaching the Docker engine, and turning its failures into messages."""

import hashlib
import json
import os
import platform
import re
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from pathlib import Path
from typing import Any

import docker
from docker.errors import APIError, DockerException, NotFound
from requests import RequestException
from urllib3.exceptions import HTTPError

from blindrun.backends.interface import BackendError
from blindscore.problems import InputError

# Loading or saving an image of many gigabytes can be silent for a long time.
_SECONDS_OF_SILENCE = 1800

# The SDK puts a name into the request's path as it is, so ".." must not get through.
_REFERENCE = re.compile(r"[A-Za-z0-9][\w.:-]*(/[a-z0-9][\w.:-]*)*(@sha256:[0-9a-f]{64})?", re.ASCII)


class NoEngineError(BackendError):
    """No engine answers."""


def current_address() -> dict[str, str]:
    """The engine that the `docker` command would use, as the variables that name it outright."""
    names = ("DOCKER_HOST", "DOCKER_TLS_VERIFY", "DOCKER_CERT_PATH")
    address = {name: os.environ.get(name, "") for name in names}
    folder = Path(os.environ.get("DOCKER_CONFIG") or Path.home() / ".docker").absolute()
    context = os.environ.get("DOCKER_CONTEXT")
    with suppress(OSError, ValueError):
        context = context or json.loads((folder / "config.json").read_bytes()).get("currentContext")
    if address["DOCKER_HOST"] or not context or context == "default":
        return address
    # The SDK reads contexts too, but takes the default engine for one that it cannot find.
    key = hashlib.sha256(os.fsencode(context)).hexdigest()
    try:
        described = json.loads((folder / "contexts/meta" / key / "meta.json").read_bytes())
        endpoint = described["Endpoints"]["docker"]
        host = endpoint["Host"]
    except (OSError, ValueError, KeyError):
        raise NoEngineError(
            f"the Docker context {context!r} is missing or damaged; see `docker context ls`"
        ) from None
    certificates = folder / "contexts/tls" / key / "docker"
    secure = certificates.is_dir()
    verify = "1" if secure and not endpoint.get("SkipTLSVerify") else ""
    return dict(zip(names, (host, verify, str(certificates) if secure else ""), strict=True))


@contextmanager
def engine(address: dict[str, str] | None = None) -> Iterator[docker.APIClient]:
    """A connection for one thread, by default to the engine that the environment names."""
    address = address or current_address()
    where = address["DOCKER_HOST"] or "its usual socket"
    try:
        client = docker.from_env(timeout=20, environment=address | {"DOCKER_CONTEXT": "default"})
    # Over ssh:// the SDK lets paramiko's errors through, and they share no base class with its own.
    except Exception as error:
        raise NoEngineError(
            f"cannot reach a Docker engine at {where}: {_first_cause(error)}\n"
            "  Start one, set DOCKER_HOST, or join the group that may use its socket."
        ) from None
    client.api.timeout = _SECONDS_OF_SILENCE
    try:
        with closing(client):
            yield client.api
    except APIError as error:
        raise BackendError(f"the Docker engine says: {error.explanation or error}") from None
    except (DockerException, RequestException, HTTPError, ConnectionError) as error:
        raise BackendError(f"lost the Docker engine at {where}: {_first_cause(error)}") from None


def engine_architecture() -> str:
    """In Docker's words. A server that leaves its runs to workers may have no engine to ask."""
    with suppress(NoEngineError), engine() as api:
        return str(api.version()["Arch"])
    machine = platform.machine().lower()
    return {"x86_64": "amd64", "aarch64": "arm64"}.get(machine, machine)


def find_image(api: docker.APIClient, name: str) -> dict[str, Any] | None:
    try:
        return dict(api.inspect_image(name))  # type: ignore[no-untyped-call]
    except NotFound:
        return None


def find_or_pull(api: docker.APIClient, reference: str) -> str:
    """The id of the image that has this name now."""
    # A mistyped file name is not worth asking a registry about.
    if not _REFERENCE.fullmatch(reference) or reference.endswith((".tar", ".gz", ".tgz")):
        raise InputError(f"{reference!r} is neither a file nor the name of an image")
    image, reason = find_image(api, reference), "the registry sent no image"
    if image is None:
        try:
            for event in api.pull(reference, stream=True, decode=True):
                reason = event.get("error", reason)
        except APIError as error:
            reason = str(error.explanation)
        image = find_image(api, reference)
    if image is None:
        raise InputError(f"the engine has no image {reference}, and cannot pull it: {reason}")
    return str(image["Id"])


def _first_cause(error: BaseException) -> str:
    while earlier := error.__cause__ or error.__context__:
        error = earlier
    return getattr(error, "strerror", None) or str(error)
