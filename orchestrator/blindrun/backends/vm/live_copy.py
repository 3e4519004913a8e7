"""Copying a running VM's disk as it is at one instant, without pausing the VM."""

import secrets
import time
from contextlib import suppress
from pathlib import Path

from blindrun.backends.common.vm_programs import run_program
from blindrun.backends.interface import BackendError
from blindrun.backends.vm.image import DISK_FILE, virtual_size
from blindrun.backends.vm.qmp import Monitor, open_monitor

_NAME = "copy"


def copy_running_disk(folder: Path, target: Path) -> None:
    size = virtual_size(folder / DISK_FILE)
    run_program("qemu-img", "create", "-f", "qcow2", target.absolute(), str(size))
    with open_monitor(folder) as monitor, target.open("r+b") as file:
        _let_go(monitor)
        # QEMU can open no file by name, so it is handed this one.
        number = secrets.randbelow(2**30)
        monitor.call("add-fd", {"fdset-id": number}, [file.fileno()])
        try:
            node = {"driver": "file", "filename": f"/dev/fdset/{number}"}
            monitor.call("blockdev-add", {"node-name": _NAME, "driver": "qcow2", "file": node})
            job = {"job-id": _NAME, "device": "disk0", "target": _NAME, "sync": "full"}
            monitor.call("blockdev-backup", {**job, "auto-dismiss": False})
            if error := _await_end(monitor):
                raise BackendError(f"the VM's disk could not be copied: {error}")
        finally:
            _let_go(monitor)


def _await_end(monitor: Monitor) -> str | None:
    while (jobs := monitor.call("query-jobs")) and jobs[0]["status"] != "concluded":
        time.sleep(0.05)
    return jobs[0].get("error") if jobs else None


def _let_go(monitor: Monitor) -> None:
    """Undo whatever is left of a copy, also one whose process was killed."""
    with suppress(BackendError):
        monitor.call("job-cancel", {"id": _NAME})
    _await_end(monitor)
    if monitor.call("query-jobs"):
        monitor.call("job-dismiss", {"id": _NAME})
    if any(node["node-name"] == _NAME for node in monitor.call("query-named-block-nodes")):
        monitor.call("blockdev-del", {"node-name": _NAME})
    for handed in monitor.call("query-fdsets"):
        with suppress(BackendError):
            monitor.call("remove-fd", {"fdset-id": handed["fdset-id"]})
