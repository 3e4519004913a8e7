"""A WebSocket that carries SSH to the caller's own VM. The server sees only encrypted bytes."""

import asyncio
from collections import Counter
from contextlib import closing, suppress

from starlette.concurrency import run_in_threadpool
from starlette.websockets import WebSocket, WebSocketDisconnect

from blindrun.client.protocol import API, Unauthenticated
from blindrun.client.vms import CHUNK
from blindrun.competition.access import Actor, Forbidden, Refused
from blindrun.competition.folder import Competition
from blindrun.competition.submissions import machines
from blindrun.competition.teams.tokens import authenticate

TUNNEL = f"{API}/vms/{{name}}/tunnel"
MOST_TUNNELS = 32

_CHECK_EVERY = 1.0
_NORMAL, _POLICY_VIOLATION = 1000, 1008


class Tunnels:
    def __init__(self) -> None:
        self._open: Counter[str] = Counter()

    async def serve(self, socket: WebSocket) -> None:
        """A refusal is answered as any other request's, before the handshake."""
        comp: Competition = socket.app.state.comp
        actor = socket.state.actor = await run_in_threadpool(_holder, comp, socket)
        name = socket.path_params["name"]
        address = await run_in_threadpool(machines.enter_vm, comp, actor, name)
        if self._open[str(actor)] >= MOST_TUNNELS:
            raise Refused(f"a team may have {MOST_TUNNELS} connections to its VMs at once")
        self._open[str(actor)] += 1
        try:
            await _connect(comp, actor, socket, address)
        finally:
            self._open[str(actor)] -= 1


def _holder(comp: Competition, socket: WebSocket) -> Actor:
    """Any site can make a browser open a WebSocket with its cookies, but not with this header."""
    scheme, _, token = socket.headers.get("authorization", "").partition(" ")
    if scheme.lower() != "bearer":
        raise Forbidden("a tunnel opens only with `Authorization: Bearer TOKEN`")
    if actor := authenticate(comp, token):
        return actor
    raise Unauthenticated("that token is not valid: it is mistyped, or has been revoked")


async def _connect(
    comp: Competition, actor: Actor, socket: WebSocket, address: tuple[str, int]
) -> None:
    try:
        reader, writer = await asyncio.open_connection(*address, limit=CHUNK)
    except OSError:
        raise Refused("the VM does not answer; stop and start it") from None
    with closing(writer):
        await socket.accept()
        steps = (_to_vm(socket, writer), _from_vm(reader, socket), _watch(comp, actor))
        tasks = [asyncio.create_task(step) for step in steps]
        try:
            done, _ = await asyncio.wait(tasks, return_when=asyncio.FIRST_COMPLETED)
        finally:
            for task in tasks:
                task.cancel()
        reason = "".join(task.result() or "" for task in done)
    # Starlette raises RuntimeError if the client has closed first.
    with suppress(WebSocketDisconnect, RuntimeError):
        await socket.close(_POLICY_VIOLATION if reason else _NORMAL, reason)


async def _to_vm(socket: WebSocket, writer: asyncio.StreamWriter) -> None:
    with suppress(OSError):
        while (data := (await socket.receive()).get("bytes")) is not None:
            writer.write(data)
            await writer.drain()


async def _from_vm(reader: asyncio.StreamReader, socket: WebSocket) -> None:
    with suppress(OSError, WebSocketDisconnect):
        while data := await reader.read(CHUNK):
            await socket.send_bytes(data)


async def _watch(comp: Competition, actor: Actor) -> str:
    """Gives the reason, once the caller may no longer be connected."""
    try:
        while True:
            await asyncio.sleep(_CHECK_EVERY)
            await run_in_threadpool(machines.require_entry, comp, actor)
    except Refused as refusal:
        return str(refusal)
