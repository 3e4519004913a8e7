"""An SSH connection to a machine that may hang, lie or vanish at any moment.

paramiko's timeouts measure silence, not duration, and some of its calls have none. So a second
thread keeps the deadline, and ends whatever call is waiting by cutting the connection.
"""

import logging
import secrets
import select
import shlex
import socket
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from threading import Event, Thread

import paramiko

from blindrun.backends.common.ssh_keys import public_line

Sink = Callable[[bytes], object]

_TICK = 0.1
_CHUNK = 1 << 16
_FAULTS = (paramiko.SSHException, EOFError, ConnectionError, TimeoutError)

# Without a handler, Python would print paramiko's traceback for each lost connection.
logging.getLogger("paramiko").addHandler(logging.NullHandler())


class Lost(Exception):
    """The other side no longer does as it is told. The message completes "the machine ..."."""


class Overdue(Lost):
    """A deadline passed, and the connection was cut."""


class Shell:
    """`check` is called several times a second; what it raises ends the call that is waiting."""

    def __init__(self, link: socket.socket, check: Callable[[], None] = lambda: None) -> None:
        self._link = link
        self._check = check
        self._transport = paramiko.Transport(link)

    def greet(self, host_key: str | None, seconds: float) -> str:
        """Exchange keys, and return the host's. If `host_key` is given, no other is accepted."""
        transport = self._transport
        transport.banner_timeout = transport.handshake_timeout = transport.auth_timeout = seconds
        if host_key:
            kind = host_key.split()[0]
            kinds = ("rsa-sha2-512", "rsa-sha2-256") if kind == "ssh-rsa" else (kind,)
            transport.get_security_options().key_types = kinds
        with self._guarded(seconds):
            transport.start_client()
            shown = public_line(transport.get_remote_server_key())
        if host_key not in (None, shown):
            raise Lost("showed another host key than the pinned one")
        return shown

    def log_in(self, user: str, key: paramiko.PKey, seconds: float) -> None:
        with self._guarded(seconds):
            try:
                self._transport.auth_publickey(user, key)
            except paramiko.AuthenticationException:
                if not self._transport.is_active():
                    raise
                raise Lost(f"refused the key of the user {user}") from None
        self._transport.set_keepalive(30)

    def execute(
        self,
        script: str,
        seconds: float,
        *,
        feed: Iterable[bytes] | None = None,
        stdout: Sink = len,
        stderr: Sink = len,
    ) -> int:
        """Run a script with sh and give its exit status, or -1 if a signal ended it.

        Without `feed`, its standard input stays open and silent for as long as the connection.
        """
        # Whatever a .bashrc prints comes before this mark.
        mark = secrets.token_hex(8)
        command = f"echo {mark}; exec /bin/sh -c {shlex.quote(script)}"
        with self._guarded(seconds), self._transport.open_session(timeout=seconds) as channel:
            channel.exec_command(command)
            if feed is not None:
                _feed(channel, feed)
            _pump(channel, _After(f"{mark}\n".encode(), stdout), stderr)
            status = channel.recv_exit_status()
            if status == -1 and not self._transport.is_active():
                raise EOFError
            return status

    def require(self, script: str, seconds: float, feed: Iterable[bytes] | None = None) -> None:
        """Run a script that must succeed."""
        said = bytearray()

        def keep_end(data: bytes) -> None:
            said[:] = (said + data)[-300:]

        if status := self.execute(script, seconds, feed=feed, stderr=keep_end):
            reason = " ".join(said.decode(errors="replace").split()) or f"exit status {status}"
            raise Lost(f"failed at a step of ours: {reason}")

    def close(self) -> None:
        with suppress(OSError):
            self._link.shutdown(socket.SHUT_RDWR)
        self._transport.close()
        self._link.close()

    @contextmanager
    def _guarded(self, seconds: float) -> Iterator[None]:
        deadline = time.monotonic() + seconds
        done = Event()
        reasons: list[Exception] = []

        def guard() -> None:
            try:
                while not done.wait(_TICK):
                    self._check()
                    if time.monotonic() > deadline:
                        raise Overdue("did not answer in time")
            except Exception as reason:
                reasons.append(reason)
                with suppress(OSError):
                    self._link.shutdown(socket.SHUT_RDWR)

        thread = Thread(target=guard, daemon=True)
        thread.start()
        try:
            yield
        except Exception as error:
            # paramiko passes on whatever a malformed packet made it raise, once it has hung up.
            ours = self._transport.is_active() or getattr(error, "errno", None)
            if ours and not isinstance(error, _FAULTS):
                raise
            cause = f" ({error})" if str(error) else ""
            raise Lost(f"broke off the connection{cause}") from error
        finally:
            done.set()
            thread.join()
            if reasons:
                raise reasons[0]


class _After:
    """A sink that passes on only what follows a mark."""

    def __init__(self, mark: bytes, sink: Sink) -> None:
        self._mark, self._sink = mark, sink
        self._before: bytes | None = b""

    def __call__(self, data: bytes) -> None:
        if self._before is not None:
            seen = self._before + data
            _, found, data = seen.partition(self._mark)
            self._before = None if found else seen[-len(self._mark) :]
        if data:
            self._sink(data)


def _feed(channel: paramiko.Channel, feed: Iterable[bytes]) -> None:
    for data in feed:
        try:
            channel.sendall(data)
        except OSError:
            return  # A script that stops reading has failed, and its own message says why.
    channel.shutdown_write()


def _pump(channel: paramiko.Channel, stdout: Sink, stderr: Sink) -> None:
    """Read both streams to their end: the sender blocks as soon as either is neglected."""
    poller = select.poll()
    poller.register(channel, select.POLLIN)
    while True:
        ended = channel.eof_received or channel.closed
        if channel.recv_stderr_ready():
            stderr(channel.recv_stderr(_CHUNK))
        elif channel.recv_ready():
            stdout(channel.recv(_CHUNK))
        elif ended:
            return
        else:
            poller.poll(_TICK * 1000)
