import os

import pytest

from blindrun.backends.common.vm_programs import run_program
from blindrun.backends.vm.disks import folder_disk
from blindscore.units import MB

pytestmark = pytest.mark.needs("mke2fs", "debugfs")


def test_a_large_folder_becomes_a_disk_once_until_it_changes_or_is_long_unused(tmp_path):
    folder, shelf = tmp_path / "system", tmp_path / "shelf"
    folder.mkdir()
    with (folder / "model").open("wb") as model:
        model.truncate(65 * MB)
    first = folder_disk(folder, tmp_path / "first", shelf)
    os.link(folder / "model", tmp_path / "another name")
    assert folder_disk(folder, tmp_path / "second", shelf) == first
    assert first.path.parent == shelf

    (folder / "notes").write_text("new")
    os.utime(first.path, (0, 0))
    changed = folder_disk(folder, tmp_path / "third", shelf)
    assert not first.path.exists()
    assert run_program("debugfs", "-R", "cat notes", changed.path) == "new"
    assert "lost+found" not in run_program("debugfs", "-R", "ls", changed.path)
