"""VMs for tests: emulated, small, and reached with OpenSSH's own client, as a team would."""

import json
import shlex
import subprocess
import sys
from contextlib import contextmanager
from threading import Thread

from blindrun.backends.common.processes import processes_where
from blindrun.backends.vm.settings import VmSettings
from blindscore.units import GB, MB
from support.processes import named
from support.ssh_host import PORT, USER

PROGRAMS = ("qemu-system-x86_64", "qemu-img", "mmdebstrap", "mke2fs", "genisoimage", "ssh")

SETTINGS = {"accelerator": "tcg", "memory": 384 * MB, "cpus": 1, "disk": 2 * GB, "boot_time": 800}


def vm_settings(**changes):
    return VmSettings(**SETTINGS | changes)


def vm_table(**changes):
    lines = (f"{key} = {json.dumps(value)}\n" for key, value in (SETTINGS | changes).items())
    return "[backends.vm]\n" + "".join(lines)


def processes_in(folder):
    """QEMU, its wrapper and its helper all work in their VM's folder."""
    return processes_where(lambda process: f"{process.cwd()}/".startswith(f"{folder}/"))


def qemus_in(folder):
    return named("qemu-sys", processes_in(folder))


def vm_leftovers(job):
    return [*processes_in(job.workspace), *job.workspace.glob("vm/*")]


def ssh(vm, key, script, *, status=0, stdin=""):
    """`vm` has the fields of `vm list --format json`. The host key must be the published one."""
    known = key.with_suffix(".known")
    known.write_text(vm["known_hosts"] + "\n")
    options = [f"UserKnownHostsFile={known}", "StrictHostKeyChecking=yes", "BatchMode=yes"]
    # The default exchange takes an emulated guest over a second.
    options += ["IdentitiesOnly=yes", "KexAlgorithms=curve25519-sha256"]
    program, *target = shlex.split(vm["ssh_command"])
    done = subprocess.run(
        [program, "-F", "none", "-i", key, *(f"-o{one}" for one in options), *target, script],
        input=stdin if isinstance(stdin, bytes) else stdin.encode(),
        capture_output=True,
        timeout=400,
    )
    assert status in (None, done.returncode), done
    return done.stdout.decode()


def reaches(vm, key, targets):
    """Those of these (address, port) pairs to which the VM can connect."""
    tries = (
        f"(timeout 5 bash -c ': </dev/tcp/{address}/{port}' && echo {number}) &"
        for number, (address, port) in enumerate(targets)
    )
    return [targets[int(number)] for number in ssh(vm, key, f"{' '.join(tries)} wait").split()]


_STAND_IN = """
import fcntl, os, time
pid_file = open("qemu.pid", "w")
fcntl.lockf(pid_file, fcntl.LOCK_EX)
print(flush=True)
while True:
    if not os.path.exists("training"):
        time.sleep(0.1)
"""


def blank_disk(folder):
    """The settings of VMs that are quick to make, and cannot boot."""
    (folder / "blank.raw").write_bytes(bytes(MB))
    return {"cloud_image": str(folder / "blank.raw"), "disk": MB}


def stand_in(folder):
    """A process that passes for this folder's QEMU. It computes while a file `training` exists."""
    command = [sys.executable, "-I", "-S", "-c", _STAND_IN]
    process = subprocess.Popen(command, cwd=folder, stdout=subprocess.PIPE)
    with process.stdout:
        process.stdout.readline()
    Thread(target=process.wait, daemon=True).start()
    return process


@contextmanager
def played_by(machine, folder):
    """Make the VM in this folder seem to run, with an `ssh_machine` at its port."""
    with (machine.folder / "etc/passwd").open("a") as users:
        users.write(f"root:*:1000:1000::/home/{USER}:/bin/sh\n")
    record = json.loads((folder / "record.json").read_text())
    record |= {"reached_at": machine.address, "port": PORT}
    record["host_key"] = machine.host_key.with_suffix("").read_text()
    (folder / "record.json").write_text(json.dumps(record))
    process = stand_in(folder)
    try:
        yield
    finally:
        process.kill()
