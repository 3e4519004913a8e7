"""How fast scp copies a file through the tunnel, beside the VM's direct port. Takes 2 minutes.

Needs QEMU, nginx and OpenSSH. The tunnel goes through nginx with TLS, all on loopback. The two
ways take turns, each is timed as a whole process with its login, and its fastest copy counts.
"""

import argparse
import os
import subprocess
import sys
import tempfile
import time
from functools import partial
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "tests"))

from blindscore.units import MB
from support.command import blindrun
from support.nginx import nginx_before
from support.served import set_up
from support.server import serving
from support.ssh_host import new_key
from support.vms import vm_table


def measure(folder, size, rounds):
    served, key = set_up(folder), new_key(folder / "key")
    served.configure("[limits]\n", f"{vm_table(per_team=1)}\n[limits]\n")
    blindrun("image", "build", "vm")
    (folder / "file").write_bytes(os.urandom(size * MB))
    with serving(served.comp.folder) as server, nginx_before(server, folder / "nginx") as nginx:
        env = {
            "BLINDRUN_SERVER": nginx.url,
            "BLINDRUN_TOKEN": served.tokens["ada"],
            "SSL_CERT_FILE": str(nginx.certificate),
            "XDG_CONFIG_HOME": str(folder),
        }
        team = partial(blindrun, env=env)

        def seconds(way, paths):
            started = time.perf_counter()
            command = ["scp", "-q", "-F", way, *paths]
            subprocess.run(command, cwd=folder, env=os.environ | env, check=True)
            return time.perf_counter() - started

        team("vm", "create", "box", "--key", key.with_suffix(".pub"))
        try:
            team("vm", "start", "box")
            entry = ("vm", "ssh", "box", "--identity", key, "--config")
            (folder / "direct").write_text(team("-C", served.comp.folder, *entry).stdout)
            (folder / "tunnel").write_text(team(*entry).stdout)
            for label, paths in (("to", ("file", "box:")), ("from", ("box:file", "back"))):
                times = [
                    (seconds("direct", paths), seconds("tunnel", paths)) for _ in range(rounds)
                ]
                yield label, *(size / min(column) for column in zip(*times, strict=True))
            assert (folder / "back").read_bytes() == (folder / "file").read_bytes()
        finally:
            team("vm", "delete", "box")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--megabytes", type=int, default=200)
    parser.add_argument("--rounds", type=int, default=2)
    arguments = parser.parse_args()
    print("| Copy | Direct | Tunnel | Ratio | Target | Met |\n|---|---|---|---|---|---|")
    with tempfile.TemporaryDirectory() as folder:
        for label, direct, tunnel in measure(Path(folder), arguments.megabytes, arguments.rounds):
            print(
                f"| {label} the VM | {direct:.1f} MB/s | {tunnel:.1f} MB/s "
                f"| {tunnel / direct:.2f} | 0.5 | {'yes' if tunnel / direct >= 0.5 else 'no'} |"
            )


if __name__ == "__main__":
    main()
