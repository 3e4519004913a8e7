"""Limits that the kernel enforces, through cgroup v1 or v2, where this process may make cgroups."""

import errno
import os
import time
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

from msgspec import Struct

from blindrun.backends.interface import BackendError, Limits

_CONTROLLERS = ("memory", "pids", "cpu")
_CPU_PERIOD = 100_000
_OWN_LEAF = "blindrun-supervisor"
_SECONDS_TO_EMPTY = 30


class Cgroups(Struct, frozen=True):
    """A folder for each controller that can be used. Under v2 they are all the same one."""

    folders: dict[str, Path] = {}
    unified: bool = False

    def child(self, job_id: str) -> "Cgroups":
        name = f"blindrun-{job_id}"
        return Cgroups({key: path / name for key, path in self.folders.items()}, self.unified)

    @property
    def paths(self) -> set[Path]:
        return set(self.folders.values())


class Counters(Struct, frozen=True, kw_only=True):
    """`killed` counts deaths for want of memory, which is the machine's unless `at_limit`."""

    peak_memory: int
    killed: int
    at_limit: bool


def find_parents() -> Cgroups:
    """Where the cgroups of runs can be made."""
    own = _own_cgroups()
    separate = {
        name: own[name] for name in _CONTROLLERS if name in own and os.access(own[name], os.W_OK)
    }
    if separate or "" not in own:
        return Cgroups(separate)
    start = own[""].parent if own[""].name == _OWN_LEAF else own[""]
    with suppress(OSError):
        _delegate(start)
    # Under v2 a cgroup that holds other processes, such as a login's, cannot have limited children.
    usable = []
    for folder in (start, *start.parents):
        if os.access(folder / "cgroup.procs", os.W_OK) and os.access(folder, os.W_OK):
            enabled = (folder / "cgroup.subtree_control").read_text().split()
            if "memory" in enabled:
                usable.append(
                    Cgroups({key: folder for key in _CONTROLLERS if key in enabled}, True)
                )
    # systemd often passes `cpu` less far down than `memory`. Among equals the nearest wins.
    return max(usable, key=lambda found: len(found.folders), default=Cgroups())


def create(cgroups: Cgroups, limits: Limits, process_limit: int) -> None:
    quota = min(limits.cpus, os.cpu_count() or 1) * _CPU_PERIOD
    for path in cgroups.paths:
        path.mkdir()
    if memory := cgroups.folders.get("memory"):
        cap = "memory.max" if cgroups.unified else "memory.limit_in_bytes"
        (memory / cap).write_text(str(limits.memory))
        no_swap = (
            {"memory.swap.max": 0}
            if cgroups.unified
            else {"memory.memsw.limit_in_bytes": limits.memory, "memory.swappiness": 0}
        )
        for name, value in no_swap.items():
            if (memory / name).exists():
                (memory / name).write_text(str(value))
    if pids := cgroups.folders.get("pids"):
        (pids / "pids.max").write_text(str(process_limit))
    if cpu := cgroups.folders.get("cpu"):
        if cgroups.unified:
            (cpu / "cpu.max").write_text(f"{quota} {_CPU_PERIOD}")
        else:
            (cpu / "cpu.cfs_period_us").write_text(str(_CPU_PERIOD))
            try:
                (cpu / "cpu.cfs_quota_us").write_text(str(quota))
            except OSError as error:
                # v1 refuses a quota above an ancestor's, which then holds.
                if error.errno != errno.EINVAL:
                    raise


def join(cgroups: Cgroups, pid: int) -> None:
    for path in cgroups.paths:
        (path / "cgroup.procs").write_text(str(pid))


def memory_counters(cgroups: Cgroups, limit: int) -> Counters:
    folder = cgroups.folders["memory"]
    if cgroups.unified:
        events = _table(folder / "memory.events")
        # memory.peak came with Linux 5.19.
        name = "memory.peak" if (folder / "memory.peak").exists() else "memory.current"
        peak = int((folder / name).read_text())
        return Counters(peak_memory=peak, killed=events["oom_kill"], at_limit=events["oom"] > 0)
    killed = _table(folder / "memory.oom_control").get("oom_kill", 0)
    peak = int((folder / "memory.max_usage_in_bytes").read_text())
    return Counters(peak_memory=peak, killed=killed, at_limit=peak > 0.9 * limit)


def refused_a_fork(cgroups: Cgroups) -> bool:
    return "pids" in cgroups.folders and _table(cgroups.folders["pids"] / "pids.events")["max"] > 0


def members(paths: Iterable[Path]) -> set[int]:
    pids: set[int] = set()
    for path in paths:
        with suppress(FileNotFoundError):
            pids.update(map(int, (path / "cgroup.procs").read_text().split()))
    return pids


def remove(path: Path) -> None:
    """A cgroup stays busy for a moment after its last process has died."""
    deadline = time.monotonic() + _SECONDS_TO_EMPTY
    while path.exists():
        try:
            path.rmdir()
        except OSError as error:
            if error.errno not in (errno.EBUSY, errno.ENOENT) or time.monotonic() > deadline:
                raise BackendError(f"cannot remove the cgroup {path}: {error.strerror}") from None
            time.sleep(0.005)


def _own_cgroups() -> dict[str, Path]:
    """This process's cgroup by controller; v2's has the empty name."""
    try:
        lines = Path("/proc/self/cgroup").read_text().splitlines()
    except FileNotFoundError:
        return {}
    entries = (line.split(":", 2) for line in lines)
    inner = {name: Path(path) for _, names, path in entries for name in names.split(",")}
    own = {}
    for line in os.fsdecode(Path("/proc/self/mountinfo").read_bytes()).splitlines():
        fields = line.split(" ")
        root, mount_point, kind, options = fields[3], fields[4], fields[-3], fields[-1]
        for name in {"cgroup": options.split(","), "cgroup2": [""]}.get(kind, []):
            if name in inner and inner[name].is_relative_to(root):
                own[name] = mount_point / inner[name].relative_to(root)
    return own


def _delegate(folder: Path) -> None:
    """If the cgroup is ours alone, step down into a leaf, so that runs can be its siblings."""
    if members([folder]) == {os.getpid()}:
        (folder / _OWN_LEAF).mkdir(exist_ok=True)
        (folder / _OWN_LEAF / "cgroup.procs").write_text(str(os.getpid()))
    # The root cgroup, which has no type, may hold both processes and limited children.
    if not members([folder]) or not (folder / "cgroup.type").exists():
        offered = (folder / "cgroup.controllers").read_text().split()
        if wanted := [f"+{name}" for name in _CONTROLLERS if name in offered]:
            (folder / "cgroup.subtree_control").write_text(" ".join(wanted))


def _table(path: Path) -> dict[str, int]:
    return {key: int(value) for key, value in map(str.split, path.read_text().splitlines())}
