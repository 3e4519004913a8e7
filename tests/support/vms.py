"""VMs for tests: emulated, small, and reached with OpenSSH's own client, as a team would."""

import shlex
import subprocess

from blindrun.backends.common.processes import processes_where
from blindrun.backends.vm.settings import VmSettings
from blindscore.units import GB, MB

PROGRAMS = ("qemu-system-x86_64", "qemu-img", "mmdebstrap", "mke2fs", "genisoimage", "ssh")

SETTINGS = {"accelerator": "tcg", "memory": 384 * MB, "cpus": 1, "disk": 2 * GB, "boot_time": 400}


def vm_settings(**changes):
    return VmSettings(**SETTINGS | changes)


def processes_in(folder):
    """QEMU, its wrapper and its helper all work in their VM's folder."""
    return processes_where(lambda process: f"{process.cwd()}/".startswith(f"{folder}/"))


def qemus_in(folder):
    return [process for process in processes_in(folder) if process.name().startswith("qemu-sys")]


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
