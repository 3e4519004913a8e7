"""Teams' own VMs, where they install their systems. Hidden data never enters one."""

import logging
import random
import secrets
import shlex
import shutil
import socket
import time
from collections.abc import Iterator, Mapping
from contextlib import AbstractContextManager, closing, contextmanager, suppress
from pathlib import Path

from filelock import FileLock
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
from blindrun.backends.vm.activity import Activity
from blindrun.backends.vm.disks import copy_disk
from blindrun.backends.vm.image import (
    DISK_FILE,
    base_image,
    clone_base,
    describe_image,
    open_image,
)
from blindrun.backends.vm.lending import with_lending
from blindrun.backends.vm.live_copy import copy_running_disk
from blindrun.backends.vm.network import is_free, local_address, public_address, start_with_network
from blindrun.backends.vm.provisions import Provisions
from blindrun.backends.vm.qemu import Hardware, kill_qemu, messages, running_pid
from blindrun.backends.vm.qmp import Gone, open_monitor
from blindrun.backends.vm.seed import guest_script, make_seed
from blindrun.backends.vm.settings import VmSettings
from blindrun.backends.vm.view import Vm
from blindscore.problems import InputError
from blindscore.units import counted, format_seconds, format_size

_NONE = Provisions()
_SECONDS_TO_ANSWER = 60
_SECONDS_TO_SYNC = 600
_SECONDS_TO_ANNOUNCE = 20
# Or a login whose client has vanished would keep its VM from ever being idle.
_DROP_DEAD_LOGINS = "\nClientAliveInterval 60\n"

# Logins fail until a guest is up, and paramiko would put a traceback for each in the server's log.
logging.getLogger("paramiko").propagate = False


class Unavailable(InputError):
    """The name is taken, the team has all the VMs that it may, or the machine runs all it may."""


class _Record(Struct, frozen=True, kw_only=True):
    """`host_key` and `our_key` are private keys. Without a `name`, the VM is called by its id.

    `reached_at` and `memory` are as of its last start. `wanted` holds until somebody stops it.
    """

    team: str
    port: int
    team_keys: tuple[str, ...]
    host_key: str
    our_key: str
    reached_at: str = "127.0.0.1"
    name: str = ""
    memory: int = 0
    wanted: bool = False


class TeamVms:
    """A VM is addressed by its id, which is the name of its folder."""

    def __init__(self, home: Path, settings: VmSettings) -> None:
        self._settings, self._root = settings, home / "vms"
        self._records = Records(self._root, _Record, "VM")

    def create(self, name: str, team: str, public_key: str, *, by_team: bool = False) -> Vm:
        """`public_key` is the text of a file with one key or more. The VM is not started.

        One that a team makes gets a random id, so that its name takes nothing from other teams.
        """
        self._records.folder(name)
        team_keys = read_public_keys(public_key)
        vm_id = f"{name[:55]}.{secrets.token_hex(4)}" if by_team else name

        def fill(folder: Path) -> _Record:
            clone_base(base_image(self._settings), folder, self._settings.disk)
            return _Record(
                name=name,
                team=team,
                port=self._free_port(),
                team_keys=team_keys,
                host_key=new_private_key(),
                our_key=new_private_key(),
            )

        with self._in_turn("creating"):
            own = [vm.name for vm in self.list() if vm.team == team]
            if name in own:
                raise Unavailable(f"there is already a VM {name!r}")
            if by_team and len(own) >= self._settings.per_team:
                most = counted(self._settings.per_team, "VM")
                raise Unavailable(f"a team may have {most}; rebuild or delete {' or '.join(own)}")
            self._records.add(vm_id, fill)
        return self.get(vm_id)

    def get(self, vm_id: str) -> Vm:
        return self._view(vm_id, self._records.get(vm_id))

    def _view(self, vm_id: str, record: _Record) -> Vm:
        address = public_address(self._settings)
        host_key = public_half(record.host_key)
        return Vm(
            name=record.name or vm_id,
            team=record.team,
            running=self._is_running(vm_id),
            port=record.port,
            ssh_command=shlex.join(["ssh", "-p", str(record.port), f"root@{address}"]),
            fingerprint=fingerprint(host_key),
            known_hosts=f"[{address}]:{record.port} {host_key}",
            id=vm_id,
            host_key=host_key,
            notice=self.activity(vm_id).notice(),
        )

    def list(self) -> list[Vm]:
        return [self._view(vm_id, record) for vm_id, record in self._all().items()]

    def activity(self, vm_id: str) -> Activity:
        return Activity(self._records.folder(vm_id))

    def ssh_address(self, vm_id: str) -> tuple[str, int]:
        """Where this machine reaches it, if it is running."""
        record = self._records.get(vm_id)
        return record.reached_at, record.port

    def start(self, vm_id: str, dev_data: Mapping[str, Path], provisions: Provisions = _NONE) -> Vm:
        """Return once the team can log in. Each folder appears read-only as /data/ITS_NAME."""
        with self._records.holding(vm_id) as record:
            if not self._is_running(vm_id):
                address, memory = local_address(self._settings), self._settings.memory
                record = replace(record, reached_at=address, memory=memory)
                self._records.put(vm_id, record)
                try:
                    self._boot(vm_id, record, dev_data, provisions)
                except BaseException:
                    kill_qemu(self._records.folder(vm_id))
                    raise
            self._records.put(vm_id, replace(record, wanted=True))
            self.activity(vm_id).mark_used()
        return self.get(vm_id)

    def stop(self, vm_id: str, notice: str = "") -> Vm:
        """Shut it down or, if it does not comply, cut its power."""
        with self._records.holding(vm_id) as record:
            self._records.put(vm_id, replace(record, wanted=False))
            if self._is_running(vm_id):
                with suppress(Lost), _logged_in(record) as shell:
                    shell.require("sync", _SECONDS_TO_SYNC)
                    with suppress(Lost):
                        shell.execute("poweroff", _SECONDS_TO_ANSWER)
                    deadline = time.monotonic() + _SECONDS_TO_ANSWER
                    while self._is_running(vm_id) and time.monotonic() < deadline:
                        time.sleep(0.05)
                kill_qemu(self._records.folder(vm_id))
            self.activity(vm_id).give_notice(notice)
        return self.get(vm_id)

    def is_wanted(self, vm_id: str) -> bool:
        """Whether it was started and not stopped since, whatever has become of its process."""
        return self._records.get(vm_id).wanted

    def note_state(self, vm_id: str) -> None:
        """For one that its team has powered off, or that an earlier release started."""
        with self._records.holding(vm_id) as record:
            self._records.put(vm_id, replace(record, wanted=self._is_running(vm_id)))

    def announce(self, vm_id: str, text: str) -> None:
        """Write to each of the guest's terminals, if it answers."""
        line = f"printf '\\r\\n%s\\r\\n' {shlex.quote(f'blindrun: {text}')}"
        script = (
            f'for terminal in /dev/pts/[0-9]*; do [ -c "$terminal" ] && {line} >"$terminal"; done'
        )
        with suppress(Lost), _logged_in(self._records.get(vm_id), _SECONDS_TO_ANNOUNCE) as shell:
            shell.execute(script, _SECONDS_TO_ANNOUNCE)

    def rebuild(self, vm_id: str) -> Vm:
        """Cut its power and give it a fresh disk. Its keys and its port stay."""
        with self._records.holding(vm_id) as record:
            folder = self._records.folder(vm_id)
            fresh = folder / "fresh"
            shutil.rmtree(fresh, ignore_errors=True)
            fresh.mkdir()
            try:
                clone_base(base_image(self._settings), fresh, self._settings.disk)
                self._records.put(vm_id, replace(record, wanted=False))
                kill_qemu(folder)
                for path in fresh.iterdir():
                    path.replace(folder / path.name)
            finally:
                shutil.rmtree(fresh)
            self.activity(vm_id).mark_used()
        return self.get(vm_id)

    def set_key(self, vm_id: str, public_key: str) -> Vm:
        """Replace the team's keys, at once if the VM is running."""
        team_keys = read_public_keys(public_key)
        with self._records.holding(vm_id) as record:
            self._records.put(vm_id, replace(record, team_keys=team_keys))
            if self._is_running(vm_id):
                script = f"printf '%s\\n' {shlex.join(team_keys)} >/run/blindrun/team_keys"
                remedy = "stop and start it for the new key to take effect"
                _tell(record.name or vm_id, record, script, remedy)
        return self.get(vm_id)

    def delete(self, vm_id: str) -> None:
        with self._records.holding(vm_id):
            kill_qemu(self._records.folder(vm_id))
            self._records.delete(vm_id)

    def renaming_team(self, old: str, new: str) -> AbstractContextManager[None]:
        own = [vm_id for vm_id, record in self._all().items() if record.team == old]
        return self._records.changing(own, team=new)

    def freeze(self, name: str, target: Path, team: str | None = None) -> None:
        """Fill the empty folder `target` with a system that needs nothing outside it.

        This takes a name, not an id. `team` says whose VM it is, if several have that name.
        """
        found = [vm.id for vm in self.list() if vm.name == name and team in (None, vm.team)]
        if len(found) != 1:
            raise InputError(f"{name!r} does not name one VM")
        [vm_id] = found
        with self._records.holding(vm_id) as record:
            folder = self._records.folder(vm_id)
            image = open_image(folder)
            if self._is_running(vm_id):
                _tell(name, record, "sync", "stop it, and submit again")
                copy_running_disk(folder, target / DISK_FILE)
            else:
                copy_disk(image.disk, target / DISK_FILE)
            describe_image(image, target)

    def _all(self) -> dict[str, _Record]:
        found = {}
        for vm_id in self._records.names():
            try:
                found[vm_id] = self._records.get(vm_id)
            except InputError:
                # One that another team has just deleted must not be named to this one.
                if vm_id in self._records.names():
                    raise
        return found

    def _in_turn(self, step: str) -> FileLock:
        """Keeps other threads and processes from passing a limit at the same moment."""
        self._root.mkdir(mode=0o700, parents=True, exist_ok=True)
        return FileLock(self._root / f".{step}")

    def _require_room(self) -> None:
        settings = self._settings
        used = [
            record.memory or settings.memory
            for vm_id, record in self._all().items()
            if self._is_running(vm_id)
        ]
        if settings.max_running is not None and len(used) >= settings.max_running:
            limit = f"at most {counted(settings.max_running, 'VM')} may run at once"
        elif settings.max_memory and sum(used) + settings.memory > settings.max_memory:
            limit = f"running VMs may have {format_size(settings.max_memory)} of memory in all"
        else:
            return
        raise Unavailable(f"there is no room now: {limit}; try again when another has stopped")

    def _is_running(self, vm_id: str) -> bool:
        return running_pid(self._records.folder(vm_id)) is not None

    def _free_port(self) -> int:
        """At random, so that two competitions on one machine seldom choose the same."""
        first, last = self._settings.first_port, self._settings.last_port
        taken = {record.port for record in self._all().values()}
        ports = [port for port in range(first, last + 1) if port not in taken]
        random.shuffle(ports)
        for port in ports:
            if is_free(self._settings, port):
                return port
        raise InputError(
            f"no port from {first} to {last} is free; "
            "change first_port and last_port under [backends.vm]"
        )

    def _boot(
        self, vm_id: str, record: _Record, dev_data: Mapping[str, Path], provisions: Provisions
    ) -> None:
        name, folder = record.name or vm_id, self._records.folder(vm_id)
        try:
            with self._in_turn("starting"):
                self._require_room()
                if not is_free(self._settings, record.port):
                    raise BackendError(
                        f"port {record.port} of the VM {name!r} is in use by another program"
                    )
                self._launch(folder, record, dev_data, provisions)
            _await_login(folder, record, self._settings.boot_time)
        except Gone:
            reason = messages(folder) or "QEMU has exited"
            raise BackendError(f"the VM {name!r} did not start: {reason}") from None
        except Lost as error:
            raise BackendError(f"the VM {name!r} {error}") from None

    def _launch(
        self, folder: Path, record: _Record, dev_data: Mapping[str, Path], provisions: Provisions
    ) -> None:
        """Return once QEMU answers, for from then on it counts as running."""
        settings = self._settings
        image = open_image(folder)
        texts = {
            "start": guest_script("start-development.sh"),
            "sshd_config": guest_script("sshd_config") + _DROP_DEAD_LOGINS,
            "host_key": record.host_key,
            "our_key": public_half(record.our_key),
            "team_keys": "".join(f"{key}\n" for key in record.team_keys),
        }
        if settings.network == "none":
            texts = with_lending(texts)
        seed = make_seed(folder / "seed.iso", texts, dev_data, provisions.files)
        hardware = Hardware(
            accelerator=choose_accelerator(settings, image),
            memory=settings.memory,
            cpus=settings.cpus,
            disks=[replace(image.disk, writable=True), seed, *filter(None, [provisions.resources])],
            boot=image.boot,
        )
        start_with_network(folder, hardware, settings, record.port)
        with open_monitor(folder) as monitor:
            # If QEMU ended with a guest that powers off while booting, so would the console.
            monitor.call("set-action", {"shutdown": "pause"})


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
        while not monitor.has_halted() and time.monotonic() < deadline:
            # The port accepts before the guest is up, and such a connection stays silent.
            with suppress(Lost), _logged_in(record, patience):
                monitor.call("set-action", {"shutdown": "poweroff"})
                return
            patience = min(patience + 0.2, _SECONDS_TO_ANSWER)
            time.sleep(0.3)
        last = " ".join(monitor.read_console()[-300:].decode(errors="replace").split())
    raise Lost(f"halted, or did not boot within {format_seconds(seconds)}; its last words: {last}")
