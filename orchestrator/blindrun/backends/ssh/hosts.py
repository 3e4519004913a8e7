"""Machines provisioned elsewhere: how to reach each, and what state a run has left it in."""

import secrets
import shlex
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from msgspec import Struct
from msgspec.structs import replace

from blindrun.backends.common.machine_store import Records, read_record, write_record
from blindrun.backends.common.ssh_connection import Lost
from blindrun.backends.common.ssh_keys import fingerprint, load_private_key, read_public_keys
from blindrun.backends.interface import BackendError
from blindrun.backends.ssh.commands import run_step
from blindrun.backends.ssh.login import SECONDS_TO_ANSWER, Login, logged_in, parse_login
from blindrun.backends.ssh.settings import SshSettings
from blindscore.problems import InputError

_SYSTEM_FILE = "host.json"
_SUITABLE = """
[ -d /proc/self ] && command -v tar &&
    python3 -c 'import ctypes, sys; assert sys.version_info >= (3, 8)' ||
    { echo 'it needs Linux, tar and Python 3.8 or later' >&2; exit 1; }
"""


class Host(Struct, frozen=True, kw_only=True):
    """`team` is None for a host that runs folder systems. `quarantine` gives the reason."""

    name: str
    team: str | None
    login: str
    fingerprint: str
    busy: bool
    quarantine: str | None


class Visit(Struct, frozen=True, kw_only=True):
    """Noted before a job touches the host, so that another process can clean up after it."""

    job_id: str
    sealed: bool
    snapshot: str


class HostRecord(Struct, frozen=True, kw_only=True):
    """`id` tells it from an earlier host of the same name. `reads_us`: it sees our own files."""

    id: str
    team: str | None
    login: Login
    identity: str
    host_key: str
    reads_us: bool
    visit: Visit | None = None
    quarantine: str | None = None


class HostSystem(Struct, frozen=True, kw_only=True):
    """A submission. `nonce` makes each a new version when no snapshot tells them apart."""

    host: str
    host_id: str
    snapshot: str
    nonce: str


def read_host_system(folder: Path) -> HostSystem:
    return read_record(folder / _SYSTEM_FILE, HostSystem)


class Hosts:
    def __init__(self, home: Path, settings: SshSettings) -> None:
        self._home, self._settings = home.absolute(), settings
        self.records = Records(home / "hosts", HostRecord, "host")

    def add(
        self, name: str, team: str | None, login: str, identity: str, host_key: str | None = None
    ) -> Host:
        """Log in once with the private key `identity`. Without `host_key`, pin the one it shows."""
        target = parse_login(login)
        load_private_key(identity)
        pinned = read_public_keys(host_key)[0] if host_key is not None else None
        for other in self.records.names():
            known = self.records.get(other).login
            if other != name and (known.address, known.port) == (target.address, target.port):
                raise InputError(f"that machine is already the host {other!r}")

        def fill(_folder: Path) -> HostRecord:
            token = secrets.token_hex(16)
            marker = self._home / token
            marker.touch()
            try:
                with logged_in(target, identity, pinned) as (shell, shown):
                    shell.require(_SUITABLE, SECONDS_TO_ANSWER)
                    probe = f"test -e {shlex.quote(str(marker))}"
                    reads_us = shell.execute(probe, SECONDS_TO_ANSWER) == 0
            except Lost as error:
                raise InputError(f"the host {name!r} {error}") from None
            finally:
                marker.unlink()
            return HostRecord(
                id=token,
                team=team,
                login=target,
                identity=identity,
                host_key=shown,
                reads_us=reads_us,
            )

        self.records.add(name, fill)
        return self.get(name)

    def get(self, name: str) -> Host:
        record = self.records.get(name)
        return Host(
            name=name,
            team=record.team,
            login=str(record.login),
            fingerprint=fingerprint(record.host_key),
            busy=record.visit is not None and record.quarantine is None,
            quarantine=record.quarantine,
        )

    def list(self) -> list[Host]:
        return [self.get(name) for name in self.records.names()]

    def remove(self, name: str) -> None:
        with self._idle(name) as record:
            if record.visit and record.visit.sealed:
                raise InputError(
                    f"the host {name!r} may still hold hidden data; first run `host restore {name}`"
                )
            self.records.delete(name)

    def lift_quarantine(self, name: str, *, by_hand: bool = False) -> Host:
        """Run the restore command again, unless the organizer has restored the host `by_hand`."""
        with self._idle(name) as record:
            if not (record.visit and record.visit.sealed):
                raise InputError(f"the host {name!r} is not quarantined")
            if by_hand:
                self.records.put(name, replace(record, visit=None, quarantine=None))
            else:
                self.restore(name)
        return self.get(name)

    def freeze(self, name: str, target: Path) -> bool:
        """Describe the system in the empty folder `target`. Say whether a snapshot fixes it."""
        record, snapshot = self.records.get(name), ""
        if self._settings.snapshot.strip():
            # A snapshot of a sealed host would hold hidden data, and show it to a later dev run.
            with self._idle(name) as record:
                if record.visit and record.visit.sealed:
                    raise InputError(f"the host {name!r} is not available; ask the organizer")
                folder = self.records.folder(name)
                snapshot = run_step("snapshot", self._settings, folder, record.login)
        nonce = "" if snapshot else secrets.token_hex(8)
        system = HostSystem(host=name, host_id=record.id, snapshot=snapshot, nonce=nonce)
        write_record(target / _SYSTEM_FILE, system)
        return bool(snapshot)

    def restore(self, name: str) -> None:
        """Undo a sealed visit, or quarantine the host and say so. The caller holds its lock."""
        record = self.records.get(name)
        assert record.visit
        try:
            folder = self.records.folder(name)
            run_step("restore", self._settings, folder, record.login, record.visit.snapshot)
        except BackendError as error:
            self.records.put(name, replace(record, quarantine=str(error)))
            raise quarantined(name, str(error)) from None
        self.records.put(name, replace(record, visit=None, quarantine=None))

    @contextmanager
    def _idle(self, name: str) -> Iterator[HostRecord]:
        def refuse() -> None:
            raise InputError(f"the host {name!r} is in use; try again later")

        with self.records.holding(name, refuse) as record:
            yield record


def quarantined(name: str, reason: str) -> BackendError:
    return BackendError(
        f"the host {name!r} is quarantined and may hold hidden data: {reason}. "
        f"Keep its users out, mend the cause, and run `blindrun host restore {name}`"
    )
