"""The `[backends.ssh]` table of competition.toml."""

from msgspec import Struct

from blindscore.units import Seconds


class SshSettings(Struct, frozen=True, kw_only=True):
    """`host` names the host, of no team, that runs folder systems.

    The three commands run on the organizer's machine, since a host obeys its team.
    """

    host: str = ""
    seal: str = ""
    restore: str = ""
    snapshot: str = ""
    command_time: Seconds = 900.0

    @property
    def can_seal(self) -> bool:
        return bool(self.seal.strip() and self.restore.strip())
