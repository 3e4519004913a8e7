from hashlib import sha256

import pytest

from blindrun.report.folder import MANIFEST, write_folder
from blindscore.problems import InputError
from support.reports import files_in

OLD = {"index.html": b"old", "boards/a/ranking.csv": b"a", "boards/b/ranking.csv": b"b"}
NEW = {"index.html": b"new", "boards/a/ranking.csv": b"a2", "boards/c/ranking.csv": b"c"}


@pytest.fixture
def folder(tmp_path):
    write_folder(tmp_path / "report", OLD)
    return tmp_path / "report"


def visible(folder):
    return {name: data for name, data in files_in(folder).items() if name != MANIFEST}


def test_an_earlier_report_is_replaced_and_files_beside_it_are_kept(folder):
    (folder / "tables.pdf").write_bytes(b"mine")
    write_folder(folder, NEW)
    assert visible(folder) == NEW | {"tables.pdf": b"mine"}
    assert not (folder / "boards" / "b").exists()


@pytest.mark.parametrize("name", ["index.html", "boards/c/ranking.csv", "boards/c"])
def test_an_edited_or_foreign_file_in_the_way_stops_it_before_any_change(folder, name):
    (folder / name).parent.mkdir(exist_ok=True)
    (folder / name).write_bytes(b"mine")
    before = files_in(folder)
    with pytest.raises(InputError, match=f"{name}.* was changed or not written by blindrun"):
        write_folder(folder, NEW)
    assert files_in(folder) == before


def test_an_edited_file_that_the_new_report_lacks_is_kept(folder):
    (folder / "boards/b/ranking.csv").write_bytes(b"mine")
    write_folder(folder, NEW)
    assert visible(folder) == NEW | {"boards/b/ranking.csv": b"mine"}


def test_someone_elses_folder_or_file_is_refused(tmp_path):
    (tmp_path / "thesis.tex").write_bytes(b"mine")
    for target in (tmp_path, tmp_path / "thesis.tex"):
        with pytest.raises(InputError, match="is not a report"):
            write_folder(target, NEW)
    assert files_in(tmp_path) == {"thesis.tex": b"mine"}


def test_an_empty_checkout_can_take_a_report(tmp_path):
    (tmp_path / ".git").mkdir()
    write_folder(tmp_path, NEW)
    assert visible(tmp_path) == NEW


def test_nothing_outside_the_folder_is_touched(folder, tmp_path):
    moved = (folder / "boards" / "b").rename(tmp_path / "elsewhere")
    (folder / "boards" / "b").symlink_to(moved)
    with (folder / MANIFEST).open("a") as manifest:
        print(f"{sha256(b'b').hexdigest()}  ../elsewhere/ranking.csv", file=manifest)
    with pytest.raises(InputError, match="not written by blindrun"):
        write_folder(folder, OLD)
    write_folder(folder, NEW)
    assert files_in(moved) == {"ranking.csv": b"b"}


def test_writing_again_mends_an_interruption(folder):
    class Interrupted(dict):
        passes = 0

        def items(self):
            self.passes += 1
            yield from list(super().items())[: 1 if self.passes == 2 else None]
            if self.passes == 2:
                raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        write_folder(folder, Interrupted(NEW))
    assert visible(folder) == OLD | {"index.html": b"new"}
    write_folder(folder, {"index.html": b"newer"})
    assert visible(folder) == {"index.html": b"newer"}
