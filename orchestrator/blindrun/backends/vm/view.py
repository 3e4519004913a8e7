"""A team's VM as it is shown. Clients read this too, so it imports nothing that needs Linux."""

from msgspec import Struct


class Vm(Struct, frozen=True, kw_only=True):
    """What a team needs to log in. `known_hosts` is the line that pins the VM's host key.

    `name` is unique within the team, and `id` within the competition. `notice` says that the VM
    is about to be stopped, or why it was.
    """

    name: str
    team: str
    running: bool
    port: int
    ssh_command: str
    fingerprint: str
    known_hosts: str
    id: str
    host_key: str
    notice: str

    @property
    def tunnel_command(self) -> str:
        return f"blindrun vm ssh {self.name}"
