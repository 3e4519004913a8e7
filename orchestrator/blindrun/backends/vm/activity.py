"""Whether a team's VM is in use, as the host sees it: the guest's own word counts for nothing."""

import time
from contextlib import suppress
from pathlib import Path

import psutil

from blindrun.backends.vm.qemu import running_pid


class Activity:
    """Kept in the VM's folder, so that the server and the command line see the same."""

    def __init__(self, folder: Path) -> None:
        self._folder, self._used, self._notice = folder, folder / "used", folder / "notice"

    def mark_used(self) -> None:
        self._used.touch()
        self._notice.unlink(missing_ok=True)

    def seconds_unused(self) -> float:
        return _age(self._used)

    def give_notice(self, text: str) -> None:
        self._notice.write_text(text)

    def notice(self) -> str:
        with suppress(FileNotFoundError):
            return self._notice.read_text()
        return ""

    def seconds_since_notice(self) -> float:
        return _age(self._notice)

    def cpu_seconds(self) -> float:
        """All that QEMU has used since it started, or 0 if it is not running."""
        with suppress(psutil.NoSuchProcess):
            if pid := running_pid(self._folder):
                times = psutil.Process(pid).cpu_times()
                return times.user + times.system
        return 0.0


def has_login(port: int) -> bool:
    """Whether anybody is connected to this SSH port, through the tunnel or directly."""
    return any(
        one.status == psutil.CONN_ESTABLISHED and one.laddr[1:] == (port,)
        for one in psutil.net_connections("tcp4")
    )


def _age(path: Path) -> float:
    with suppress(FileNotFoundError):
        return time.time() - path.stat().st_mtime
    return 0.0
