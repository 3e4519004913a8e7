"""A server's life: listening, working, and stopping cleanly."""

import signal
import socket
import sys
from contextlib import AbstractContextManager

import uvicorn

from blindrun.client.vms import CHUNK
from blindrun.competition.folder import Competition
from blindrun.server.app import create_app
from blindrun.workers.builder import building
from blindrun.workers.local import Runner, working
from blindrun.workers.mailer import mailing
from blindrun.workers.vm_keeper import keeping_vms
from blindscore.problems import InputError

_LET_REQUESTS_END = 20


def listen(host: str, port: int) -> socket.socket:
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    try:
        listener = socket.create_server((host, port), family=family, backlog=2048)
    except (OSError, TypeError) as error:
        cause = str(getattr(error, "strerror", error)).partition(" (while")[0]
        raise InputError(f"cannot listen on {host}, port {port}: {cause}") from error
    # Connections inherit this. Without it, each answer's body waits 40 ms behind its headers.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener


def url_of(listener: socket.socket) -> str:
    host, port = listener.getsockname()[:2]
    return f"http://{f'[{host}]' if ':' in host else host}:{port}"


def serve(comp: Competition, listener: socket.socket, jobs: int, broker: str | None) -> None:
    """Until SIGTERM or Ctrl-C."""
    config = uvicorn.Config(
        create_app(comp),
        log_config=None,
        access_log=False,
        server_header=False,
        ws="websockets-sansio",
        ws_max_size=CHUNK,
        # What a tunnel carries is encrypted, and on a slow line a ping waits behind it.
        ws_per_message_deflate=False,
        ws_ping_timeout=300,
        timeout_keep_alive=30,
        timeout_graceful_shutdown=_LET_REQUESTS_END,
    )
    server = uvicorn.Server(config)
    # A request gives up the GIL at every query, and by default waits 5 ms for a busy thread's.
    sys.setswitchinterval(0.001)
    # uvicorn raises the signal again once it has stopped, which must not cut the clean-up short.
    for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
        if signal.getsignal(number) is not signal.SIG_IGN:
            signal.signal(number, lambda *_: setattr(server, "should_exit", True))
    with _running_the_queue(comp, jobs, broker), building(comp), keeping_vms(comp), mailing(comp):
        server.run([listener])


def _running_the_queue(
    comp: Competition, jobs: int, broker: str | None
) -> AbstractContextManager[object]:
    if broker is None:
        return working(Runner(comp, jobs))
    from blindrun.workers.dispatcher import dispatching

    return dispatching(comp, broker)
