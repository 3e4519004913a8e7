"""What each submission of a VM adds to the store, and how long it takes. Takes 3 minutes.

Needs QEMU and OpenSSH. The VM is submitted while it runs: first with a model of random bytes,
then after a small edit, and then after a restart and another edit.
"""

import argparse
import sys
import tempfile
import time
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "tests"))

from msgspec import to_builtins

from blindrun.backends.images.vm import build_vm_image
from blindrun.backends.vm.disks import whole_disk
from blindrun.backends.vm.image import open_image
from blindrun.competition.folder import Competition
from blindrun.competition.records.systems import EntryRequest, find_systems
from blindrun.competition.submissions import machines
from blindrun.competition.submissions.snapshot import Origin
from blindrun.competition.submissions.submit import submit
from blindscore.units import GB, MB
from support.served import ANSWER, BOARD, COMMAND, ORGANIZER, set_up
from support.ssh_host import new_key
from support.vms import ssh, vm_table

TARGET = 30 * MB


def measure(folder, size):
    served, key = set_up(folder), new_key(folder / "key")
    served.configure("[limits]\n", f"{vm_table(disk=20 * GB)}\n[limits]\n")
    comp, request = Competition(served.comp.folder), EntryRequest(boards=(BOARD,), command=COMMAND)
    build_vm_image([])

    def submitted(label, target=None):
        before, started = comp.store.pool.size(), time.perf_counter()
        submit(comp, ORGANIZER, "system", "ada", Origin("vm", "box"), request)
        seconds, added = time.perf_counter() - started, comp.store.pool.size() - before
        verdict = f"{target // MB} MB | {'yes' if added < target else 'no'}" if target else " | "
        print(f"| {label} | {added / MB:.1f} MB | {seconds:.1f} s | {verdict} |", flush=True)

    machines.create_vm(comp, ORGANIZER, "box", "ada", key.with_suffix(".pub").read_text())
    try:
        vm = to_builtins(machines.start_vm(comp, ORGANIZER, "box"))
        ssh(vm, key, f"cat >answer.py; head -c {size}M /dev/urandom >model", stdin=ANSWER)
        submitted(f"The first, with the base image and {size} MB")
        ssh(vm, key, "sed -i s/answered/done/ answer.py")
        submitted("After a small edit", TARGET)
        machines.stop_vm(comp, ORGANIZER, "box")
        machines.start_vm(comp, ORGANIZER, "box")
        ssh(vm, key, "sed -i s/done/finished/ answer.py")
        submitted("After a restart and a small edit", TARGET)
    finally:
        machines.delete_vm(comp, ORGANIZER, "box")

    image = open_image(comp.store.path(find_systems(comp.db)[-1].digest))
    started = time.perf_counter()
    whole_disk(image.disk, folder / "whole.raw", lambda: None)
    print(f"\nJoining the chunks, before each run: {time.perf_counter() - started:.1f} s")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--megabytes", type=int, default=50, help="the model's size")
    arguments = parser.parse_args()
    print("| Submission | Stored | Time | Target | Met |\n|---|---|---|---|---|")
    with tempfile.TemporaryDirectory() as folder:
        measure(Path(folder), arguments.megabytes)


if __name__ == "__main__":
    main()
