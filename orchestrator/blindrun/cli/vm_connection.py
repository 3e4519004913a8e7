"""What the `vm` commands need of a competition, whether it is a folder or behind a server."""

from blindrun.backends.vm.view import Vm
from blindrun.cli.connection import LocalConnection
from blindrun.cli.context import connect
from blindrun.client.credentials import current_login
from blindrun.client.vms import RemoteVms


class LocalVms:
    def __init__(self, connection: LocalConnection) -> None:
        # It needs Linux, which a team's own computer may not run.
        from blindrun.competition.submissions import machines

        self._machines, self._as = machines, (connection.comp, connection.actor)

    def create(self, name: str, team: str | None, key: str) -> Vm:
        return self._machines.create_vm(*self._as, name, team, key)

    def find(self, name: str) -> Vm:
        return self._machines.find_vm(*self._as, name)

    def start(self, name: str) -> Vm:
        return self._machines.start_vm(*self._as, name)

    def stop(self, name: str) -> Vm:
        return self._machines.stop_vm(*self._as, name)

    def set_key(self, name: str, key: str) -> Vm:
        return self._machines.set_vm_key(*self._as, name, key)

    def rebuild(self, name: str) -> Vm:
        return self._machines.rebuild_vm(*self._as, name)

    def delete(self, name: str) -> None:
        self._machines.delete_vm(*self._as, name)

    def ssh_address(self, name: str) -> tuple[str, int]:
        return self._machines.enter_vm(*self._as, name)

    def list(self) -> list[Vm]:
        return self._machines.list_vms(*self._as)


def connect_vms() -> LocalVms | RemoteVms:
    connection = connect()
    if isinstance(connection, LocalConnection):
        return LocalVms(connection)
    login = current_login()
    assert login
    return RemoteVms(login)
