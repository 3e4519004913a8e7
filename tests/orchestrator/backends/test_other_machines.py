"""What other distributions and clusters have, laid out in a folder."""

import platform
from types import SimpleNamespace

import psutil
import pytest
from click.testing import CliRunner

from blindrun.backends.common.vm_programs import QEMU, find_program
from blindrun.backends.sandbox import cgroups
from blindrun.cli.doctor import doctor
from blindrun.competition.folder import create_competition
from blindrun.storage.file_systems import network_file_system
from support.command import blindrun


def program(path, script):
    path.write_text(f"#!/bin/sh\n{script}\n")
    path.chmod(0o755)
    return str(path)


def test_qemu_is_found_under_the_name_that_rhel_gives_it(tmp_path, monkeypatch):
    monkeypatch.setenv("PATH", str(tmp_path))
    monkeypatch.setattr(platform, "machine", lambda: "x86_64")
    qemu = program(tmp_path / "qemu-kvm", "")
    assert find_program(QEMU) == qemu


def test_a_keyring_that_predates_debian_12_is_named_with_the_remedy(tmp_path):
    said = "W: GPG error: the public key is not available: NO_PUBKEY 6ED0E7B82643E131"
    program(tmp_path / "mmdebstrap", f"echo '{said}'; echo 'E: apt-get update failed'; exit 1")
    bare = {"BLINDRUN_CACHE": str(tmp_path), "PATH": str(tmp_path)}
    done = blindrun("image", "build", "docker", env=bare, status=1)
    assert "debian-archive-keyring of Debian 12" in done.stderr


@pytest.mark.parametrize(
    ("delegated", "parent"), [("cpu memory pids", "user"), ("memory pids", "user/app")]
)
def test_runs_go_under_the_nearest_cgroup_with_the_most_controllers(
    tmp_path, monkeypatch, delegated, parent
):
    for name, enabled in {"user": delegated, "user/app": "memory pids", "user/app/tab": ""}.items():
        (tmp_path / name).mkdir()
        (tmp_path / name / "cgroup.subtree_control").write_text(enabled)
        (tmp_path / name / "cgroup.procs").write_text("" if enabled else "1")
    monkeypatch.setattr(cgroups, "_own_cgroups", lambda: {"": tmp_path / "user/app/tab"})
    assert cgroups.find_parents().folders == dict.fromkeys(delegated.split(), tmp_path / parent)


@pytest.fixture
def cluster(tmp_path, monkeypatch):
    kinds = [("", "ext4"), ("home", "autofs"), ("home", "nfs4"), ("home/local", "xfs")]
    mounts = [SimpleNamespace(mountpoint=str(tmp_path / at), fstype=kind) for at, kind in kinds]
    monkeypatch.setattr(psutil, "disk_partitions", lambda all: mounts)
    (tmp_path / "home").mkdir()
    (tmp_path / "link").symlink_to("home")
    return tmp_path


@pytest.mark.parametrize(
    ("path", "kind"),
    [("home/task", "nfs4"), ("link/task", "nfs4"), ("home/local/task", None), ("homely", None)],
)
def test_the_nearest_mount_says_whether_a_folder_is_on_the_network(cluster, path, kind):
    assert network_file_system(cluster / path) == kind


def test_doctor_warns_of_a_network_file_system(cluster, monkeypatch, caplog):
    monkeypatch.setenv("DOCKER_HOST", f"unix://{cluster}/no-engine")
    monkeypatch.chdir(cluster / "home")
    CliRunner().invoke(doctor)
    assert "network file system (nfs4)" in caplog.text


def test_making_a_competition_warns_only_on_a_network_file_system(cluster, caplog):
    create_competition(cluster / "task")
    assert not caplog.text
    create_competition(cluster / "home/task")
    assert "network file system (nfs4)" in caplog.text
