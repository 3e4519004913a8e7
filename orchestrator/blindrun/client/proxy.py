"""The HTTP proxy by which a participant lends a VM their own connection. The VM is not trusted."""

import socket
import sys
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from http import HTTPStatus
from http.client import HTTPConnection, HTTPException
from http.server import BaseHTTPRequestHandler
from socketserver import ThreadingTCPServer
from threading import Event, Thread
from urllib.parse import urlsplit, urlunsplit

from blindrun.backends.vm.relay import pass_on
from blindrun.client.destinations import Destinations
from blindscore.problems import InputError

_NAME = "blindrun-proxy"
_SECONDS_TO_CONNECT = 15
_FOR_THE_PROXY = ("connection", "keep-alive", "proxy-connection", "proxy-authorization")


class _Proxy(ThreadingTCPServer):
    daemon_threads = True
    request_queue_size = 128
    # On Windows, this option would let two programs share the port.
    allow_reuse_address = sys.platform != "win32"

    def __init__(self, port: int, destinations: Destinations) -> None:
        super().__init__(("127.0.0.1", port), _Handler)
        self.destinations = destinations


class _Handler(BaseHTTPRequestHandler):
    """One request for each connection, so that every destination is checked."""

    server: _Proxy
    # Whatever follows the headers stays in the socket, to be passed on.
    rbufsize = 0
    error_message_format = "%(message)s\n"
    error_content_type = "text/plain"

    def handle(self) -> None:
        with suppress(OSError):
            super().handle()

    def do_CONNECT(self) -> None:
        if remote := self._reach(f"http://{self.path}"):
            self.wfile.write(b"HTTP/1.1 200 Connected\r\n\r\n")
            _join(self.connection, remote)

    def do_GET(self) -> None:
        if remote := self._reach(self.path):
            url = urlsplit(self.path)
            path = urlunsplit(("", "", url.path or "/", url.query, ""))
            lines = [f"{self.command} {path} {self.request_version}", "Connection: close"]
            lines += [
                f"{k}: {v}" for k, v in self.headers.items() if k.lower() not in _FOR_THE_PROXY
            ]
            remote.sendall("\r\n".join([*lines, "", ""]).encode("latin-1"))
            _join(self.connection, remote)

    do_HEAD = do_POST = do_PUT = do_PATCH = do_DELETE = do_OPTIONS = do_GET

    def version_string(self) -> str:
        return _NAME

    def log_message(self, *_: object) -> None:
        pass

    def _reach(self, target: str) -> socket.socket | None:
        """Or answer why not. pip and apt show only the status line, so the reason goes there."""
        try:
            url = urlsplit(target)
            host, port = url.hostname, url.port or 80
            if url.scheme != "http" or not host:
                raise ValueError(target)
            if not (addresses := self.server.destinations.addresses(host)):
                reason = f"{host} is private; log in with `blindrun vm ssh --allow {host}`"
                self.send_error(HTTPStatus.FORBIDDEN, reason)
                return None
            return _connect(addresses, port)
        except ValueError:
            self.send_error(HTTPStatus.BAD_REQUEST, "That is no request for a proxy")
        except OSError as error:
            cause = type(error).__name__
            self.send_error(HTTPStatus.BAD_GATEWAY, f"Your computer cannot reach {host} ({cause})")
        return None


@contextmanager
def proxying(destinations: Destinations, port: int = 0) -> Iterator[int]:
    """Gives the port, which is on this machine's loopback."""
    with _Proxy(port, destinations) as proxy:
        Thread(target=proxy.serve_forever, args=(0.05,), daemon=True).start()
        try:
            yield proxy.server_address[1]
        finally:
            proxy.shutdown()


@contextmanager
def sharing_proxy(destinations: Destinations, port: int) -> Iterator[None]:
    """For the logins of one ssh_config entry: one serves the port, and the next takes over."""
    ended, settled = Event(), Event()

    def serve() -> None:
        while not ended.is_set():
            with suppress(OSError), proxying(destinations, port):
                settled.set()
                ended.wait()
            settled.set()
            ended.wait(0.2)

    Thread(target=serve, daemon=True).start()
    try:
        settled.wait()
        if _is_another_program(port):
            raise InputError(
                f"another program has taken port {port} of this computer, and the VM would reach "
                "it; print a new entry with `blindrun vm ssh NAME --config`"
            )
        yield
    finally:
        ended.set()


def _is_another_program(port: int) -> bool:
    """It is asked twice, since the login that served the port may end at that moment."""
    for _ in range(2):
        with closing(HTTPConnection("127.0.0.1", port, timeout=5)) as link:
            try:
                link.request("OPTIONS", "*")
                return link.getresponse().getheader("server") != _NAME
            except ConnectionRefusedError:
                return False
            except (OSError, HTTPException):
                continue
    return True


def _connect(addresses: list[str], port: int) -> socket.socket:
    for address in addresses[:-1]:
        with suppress(OSError):
            return socket.create_connection((address, port), _SECONDS_TO_CONNECT)
    return socket.create_connection((addresses[-1], port), _SECONDS_TO_CONNECT)


def _join(guest: socket.socket, remote: socket.socket) -> None:
    with remote:
        remote.settimeout(None)
        back = Thread(target=pass_on, args=(remote, guest), daemon=True)
        back.start()
        pass_on(guest, remote)
        back.join()
