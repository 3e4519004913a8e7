"""What a run has outside its workspace, noted there so that any later process can remove it."""

from contextlib import suppress
from pathlib import Path

import msgspec
import psutil

from blindrun.backends.common.processes import kill_all, processes_where
from blindrun.backends.sandbox import cgroups

_CGROUPS = "sandbox-cgroups.json"
_INIT = "sandbox-init"


def process_title(job_id: str) -> str:
    """The name of bubblewrap's two processes, and the launcher's last argument."""
    return f"blindrun-{job_id}"


def note_cgroups(workspace: Path, paths: set[Path]) -> None:
    (workspace / _CGROUPS).write_bytes(msgspec.json.encode(sorted(map(str, paths))))


def note_init(workspace: Path, pid: int) -> None:
    """All in a sandbox die with its process 1, whose title a system might be able to change."""
    (workspace / _INIT).write_text(f"{pid} {_birth(pid)}")


def kill_init(workspace: Path) -> None:
    """Process 1 turns zombie only once all the others are gone, so this waits for them too."""
    with suppress(FileNotFoundError, ValueError):
        pid, birth = map(int, (workspace / _INIT).read_text().split())
        kill_all(lambda: processes_where(lambda _: _birth(pid) == birth, among=[pid]))


def remove_remains(job_id: str, workspace: Path, likely_cgroups: set[Path]) -> None:
    title = process_title(job_id)
    paths = set(likely_cgroups)
    # The note is cut short only if its writer died before it made any cgroup.
    with suppress(FileNotFoundError, msgspec.DecodeError):
        noted = msgspec.json.decode((workspace / _CGROUPS).read_bytes(), type=list[str])
        paths.update(map(Path, noted))

    def remaining() -> list[psutil.Process]:
        members = cgroups.members(paths)
        return processes_where(lambda process: process.pid in members or has_title(process))

    def has_title(process: psutil.Process) -> bool:
        words = process.cmdline()
        return words[:1] == [title] or words[-2:] == ["--launch", title]

    kill_init(workspace)
    kill_all(remaining)
    for path in paths:
        cgroups.remove(path)


def _birth(pid: int) -> int | None:
    """Clock ticks from boot to the process's start, which tell it from a later one of its id."""
    try:
        return int(Path(f"/proc/{pid}/stat").read_bytes().rpartition(b")")[2].split()[19])
    except (FileNotFoundError, ProcessLookupError):
        return None
