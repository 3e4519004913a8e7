"""While a server runs: bringing back the VMs that a restart ended, and stopping idle ones."""

import logging
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from datetime import UTC, datetime, timedelta
from functools import partial
from threading import Event, Thread

from blindrun.backends.vm.activity import has_login
from blindrun.backends.vm.view import Vm
from blindrun.competition.access import Actor
from blindrun.competition.config.datetimes import format_datetime
from blindrun.competition.folder import Competition
from blindrun.competition.submissions import machines
from blindrun.competition.teams.teams import find_team
from blindscore.problems import InputError
from blindscore.units import format_seconds

_log = logging.getLogger(__name__)

_SERVER = Actor(role="organizer", name="(server)")
_BUSY_SHARE = 0.05
"""Of one core. A guest that only waits takes less, even when it is emulated."""
_LONGEST_NOTICE = 15 * 60.0
_LONGEST_PAUSE = 30.0
# A machine that shuts down may end its VMs before the server. Those must come back.
_OFF_FOR_GOOD = 120.0


class VmKeeper:
    def __init__(self, comp: Competition) -> None:
        self._comp = comp
        self._cpu: dict[str, tuple[float, float]] = {}
        self._off_since: dict[str, float] = {}
        self._busy_with: dict[str, Thread] = {}

    def resume(self, stop: Event) -> None:
        """One at a time, so that the server stays responsive."""
        vms = machines.team_vms(self._comp)
        for vm in vms.list():
            with _logged(f"the VM {vm.id} did not come back"):
                if not stop.is_set() and not vm.running and vms.is_wanted(vm.id):
                    self._restart(vm)

    def step(self) -> None:
        for vm in machines.team_vms(self._comp).list():
            if not (vm.id in self._busy_with and self._busy_with[vm.id].is_alive()):
                with _logged(f"cannot watch the VM {vm.id}"):
                    self._look_after(vm)

    def pause(self) -> float:
        limit = self._comp.config.backends.vm.idle_limit
        return min(_LONGEST_PAUSE, max(limit / 10, 0.5)) if limit else _LONGEST_PAUSE

    def _restart(self, vm: Vm) -> None:
        if find_team(self._comp, _SERVER, vm.team).disqualified:
            return
        try:
            machines.start_vm(self._comp, _SERVER, vm.id)
        except InputError:
            notice = "It did not come back when the server restarted."
            machines.stop_vm(self._comp, _SERVER, vm.id, notice)
            raise

    def _look_after(self, vm: Vm) -> None:
        vms, now = machines.team_vms(self._comp), time.monotonic()
        if not vm.running:
            self._cpu.pop(vm.id, None)
        if vm.running == vms.is_wanted(vm.id):
            self._off_since.pop(vm.id, None)
            if vm.running:
                self._stop_if_idle(vm)
        elif vm.running or now - self._off_since.setdefault(vm.id, now) > _OFF_FOR_GOOD:
            self._apart(vm, partial(vms.note_state, vm.id))

    def _stop_if_idle(self, vm: Vm) -> None:
        limit = self._comp.config.backends.vm.idle_limit
        activity = machines.team_vms(self._comp).activity(vm.id)
        if not limit or self._has_computed(vm, activity.cpu_seconds()) or has_login(vm.port):
            activity.mark_used()
            return
        warning = min(_LONGEST_NOTICE, limit / 2)
        if not vm.notice and activity.seconds_unused() >= limit - warning:
            self._apart(vm, partial(self._warn, vm, warning))
        elif vm.notice and activity.seconds_since_notice() >= warning:
            notice = f"It was stopped at {_moment(0)}, after {format_seconds(limit)} idle."
            self._apart(vm, partial(machines.stop_vm, self._comp, _SERVER, vm.id, notice))

    def _has_computed(self, vm: Vm, cpu: float) -> bool:
        """Since the last look. At the first, nothing is known against it."""
        now, last = time.monotonic(), self._cpu.get(vm.id)
        self._cpu[vm.id] = now, cpu
        return last is None or cpu - last[1] > _BUSY_SHARE * (now - last[0])

    def _warn(self, vm: Vm, seconds: float) -> None:
        vms = machines.team_vms(self._comp)
        notice = f"It is idle, and stops at {_moment(seconds)} unless somebody logs in."
        vms.activity(vm.id).give_notice(notice)
        vms.announce(vm.id, notice.replace("It", "This VM", 1))
        # Our own login is no work of the team's.
        time.sleep(1)
        self._cpu[vm.id] = time.monotonic(), vms.activity(vm.id).cpu_seconds()

    def _apart(self, vm: Vm, act: Callable[[], object]) -> None:
        """A guest can be slow to answer on purpose, which must hold up no other."""
        logged = _logged(f"cannot look after the VM {vm.id}")(act)
        self._busy_with[vm.id] = Thread(target=logged, daemon=True)
        self._busy_with[vm.id].start()


@contextmanager
def keeping_vms(comp: Competition) -> Iterator[None]:
    """Leaving the block waits for no boot, and leaves the VMs running."""
    keeper, stop = VmKeeper(comp), Event()

    def keep() -> None:
        with _logged("cannot bring back the VMs"):
            keeper.resume(stop)
        while not stop.is_set():
            with _logged("cannot watch the VMs"):
                keeper.step()
            stop.wait(keeper.pause())

    Thread(target=keep, name="vms", daemon=True).start()
    try:
        yield
    finally:
        stop.set()


@contextmanager
def _logged(what: str) -> Iterator[None]:
    try:
        yield
    except Exception as error:
        _log.error("%s: %s", what, error, exc_info=not isinstance(error, InputError | OSError))


def _moment(seconds_from_now: float) -> str:
    return format_datetime(datetime.now(UTC) + timedelta(seconds=seconds_from_now))
