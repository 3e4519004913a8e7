"""What a submitted VM takes in the store. Its disk is written with qemu-io, and never booted."""

import random
import shutil
import subprocess
from pathlib import Path

import pytest

from blindrun.backends.common.ssh_keys import new_private_key, public_half
from blindrun.backends.vm.disks import make_overlay, whole_disk
from blindrun.backends.vm.image import open_image
from blindrun.competition.records.systems import EntryRequest, find_systems
from blindrun.competition.submissions import machines
from blindrun.competition.submissions.snapshot import Origin
from blindrun.competition.submissions.submit import submit
from blindrun.competition.submissions.systems import withdraw
from blindrun.competition.submissions.team_storage import storage_used
from blindscore.units import KB, MB
from support.contest import BOARD, ORGANIZER, Contest

pytestmark = pytest.mark.needs("qemu-img", "qemu-io")

BASE = random.Random(0).randbytes(8 * MB)


class Box:
    """A team's VM, made of a base image with 8 MB of data."""

    def __init__(self, contest, team):
        self.comp, self.root, self.team = contest.comp, contest.root, contest.team(team)
        key = public_half(new_private_key())
        vm = machines.create_vm(self.comp, self.team, "box", None, key)
        self.disk = self.comp.machines / "vms" / vm.id / "disk.qcow2"

    def change(self, *commands):
        options = [word for command in commands for word in ("-c", command)]
        subprocess.run(["qemu-io", "-f", "qcow2", *options, self.disk], check=True)

    def submit(self):
        """The stored folder, and a copy of the disk as it was."""
        request = EntryRequest(boards=(BOARD,), command="true")
        submit(self.comp, self.team, "system", None, Origin("vm", "box"), request)
        system = find_systems(self.comp.db, team_id=self.team.team_id)[-1]
        copy = Path(shutil.copy(self.disk, self.root / f"{system.id}.qcow2"))
        return self.comp.store.path(system.digest), copy


@pytest.fixture
def contest(tmp_path):
    contest = Contest(tmp_path)
    (tmp_path / "base.raw").write_bytes(BASE)
    image = str(tmp_path / "base.raw")
    contest.configure("backends.vm", cloud_image=image, disk=64 * MB + 512, per_team=1)
    return contest


def assert_a_run_sees(folder, expected):
    base = whole_disk(open_image(folder).disk, expected.with_suffix(".raw"), lambda: None)
    overlay = make_overlay(base, expected.with_suffix(".overlay"))
    formats = ["-f", "qcow2", "-F", "qcow2"]
    subprocess.run(["qemu-img", "compare", *formats, overlay.path, expected], check=True)
    if base.format == "raw":
        assert base.path.stat().st_size == 64 * MB + 512


def test_a_submission_stores_only_what_differs_from_the_base_and_from_earlier_ones(contest):
    alpha, beta, pool = Box(contest, "alpha"), Box(contest, "beta"), contest.comp.store.pool
    alpha.submit()
    stored, counted = pool.size(), storage_used(contest.comp, alpha.team.team_id)
    assert counted > len(BASE)

    alpha.change("write -P 1 3M 4k")
    alpha.submit()
    assert pool.size() - stored <= MB
    assert storage_used(contest.comp, alpha.team.team_id) - counted < MB + 64 * KB

    beta.change("write -P 2 40M 4k")
    assert_a_run_sees(*beta.submit())
    assert pool.size() - stored <= MB + 4 * KB


def test_a_version_outlives_an_earlier_one_its_vm_and_the_base_image(contest):
    box = Box(contest, "alpha")
    box.change("write -P 1 20M 1M")
    box.submit()
    # Out of order, across chunks, zeros over data, and the disk's last sector.
    box.change("write -P 2 30000k 3000k", "write -P 3 1020k 8k", "write -z 2M 2M", "discard 20M 1M")
    box.change("write -P 4 64M 512")
    second = box.submit()
    box.change("write -P 5 0 8M")
    before = contest.comp.store.pool.size()

    withdraw(contest.comp, ORGANIZER, "alpha/system@1")
    machines.delete_vm(contest.comp, box.team, "box")
    (contest.root / "base.raw").unlink()
    assert contest.comp.store.pool.size() <= before - 3 * MB
    assert_a_run_sees(*second)


def test_a_header_that_a_guest_writes_to_its_disk_stays_data(contest, tmp_path):
    box, header = Box(contest, "alpha"), tmp_path / "header"
    backing = ["-b", tmp_path / "base.raw", "-F", "raw"]
    subprocess.run(["qemu-img", "create", "-qf", "qcow2", *backing, header], check=True)
    box.change(f"write -s {header} 0 192k")
    assert_a_run_sees(*box.submit())


def test_a_disk_that_was_stored_as_one_file_still_opens(contest, tmp_path):
    box, frozen = Box(contest, "alpha"), tmp_path / "frozen"
    frozen.mkdir()
    shutil.copy(box.disk, frozen)
    (frozen / "image.json").write_text('{"format": 1, "origin": "a base", "has_kernel": false}')
    assert_a_run_sees(frozen, Path(shutil.copy(box.disk, tmp_path / "expected.qcow2")))
