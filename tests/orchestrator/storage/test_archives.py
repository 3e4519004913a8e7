import gzip
import io
import os
import tarfile
import zipfile
from contextlib import suppress

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from blindrun.storage.archives import is_archive, stream_tar, stream_tree, tree_entries, unpack
from blindrun.storage.folders import tree_digest, walk
from blindrun.storage.import_system import copy_system
from blindscore import InputError, ReadLimits


def tar_of(*members):
    data = io.BytesIO()
    with tarfile.open(fileobj=data, mode="w") as archive:
        for name, content, *kind in members:
            info = tarfile.TarInfo(name)
            if kind:
                info.type, info.linkname = kind[0], content
                archive.addfile(info)
            else:
                info.size, info.mode = len(content), 0o6777
                archive.addfile(info, io.BytesIO(content))
    return data.getvalue()


def zip_of(files):
    data = io.BytesIO()
    with zipfile.ZipFile(data, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in files.items():
            archive.writestr(zipfile.ZipInfo(name), content, zipfile.ZIP_DEFLATED)
    return data.getvalue()


def unpacked(folder, data, **limits):
    (folder / "archive").write_bytes(data)
    (folder / "out").mkdir()
    unpack(folder / "archive", folder / "out", ReadLimits(**limits))
    return folder / "out"


def test_a_streamed_folder_arrives_with_the_same_digest(tmp_path):
    source = tmp_path / "source"
    (source / "空/empty").mkdir(parents=True)
    (source / ("long" * 50)).write_bytes(os.urandom(1500))
    (source / "run.sh").write_text("true")
    (source / "run.sh").chmod(0o755)
    (source / "link").symlink_to("/etc/passwd")
    out = unpacked(tmp_path, b"".join(stream_tree(source, "top")))
    assert tree_digest(out / "top") == tree_digest(source)
    (source / "run.sh").chmod(0o644)
    assert tree_digest(out / "top") != tree_digest(source)


def test_a_pipe_is_refused_or_left_out_and_files_get_the_given_owner(tmp_path):
    os.mkfifo(tmp_path / "pipe")
    (tmp_path / "private").touch(0o600)
    with pytest.raises(InputError, match="is a pipe"):
        list(stream_tree(tmp_path, "top"))
    data = b"".join(stream_tar(tree_entries(tmp_path, "top", owner=7, skip_special=True)))
    with tarfile.open(fileobj=io.BytesIO(data)) as archive:
        entries = [(entry.name, entry.mode, entry.uid, entry.gid) for entry in archive]
    assert entries == [("top", 0o755, 7, 7), ("top/private", 0o644, 7, 7)]


@pytest.mark.parametrize("name", ["../escaped", "a/../../escaped"])
@pytest.mark.parametrize("pack", [lambda n: tar_of((n, b"x")), lambda n: zip_of({n: b"x"})])
def test_an_entry_outside_the_archive_is_refused(tmp_path, pack, name):
    with pytest.raises(InputError, match="points outside"):
        unpacked(tmp_path, pack(name))
    assert not (tmp_path / "escaped").exists()


@pytest.mark.parametrize("second", [("link/x", b"x"), ("link/x", "y", tarfile.SYMTYPE)])
def test_nothing_is_written_through_a_link(tmp_path, second):
    (tmp_path / "elsewhere").mkdir()
    with pytest.raises(InputError, match="contradict"):
        unpacked(tmp_path, tar_of(("link", str(tmp_path / "elsewhere"), tarfile.SYMTYPE), second))
    assert not list((tmp_path / "elsewhere").iterdir())


def test_a_hard_link_cannot_copy_a_file_from_outside(tmp_path):
    (tmp_path / "gold").write_text("secret")
    link = ("link", str(tmp_path / "gold"), tarfile.SYMTYPE)
    with pytest.raises(InputError, match="contradict"):
        unpacked(tmp_path, tar_of(link, ("copy", "link", tarfile.LNKTYPE)))


def test_hard_links_become_copies_and_setuid_is_dropped(tmp_path):
    out = unpacked(tmp_path, tar_of(("a", b"same"), ("b", "a", tarfile.LNKTYPE)))
    assert (out / "b").read_bytes() == b"same"
    assert (out / "a").stat().st_mode & 0o7777 == 0o755


def test_a_pipe_is_refused(tmp_path):
    with pytest.raises(InputError, match="pipe or device"):
        unpacked(tmp_path, tar_of(("pipe", "", tarfile.FIFOTYPE)))


def test_windows_paths_are_read_and_macos_litter_is_dropped(tmp_path):
    files = {"top\\a.py": "", "__MACOSX/top/._a.py": "", "top/.DS_Store": "", "top/._a.py": ""}
    assert [name for name, _ in walk(unpacked(tmp_path, zip_of(files)))] == ["top", "top/a.py"]


@pytest.mark.parametrize("data", [zip_of({"a": bytes(5000)}), tar_of(("a", bytes(5000)))], ids=len)
def test_a_large_archive_is_refused_before_it_is_written(tmp_path, data):
    with pytest.raises(InputError, match="archive_size"):
        unpacked(tmp_path, data, archive_size=4999)
    assert not list((tmp_path / "out").iterdir())


def test_too_many_files_are_refused(tmp_path):
    with pytest.raises(InputError, match="more than 2 files"):
        unpacked(tmp_path, tar_of(("a", b""), ("b", b""), ("c", b"")), archive_files=2)


@pytest.mark.parametrize("cut", [700, 1024])
def test_a_cut_archive_is_never_taken_for_a_whole_one(tmp_path, cut):
    with pytest.raises(InputError, match="damaged"):
        unpacked(tmp_path, tar_of(("a", b"x" * 500), ("b", b"y"))[:cut])


def test_a_gzipped_data_file_is_not_an_archive(tmp_path):
    (tmp_path / "data.gz").write_bytes(gzip.compress(b'{"idx": 1}\n' * 100))
    (tmp_path / "data").write_bytes(gzip.compress(tar_of(("a", b""))))
    assert not is_archive(tmp_path / "data.gz")
    assert is_archive(tmp_path / "data")


_SOUND = [zip_of({"a/b": b"text" * 20}), gzip.compress(tar_of(("a/b", b"text")), mtime=0)]


@settings(max_examples=300)
@given(st.sampled_from(_SOUND), st.lists(st.tuples(st.integers(0, 200), st.integers(0, 255))))
def test_damage_gives_a_message_and_no_other_exception(tmp_path_factory, sound, changes):
    data = bytearray(sound)
    for position, value in changes:
        data[position % len(data)] = value
    with suppress(InputError):
        assert unpacked(tmp_path_factory.mktemp("damaged"), bytes(data)).is_dir()


@pytest.mark.parametrize(
    ("command", "top"),
    [
        ("python3 parse.py", ["parse.py"]),
        ("python3 src/parse.py", ["src"]),
        ("python3 $inputRun/src/parse.py", ["src"]),
        ("cd src && python3 parse.py", ["src"]),
    ],
)
def test_a_wrapping_folder_is_removed_unless_the_command_names_it(tmp_path, command, top):
    (tmp_path / "system.zip").write_bytes(zip_of({"src/parse.py": ""}))
    (tmp_path / "out").mkdir()
    folder = copy_system(tmp_path / "system.zip", "", command, tmp_path / "out", ReadLimits())
    assert os.listdir(folder) == top
