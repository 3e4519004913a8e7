"""Teams' own VMs, where they install their systems. Hidden data never enters one."""

import random
import shlex
import socket
import time
from collections.abc import Iterator, Mapping
from contextlib import closing, contextmanager, suppress
from pathlib import Path

from msgspec import Struct
from msgspec.structs import replace

from blindrun.backends.common.machine_store import Records
from blindrun.backends.common.ssh_connection import Lost, Shell
from blindrun.backends.common.ssh_keys import (
    fingerprint,
    load_private_key,
    new_private_key,
    public_half,
    read_public_keys,
)
from blindrun.backends.interface import BackendError
from blindrun.backends.vm.accelerator import choose_accelerator
from blindrun.backends.vm.disks import copy_disk
from blindrun.backends.vm.image import (
    DISK_FILE,
    base_image,
    clone_base,
    describe_image,
    open_image,
)
from blindrun.backends.vm.live_copy import copy_running_disk
from blindrun.backends.vm.network import is_free, local_address, start_with_network
from blindrun.backends.vm.qemu import Hardware, kill_qemu, messages, running_pid
from blindrun.backends.vm.qmp import Gone, open_monitor
from blindrun.backends.vm.seed import guest_script, make_seed
from blindrun.backends.vm.settings import VmSettings
from blindscore.problems import InputError
from blindscore.units import format_seconds

_SECONDS_TO_ANSWER = 60
_SECONDS_TO_SYNC = 600


class Vm(Struct, frozen=True, kw_only=True):
    """What a team needs to log in. `known_hosts` is the line that pins the VM's host key."""

    name: str
    team: str
    running: bool
    port: int
    ssh_command: str
    fingerprint: str
    known_hosts: str


class _Record(Struct, frozen=True, kw_only=True):
    """`host_key` and `our_key` are private keys. `reached_at` is where it was last started."""

    team: str
    port: int
    team_keys: tuple[str, ...]
    host_key: str
    our_key: str
    reached_at: str = "127.0.0.1"


class TeamVms:
    def __init__(self, home: Path, settings: VmSettings) -> None:
        self._settings = settings
        self._records = Records(home / "vms", _Record, "VM")

    def create(self, name: str, team: str, public_key: str) -> Vm:
        """`public_key` is the text of a file with one key or more. The VM is not started."""
        team_keys = read_public_keys(public_key)

        def fill(folder: Path) -> _Record:
            clone_base(base_image(self._settings), folder, self._settings.disk)
            return _Record(
                team=team,
                port=self._free_port(),
                team_keys=team_keys,
                host_key=new_private_key(),
                our_key=new_private_key(),
            )

        self._records.add(name, fill)
        return self.get(name)

    def get(self, name: str) -> Vm:
        record = self._records.get(name)
        address = self._settings.address or self._settings.listen
        address = socket.gethostname() if address == "0.0.0.0" else address
        host_key = public_half(record.host_key)
        return Vm(
            name=name,
            team=record.team,
            running=self._is_running(name),
            port=record.port,
            ssh_command=shlex.join(["ssh", "-p", str(record.port), f"root@{address}"]),
            fingerprint=fingerprint(host_key),
            known_hosts=f"[{address}]:{record.port} {host_key}",
        )

    def list(self) -> list[Vm]:
        return [self.get(name) for name in self._records.names()]

    def start(self, name: str, dev_data: Mapping[str, Path]) -> Vm:
        """Return once the team can log in. Each folder appears read-only as /data/ITS_NAME."""
        with self._records.holding(name) as record:
            if not self._is_running(name):
                record = replace(record, reached_at=local_address(self._settings))
                self._records.put(name, record)
                try:
                    self._boot(name, record, dev_data)
                except BaseException:
                    kill_qemu(self._records.folder(name))
                    raise
        return self.get(name)

    def stop(self, name: str) -> Vm:
        """Shut it down or, if it does not comply, cut its power."""
        with self._records.holding(name) as record:
            if self._is_running(name):
                with suppress(Lost), _logged_in(record) as shell:
                    shell.require("sync", _SECONDS_TO_SYNC)
                    with suppress(Lost):
                        shell.execute("poweroff", _SECONDS_TO_ANSWER)
                    deadline = time.monotonic() + _SECONDS_TO_ANSWER
                    while self._is_running(name) and time.monotonic() < deadline:
                        time.sleep(0.05)
                kill_qemu(self._records.folder(name))
        return self.get(name)

    def set_key(self, name: str, public_key: str) -> Vm:
        """Replace the team's keys, at once if the VM is running."""
        team_keys = read_public_keys(public_key)
        with self._records.holding(name) as record:
            self._records.put(name, replace(record, team_keys=team_keys))
            if self._is_running(name):
                script = f"printf '%s\\n' {shlex.join(team_keys)} >/run/blindrun/team_keys"
                _tell(name, record, script, "stop and start it for the new key to take effect")
        return self.get(name)

    def delete(self, name: str) -> None:
        with self._records.holding(name):
            kill_qemu(self._records.folder(name))
            self._records.delete(name)

    def freeze(self, name: str, target: Path) -> None:
        """Fill the empty folder `target` with a system that needs nothing outside it."""
        with self._records.holding(name) as record:
            folder = self._records.folder(name)
            image = open_image(folder)
            if self._is_running(name):
                _tell(name, record, "sync", "stop it, and submit again")
                copy_running_disk(folder, target / DISK_FILE)
            else:
                copy_disk(image.disk, target / DISK_FILE)
            describe_image(image, target)

    def _is_running(self, name: str) -> bool:
        return running_pid(self._records.folder(name)) is not None

    def _free_port(self) -> int:
        """At random, so that two competitions on one machine seldom choose the same."""
        first, last = self._settings.first_port, self._settings.last_port
        taken = {self._records.get(name).port for name in self._records.names()}
        ports = [port for port in range(first, last + 1) if port not in taken]
        random.shuffle(ports)
        for port in ports:
            if is_free(self._settings, port):
                return port
        raise InputError(
            f"no port from {first} to {last} is free; "
            "change first_port and last_port under [backends.vm]"
        )

    def _boot(self, name: str, record: _Record, dev_data: Mapping[str, Path]) -> None:
        settings, folder = self._settings, self._records.folder(name)
        if not is_free(settings, record.port):
            raise BackendError(
                f"port {record.port} of the VM {name!r} is in use by another program"
            )
        image = open_image(folder)
        texts = {
            "start": guest_script("start-development.sh"),
            "host_key": record.host_key,
            "our_key": public_half(record.our_key),
            "team_keys": "".join(f"{key}\n" for key in record.team_keys),
        }
        seed = make_seed(folder / "seed.iso", texts, dev_data)
        hardware = Hardware(
            accelerator=choose_accelerator(settings, image),
            memory=settings.memory,
            cpus=settings.cpus,
            disks=[replace(image.disk, writable=True), seed],
            boot=image.boot,
        )
        start_with_network(folder, hardware, settings, record.port)
        try:
            _await_login(folder, record, settings.boot_time)
        except Gone:
            reason = messages(folder) or "QEMU has exited"
            raise BackendError(f"the VM {name!r} did not start: {reason}") from None
        except Lost as error:
            raise BackendError(f"the VM {name!r} {error}") from None


@contextmanager
def _logged_in(record: _Record, seconds: float = _SECONDS_TO_ANSWER) -> Iterator[Shell]:
    try:
        link = socket.create_connection((record.reached_at, record.port), seconds)
    except OSError as error:
        raise Lost("does not answer") from error
    with closing(Shell(link)) as shell:
        shell.greet(public_half(record.host_key), seconds)
        shell.log_in("root", load_private_key(record.our_key), _SECONDS_TO_ANSWER)
        yield shell


def _tell(name: str, record: _Record, script: str, remedy: str) -> None:
    try:
        with _logged_in(record) as shell:
            shell.require(script, _SECONDS_TO_SYNC)
    except Lost as error:
        raise BackendError(f"the VM {name!r} {error}; {remedy}") from None


def _await_login(folder: Path, record: _Record, seconds: float) -> None:
    deadline = time.monotonic() + seconds
    patience = 2.0
    with open_monitor(folder) as monitor:
        # If QEMU ended with a guest that powers off while booting, so would the console.
        monitor.call("set-action", {"shutdown": "pause"})
        while not monitor.has_halted() and time.monotonic() < deadline:
            # The port accepts before the guest is up, and such a connection stays silent.
            with suppress(Lost), _logged_in(record, patience):
                monitor.call("set-action", {"shutdown": "poweroff"})
                return
            patience = min(patience + 0.2, _SECONDS_TO_ANSWER)
            time.sleep(0.3)
        last = " ".join(monitor.read_console()[-300:].decode(errors="replace").split())
    raise Lost(f"halted, or did not boot within {format_seconds(seconds)}; its last words: {last}")
