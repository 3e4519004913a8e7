import io
import os
import struct
import zipfile
import zlib

import pytest

from blindrun.storage.import_system import copy_system
from blindrun.storage.system_warnings import system_warnings
from blindscore import InputError, ReadLimits


class _Written(zipfile.ZipInfo):
    """A name as bytes, with no flag for UTF-8."""

    def _encodeFilenameFlags(self):
        return self.filename.encode("latin-1"), 0


def windows_zip(files, page="cp437", extra=b""):
    data = io.BytesIO()
    with zipfile.ZipFile(data, "w") as archive:
        for name, content in files.items():
            info = _Written(name.encode(page).decode("latin-1"))
            info.create_system, info.external_attr, info.extra = 0, 0x20, extra
            archive.writestr(info, content)
    return data.getvalue()


@pytest.fixture
def copied(tmp_path):
    def copy(data, command=""):
        (tmp_path / "system.zip").write_bytes(data)
        (tmp_path / "out").mkdir()
        return copy_system(tmp_path / "system.zip", "", command, tmp_path / "out", ReadLimits())

    return copy


NAMES = [
    ("cp437", "données/größe.txt"),
    ("cp850", "configuração.txt"),
    ("cp866", "данные/словарь.txt"),
    ("gbk", "数据/词典.txt"),
    ("cp932", "データ/表.txt"),
    ("cp949", "모델/사전.txt"),
]


@pytest.mark.parametrize(("page", "name"), [*NAMES, ("cp852", "łódź.txt"), ("cp950", "許.txt")])
def test_a_name_is_read_in_the_code_page_in_which_a_script_spells_it(copied, page, name):
    files = {"main.py": f"open('{name}')", name.replace("/", "\\"): "x"}
    assert (copied(windows_zip(files, page)) / name).read_text() == "x"


@pytest.mark.parametrize(("page", "name"), NAMES)
def test_a_name_that_nothing_mentions_is_read_in_its_likeliest_code_page(copied, page, name):
    assert (copied(windows_zip({"main.py": "", name: "x"}, page)) / name).read_text() == "x"


@pytest.mark.parametrize(("checked", "name"), [(b"_.txt", "模.txt"), (b"renamed", "_.txt")])
def test_the_unicode_path_field_names_an_entry_unless_it_is_outdated(copied, checked, name):
    field = struct.pack("<BL", 1, zlib.crc32(checked)) + "模.txt".encode()
    extra = struct.pack("<HH", 0x7075, len(field)) + field
    assert os.listdir(copied(windows_zip({"_.txt": "x"}, extra=extra))) == [name]


def test_programs_are_executable_though_the_zip_has_no_modes(copied):
    folder = copied(windows_zip({"run": "#!/bin/sh\n", "tool": b"\x7fELF", "notes": "# A\n"}))
    assert {one.name for one in folder.iterdir() if one.stat().st_mode & 0o100} == {"run", "tool"}
    assert system_warnings(folder) == ()


def test_a_script_with_windows_line_ends_is_named_in_a_warning(copied, shared):
    [warning] = system_warnings(copied((shared / "cases/windows-zip-script/crlf.zip").read_bytes()))
    assert "Windows line ends" in warning
    assert "run.sh" in warning


def test_deflate64_is_unpacked(copied, shared):
    archive = shared / "cases/windows-zip-deflate64/system.zip"
    content = (copied(archive.read_bytes()) / "main.py").read_bytes()
    with zipfile.ZipFile(archive) as listed:
        assert zlib.crc32(content) == listed.getinfo("main.py").CRC


def test_damaged_deflate64_is_refused(copied, shared):
    data = bytearray((shared / "cases/windows-zip-deflate64/system.zip").read_bytes())
    data[100] ^= 1
    with pytest.raises(InputError, match="damaged"):
        copied(data)
