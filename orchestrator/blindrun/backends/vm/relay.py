"""Runs in a team's VM: `relay.py PORT ADDRESS` passes connections to any listener on ADDRESS.

Logins come and go, each with a forwarded port of its own. Programs need one that stays the same.
It uses only the standard library of Python 3.8.
"""

from __future__ import annotations

import os
import socket
import sys
from contextlib import suppress
from threading import Thread

_LISTENING = "0A"
_NO_LOGIN = (
    b"HTTP/1.1 503 This VM has a network only during `blindrun vm ssh`\r\n"
    b"Content-Length: 0\r\nConnection: close\r\n\r\n"
)


def _ports(address: str) -> list[int]:
    """Newest first: an older login may have died without saying so."""
    wanted = socket.inet_aton(address)[::-1].hex().upper()
    with open("/proc/net/tcp") as table:
        rows = [line.split() for line in table]
    found = [row for row in rows if row[1].startswith(wanted) and row[3] == _LISTENING]
    found.sort(key=lambda row: -int(row[9]))
    return [int(row[1].partition(":")[2], 16) for row in found]


def pass_on(source: socket.socket, target: socket.socket) -> None:
    with suppress(OSError):
        while data := source.recv(1 << 18):
            target.sendall(data)
    with suppress(OSError):
        target.shutdown(socket.SHUT_WR)


def _relay(program: socket.socket, address: str) -> None:
    with program, suppress(OSError):
        for port in _ports(address):
            with socket.socket() as login:
                if login.connect_ex((address, port)) == 0:
                    back = Thread(target=pass_on, args=(login, program))
                    back.start()
                    pass_on(program, login)
                    back.join()
                    return
        program.recv(1 << 16)
        program.sendall(_NO_LOGIN)


def _main(port: str, address: str) -> None:
    listener = socket.create_server(("127.0.0.1", int(port)))
    if os.fork():
        return
    os.setsid()
    while True:
        with suppress(OSError):
            Thread(target=_relay, args=(listener.accept()[0], address)).start()


if __name__ == "__main__":
    _main(*sys.argv[1:])
