"""A small machine for the ssh backend: OpenSSH in namespaces of its own, on a loopback address.

Its disk is a folder. Sealing ends all its processes and starts it again from a copy of the disk,
with no network and only the organizer's key; restoring throws the copy away. As a program,

    ssh_host.py FOLDER seal|restore|snapshot

it is the organizer's command. A file named after a step, with ".fails", makes that step fail.
"""

import json
import os
import random
import shlex
import shutil
import signal
import socket
import subprocess
import sys
import tempfile
import time
import uuid
from contextlib import contextmanager
from pathlib import Path

USER, PORT, NOBODY = "team", 2222, 65534

# The socket comes from outside, so the machine can be reached even when it has no network.
_INETD = """
import socket, subprocess, sys
listener = socket.socket(fileno=int(sys.argv[1]))
listener.settimeout(900)
while True:
    with listener.accept()[0] as link:
        link.setblocking(True)
        link.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        subprocess.Popen(["/usr/sbin/sshd", "-i", *sys.argv[2:]], stdin=link, stdout=link)
"""
_FILES = {
    "etc/passwd": f"{USER}:*:1000:1000::/home/{USER}:/bin/bash\n",
    "etc/group": f"{USER}:x:1000:\n",
    "etc/sshd_config": "HostKey /etc/host_key\nStrictModes no\n",
    f"disk/home/{USER}/.bashrc": "echo Welcome; echo to the machine >&2\n",
}


def new_key(path):
    subprocess.run(["ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-f", path], check=True)
    return path


class Machine:
    def __init__(self, folder):
        self.folder = Path(folder)
        self.address = (self.folder / "address").read_text()
        self.login = f"{USER}@{self.address}:{PORT}"
        self.identity = self.folder / "etc/organizer"
        self.host_key = self.folder / "etc/host_key.pub"
        self.home = self.folder / f"disk/home/{USER}"

    def commands(self, *steps):
        program = [sys.executable, "-I", "-S", __file__, str(self.folder)]
        return {step: shlex.join([*program, step]) for step in steps}

    def toml(self, *steps):
        return "".join(f"{k} = {json.dumps(v)}\n" for k, v in self.commands(*steps).items())

    def history(self):
        return (self.folder / "history").read_text().split()

    def failing(self, step):
        return self.folder / f"{step}.fails"

    def leftovers(self, job):
        return list(self.folder.glob(f"*/var/tmp/*{job.id}*"))

    def files_with(self, text):
        files = (path for path in self.folder.rglob("*") if path.is_file())
        return [path for path in files if text.encode() in path.read_bytes()]

    def seal(self):
        self.stop()
        snapshot = os.environ["BLINDRUN_SNAPSHOT"]
        _copy(self.folder / (snapshot or "disk"), self.folder / "sealed")
        self.start("sealed")

    def restore(self):
        self.stop()
        subprocess.run(["rm", "-rf", self.folder / "sealed"], check=True)
        self.start("disk")

    def snapshot(self):
        name = f"snapshot-{uuid.uuid4().hex[:8]}"
        _copy(self.folder / "disk", self.folder / name)
        print(f"Taking a snapshot\n{name}")

    def start(self, disk, sharing=None):
        sealed = disk == "sealed"
        keys = "/etc/organizer.pub" + ("" if sealed else " .ssh/authorized_keys")
        command = ["bwrap", "--unshare-all", *([] if sealed else ["--share-net"]), "--uid", "1000"]
        command += ["--ro-bind", "/usr", "/usr", "--ro-bind", self.folder / "etc", "/etc"]
        for name in ("bin", "sbin", "lib", "lib64"):
            command += ["--symlink", f"usr/{name}", f"/{name}"]
        for name in ("home", "var"):
            command += ["--bind", self.folder / disk / name, f"/{name}"]
        command += ["--proc", "/proc", "--dev", "/dev", "--tmpfs", "/tmp", "--chdir", "/"]
        command += ["--ro-bind", sharing, sharing] if sharing else []
        ids = {"user": NOBODY, "group": NOBODY, "extra_groups": []} if os.geteuid() == 0 else {}
        with socket.create_server((self.address, PORT)) as listener:
            command += ["/usr/bin/python3", "-I", "-S", "-c", _INETD, str(listener.fileno())]
            command += ["-f", "/etc/sshd_config", "-o", f"AuthorizedKeysFile {keys}"]
            quiet = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.DEVNULL)
            process = subprocess.Popen(
                command,
                env={"PATH": os.environ["PATH"]},
                pass_fds=[listener.fileno()],
                start_new_session=True,
                **quiet,
                **ids,
            )
        (self.folder / "pid").write_text(f"{process.pid} {_start_time(process.pid)}")

    def stop(self):
        """When the first process of its namespace ends, so do all the others."""
        note = self.folder / "pid"
        if not note.exists():
            return
        pid, started = map(int, note.read_text().split())
        if _start_time(pid) == started:
            os.killpg(pid, signal.SIGKILL)
        note.unlink()
        deadline = time.monotonic() + 60
        while not _is_free(self.address):
            assert time.monotonic() < deadline, f"{self.address}:{PORT} is still taken"
            time.sleep(0.01)


@contextmanager
def ssh_machine():
    # Not under pytest's folder, which is closed to the user that the machine runs as.
    folder = Path(tempfile.mkdtemp(prefix="blindrun-test-host-"))
    for name, text in _FILES.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text)
    (folder / "disk/var/tmp").mkdir(parents=True)
    (folder / "history").touch()
    (folder / "address").write_text(".".join(map(str, [127, *random.sample(range(2, 255), 3)])))
    for name in ("host_key", "organizer"):
        new_key(folder / "etc" / name)
    if os.geteuid() == 0:
        subprocess.run(["chown", "-R", f"{NOBODY}:{NOBODY}", folder], check=True)
    machine = Machine(folder)
    try:
        machine.start("disk")
        yield machine
    finally:
        machine.stop()
        subprocess.run(["chmod", "-R", "u+rwX", folder], check=True)
        shutil.rmtree(folder)


def _copy(source, target):
    subprocess.run(["cp", "-aT", source, target], check=True)


def _start_time(pid):
    """It tells a process from a later one of its id. Its command line is empty for a moment."""
    try:
        return int(Path(f"/proc/{pid}/stat").read_bytes().rpartition(b")")[2].split()[19])
    except OSError:
        return None


def _is_free(address):
    try:
        socket.create_server((address, PORT)).close()
    except OSError:
        return False
    return True


def _main(folder, step):
    machine = Machine(folder)
    with (machine.folder / "history").open("a") as history:
        print(step, file=history)
    if machine.failing(step).exists():
        sys.exit("the provider is down")
    getattr(machine, step)()


if __name__ == "__main__":
    _main(*sys.argv[1:])
