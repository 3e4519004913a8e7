"""A team's VMs, behind a server."""

import httpx
from msgspec import Struct

from blindrun.backends.vm.view import Vm
from blindrun.client.credentials import Login
from blindrun.client.http import Client
from blindrun.competition.names import plain_name
from blindscore.units import KB

CHUNK = 256 * KB
"""The most that one message of a tunnel carries."""

_WHILE_BOOTING = httpx.Timeout(3600, connect=15)


class NewKey(Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    """`key` is the text of a file with one public SSH key or more."""

    key: str


class NewVm(NewKey, frozen=True, kw_only=True, forbid_unknown_fields=True):
    """`team` is null for the caller's own."""

    name: str
    team: str | None


def vm_path(name: str) -> str:
    return f"/vms/{plain_name(name, 'a VM')}"


class RemoteVms:
    def __init__(self, login: Login) -> None:
        self.login, self._client = login, Client(login.server, login.token)

    def create(self, name: str, team: str | None, key: str) -> Vm:
        return self._post("/vms", NewVm(name=name, team=team, key=key))

    def find(self, name: str) -> Vm:
        return self._client.get(vm_path(name), Vm)

    def start(self, name: str) -> Vm:
        return self._post(f"{vm_path(name)}/start")

    def stop(self, name: str) -> Vm:
        return self._post(f"{vm_path(name)}/stop")

    def set_key(self, name: str, key: str) -> Vm:
        return self._post(f"{vm_path(name)}/key", NewKey(key=key))

    def rebuild(self, name: str) -> Vm:
        return self._post(f"{vm_path(name)}/rebuild")

    def delete(self, name: str) -> None:
        self._client.request("POST", f"{vm_path(name)}/delete", timeout=_WHILE_BOOTING)

    def list(self) -> list[Vm]:
        return self._client.get("/vms", list[Vm])

    def _post(self, path: str, body: object = None) -> Vm:
        return self._client.post(path, body, Vm, timeout=_WHILE_BOOTING)
