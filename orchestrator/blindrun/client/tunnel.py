"""OpenSSH's ProxyCommand: standard input and output, joined to a VM through the server."""

import os
from contextlib import suppress
from threading import Thread

import httpx
import msgspec
from websockets.exceptions import ConnectionClosed, InvalidStatus, WebSocketException
from websockets.sync.client import ClientConnection, connect

from blindrun.client.credentials import Login
from blindrun.client.http import Unreachable
from blindrun.client.protocol import API, Failure
from blindrun.client.vms import CHUNK, vm_path
from blindscore.problems import InputError


def carry(login: Login, name: str) -> None:
    """Until either side closes."""
    try:
        with _opened(login, name) as tunnel:
            Thread(target=_send_input, args=(tunnel,), daemon=True).start()
            with suppress(BrokenPipeError), open(1, "wb", closefd=False) as output:
                for data in tunnel:
                    output.write(data.encode() if isinstance(data, str) else data)
                    output.flush()
    except InvalidStatus as error:
        raise _refusal(login, error) from None
    except ConnectionClosed as error:
        reason = error.rcvd and error.rcvd.reason
        raise InputError(f"the tunnel was closed: {reason or 'the server went away'}") from None
    except (OSError, WebSocketException) as error:
        raise Unreachable(f"cannot reach {login.server}: {error}") from None


def _opened(login: Login, name: str) -> ClientConnection:
    url = httpx.URL(f"{login.server}{API}{vm_path(name)}/tunnel")
    is_local = url.host in ("localhost", "::1") or url.host.startswith("127.")
    return connect(
        str(url).replace("http", "ws", 1),
        # The certificates that every other command trusts.
        ssl=httpx.create_ssl_context() if url.scheme == "https" else None,
        additional_headers={"authorization": f"Bearer {login.token}"},
        proxy=None if is_local else True,
        compression=None,
        open_timeout=60,
        # SSH has its own, and on a slow line a ping would wait behind the data.
        ping_interval=None,
    )


def _send_input(tunnel: ClientConnection) -> None:
    with suppress(OSError, ConnectionClosed):
        while data := os.read(0, CHUNK):
            tunnel.send(data)
    tunnel.close()


def _refusal(login: Login, error: InvalidStatus) -> InputError:
    status = error.response.status_code
    with suppress(msgspec.DecodeError, UnicodeDecodeError):
        message = msgspec.json.decode(error.response.body or b"", type=Failure).error
        # Without its Upgrade header, the request matches no route.
        if message != "Not Found":
            return InputError(message)
    return InputError(
        f"{login.server} answered {status}, and opened no tunnel; "
        "ask the organizer whether the proxy in front of it passes WebSockets on"
    )
